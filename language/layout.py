"""A note as it is read: without HTML, RTF or HL7 escapes, and with the line ends that an export lost."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator

Change = tuple[int, int, str]  # start, end and what stands there

_BLOCK = (
    r"</?(?:p|div|li|ul|ol|tr|table|tbody|thead|h[1-6]|pre|body|html|hr|section|paragraph|item|list|d[ltd])"
    r"\b[^<>]*>"
)
_HTML = re.compile(
    rf"(?P<hidden><!--.*?(?:-->|$)|<(?P<tag>style|script|head)\b.*?(?:</(?P=tag)>|$)|<[!?][^<>]*>)"
    rf"|(?P<line><br\b[^<>]*>(?:\r?\n)?|(?:{_BLOCK}\s*)+)|(?P<space></?t[dh]\b[^<>]*>)"
    r"|</?(?:b|i|u|em|strong|span|font|a|sup|sub|small|mark|img|content|o:p)(?:\s+[\w-]+=[^<>]*)?\s*/?>"
    r"|(?P<entity>&#?\w{2,8};)",
    re.IGNORECASE | re.DOTALL,
)
_RTF = re.compile(
    r"\\'(?P<byte>[0-9a-fA-F]{2})|\\u(?P<point>-?\d{1,5}) ?(?:\\'..|[^\\{}])?|\\(?P<word>[a-z]+)-?\d* ?"
    r"|\\(?P<mark>.)|[{}]|[\r\n]+",
    re.DOTALL,
)
_RTF_HIDDEN = re.compile(r"\{\s*\\(?:\*|fonttbl|colortbl|stylesheet|info|pict|listtable|object)")
_RTF_WORDS = dict.fromkeys(("par", "line", "row", "page", "sect"), "\n") | dict.fromkeys(("tab", "cell"), " ")
_RTF_WORDS |= {"emdash": "-", "endash": "-", "bullet": "-", "lquote": "'", "rquote": "'"}
_RTF_MARKS = {"~": " ", "_": "-", "\n": "\n", "\r": "\n", "\\": "\\", "{": "{", "}": "}"}
_ESCAPES = re.compile(
    r"\\\.(?:br|sp\d*)\\|\\X0D(?:0A)?\\(?:\\X0A\\)?|\\X0A\\|_x000D_(?:_x000A_|\r?\n)?|_x000A_|\\[TFSRHN]\\"
)
_HL7_MARKS = {"\\T\\": "&", "\\F\\": "|", "\\S\\": "^", "\\R\\": "~", "\\H\\": "", "\\N\\": ""}
# In a note of one line: a written \n, or the two blanks that stand for each lost line end. Typists also
# leave two blanks after a sentence, and by accident between any words.
_LOST_ENDS = re.compile(
    r"(?:\\r)?\\n|(?<=\S) {4,}(?=[A-Z\d*\u2022-])|(?<=[^\s.,;A-Z]) {2,3}(?=[A-Z*\u2022-]|\d[.)] )"
    r"|(?<=[A-Z]) {2,3}(?=[A-Z][a-z])"
)


class Layout:
    def __init__(self, note: str) -> None:
        pieces: list[str] = []
        # Where each change starts and ends, in the note and in the plain text.
        self._in_note, self._in_text = [0], [0]
        for start, end, new in _changes(note):
            place = self._in_text[-1] + start - self._in_note[-1]
            pieces += note[self._in_note[-1] : start], new
            self._in_note += start, end
            self._in_text += place, place + len(new)
        self.text = "".join([*pieces, note[self._in_note[-1] :]]) if pieces else note

    def in_note(self, start: int, end: int) -> tuple[int, int]:
        return _moved(start, end, self._in_text, self._in_note)

    def in_text(self, start: int, end: int) -> tuple[int, int]:
        return _moved(start, end, self._in_note, self._in_text)


def _moved(start: int, end: int, source: list[int], target: list[int]) -> tuple[int, int]:
    """A span that begins or ends within a change takes in all of it."""
    first, last = bisect_right(source, start) - 1, bisect_right(source, end - 1) - 1
    return (
        target[first] + (0 if first % 2 else start - source[first]),
        target[last + 1] if last % 2 else target[last] + end - source[last],
    )


def _changes(note: str) -> Iterator[Change]:
    if note[:20].lstrip().startswith("{\\rtf"):
        yield from _rtf(note)
    elif ("<" in note or "&" in note) and any(map(_is_markup, _HTML.finditer(note))):
        yield from ((*found.span(), _html_text(found)) for found in _HTML.finditer(note))
    elif ("\\" in note or "_x000" in note) and _ESCAPES.search(note):
        yield from ((*found.span(), _HL7_MARKS.get(found[0], "\n")) for found in _ESCAPES.finditer(note))
    elif not re.search("[\r\n]", note.strip()):
        yield from (
            (*found.span(), "\n\n" if "    " in found[0] else "\n") for found in _LOST_ENDS.finditer(note)
        )


def _is_markup(found: re.Match[str]) -> bool:
    return _html_text(found) != found[0]


def _html_text(found: re.Match[str]) -> str:
    if found["entity"]:
        return html.unescape(found[0]).replace("\xa0", " ")
    return "\n" if found["line"] else " " if found["space"] else ""


def _rtf(note: str) -> Iterator[Change]:
    hidden_from = depth = 0
    for found in _RTF.finditer(note):
        if depth:
            depth += (found[0] == "{") - (found[0] == "}")
            if not depth:
                yield hidden_from, found.end(), ""
        elif _RTF_HIDDEN.match(note, found.start()):
            hidden_from, depth = found.start(), 1
        elif found["byte"]:
            yield *found.span(), bytes.fromhex(found["byte"]).decode("cp1252", "replace")
        elif found["point"]:
            point = int(found["point"]) % 0x10000
            yield *found.span(), " " if 0xD800 <= point < 0xE000 else chr(point)
        else:
            yield *found.span(), _RTF_WORDS.get(found["word"]) or _RTF_MARKS.get(found["mark"], "")
