"""An encoder that encodes each text once."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.support.batches import batches
from wardgraph.support.cluster import Cluster
from wardgraph.support.digests import fingerprint
from wardgraph.support.hash_store import HashStore
from wardgraph.support.portable import Portable
from wardgraph.support.progress import progress
from wardgraph.support.workers import spread

_TEXTS_A_SAVE = 4096
_FEWEST_FOR_A_CLUSTER = 20  # so that a query works while the cluster is down


class CachedEncoder:
    """Keeps vectors in `folder` under hashes of their texts. Another encoder's vectors there are dropped."""

    def __init__(self, encoder: Encoder, folder: Path, cluster: Cluster | None = None) -> None:
        self._cluster = cluster
        self._encoder = encoder
        self._folder = folder

    @property
    def identity(self) -> str:
        return self._encoder.identity

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return self.encode([""])[:0]
        store = HashStore(self._folder, "vectors", fingerprint(self.identity))
        rows = store.get(texts)
        new = sorted({text for text, row in zip(texts, rows, strict=True) if row is None}, key=_by_length)
        fresh = self._encode_and_keep(new, store) if new else {}
        joined = bytearray().join(row or fresh[text] for text, row in zip(texts, rows, strict=True))
        return np.frombuffer(joined, np.float32).reshape(len(texts), -1)

    def load(self) -> None:
        """Gets our own kind of model ready. A user's encoder is only ever given the user's text."""
        if isinstance(self._encoder, Portable) and not self._cluster:
            self._encoder.encode([""])

    def _encode_and_keep(self, texts: list[str], store: HashStore) -> dict[str, bytes]:
        fresh: dict[str, bytes] = {}
        shown = progress("Encoded texts", len(texts)) if len(texts) > 1000 else nullcontext(lambda _: None)
        parts = list(batches(texts, _TEXTS_A_SAVE))
        cluster = self._cluster if len(texts) >= _FEWEST_FOR_A_CLUSTER else None
        with shown as advance:
            for vectors, part in zip(spread(self._encoder, _encode, parts, cluster), parts, strict=True):
                rows = {text: vector.tobytes() for text, vector in zip(part, vectors, strict=True)}
                store.add(rows)
                fresh |= rows
                advance(len(part))
        return fresh


def _encode(encoder: Encoder, texts: list[str]) -> np.ndarray:
    return encoder.encode(texts).astype(np.float32, copy=False)


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text
