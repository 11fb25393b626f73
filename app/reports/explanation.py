"""The page of evidence behind one score."""

from pathlib import Path
from typing import Any

from wardgraph.predictors.context import Retrieved
from wardgraph.predictors.outcomes.evidence import Evidence, Weighing
from wardgraph.predictors.stays import Stay
from wardgraph.reports.charts import Bar, bar_chart
from wardgraph.reports.markup import Markup, headline, hint, tag, write_page
from wardgraph.reports.notes import notes_section, sentences_section
from wardgraph.reports.series import Ranges, series_section
from wardgraph.reports.shading import colour, points
from wardgraph.reports.subgraph import subgraph_section

_STRONGEST = 8


def write_explanation(
    path: Path, name: str, header: dict[str, Any], stay: Stay, weighing: Weighing, ranges: Ranges
) -> None:
    stays, _, events = header["parts"]["Training"]
    age = "age unknown" if stay.age is None else f"age {stay.age:g}"
    write_page(
        path,
        f"Outcome {name}: stay {stay.id}",
        headline(
            (f"{weighing.probability:.1%}", "probability for this stay"),
            (f"{events / stays:.1%}", "rate in the training stays"),
            (
                f"hour {round(weighing.context.hours, 1):g}",
                "of the stay; nothing known later is used or shown",
            ),
        ),
        tag("p", header["task"]),
        hint(f"Patient {stay.patient_id}, {age}, {stay.sex or 'sex unknown'}. Model {header['version']}."),
        *_strongest(weighing),
        *notes_section(weighing),
        *series_section(weighing, ranges),
        *subgraph_section(weighing),
        *sentences_section(weighing),
    )


def _strongest(weighing: Weighing) -> list[Markup]:
    # A linked code or drug would stand twice, as its wording and as its concept.
    linked = {text.text for text in weighing.context.texts if text.statuses is None and text.mentions}
    evidence = [piece for piece in weighing.evidence if not (weighing.with_words and piece.subject in linked)]
    bars = [
        Bar(_name(piece), piece.effect, points(piece.effect), colour(piece.effect))
        for piece in evidence[:_STRONGEST]
    ]
    if not bars:
        return []
    return [
        tag("h2", "What moved the score most"),
        bar_chart("Strongest evidence", bars, names_width=440),
        hint(
            "Percentage points: the probability, less the probability without that one piece. They do not "
            "add up, and show what the model used, not what causes the outcome. ",
            "A concept is taken out with the words that name it."
            if weighing.with_words
            else "This stay has so much text that a concept is taken out without the words that name it, "
            "so its points understate it.",
        ),
    ]


def _name(piece: Evidence) -> str:
    subject = piece.subject
    if isinstance(subject, Retrieved):
        return f"{subject.node.name} (concept)"
    return (
        f"\u201c{subject}\u201d" if isinstance(subject, str) else f"{subject[0].replace('_', ' ')} (values)"
    )
