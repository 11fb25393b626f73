"""The concepts that "patients with X" includes: X with its equivalents and subtypes."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.language.words import shipped


class Expansion(NamedTuple):
    """Names by concept id."""

    concepts: dict[str, str]
    excluded: dict[str, str]  # filed under X, but not what a clinician means by it
    excluded_words: str  # a regular expression that finds such a name in text
    ignored: dict[str, str]  # by the user


@cache
def _meanings() -> list[dict[str, Any]]:
    return tomllib.loads(shipped("meanings.toml"))["meanings"]


def _rules(names: Sequence[str]) -> list[dict[str, Any]]:
    return [rule for rule in _meanings() if any(re.fullmatch(f"(?ix){rule['name']}", name) for name in names)]


def stand_ins(graph: Graph, phrase: str) -> dict[str, str]:
    """The loaded concepts that together make up a common phrase which no concept bears."""
    ids = [curie for rule in _rules([phrase]) for curie in rule.get("instead", [])]
    return {curie: name for curie, name, _ in graph.read("language.wordings", ids=ids)}


def _below(graph: Graph, ids: Sequence[str]) -> dict[str, str]:
    return {row["id"]: row["name"] for row in graph.read("language.subtypes", ids=list(ids))} if ids else {}


def expand(graph: Graph, ids: Sequence[str]) -> Expansion:
    """The concepts with their equivalents, twins and subtypes, corrected to what clinicians mean."""
    found = _below(graph, ids)
    rules = _rules([found[curie] for curie in ids])
    found |= _below(graph, [curie for rule in rules for curie in rule.get("also", [])])
    patterns = [rule["is_not"] for rule in rules if "is_not" in rule]
    words = "(?ix)" + "|".join(rf"\b(?:{pattern})" for pattern in patterns) if patterns else "(?!)"
    excluded = _below(graph, [curie for curie, name in found.items() if re.search(words, name)])
    # Someone who asks for hypertension and portal hypertension gets both.
    own = [curie for curie in ids if curie in excluded]
    for curie in _below(graph, own):
        excluded.pop(curie, None)
    return Expansion(
        {curie: name for curie, name in found.items() if curie not in excluded}, excluded, words, {}
    )
