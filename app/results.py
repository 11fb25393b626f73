"""Neo4j's values as plain Python ones."""

from typing import Any

from neo4j.graph import Node, Path, Relationship

from wardgraph.graph.types import VECTORS

_VECTORS = (*VECTORS, "transe_from")
_CAPTIONS = ("name", "id", "text", "variable")


def kind(node: Node) -> str:
    return str(node.get("kind") if "Concept" in node.labels else min(node.labels, default=""))


def caption(node: Node) -> str:
    return str(next((node[name] for name in _CAPTIONS if name in node), ""))


class Trail(list[Any]):
    """A path: its nodes and edges in turn. It prints as a Cypher pattern."""

    def __init__(self, path: Path) -> None:
        super().__init__([plain(path.start_node)])
        self._pattern = f"({caption(path.start_node)})"
        for edge, node in zip(path.relationships, path.nodes[1:], strict=True):
            self += [plain(edge), plain(node)]
            arrow = f"-[{edge.type}]->" if edge.end_node == node else f"<-[{edge.type}]-"
            self._pattern += f"{arrow}({caption(node)})"

    def __str__(self) -> str:
        return self._pattern


def plain(value: Any) -> Any:
    """Nodes and edges become dictionaries of their properties, less their vectors."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Node):
        return {"labels": sorted(value.labels)} | {
            name: plain(own) for name, own in value.items() if name not in _VECTORS
        }
    if isinstance(value, Relationship):
        return {"type": value.type} | plain(dict(value))
    if isinstance(value, Path):
        return Trail(value)
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return value.to_native() if hasattr(value, "to_native") else value
