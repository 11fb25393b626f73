"""Vectors of the concepts' names and synonyms and, for sources that ask for it, of their long text."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wardgraph.graph.artefacts import Artefact
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import set_meta
from wardgraph.ingest.knowledge.merge import merged
from wardgraph.ingest.knowledge.vectors import sync_vectors
from wardgraph.ingest.ledger import Ledger

if TYPE_CHECKING:
    from wardgraph.embeddings.text.encoder import Encoder

_NAMES = "SELECT id, [name] || synonyms AS input FROM merged_concepts WHERE NOT obsolete"
_DESCRIPTIONS = """
    SELECT id, concat_ws(chr(10), name, definition, description) AS input FROM merged_concepts
    WHERE NOT obsolete AND coalesce(definition, description) IS NOT NULL
        AND sources && (SELECT list(source) FROM knowledge_sources WHERE encode_descriptions)
"""


def sync_text_vectors(ledger: Ledger, graph: Graph, encoder: Encoder) -> dict[str, int]:
    """Encodes only the concepts whose text, or whose encoder, has changed."""
    space = encoder.identity
    artefact = Artefact(graph, "knowledge/text vectors", space)
    if artefact.is_current():
        return {}
    artefact.discard()
    with merged(ledger.db, edges=False):
        counts = {
            "text vectors": sync_vectors(
                ledger, graph, "text_vector", space, _NAMES, partial(_of_names, encoder)
            ),
            "description vectors": sync_vectors(
                ledger, graph, "description_vector", space, _DESCRIPTIONS, encoder.encode
            ),
        }
    set_meta(graph, encoder=space)
    artefact.record()
    return {name: count for name, count in counts.items() if count}


def _of_names(encoder: Encoder, concepts: list[list[str]]) -> np.ndarray:
    """The name counts as much as all the synonyms together."""
    # In lower case, as the linker encodes them, so that both draw on one cache.
    vectors = encoder.encode([text.lower() for texts in concepts for text in texts])
    sizes = np.array([len(texts) for texts in concepts])
    firsts = np.cumsum(sizes) - sizes
    weights = np.repeat(1 / np.maximum(sizes - 1, 1), sizes).astype(np.float32)
    weights[firsts] = 1
    sums = np.add.reduceat(vectors * weights[:, None], firsts)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)
