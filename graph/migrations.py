"""Migrations of the graph. Each can be repeated after a kill, and its format is recorded last.

They change only what a query needs at once. All else is written anew from the ledger, by the first command
that takes the project's lock.
"""

from collections.abc import Callable

from wardgraph.graph.connection import Graph


def _add_occurrences(graph: Graph) -> None:
    graph.write_in_parts("migrations.add_occurrences")


MIGRATIONS: dict[int, Callable[[Graph], None]] = {2: _add_occurrences}
