"""Finds given phrases in a note, as whole words."""

import re
from collections.abc import Iterable, Iterator

from wardgraph.language.sentences import sentences
from wardgraph.language.words import WORD, split, stem

_WORD = re.compile(WORD)
_MOST_WORDS = 20


class Phrases:
    """Plurals, accents and marks between words are ignored, and so is case but for "ALL" and its like."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases: set[tuple[str, ...]] = set()
        self._capitals: set[str] = set()
        for phrase in phrases:
            words = split(phrase)
            if len(words) == 1 and words[0].isupper() and len(words[0]) < 4:
                self._capitals.add(words[0])
            elif any(map(str.isalpha, phrase)):
                self._phrases.add(tuple(map(stem, words)))
        self._first_words = {phrase[0] for phrase in self._phrases}

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """From left to right, the longest at each place."""
        for sentence in sentences(text):
            tokens = list(_WORD.finditer(text, *sentence))
            words = [stem(token[0]) for token in tokens]
            end = 0
            for first, word in enumerate(words):
                if first < end:
                    continue
                ends = (
                    range(min(len(words), first + _MOST_WORDS), first, -1)
                    if word in self._first_words
                    else ()
                )
                alone = first + (tokens[first][0] in self._capitals)
                end = next((end for end in ends if tuple(words[first:end]) in self._phrases), alone)
                if end > first:
                    yield tokens[first].start(), tokens[end - 1].end()
