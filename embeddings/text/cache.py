"""An encoder that encodes each text once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.support.batches import by_size
from wardgraph.support.caches import cache_entry
from wardgraph.support.cluster import Cluster
from wardgraph.support.digests import fingerprint
from wardgraph.support.hash_store import HashStore
from wardgraph.support.portable import Portable
from wardgraph.support.progress import progress
from wardgraph.support.workers import spread

_CHARACTERS_A_SAVE = 200_000
_FEWEST_FOR_A_CLUSTER = 20  # so that a query works while the cluster is down


def public_vectors(cache: Path, encoder: Encoder) -> Path:
    """The encoder's folder in a cache that projects share."""
    return cache_entry(cache, "vectors", fingerprint(encoder.identity))


class CachedEncoder:
    """Keeps vectors in `folder` under hashes of their texts. Another encoder's vectors there are dropped.

    The vectors in `also` are read, and never written.
    """

    def __init__(
        self, encoder: Encoder, folder: Path, cluster: Cluster | None = None, also: Path | None = None
    ) -> None:
        self._cluster = cluster
        self._encoder = encoder
        self._folders = [folder, also] if also else [folder]

    @property
    def identity(self) -> str:
        return self._encoder.identity

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return self.encode([""])[:0]
        stores = [HashStore(folder, "vectors", fingerprint(self.identity)) for folder in self._folders]
        found: dict[str, bytes] = {}
        for each in stores:
            wanted = [text for text in dict.fromkeys(texts) if text not in found]
            found |= {text: row for text, row in zip(wanted, each.get(wanted), strict=True) if row}
        if new := sorted(set(texts) - found.keys(), key=_by_length):
            found |= self._encode_and_keep(new, stores[0])
        return np.frombuffer(bytearray().join(map(found.__getitem__, texts)), np.float32).reshape(
            len(texts), -1
        )

    def load(self) -> None:
        """Gets our own kind of model ready. A user's encoder is only ever given the user's text."""
        if isinstance(self._encoder, Portable) and not self._cluster:
            self._encoder.encode([""])

    def _encode_and_keep(self, texts: list[str], store: HashStore) -> dict[str, bytes]:
        fresh: dict[str, bytes] = {}
        parts = list(by_size(texts, lambda text: 50 + len(text), _CHARACTERS_A_SAVE))
        cluster = self._cluster if len(texts) >= _FEWEST_FOR_A_CLUSTER else None
        with progress("Encoding text, characters", sum(map(len, texts)), if_long=True) as advance:
            for vectors, part in zip(spread(self._encoder, _encode, parts, cluster), parts, strict=True):
                rows = {text: vector.tobytes() for text, vector in zip(part, vectors, strict=True)}
                store.add(rows)
                fresh |= rows
                advance(sum(map(len, part)))
        return fresh


def _encode(encoder: Encoder, texts: list[str]) -> np.ndarray:
    return encoder.encode(texts).astype(np.float32, copy=False)


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text
