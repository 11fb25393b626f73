"""What moved one score: each piece of evidence is taken out in turn, and the stay is scored again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from wardgraph.language.sentences import sentences
from wardgraph.predictors.context import Context, Retrieved, Text, Variable

_MOST_OF_A_KIND = 200
# A note that loses some words has to be encoded anew. This bounds that work for sentences, and for concepts.
_MOST_CHARACTERS = 600_000


class Evidence(NamedTuple):
    kind: Literal["variable", "sentence", "concept"]
    subject: Variable | str | Retrieved
    remove: Callable[[Context], Context]
    effect: float = 0.0  # the probability, less the probability without this


class Weighing(NamedTuple):
    context: Context
    probability: float
    evidence: list[Evidence]  # the largest effect first
    with_words: bool  # a concept was taken out with the words that name it; in a long stay they are left
    sentences: int  # distinct ones, weighed or not

    def effects(self, kind: str) -> dict:
        """By subject, the largest first."""
        return {piece.subject: piece.effect for piece in self.evidence if piece.kind == kind}


def weigh(context: Context, score: Callable[[Sequence[Context]], np.ndarray]) -> Weighing:
    concepts = context.concepts()[:_MOST_OF_A_KIND]
    rewritten = sum(len(text.text) * len(set(text.concepts).intersection(concepts)) for text in context.texts)
    with_words = rewritten <= _MOST_CHARACTERS
    distinct = _sentences(context)
    pieces = [
        *_variables(context),
        *(Evidence("sentence", one, partial(_without_sentence, one)) for one in _affordable(distinct)),
        *(Evidence("concept", one, partial(_without_concept, one, with_words)) for one in concepts),
    ]
    whole, *without = score([context, *(piece.remove(context) for piece in pieces)]).tolist()
    weighed = [piece._replace(effect=whole - less) for piece, less in zip(pieces, without, strict=True)]
    weighed.sort(key=lambda piece: -abs(piece.effect))
    return Weighing(context, whole, weighed, with_words, len(distinct))


def wordings(context: Context) -> dict[Retrieved, Counter[tuple[str, str]]]:
    """How often each concept is given by each wording and kind of source."""
    found: dict[Retrieved, Counter[tuple[str, str]]] = defaultdict(Counter)
    for finding in context.findings:
        if finding.concept:
            found[finding.concept][finding.text, "value"] += 1
    for text in context.texts:
        for start, end, concept in text.mentions:
            found[concept][text.text[start:end].lower(), text.type if text.statuses is None else "note"] += 1
    return found


def sentences_of(text: Text) -> dict[tuple[int, int], str]:
    """By their start and end."""
    return {(start, end): text.text[start:end] for start, end in sentences(text.text)}


def _variables(context: Context) -> Iterator[Evidence]:
    for index in np.unique(context.measurements.variable).tolist():
        yield Evidence("variable", context.measurements.variables[index], partial(_without_variable, index))


def _without_variable(index: int, context: Context) -> Context:
    measured = context.measurements
    findings = [one for one in context.findings if one.variable != measured.variables[index][0]]
    return replace(context, measurements=measured.where(measured.variable != index), findings=findings)


def _sentences(context: Context) -> dict[str, int]:
    """Each with the length of the texts that hold it. Those with a concept come first, then the newest."""
    lengths: dict[str, int] = defaultdict(int)
    with_concept = set()
    for text in context.texts[::-1]:
        starts = np.array([start for start, *_ in text.mentions])
        found = sentences_of(text)
        with_concept |= {words for span, words in found.items() if np.ptp(starts.searchsorted(span))}
        for sentence in dict.fromkeys(found.values()):
            lengths[sentence] += len(text.text)
    return dict(sorted(lengths.items(), key=lambda item: item[0] not in with_concept))


def _affordable(lengths: dict[str, int]) -> list[str]:
    chosen: list[str] = []
    left = _MOST_CHARACTERS
    for sentence, length in lengths.items():
        if length <= left and len(chosen) < _MOST_OF_A_KIND:
            chosen.append(sentence)
            left -= length
    return chosen


def _cut(text: Text, spans: Iterable[tuple[int, int]]) -> Text:
    for start, end in sorted(spans, reverse=True):
        mentions = tuple(
            (a, b, concept) if a < start else (a - end + start, b - end + start, concept)
            for a, b, concept in text.mentions
            if not start <= a < end
        )
        text = Text(text.hour, text.text[:start] + text.text[end:], text.type, mentions)
    return text


def _with_texts(context: Context, texts: Iterable[Text]) -> Context:
    return replace(context, texts=[text for text in texts if text.text.strip()])


def _without_sentence(wording: str, context: Context) -> Context:
    def cut(text: Text) -> Text:
        return _cut(text, (span for span, words in sentences_of(text).items() if words == wording))

    return _with_texts(context, (cut(text) if wording in text.text else text for text in context.texts))


def _without_concept(concept: Retrieved, with_words: bool, context: Context) -> Context:
    """The values behind a finding stay."""

    def cut(text: Text) -> Text:
        if with_words:
            return _cut(text, ((start, end) for start, end, one in text.mentions if one is concept))
        return text._replace(mentions=tuple(one for one in text.mentions if one[2] is not concept))

    findings = [one for one in context.findings if one.concept is not concept]
    texts = (cut(text) if concept in text.concepts else text for text in context.texts)
    return _with_texts(replace(context, findings=findings), texts)
