"""The one record of what is up to date: for each thing that is made, the digest of what it was made from.

The records are in the graph, so anyone can read them without the project's lock, and an emptied graph has
none. A name such as `knowledge/transe` is made from `knowledge`, and is out of date whenever that is remade.
"""

from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import read_meta
from wardgraph.support.digests import fingerprint


class Artefact:
    def __init__(self, graph: Graph, name: str, *inputs: object) -> None:
        self._graph, self._name = graph, name
        self.digest = fingerprint(*inputs)

    def is_current(self) -> bool:
        return bool(self._graph.read("artefacts.is_current", name=self._name, inputs=self.digest)[0][0])

    def discard(self) -> None:
        """Call it before the first change, so that a kill leaves the thing out of date."""
        self._graph.write("artefacts.discard", name=self._name)

    def record(self) -> None:
        self._graph.write("artefacts.record", name=self._name, inputs=self.digest)


def graph_versions(graph: Graph) -> dict[str, str | None]:
    """What cohorts and models are made from. Each ingest that writes anything begins a new revision."""
    meta = read_meta(graph)
    return {
        "records": fingerprint(meta.get("ledger"), meta.get("revision")),
        "knowledge": meta.get("knowledge_version"),
        "transe": meta.get("transe_version"),
    }
