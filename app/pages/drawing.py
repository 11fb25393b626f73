"""Draws the nodes, edges and paths in a query's result as a page that loads nothing."""

import pathlib
from collections.abc import Iterable
from typing import Any

import networkx
from neo4j.graph import Node, Path, Relationship

from wardgraph.pages.rendering import write_page
from wardgraph.results import caption, kind, plain
from wardgraph.support.errors import InputError

MAX_NODES = 1500


def write_drawing(page: pathlib.Path, records: Iterable[Any]) -> None:
    nodes: dict[str, Node] = {}
    edges: dict[str, Relationship] = {}

    def collect(value: Any) -> None:
        if isinstance(value, Node):
            nodes[value.element_id] = value
            if len(nodes) > MAX_NODES:
                raise InputError(f"The result has over {MAX_NODES:,} nodes, too many to draw. Add a LIMIT.")
        elif isinstance(value, Relationship):
            edges[value.element_id] = value
            collect(value.nodes)
        elif isinstance(value, Path):
            collect([value.nodes, value.relationships])
        elif isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                collect(item)

    for record in records:
        collect(record)
    if not nodes:
        raise InputError("The result has no nodes or paths to draw. Return some, or leave out --html.")
    place = {key: number for number, key in enumerate(nodes)}
    links = [
        {"ends": [place[end.element_id] for end in edge.nodes if end is not None], "details": _shown(edge)}
        for edge in edges.values()
    ]
    network = networkx.empty_graph(len(nodes))
    network.add_edges_from(link["ends"] for link in links)
    points = networkx.spring_layout(network, scale=90 * len(nodes) ** 0.5, seed=0)
    drawn = [
        {"kind": kind(node), "caption": caption(node), "details": _shown(node), "x": x, "y": y}
        for node, (x, y) in zip(nodes.values(), (points[n].tolist() for n in network), strict=True)
    ]
    write_page(page, "drawing.html", nodes=drawn, edges=links)


def _shown(item: Node | Relationship) -> dict[str, str]:
    return {name: str(value) for name, value in plain(item).items()}
