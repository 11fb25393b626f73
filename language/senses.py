"""What an abbreviation means: by the note's definition, or by the shipped list and the words near it."""

import csv
import re
from collections import defaultdict
from typing import NamedTuple

from wardgraph.language.words import exact_key, fold, shipped, split, stems

_NEAR = 60
_IN_BRACKETS = re.compile(r"[(\[]\s?([A-Za-z][A-Za-z0-9]{1,9})\s?(?:[)\]]|[;,] )")
_CLAUSE_START = re.compile(r"(?s).*[.;:,()\[\]]\s")


class Sense(NamedTuple):
    word: str
    means: str
    case: str  # "exact" where the word is something else in another case
    needs: str  # patterns for the text around the word
    unless: str


_SENSES: dict[str, list[Sense]] = defaultdict(list)
for _row in csv.DictReader(shipped("senses.csv").splitlines()):
    _SENSES[_row["word"].casefold()].append(Sense(**_row))
WORDS_WITH_SENSES = frozenset(_SENSES)
# The shipped meanings of several words are conditions, but for the parts of names such as "left ventricular".
CONDITIONS_ABBREVIATED = frozenset(
    exact_key(stems(sense.means))
    for senses in _SENSES.values()
    for sense in senses
    if " " in sense.means and not sense.means.endswith("ventricular")
)


def senses_of(word: str) -> list[Sense]:
    """The shipped senses that a word may have as it is written, alone or as a plural such as "UTIs"."""
    if len(word) > 2 and word[-1] == "s" and word[:-1].isupper():
        word = word[:-1].rstrip("'\u2019")
    return [sense for sense in _SENSES.get(fold(word), ()) if not sense.case or sense.word == word]


def meaning_in_note(senses: list[Sense], text: str, start: int, end: int) -> str | None:
    near = text[max(0, start - _NEAR) : end + _NEAR]
    for sense in senses:
        if (
            sense.case
            and sense.word.lower() in ("as", "all", "add", "odd", "pad", "cap", "hit")
            and near.isupper()
        ):
            continue
        if sense.needs and not re.search(sense.needs, near, re.IGNORECASE):
            continue
        if not (sense.unless and re.search(sense.unless, near, re.IGNORECASE)):
            return sense.means
    return None


def meaning_in_term(word: str, is_alone: bool = False) -> str | None:
    """For a term with no note around it. "MM" alone is myeloma, and in "2 mm nodule" it is not."""
    senses = [sense for sense in _SENSES.get(fold(word), []) if is_alone or not sense.needs]
    return senses[0].means if len({sense.means for sense in senses}) == 1 else None


def definitions(text: str) -> dict[str, str]:
    """Each "long form (LF)" in a note, where the letters of LF occur in that order in the words before it."""
    found: dict[str, str] = {}
    for match in _IN_BRACKETS.finditer(text):
        short = match[1]
        if short in found or sum(letter.isupper() for letter in short) < 2:
            continue
        before = _CLAUSE_START.sub("", text[max(0, match.start() - 150) : match.start()], count=1)
        words = split(before)[-min(len(short) + 5, len(short) * 2) :]
        singular = short.removesuffix("s")
        if long := _long_form(singular.lower(), words):
            found[singular] = found[singular + "s"] = long
    return found


def abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short)


def _long_form(short: str, words: list[str]) -> str | None:
    candidates = [
        words[first:]
        for first in reversed(range(len(words)))
        if fold(words[first])[:1] == short[0]
        and fold(words[first]) not in ("and", "of", "the", "a", "with", "in")
    ]
    for candidate in candidates:
        if "".join(word[0] for word in candidate).lower() == short:
            return " ".join(candidate).lower()
    for candidate in candidates:
        long = " ".join(candidate).lower()
        has_last_word = candidate[-1][0].lower() in short
        if has_last_word and abbreviates(short, long) and short not in long.split():
            return long
    return None
