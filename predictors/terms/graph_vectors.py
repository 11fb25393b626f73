"""The TransE vectors of terms."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wardgraph.graph.connection import Graph
from wardgraph.support.batches import batches

VectorTable = Mapping[str, np.ndarray]


def concept_vectors(graph: Graph, ids: Iterable[str | None]) -> dict[str, np.ndarray]:
    return {
        curie: np.array(vector, np.float32)
        for some in batches(sorted(set(filter(None, ids))), 5000)
        for curie, vector in graph.read("terms.concept_vectors", keys=some)
    }


def width_of(table: VectorTable) -> int:
    return next(map(len, table.values()), 0)


def as_rows(table: VectorTable, ids: Sequence[str | None], width: int) -> np.ndarray:
    missing = np.zeros(width, np.float32)
    return np.array([table.get(curie or "", missing)[:width] for curie in ids], np.float32).reshape(
        len(ids), width
    )
