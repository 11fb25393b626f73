"""The page of evidence behind one score."""

from pathlib import Path
from typing import Any

from wardgraph.pages.notes import shown_notes
from wardgraph.pages.rendering import write_page
from wardgraph.pages.series import Ranges, shown_series
from wardgraph.pages.subgraph import lay_out
from wardgraph.predictors.context import Retrieved
from wardgraph.predictors.outcomes.evidence import Evidence, Weighing, sentences_of, wordings
from wardgraph.predictors.stays import Stay

_STRONGEST = 8


def write_explanation(
    path: Path, name: str, header: dict[str, Any], stay: Stay, weighing: Weighing, ranges: Ranges
) -> None:
    context, concepts = weighing.context, weighing.effects("concept")
    # A linked code or drug would stand twice, as its wording and as its concept.
    linked = {text.text for text in context.texts if text.statuses is None and text.mentions}
    evidence = [piece for piece in weighing.evidence if not (weighing.with_words and piece.subject in linked)]
    written = wordings(context)
    write_page(
        path,
        "explanation.html",
        title=f"Outcome {name}: stay {stay.id}",
        model=header,
        stay=stay,
        weighing=weighing,
        strongest=[(_name(piece), piece.effect) for piece in evidence[:_STRONGEST]],
        notes=shown_notes(weighing),
        series=shown_series(weighing, ranges),
        concepts=concepts,
        largest=max(map(abs, concepts.values()), default=0),
        written=written,
        subgraph=concepts and lay_out(concepts, written),
        sentences=weighing.effects("sentence"),
        newest={sentence: text for text in context.texts for sentence in sentences_of(text).values()},
    )


def _name(piece: Evidence) -> str:
    subject = piece.subject
    if isinstance(subject, Retrieved):
        return f"{subject.node.name} (concept)"
    return (
        f"\u201c{subject}\u201d" if isinstance(subject, str) else f"{subject[0].replace('_', ' ')} (values)"
    )
