"""A cohort's page: its members with their sentences, what drove them, and how it compares with labels."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from wardgraph.cohort_result import OTHER_TERMS, CohortResult
from wardgraph.predictors.cohorts.evidence import Evidence
from wardgraph.predictors.cohorts.metrics import member_metrics
from wardgraph.predictors.cohorts.term_map import TermMap
from wardgraph.reports.charts import Bar, bar_chart, interval_chart, svg
from wardgraph.reports.markup import (
    COLOURS,
    MOST_ROWS,
    Markup,
    frame_table,
    headline,
    hint,
    interval,
    key,
    share,
    shortened,
    table,
    tag,
    write_page,
)

_SENTENCES = 3  # for a member
_BARS = 15
_CONTEXT = 300  # characters on each side of a term
_MAP_SIZE = np.array([1040, 400])


def write_report(path: Path, name: str, result: CohortResult) -> None:
    term_map, subtypes, terms = result.term_map(), result.subtypes(), result.terms()
    groups = result.search.graph.read("cohorts.characteristics", name=name)
    patients = sum(group["patients"] for group in groups)
    commonest = subtypes[subtypes.members > 0].sort_values("members", ascending=False, kind="stable")[:_BARS]
    bars = [Bar(one.subtype, one.members, f"{one.members:,}") for one in commonest.itertuples()]
    write_page(
        path,
        f"Cohort {name}",
        headline(
            (f"{len(result.members):,}", "members"),
            (f"{len(result.members) / max(patients, 1):.1%}", f"of the graph's {patients:,} patients"),
        ),
        _description(result),
        *_characteristics(groups),
        *([_against_labels(result)] if result.matrices else []),
        tag("h2", "Subtypes reached"),
        *([bar_chart("Members by subtype", bars)] if bars else []),
        hint("A patient may have several. Patients include those whom a rule or a label keeps out."),
        frame_table(subtypes),
        tag("h2", "Terms"),
        frame_table(terms),
        *([_map(term_map)] if term_map else []),
        tag("h2", "Members"),
        _members(result),
    )


def _description(result: CohortResult) -> Markup:
    settings = result.search.settings
    rows = [
        (
            rule,
            category.phrase,
            "; ".join(
                [
                    *(f"{name} ({curie})" for curie, name in category.roots.items()),
                    *(f'the words "{words}"' for words in category.words),
                ]
            ),
            len(category.reach.concepts),
            len(category.reach.namesakes | category.reach.ignored),
        )
        for rule in ("include", "require", "without")
        for category in result.search.definition.categories
        if category.phrase in getattr(settings, rule)
    ]
    others = settings.model_dump(
        mode="json", exclude_defaults=True, exclude={"include", "require", "without", "examples", "labels"}
    )
    return tag(
        "div",
        table(["", "phrase", "read as", "concepts", "left out"], rows),
        tag("small", "; ".join(f"{name} = {value}" for name, value in others.items())),
    )


def _characteristics(groups: Sequence[Any]) -> list[Markup]:
    """Notes alone say nothing of these."""
    rows = [
        (
            "members" if member else "other patients",
            f"{patients:,}",
            "" if age[0] is None else "{:.3g} ({:.3g} to {:.3g})".format(*age),
            share(*female),
            share(*died),
        )
        for member, patients, age, female, died in groups
    ]
    header = ["", "patients", "age at first stay, median (quartiles)", "female", "died in hospital"]
    return [tag("h2", "Who they are"), table(header, rows)] if any(any(row[2:]) for row in rows) else []


def _against_labels(result: CohortResult) -> Markup:
    measured = {method: member_metrics(matrix) for method, matrix in result.matrices.items()}
    rows = [
        (
            method,
            *matrix[::-1, ::-1].T.ravel(),
            *(interval(*each) for each in measured[method].values()),
        )
        for method, matrix in result.matrices.items()
    ]
    cells = ["rightly in", "wrongly in", "wrongly out", "rightly out"]
    return tag(
        "div",
        tag("h2", "Against your labels"),
        tag(
            "p",
            f"{len(result.labels):,} patients, with 95% intervals. No row uses a patient's own label.",
        ),
        interval_chart("F1 by method", {method: own["f1"] for method, own in measured.items()}),
        table(["method", *cells, "precision", "recall", "F1"], rows),
    )


def _sentence(evidence: Evidence) -> Markup:
    text, start, end = evidence.text, evidence.start, evidence.end
    source = tag("small", f" {evidence.source}, {evidence.status}")
    before = "\u2026" + text[start - _CONTEXT : start] if start > _CONTEXT else text[:start]
    return tag("p", before, tag("mark", text[start:end]), shortened(text[end:], _CONTEXT), source)


def _members(result: CohortResult) -> Markup:
    ranked = sorted(result.members.items(), key=lambda item: (-item[1].score, -len(item[1].support), item[0]))
    namespaces = {patient.partition(":")[0] for patient in result.members}
    rows = []
    for patient, member in ranked[:MOST_ROWS]:
        sentences = [_sentence(each.evidence) for each in member.support[:_SENTENCES] + member.required]
        label = [tag("small", "Labelled as a member.")] if patient in result.labels else []
        shown = tag("span", patient.partition(":")[2] if len(namespaces) == 1 else patient, class_="whole")
        rows.append((shown, f"{member.score:.2f}", len(member.support), tag("div", *sentences, *label)))
    return table(["patient", "score", "count", "evidence"], rows, len(ranked))


def _map(term_map: TermMap) -> Markup:
    groups = list(dict.fromkeys(term_map.groups))
    colours = dict(zip(groups, cycle(COLOURS))) | {OTHER_TERMS: "#aab4be"}
    points = term_map.points - term_map.points.min(axis=0)
    points = (
        (10 + points / np.maximum(points.max(axis=0), 1e-9) * (_MAP_SIZE - [150, 20])).round().astype(int)
    )
    dots, names = [], []
    taken: set[tuple[int, int]] = set()
    for term, group, (x, y) in zip(term_map.terms, term_map.groups, points.tolist(), strict=True):
        dots.append(
            tag(
                "circle", tag("title", f"{term} ({group})"), cx=x, cy=y, r=4, fill=colours[group], opacity=0.8
            )
        )
        if not any(abs(x - other_x) < 140 and abs(y - other_y) < 13 for other_x, other_y in taken):
            taken.add((x, y))
            names.append(tag("text", shortened(term, 24), x=x + 6, y=y + 4))
    score = "needs more terms" if term_map.silhouette is None else f"{term_map.silhouette:.2f}"
    return tag(
        "div",
        tag("h2", "Map of terms"),
        key({group: colours[group] for group in groups}),
        svg("Map of terms", _MAP_SIZE[0], _MAP_SIZE[1], *reversed(dots), *names),
        hint(f"Silhouette score: {score}. It says how far apart the groups lie, not that they are right."),
    )
