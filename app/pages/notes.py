"""Which of a stay's notes an explanation shows, and which part of each."""

from itertools import accumulate
from typing import NamedTuple

from wardgraph.predictors.context import Retrieved, Text
from wardgraph.predictors.outcomes.evidence import Weighing, sentences_of

_NOTES, _NOTE_CHARACTERS, _UNFOLDED_CHARACTERS = 20, 6000, 4000


class Excerpt(NamedTuple):
    note: Text
    is_open: bool
    start: int
    end: int
    pieces: list[tuple[str, str | None, Retrieved | None]]  # words, with a mention's status and concept


def shown_notes(weighing: Weighing) -> list[Excerpt]:
    """Those with the strongest evidence, in order of time."""
    notes = [text for text in weighing.context.texts if text.statuses is not None]
    concepts, sentences = weighing.effects("concept"), weighing.effects("sentence")
    weights = [_weights(note, concepts, sentences) for note in notes]
    # A concept or sentence counts once, however often the note repeats it.
    ranked = sorted(range(len(notes)), key=lambda n: (-sum(set(weights[n].values())), -n))[:_NOTES]
    lengths = accumulate(len(notes[n].text) for n in ranked)
    unfolded = ranked[: max(1, sum(length <= _UNFOLDED_CHARACTERS for length in lengths))]
    return [
        _excerpt(notes[n], n in unfolded, max(weights[n], key=weights[n].__getitem__, default=0))
        for n in sorted(ranked)
    ]


def _weights(note: Text, concepts: dict[Retrieved, float], sentences: dict[str, float]) -> dict[int, float]:
    """The size of each piece of evidence in the note, by where it starts."""
    found = {start: abs(sentences.get(words, 0)) for (start, _), words in sentences_of(note).items()}
    for start, _, concept in note.mentions:
        found[start] = max(found.get(start, 0), abs(concepts.get(concept, 0)))
    return found


def _excerpt(note: Text, is_open: bool, peak: int) -> Excerpt:
    """A long note is cut to the part around `peak`."""
    done = first = max(0, min(peak - _NOTE_CHARACTERS // 2, len(note.text) - _NOTE_CHARACTERS))
    last = first + _NOTE_CHARACTERS
    concepts = {(start, end): concept for start, end, concept in note.mentions}
    pieces: list[tuple[str, str | None, Retrieved | None]] = []
    for start, end, status in note.statuses or ():
        if done <= start < last:
            pieces += (
                (note.text[done:start], None, None),
                (note.text[start:end], status, concepts.get((start, end))),
            )
            done = end
    return Excerpt(note, is_open, first, max(done, last), [*pieces, (note.text[done:last], None, None)])
