"""The status that a note's headings give to each of its sentences."""

import re
from typing import NamedTuple

from wardgraph.language.cues import HEADINGS, RELATIVES

_HEADING = re.compile(r"(?:^[\W\d]{0,6}|(?<=[,\s]))([A-Za-z][A-Za-z /&'()-]{0,50}?)\s?:")
_HEADING_FROM_HERE = re.compile(r"[A-Za-z /]{1,40}[:\n\r]")
_CAPITALS = re.compile(r",?([A-Z][A-Z ]{3,40})(?![\w ])")
_LETTERS = re.compile(r"[a-z]+")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n|\r[ \t]*\r")
_ABOUT_PATIENT = re.compile(
    r"\W*(?:the patient|patient|pt) (?:is|was|has|had|presents|presented|reports|complains|takes)\b"
    r"(?!.*\b(?:family|relative|allerg|mother|father|sister|brother))",
    re.IGNORECASE,
)
_TREATMENT = re.compile(r"\d ?mg\b|\b(?:started|continued?|takes|prescribed)\b", re.IGNORECASE)
_LISTS_ONLY = ("absent", "possible", "hypothetical")


class Section(NamedTuple):
    start: int
    status: str  # a Status, or "allergy"


def sections(text: str, sentences: list[tuple[int, int]]) -> list[Section]:
    """Where the status that headings give changes, in order."""
    found = [Section(0, "present")]
    previous_end = 0
    has_content = inline = False
    for start, end in sentences:
        status = found[-1].status
        if status != "present" and has_content:
            ends_here = (inline and status in _LISTS_ONLY) or (
                status == "allergy" and _TREATMENT.search(text, start, end)
            )
            if (
                ends_here
                or _BLANK_LINE.search(text, previous_end, start)
                or _ABOUT_PATIENT.match(text, start, end)
            ):
                found.append(Section(start, "present"))
        has_content, previous_end = True, end
        sentence = text[start:end]
        if ":" in sentence:
            for at, after, name in _headings(sentence):
                if new := _status_of(name, found[-1].status):
                    found.append(Section(start + at, new))
                    has_content = inline = any(map(str.isalpha, sentence[after:]))
        elif (
            len(sentence) < 45
            and text[start - 1 : start] in "\n\r"
            and (new := HEADINGS.get(_plain(sentence)))
        ):
            found.append(Section(start, new))
            has_content = inline = False
        elif (capitals := _CAPITALS.match(sentence)) and HEADINGS.get(_plain(capitals[1])) == "present":
            found.append(Section(start, "present"))
    return found


def is_heading(text: str, start: int) -> bool:
    """True for the first word of "ALLERGIES:", which says nothing of the patient."""
    match = _HEADING_FROM_HERE.match(text, start)
    return bool(
        match and _plain(match[0]) in HEADINGS and (":" in match[0] or text[start - 1 : start] in "\n\r")
    )


def _headings(sentence: str) -> list[tuple[int, int, str]]:
    found = []
    at = 0
    while (colon := sentence.find(":", at)) >= 0:
        if match := _HEADING.search(sentence, max(at, colon - 52), colon + 1):
            found.append((match.start(1), colon + 1, match[1]))
        at = colon + 1
    return found


def _plain(name: str) -> str:
    return " ".join(_LETTERS.findall(name.lower()))


def _status_of(heading: str, current: str) -> str | None:
    """None for a line such as "Mother:" that goes on with the current section."""
    words = _plain(heading).split()
    for first in range(len(words)):  # a heading may follow other words in text that has lost its line breaks
        if status := HEADINGS.get(" ".join(words[first:])):
            return "family" if status == "historical" and "family" in words else status
    if "family" in words and "history" in words:
        return "family"
    if current == "family" and RELATIVES.intersection(words):
        return None
    return "present" if heading.isupper() or len(words) > 1 or current in _LISTS_ONLY else None
