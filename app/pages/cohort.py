"""A cohort's page: its members with their sentences, what drove them, and how it compares with labels."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from wardgraph.cohorts.cohort import Cohort
from wardgraph.cohorts.tables import OTHER_TERMS, subtypes_table, terms_table
from wardgraph.pages.rendering import COLOURS, write_page
from wardgraph.predictors.confusion import member_metrics
from wardgraph.predictors.terms.term_map import TermMap

_BARS = 15
_MAP_SIZE = np.array([890, 380])


def write_report(path: Path, cohort: Cohort) -> None:
    result, term_map = cohort.result, cohort.term_map()
    settings, subtypes = result.criteria.settings, subtypes_table(result)
    commonest = subtypes[subtypes.members > 0].sort_values("members", ascending=False, kind="stable")[:_BARS]
    rules = ("include", "require", "without")
    write_page(
        path,
        "cohort.html",
        title=f"Cohort {cohort.name}",
        result=result,
        rules=[
            (rule, one)
            for rule in rules
            for one in result.criteria.categories
            if one.phrase in getattr(settings, rule)
        ],
        settings=settings.model_dump(
            mode="json", exclude_defaults=True, exclude={*rules, "examples", "labels"}
        ),
        groups=cohort.characteristics(),
        measured={method: member_metrics(matrix) for method, matrix in result.matrices.items()},
        commonest=list(zip(commonest.subtype, commonest.members, strict=True)),
        subtypes=subtypes,
        terms=terms_table(result),
        term_map=term_map and _drawn(term_map),
        members=sorted(
            result.members.items(), key=lambda item: (-item[1].score, -len(item[1].support), item[0])
        ),
        one_namespace=len({patient.partition(":")[0] for patient in result.members}) == 1,
    )


def _drawn(term_map: TermMap) -> dict[str, Any]:
    """A term's name is shown where there is room for it."""
    points = term_map.points - term_map.points.min(axis=0)
    points = (10 + points / np.maximum(points.max(axis=0), 1e-9) * _MAP_SIZE).round().astype(int)
    dots = list(zip(term_map.terms, term_map.groups, *points.T.tolist(), strict=True))
    named: list[tuple[str, int, int]] = []
    for term, _, x, y in dots:
        if not any(abs(x - other_x) < 140 and abs(y - other_y) < 13 for _, other_x, other_y in named):
            named.append((term, x, y))
    colours = dict(zip(dict.fromkeys(term_map.groups), cycle(COLOURS)))
    colours |= {OTHER_TERMS: "#aab4be"} if OTHER_TERMS in colours else {}
    return {"dots": dots, "named": named, "colours": colours, "silhouette": term_map.silhouette}
