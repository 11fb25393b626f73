"""The current concepts as records, for the extractor and the linker."""

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import Concept


def read_concepts(graph: Graph) -> list[Concept]:
    """In order of id."""
    return [Concept(*row) for row in graph.read("knowledge.concepts")]
