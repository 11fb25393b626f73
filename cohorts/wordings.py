"""Words as they stand in notes: those that no concept has, and those that change what a mention means."""

import re
from collections.abc import Iterator, Sequence

from wardgraph.cohorts.evidence import Evidence
from wardgraph.graph.connection import Graph
from wardgraph.graph.types import AFFIRMED
from wardgraph.language.layout import Layout
from wardgraph.language.phrases import Phrases
from wardgraph.language.status import assertions
from wardgraph.language.words import split


def words_key(words: str) -> str:
    """Stands where an entity's key would. No entity's has a capital letter in its text."""
    return f"WORDS {words}"


def _needles(words: str) -> list[str]:
    """Parts of each word that its plural and its other spellings have too."""
    plain = (re.sub("[ao]e", "e", word.lower()) for word in split(words))
    runs = (max(re.split("[^a-z0-9]", word), key=len) for word in plain)
    return [run[: max(3, len(run) - 3)] for run in runs]


def find_words(graph: Graph, wordings: Sequence[str]) -> dict[str, list[Evidence]]:
    """Every place where each wording stands, whatever its status."""
    found: dict[str, list[Evidence]] = {}
    for words in dict.fromkeys(wordings):
        finder = Phrases([words])
        found[words] = []
        for patient, source, time, note in graph.read("cohorts.notes_with_words", needles=_needles(words)):
            layout = Layout(note)
            text, spans = layout.text, list(finder.find(layout.text))
            found[words] += [
                Evidence(
                    patient,
                    words_key(words),
                    source,
                    status,
                    time,
                    text[first:last],
                    start - first,
                    end - first,
                )
                for (start, end), (status, first, last) in zip(spans, assertions(text, spans), strict=True)
            ]
    return found


def find_in_names(graph: Graph, wordings: Sequence[str]) -> dict[str, list[str]]:
    """The drugs and codes whose names affirm each wording: not "family history of" or "without" it."""
    names = graph.read("cohorts.drugs_and_codes") if wordings else []
    found = {}
    for words in wordings:
        finder, needles = Phrases([words.lower()]), _needles(words)
        found[words] = [
            key
            for key, name in names
            if all(needle in re.sub("[ao]e", "e", name) for needle in needles)
            and any(each.status in AFFIRMED for each in assertions(name, list(finder.find(name))))
        ]
    return found


class Exceptions:
    """Longer names that a mention may be part of, as "delirium" is of "emergence delirium"."""

    def __init__(self, ignored: Sequence[str], excluded_words: str) -> None:
        self._ignored = Phrases(ignored) if ignored else None
        self._excluded = re.compile(excluded_words)

    def cover(self, evidence: Evidence) -> bool:
        text, start, end = evidence.text, evidence.start, evidence.end
        return any(
            each.start() < end and start < each.end() for each in self._excluded.finditer(text)
        ) or any(first <= start and end <= last for first, last in self._ignored_in(text))

    def _ignored_in(self, text: str) -> Iterator[tuple[int, int]]:
        return self._ignored.find(text) if self._ignored else iter(())
