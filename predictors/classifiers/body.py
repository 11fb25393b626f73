"""Finds body parts and procedures in text, with no licensed vocabulary."""

import re
import tomllib

from wardgraph.language.words import shipped

_LISTS = tomllib.loads(shipped("body.toml"))
_GROUPS = {word.replace("_", " "): group for group, own in _LISTS.items() for word in own["words"].split()}
_ENDINGS = tuple(_LISTS["procedure"]["endings"].split())
_NOT_PROCEDURES = frozenset(_LISTS["procedure"]["not_these"].split())
_WORD = re.compile(r"x-rays?|[^\W\d_]+")


def _named(words: str) -> tuple[str, str] | None:
    for form in (words, words.removesuffix("s"), words.removesuffix("es")):
        if form in _GROUPS:
            return _GROUPS[form], form
    return None


def body_terms(text: str) -> list[tuple[str, str]]:
    """Pairs of `body_part` or `procedure`, and the term."""
    found = []
    words = _WORD.findall(text.lower())
    place = 0
    while place < len(words):
        word = words[place]
        if pair := _named(" ".join(words[place : place + 2])):
            place += 1
        elif not (pair := _named(word)):
            singular = re.sub("ies$", "y", word).removesuffix("s") if not word.endswith("sis") else word
            if singular.endswith(_ENDINGS) and singular not in _NOT_PROCEDURES:
                pair = "procedure", singular
        if pair:
            found.append(pair)
        place += 1
    return found
