"""The sentences, codes, drugs and values in which terms describe patients."""

from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wardgraph.cohorts.settings import CohortSettings
from wardgraph.graph.connection import Graph
from wardgraph.graph.types import AFFIRMED, AFFIRMED_OR_POSSIBLE
from wardgraph.support.batches import batches

_FACTS = {"HAS_CODE": "code", "GIVEN": "drug", "HAS_FINDING": "abnormal value"}
_TERMS_A_READ = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Evidence(NamedTuple):
    patient: str  # keys
    term: str
    source: str  # such as "note 17" or "code, stay 4"
    status: str
    time: int | None
    text: str  # the sentence, with the term at start:end
    start: int
    end: int


def qualifying_statuses(settings: CohortSettings) -> tuple[str, ...]:
    return AFFIRMED_OR_POSSIBLE if settings.possible else AFFIRMED


def read_evidence(
    graph: Graph, terms: Collection[str], settings: CohortSettings, time_zones: Mapping[str, str]
) -> Iterator[Evidence]:
    """Of a code, drug or finding that recurs, the first occurrence in the cohort's period."""
    types = ["HAS_CODE", "GIVEN", *(["HAS_FINDING"] if settings.abnormal_values else [])]
    for some in batches(sorted(terms), _TERMS_A_READ):
        notes = graph.each("cohorts.mentions", terms=some, statuses=qualifying_statuses(settings))
        for patient, source, time, note, mentions in notes:
            for term, status, start, end, first, last in mentions:
                sentence = note[first:last]
                yield Evidence(patient, term, source, status, time, sentence, start - first, end - first)
        for patient, term, kind, stay, times, text, sense, values in graph.read(
            "cohorts.facts", terms=some, types=types
        ):
            source = f"{_FACTS[kind]}, stay {stay}" if stay else _FACTS[kind]
            for place, time in enumerate(times or [None]):
                detail = f"{values[place]:g}" if values else sense if kind == "HAS_CODE" else ""
                line = f"{text} ({detail})" if detail and detail.casefold() != text else text
                evidence = Evidence(patient, term, source, "present", time, line, 0, len(text))
                if is_in_period(evidence, settings, time_zones):
                    yield evidence
                    break


def is_in_period(evidence: Evidence, settings: CohortSettings, time_zones: Mapping[str, str]) -> bool:
    """Days are those of the patient's namespace. Evidence with no date is in no period."""
    if not (settings.since or settings.until):
        return True
    if evidence.time is None:
        return False
    zone = ZoneInfo(time_zones.get(evidence.patient.partition(":")[0], "UTC"))
    day = (_EPOCH + timedelta(seconds=evidence.time)).astimezone(zone).date()
    return (settings.since or day) <= day <= (settings.until or day)
