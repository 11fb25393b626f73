"""The number of the format in which a project is stored, and the migrations that lead to it.

The ledger, the graph, each model and each backup record their format. Format 1 is that of release 0.2.0.
"""

from collections.abc import Mapping

from wardgraph.support.errors import InputError

FORMAT = 2


def check_format(what: str, found: int) -> None:
    if found > FORMAT:
        raise InputError(f"{what} has format {found}, and this release reads {FORMAT}. Upgrade wardgraph.")


def due[Migration](what: str, found: int, migrations: Mapping[int, Migration]) -> list[tuple[int, Migration]]:
    """The migrations still to run, in order, each with the format that it leads to."""
    check_format(what, found)
    return [(number, migrations[number]) for number in sorted(migrations) if number > found]
