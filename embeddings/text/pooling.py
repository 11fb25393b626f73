"""What the encoders share: long texts are split, and their pieces' vectors averaged."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from wardgraph.embeddings.text.chunks import Chunk
from wardgraph.embeddings.text.encoder import EncoderSettings, unit_rows
from wardgraph.support.batches import batches
from wardgraph.support.digests import model_fingerprint
from wardgraph.support.portable import Portable


class PoolingEncoder(Portable, ABC):
    """A long text's vector is the mean of its chunks' vectors, weighted by their tokens."""

    def __init__(self, settings: EncoderSettings) -> None:
        self._settings = settings
        self._path = Path(settings.model)

    @cached_property
    def identity(self) -> str:
        name = model_fingerprint(self._path) if self._path.is_absolute() else self._settings.model
        return f"{name}:{self._settings.precision}"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return self.encode([""])[:0]
        # Tokenizers refuse the lone surrogates that badly decoded text can hold.
        pieces = self._chunks([text.encode(errors="replace").decode() for text in texts])
        vectors = unit_rows(self._vectors(pieces))
        if len(pieces) == len(texts):
            return vectors
        weights = np.array([[max(piece.tokens, 1)] for piece in pieces], np.float32)
        firsts = np.searchsorted([piece.owner for piece in pieces], np.arange(len(texts)))
        return unit_rows(np.add.reduceat(vectors * weights, firsts))

    @abstractmethod
    def _chunks(self, texts: list[str]) -> list[Chunk]: ...

    @abstractmethod
    def _vectors(self, pieces: list[Chunk]) -> np.ndarray: ...


def in_even_batches(
    pieces: list[Chunk], tokens: int, encode: Callable[[list[list[str]]], Iterable[np.ndarray]]
) -> np.ndarray:
    """Batches of about `tokens` and one length need no padding, which is faster and changes no vector."""
    by_length = defaultdict(list)
    for row, piece in enumerate(pieces):
        by_length[piece.tokens].append(row)
    parts = [
        part for size, rows in by_length.items() for part in batches(rows, max(1, tokens // max(size, 1)))
    ]
    vectors = encode([[pieces[row].text for row in part] for part in parts])
    return np.concatenate(list(vectors))[np.argsort(np.concatenate(parts))]
