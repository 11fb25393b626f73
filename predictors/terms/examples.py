"""Example terms for each category: its subtypes and synonyms, and near misses and a sample as negatives."""

import random
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.predictors.terms.categories import Category

_CONCEPTS = 900  # for all the categories together: as many subtypes, near misses and sampled ones
_FEWEST_CONCEPTS = 40  # for one category
_FEWEST_EXAMPLES = 30  # a category with fewer has its examples repeated
_WORDINGS = 2  # of a concept, but for those that the description names


class Example(NamedTuple):
    text: str
    concept_id: str | None
    categories: frozenset[str]  # the phrases that it belongs to


def _share(categories: Sequence[Category]) -> int:
    return max(_FEWEST_CONCEPTS, _CONCEPTS // max(2, len(categories)))


def _sample(ids: Iterable[str], count: int) -> list[str]:
    ordered = sorted(set(ids))
    return random.Random(0).sample(ordered, min(count, len(ordered)))


def _near_misses(graph: Graph, category: Category, subtypes: list[str], count: int) -> list[str]:
    """What is excluded from the category or lies above it, and what shares a parent or words with it."""
    if not category.roots:
        return []
    inside = category.expansion.concepts
    above, beside = graph.read("terms.around", ids=subtypes)[0]
    words = " ".join(re.findall(r"\w+", " ".join(category.roots.values()).lower()))
    alike = [
        row["id"] for row in graph.read("language.concepts_of_words", search=f"name:({words})", limit=count)
    ]
    return [
        curie
        for group in (category.expansion.excluded, category.expansion.ignored, above, beside, alike)
        for curie in _sample((curie for curie in group if curie not in inside), count // 2)
    ]


def gather_examples(
    graph: Graph, categories: Sequence[Category], near_misses: Iterable[str], ignored: Iterable[str]
) -> list[Example]:
    """`near_misses` are an LLM's, and give way to the ontology. `ignored` are the user's, and do not."""
    count = _share(categories)
    named = {curie for category in categories for curie in category.roots}
    ids = named | {curie for (curie,) in graph.read("terms.sample", count=_CONCEPTS)}
    for category in categories:
        subtypes = [*category.roots, *_sample(category.expansion.concepts, count)]
        ids.update(subtypes, _near_misses(graph, category, subtypes, count))

    examples: dict[str, Example] = {}

    def add(text: str, curie: str | None, phrases: frozenset[str]) -> None:
        other = examples.get(text.lower(), Example("", curie, phrases))
        examples[text.lower()] = Example(text.lower(), other.concept_id, phrases | other.categories)

    for curie, name, synonyms in graph.read("language.wordings", ids=sorted(ids)):
        phrases = frozenset(each.phrase for each in categories if curie in each.expansion.concepts)
        spelled_out = sorted((text for text in synonyms if not text.isupper()), key=len)
        for text in [name, *spelled_out][: None if phrases and curie in named else _WORDINGS]:
            add(text, curie, phrases)
    for category in categories:
        for text in [*category.words, *category.suggested]:
            add(text, None, frozenset([category.phrase]))
    for text in near_misses:
        add(text, None, frozenset())
    for text in ignored:
        examples[text.lower()] = Example(text.lower(), None, frozenset())

    found = list(examples.values())
    for category in categories:
        own = [example for example in examples.values() if category.phrase in example.categories]
        found += own * (_FEWEST_EXAMPLES // len(own) if own else 0)
    return found
