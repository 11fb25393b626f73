"""Rewrites a server's files. Neo4j only marks what is deleted, so it stays readable in the store, the indexes
and the transaction log until the graph is copied into a new database.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from wardgraph.graph.connection import Graph
from wardgraph.graph.server.local import LocalServer
from wardgraph.graph.types import VECTORS
from wardgraph.support.batches import by_size
from wardgraph.support.progress import progress

_ITEMS_A_BATCH = 400_000


def rewrite_store(server: LocalServer) -> None:
    """A kill leaves the old database or the new one, whole."""
    with progress("Rewriting the database's files"), server.successor(server.home / "copy") as successor:
        with closing(Graph(server.start())) as source, closing(Graph(successor.start())) as target:
            _copy(source, target)
        successor.stop()
        server.adopt(successor.home)


def _size(properties: dict[str, Any]) -> int:
    return 30 + sum(len(value) for value in properties.values() if isinstance(value, list | str))


def _copy(source: Graph, target: Graph) -> None:
    new_ids = np.zeros(source.read("copying.last_node")[0][0] + 1, np.int64)
    for nodes in by_size(source.each("copying.nodes"), lambda node: _size(node[2]), _ITEMS_A_BATCH):
        rows = [(*node, [(name, node[2].pop(name)) for name in VECTORS if name in node[2]]) for node in nodes]
        old, new = np.array(target.write("copying.create_nodes", rows=rows)).T
        new_ids[old] = new

    def edges() -> Iterator[tuple[Any, ...]]:
        for start, end, *rest in source.each("copying.edges"):
            yield int(new_ids[start]), int(new_ids[end]), *rest

    target.write_batches(
        "copying.create_edges", by_size(edges(), lambda edge: _size(edge[3]), _ITEMS_A_BATCH)
    )
    for (definition,) in source.read("copying.constraints") + source.read("copying.indexes"):
        target.define(definition)
    target.read("schema.await_indexes")
