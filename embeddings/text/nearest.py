"""Exact cosine search over a matrix that is kept on disk."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wardgraph.support.files import replacing

_SCORES_AT_ONCE = 1 << 24


class VectorIndex:
    def __init__(self, path: Path) -> None:
        self.vectors = np.asarray(np.load(path, mmap_mode="r"))

    @classmethod
    def create(cls, path: Path, vectors: np.ndarray) -> VectorIndex:
        with replacing(path) as part:
            np.save(part, vectors)
        return cls(path)

    def nearest(self, queries: np.ndarray, count: int) -> Iterator[list[tuple[int, float]]]:
        """For each query, rows and their cosines, the nearest first."""
        spare = min(count + 8, len(self.vectors))
        step = max(1, _SCORES_AT_ONCE // len(self.vectors))
        for start in range(0, len(queries), step):
            batch = queries[start : start + step]
            for query, scores in zip(batch, batch @ self.vectors.T, strict=True):
                rows = np.sort(np.argpartition(scores, -spare)[-spare:])
                # A product's last digits depend on the batch's shape, so the best are scored again alone.
                cosines = self.vectors[rows].astype(np.float64) @ query.astype(np.float64)
                order = np.argsort(-cosines, kind="stable")[:count]
                yield list(zip(rows[order].tolist(), cosines[order].tolist(), strict=True))
