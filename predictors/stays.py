"""Stays as tasks and contexts need them. Times are seconds on the stay's clock."""

from collections.abc import Iterable
from typing import NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.support.batches import batches

HOUR, DAY = 3600, 86400


class Source(NamedTuple):
    kinds: list[str]
    has_ends: bool


class Stay(NamedTuple):
    key: str
    id: str
    namespace: str
    records: str
    patient: str  # the key
    patient_id: str
    hospital_stay_id: str  # its own, if it is part of none
    kind: str
    dated: bool
    start: int  # 0 unless `has_start`
    end: int | None
    discharge: int | None  # the end of the hospital stay
    age: float | None
    sex: str | None
    died: bool | None
    transferred: bool | None
    whole_days: bool = False  # its start or end is a bare date
    has_start: bool = True
    digest: str | None = None  # changes with any record of the patient

    @property
    def is_open(self) -> bool:
        """Undated research sets can give an outcome and withhold the end."""
        return self.discharge is None and (self.dated or self.died is None)


def read_sources(graph: Graph) -> dict[str, Source]:
    return {name: Source(*rest) for name, *rest in graph.read("outcomes.sources")}


def read_stays(graph: Graph, ids: Iterable[str] | None = None) -> list[Stay]:
    """Those with these ids, or all, in order of their keys."""
    wanted = {row[0] for row in graph.read("outcomes.stay_ids")} if ids is None else set(ids)
    return sorted(
        Stay(*row) for some in batches(wanted, 20_000) for row in graph.read("outcomes.stays", ids=some)
    )
