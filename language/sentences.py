"""Sentence boundaries in clinical text, where a line break may end a thought or only a line."""

import re
from functools import lru_cache

_LONGEST = 2000
_WRAPPED = 45  # a shorter line was ended by its writer, not by wrapping
_END = re.compile(r"[.!?][\"')\]]*(?=[\s,]|[A-Z][A-Za-z]|$)|[\n\r\u2028\u2029\f]\s*")
_SHORT_FORM = re.compile(
    r"(?:\b(?:dr|mr|mrs|ms|vs|st|approx|fig|cf|pt|hx|neg|abd)|\.[a-z]|\b[a-z](?=\.\s?[a-z]))\.", re.IGNORECASE
)
_UNFINISHED = re.compile(
    r"(?:,|\b(?:and|or|nor|of|for|with|without|no|not|any|the|a|to|in"
    r"|denies|denied|has|had|is|was|if))[ \t]*$",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"(?:and|or|nor|AND|OR)\b")
_NEW_ITEM = re.compile(r"[-*#\u2022>]|\d{1,2}[.)]\s|[A-Za-z][\w /&]{0,40}:")


@lru_cache(1)  # the extractor and the status rules ask in turn
def sentences(text: str) -> list[tuple[int, int]]:
    """Spans that leave out only white space. None is longer than `_LONGEST`."""
    spans: list[tuple[int, int]] = []
    start = line_start = 0
    for match in _END.finditer(text):
        if match[0][0] in ".!?":
            ends = _ends_sentence(text, match.start())
        else:
            ends = _ends_thought(text, line_start, match)
            line_start = match.end()
        if ends:
            _add(spans, text, start, match.end())
            start = match.end()
    _add(spans, text, start, len(text))
    return spans


def _ends_sentence(text: str, at: int) -> bool:
    following = text[at + 1 : at + 4].lstrip()[:1]
    if text[at] == "?":  # "?pneumonia" is a doubt
        return at > 0 and text[at - 1].isalnum()
    for match in _SHORT_FORM.finditer(text, max(0, at - 7), at + 3):
        if match.end() == at + 1:
            is_title = match[0] in ("Dr.", "Mr.", "Mrs.", "Ms.", "St.", "vs.")
            return following.isupper() and not is_title
    return True


def _ends_thought(text: str, line_start: int, gap: re.Match[str]) -> bool:
    if len(gap[0].splitlines()) > 1 + (gap[0][-1] in " \t") or _NEW_ITEM.match(text, gap.end()):
        return True
    if _UNFINISHED.search(text, max(line_start, gap.start() - 12), gap.start()):
        return False
    if _GOES_ON.match(text, gap.end()):
        return False
    in_capitals = text[max(line_start, gap.start() - _WRAPPED) : gap.start()].isupper()
    return gap.start() - line_start < _WRAPPED or not (
        in_capitals or text[gap.end() : gap.end() + 1].islower()
    )


def _add(spans: list[tuple[int, int]], text: str, start: int, end: int) -> None:
    while start < end:
        stop = end
        if end - start > _LONGEST:
            limit = start + _LONGEST
            breaks = (text.rfind(mark, start + _LONGEST // 2, limit) for mark in (";", ",", " "))
            stop = next((place + 1 for place in breaks if place >= 0), limit)
        piece = text[start:stop]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            spans.append((first, first + len(stripped)))
        start = stop
