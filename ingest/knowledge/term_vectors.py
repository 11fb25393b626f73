"""The TransE vectors of categories and entities, which come from the graph's own edges."""

from collections.abc import Callable, Sequence

import numpy as np

from wardgraph.embeddings.transe.terms import fit_category, place
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import read_meta
from wardgraph.ingest.knowledge.vectors import VECTORS_A_BATCH
from wardgraph.support.batches import batches

# The concepts' ids and vectors, and the vector of IS_A.
Fitted = tuple[Sequence[str], np.ndarray, np.ndarray]


def sync_term_vectors(graph: Graph, load: Callable[[], Fitted]) -> dict[str, int]:
    version = read_meta(graph)["transe_version"]
    return {
        "category vectors": _fit_categories(graph, version, load),
        "entity vectors": _place_entities(graph, version, load),
    }


def _fit_categories(graph: Graph, version: str, load: Callable[[], Fitted]) -> int:
    """Once for each TransE and set of judges: fitted at every new answer, a category would move its terms."""
    unfitted = graph.read("vectors.unfitted_categories", version=version)
    if not unfitted:
        return 0
    ids, concepts, is_a = load()
    rows = {id: row for row, id in enumerate(ids)}
    for name, origin, answers in unfitted:
        members, rejected = (
            [rows[id] for type, id in answers if type == wanted and id in rows]
            for wanted in ("IS_A", "IS_NOT_A")
        )
        vector = fit_category(name, members, rejected, concepts, is_a)
        graph.write("vectors.write_category_vector", name=name, origin=origin, vector=vector.tolist())
    return len(unfitted)


def _place_entities(graph: Graph, version: str, load: Callable[[], Fitted]) -> int:
    unplaced = graph.read("vectors.unplaced_entities", version=version)
    if not unplaced:
        return 0
    ids, vectors, is_a = load()
    concepts = dict(zip(ids, vectors, strict=True))
    categories = {name: np.array(vector) for name, vector in graph.read("vectors.category_vectors")}

    def row(key: str, origin: list[str]) -> tuple[str, list[str], list[float] | None]:
        vector = place((link.partition(" ")[::2] for link in origin[1:]), concepts, categories, is_a)
        return key, origin, None if vector is None else vector.tolist()

    graph.write_batches(
        "vectors.write_entity_vectors", batches((row(*entity) for entity in unplaced), VECTORS_A_BATCH)
    )
    return len(unplaced)
