"""A stay's notes, with each entity shaded by its effect and labelled with its status."""

from collections.abc import Iterator
from itertools import accumulate

from wardgraph.predictors.context import Retrieved, Text
from wardgraph.predictors.outcomes.evidence import SENTENCE, Weighing
from wardgraph.reports.markup import Markup, hint, shortened, table, tag
from wardgraph.reports.shading import coloured_points, is_visible, points, shade

_NOTES, _NOTE_CHARACTERS, _UNFOLDED_CHARACTERS = 20, 6000, 4000
_ROWS = 20
_STATUS_WORDS = {"absent": "denied", "historical": "history"}
_NOT_THE_PATIENTS = ("absent", "hypothetical", "family")


def notes_section(weighing: Weighing) -> Iterator[Markup]:
    notes = [text for text in weighing.context.texts if text.statuses is not None]
    concepts, sentences = weighing.effects("concept"), weighing.effects("sentence")
    yield tag("h2", "Notes")
    if not notes:
        yield tag("p", "None were known.")
        return
    weights = [_weights(note, concepts, sentences) for note in notes]
    # A concept or sentence counts once, however often the note repeats it.
    strengths = [sum(set(own.values())) for own in weights]
    ranked = sorted(range(len(notes)), key=lambda number: (-strengths[number], -number))[:_NOTES]
    lengths = accumulate(len(notes[number].text) for number in ranked)
    unfolded = ranked[: max(1, sum(length <= _UNFOLDED_CHARACTERS for length in lengths))]
    yield hint(
        "Red entities raise the score and blue ones lower it. Struck-out ones do not count as the patient's "
        "conditions. Unshaded ones had no effect, have no concept or were not weighed.",
        f" These are the {_NOTES} of {len(notes):,} notes with the strongest evidence."
        if len(notes) > _NOTES
        else "",
    )
    for number in sorted(ranked):
        note = notes[number]
        peak = max(weights[number], key=weights[number].__getitem__, default=0)
        named = [shortened(concept.node.name, 40) for concept in concepts if concept in note.concepts][:3]
        about = f", known at hour {note.hour:.1f}{': ' if named else ''}{', '.join(named)}"
        yield tag(
            "details",
            tag("summary", tag("b", shortened(note.type, 80)), about),
            tag("div", *_shaded(note, peak, concepts), class_="note"),
            **({"open": ""} if number in unfolded else {}),
        )


def sentences_section(weighing: Weighing) -> Iterator[Markup]:
    effects = weighing.effects("sentence")
    newest = {found[0]: text for text in weighing.context.texts for found in SENTENCE.finditer(text.text)}
    rows = (
        (
            coloured_points(effect),
            shortened(sentence, 400),
            tag("small", f"{shortened(newest[sentence].type, 30)}, hour {newest[sentence].hour:.1f}"),
        )
        for sentence, effect in list(effects.items())[:_ROWS]
    )
    yield tag("h2", "Sentences, codes and drugs")
    if len(effects) < weighing.sentences:
        yield hint(
            f"{len(effects):,} of {weighing.sentences:,} were weighed: those with a concept first, "
            "the newest first."
        )
    yield table(["points", "words", "last seen in"], rows, len(effects))


def _weights(note: Text, concepts: dict[Retrieved, float], sentences: dict[str, float]) -> dict[int, float]:
    """The size of each piece of evidence in the note, by where it starts."""
    found = {one.start(): abs(sentences.get(one[0], 0)) for one in SENTENCE.finditer(note.text)}
    for start, _, concept in note.mentions:
        found[start] = max(found.get(start, 0), abs(concepts.get(concept, 0)))
    return found


def _shaded(note: Text, peak: int, effects: dict[Retrieved, float]) -> Iterator[str]:
    """A long note is cut to the part around `peak`."""
    done = max(0, min(peak - _NOTE_CHARACTERS // 2, len(note.text) - _NOTE_CHARACTERS))
    last = done + _NOTE_CHARACTERS
    concepts = {(start, end): concept for start, end, concept in note.mentions}
    largest = max(map(abs, effects.values()), default=0)
    if done:
        yield tag("small", f"[{done:,} characters before] ")
    for start, end, status in note.statuses or ():
        if start < done or start >= last:
            continue
        yield note.text[done:start]
        words, concept, done = note.text[start:end], concepts.get((start, end)), end
        if status in _NOT_THE_PATIENTS:
            yield tag("s", words)
        elif concept:
            effect, meaning = effects.get(concept, 0), f"{concept.node.name} ({concept.node.id})"
            yield tag("mark", words, title=meaning, style=f"background: {shade(effect, largest)}")
            yield tag("sup", points(effect)) if is_visible(effect) else ""
        else:
            yield tag("mark", words)
        if status != "present":
            yield tag("sup", _STATUS_WORDS.get(status, status), class_="status")
    yield note.text[done:last]
    if (left := len(note.text) - max(done, last)) > 0:
        yield tag("small", f" [{left:,} more characters]")
