"""Finds the words in a sentence that bear on status."""

import re
import tomllib
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from wardgraph.language.words import shipped

_TOKEN = re.compile(r"\w+(?:['\u2019]t\b)?|\S")
_LISTS = tomllib.loads(shipped("cues.toml"))


class Cue(NamedTuple):
    start: int  # in tokens
    end: int
    roles: dict[str, str]  # where it looks (before, after, just_before, just_after, other), and what it says


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    for phrase in text.split(","):
        yield from product(*(choice.split("|") for choice in phrase.split()))


def words_of(name: str) -> frozenset[str]:
    return frozenset(phrase[-1] for phrase in _phrases(_LISTS["other"][name]))


HEADINGS = {
    " ".join(words): status for status, text in _LISTS["headings"].items() for words in _phrases(text)
}
RELATIVES = words_of("relatives")
_ROLES: dict[tuple[str, ...], dict[str, str]] = {}
for _side in ("before", "shortly_before", "after", "just_before", "just_after", "other"):
    for _meaning, _text in _LISTS[_side].items():
        if _meaning not in ("fresh_starts", "severities", "having", "telling"):
            for _phrase in _phrases(_text):
                _ROLES.setdefault(_phrase, {})[_side] = _meaning
_BEGINNINGS = {phrase[:length] for phrase in _ROLES for length in range(1, len(phrase) + 1)}
_FIRST_WORDS = {phrase[0] for phrase in _ROLES}


def tokens(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    """Words in small letters, and their offsets. A hyphen in a word is a blank, and "hasn't" is "not"."""
    words, starts = [], []
    for match in _TOKEN.finditer(text, start, end):
        word = match[0].lower()
        if word == "-" and match.start() > start and text[match.start() - 1].isalnum():
            continue
        if word.endswith(("n't", "n\u2019t")):
            word = "cannot" if word.startswith("can") else "not"
        words.append(word)
        starts.append(match.start())
    return words, starts


def find_cues(words: list[str]) -> list[Cue]:
    """From left to right, the longest at each place."""
    found: list[Cue] = []
    for start, word in enumerate(words):
        if word not in _FIRST_WORDS:
            continue
        longest, end = None, start + 1
        while end <= len(words) and (phrase := tuple(words[start:end])) in _BEGINNINGS:
            if phrase in _ROLES:
                longest = Cue(start, end, _ROLES[phrase])
            end += 1
        if longest and not (found and longest.end <= found[-1].end):
            if found and start < found[-1].end:  # "is likely" gives way to "likely due to"
                if longest.end - start < found[-1].end - found[-1].start:
                    continue
                # "Family history of" is still the family's, whichever longer phrase "history" begins.
                if found[-1].roles.get("before") == "family":
                    longest = found[-1]._replace(end=longest.end)
                found.pop()
            found.append(longest)
    return found
