"""Constraints, and the Meta node that says whose graph this is and in which format."""

from typing import Any

from wardgraph.cypher import statements
from wardgraph.graph.connection import Graph
from wardgraph.graph.migrations import MIGRATIONS
from wardgraph.support.errors import InputError
from wardgraph.support.formats import FORMAT, check_format, due


def read_meta(graph: Graph) -> dict[str, Any]:
    rows = graph.read("schema.meta")
    return dict(rows[0]["meta"]) if rows else {}


def set_meta(graph: Graph, **values: Any) -> None:
    graph.write("schema.set_meta", values=values)


def check_owner(meta: dict[str, Any], project: str) -> None:
    check_format("The graph", meta.get("format", FORMAT))
    if meta.get("project", project) != project:
        raise InputError(
            "The database belongs to another wardgraph project. Name an empty one under [database]."
        )


def prepare(graph: Graph, project: str) -> None:
    """Claims the database for the project, or migrates it. Constraints are online when this returns."""
    meta = read_meta(graph)
    check_owner(meta, project)
    if meta.get("format") == FORMAT:
        return
    if not meta and graph.read("schema.holds_our_labels")[0][0]:
        raise InputError(
            "The database holds nodes that wardgraph did not write. Name an empty one under [database]."
        )
    for name in statements("schema"):
        if name.startswith("create_"):
            graph.write(f"schema.{name}")
    graph.read("schema.await_indexes")
    meta = graph.write("schema.claim", project=project, format=FORMAT)[0]["meta"]
    check_owner(meta, project)
    for number, migrate in due("The graph", meta["format"], MIGRATIONS):
        migrate(graph)
        set_meta(graph, format=number)
    set_meta(graph, format=FORMAT)
