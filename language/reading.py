"""A note's words as they are meant: abbreviations spelled out and slips mended."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from wardgraph.language.senses import WORDS_WITH_SENSES, Sense, definitions, meaning_in_note, senses_of
from wardgraph.language.spelling import mended
from wardgraph.language.words import LISTS, WORD, fold, listed, roots, split, stem

# Names run over a hyphen within a word, and over the comma of "diabetes, type 2". Other marks are tokens.
TOKEN = re.compile(rf"{WORD}|(?!(?<=\w)[-\u2010\u2011'\u2019]\w|(?<=s)['\u2019]|, (?i:type|stage) )\S")
_ENDINGS = tuple(LISTS["condition_endings"].split())
_NOT_CONDITIONS = listed("not_conditions")


class Word(NamedTuple):
    written: str
    text: str
    stem: str
    roots: tuple[str, ...]
    known: bool  # it may be part of a name
    changed: bool  # it is not what the note has
    senses: list[Sense]


def looks_like_condition(word: str) -> bool:
    return (
        len(word) > 5
        and word.endswith(_ENDINGS)
        and word not in _NOT_CONDITIONS
        and word.isalpha()
        and not word.startswith(("anti", "non"))
    )


class Reader:
    def __init__(self, known_stems: Collection[str]) -> None:
        self._stems = {*known_stems, *WORDS_WITH_SENSES}
        self._roots = {root for word in known_stems for root in roots(word)}
        self.word = lru_cache(1 << 18)(self._word)

    def _word(self, token: str) -> Word:
        text, base, changed = fold(token), stem(token), False
        known = self._roots.issuperset(roots(base))
        if not known and (right := mended(base, self._stems)):
            text, base, known, changed = right, right, True, True
        return Word(token, text, base, roots(base), known, changed, senses_of(text if changed else token))

    def spelled_out(self, meaning: str) -> list[Word]:
        return [self.word(token)._replace(changed=True) for token in split(meaning)]

    def read(self, text: str, tokens: list[re.Match[str]]) -> Iterator[tuple[int, Word]]:
        """Each word with the number of its token."""
        defined = definitions(text)
        for number, token in enumerate(tokens):
            word = self.word(token[0])
            meaning = defined.get(token[0])
            if word.senses and not meaning:
                meaning = meaning_in_note(word.senses, text, *token.span())
            if meaning:
                yield from ((number, part) for part in self.spelled_out(meaning))
            else:
                yield number, word
