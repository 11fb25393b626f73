"""Who is in a cohort, and why. Any one term above the threshold qualifies a patient for a phrase."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wardgraph.cohorts.evidence import Evidence
from wardgraph.cohorts.settings import CohortSettings
from wardgraph.graph.types import AFFIRMED_OR_POSSIBLE
from wardgraph.predictors.terms.categories import Verdicts


class Support(NamedTuple):
    score: float
    phrase: str
    evidence: Evidence


class Member(NamedTuple):
    score: float
    support: list[Support]  # for `include`, the strongest first; none for a patient whom only a review put in
    required: list[Support]  # the strongest for each phrase of `require`


def _strongest_first(support: Support) -> tuple[object, ...]:
    evidence = support.evidence
    in_a_note = evidence.source.startswith("note")
    return (
        -support.score,
        not in_a_note,
        AFFIRMED_OR_POSSIBLE.index(evidence.status),
        evidence.time or 0,
        evidence[:3],
        evidence[5:],
    )


def find_members(
    settings: CohortSettings, verdicts: Mapping[str, Verdicts], evidence: Mapping[str, Iterable[Evidence]]
) -> dict[str, Member]:
    """By the patient's key, in order of rank. The mappings are by phrase."""
    found: dict[str, dict[str, list[Support]]] = defaultdict(lambda: defaultdict(list))
    for phrase in settings.phrases:
        for item in evidence[phrase]:
            verdict = verdicts[phrase].get(item.term)
            if verdict and verdict.score > settings.threshold:
                found[item.patient][phrase].append(Support(round(verdict.score, 3), phrase, item))

    members = {}
    for patient, own in found.items():
        included = sorted((each for phrase in settings.include for each in own[phrase]), key=_strongest_first)
        if included and all(own[p] for p in settings.require) and not any(own[p] for p in settings.without):
            required = [min(own[phrase], key=_strongest_first) for phrase in settings.require]
            once: dict[Evidence, Support] = {}
            for each in included:
                once.setdefault(each.evidence, each)
            score = min(each.score for each in [included[0], *required])
            members[patient] = Member(score, list(once.values()), required)
    return dict(sorted(members.items(), key=lambda item: (-item[1].score, -len(item[1].support), item[0])))
