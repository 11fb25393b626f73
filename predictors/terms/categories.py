"""A phrase of a cohort's description, the graph's terms, and how well a term fits a phrase."""

import re
from typing import Literal, NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import Term
from wardgraph.language.curies import is_curie
from wardgraph.language.subtypes import Expansion

Reason = Literal["ontology", "words", "network", "llm", "review"]


class Category(NamedTuple):
    phrase: str
    roots: dict[str, str]  # names by concept id; none where the knowledge lacks the phrase
    expansion: Expansion
    words: list[str]  # the phrase or its examples, where no concept has them; looked for as written
    suggested: tuple[str, ...] = ()  # an LLM's examples, which only train the network

    @property
    def label(self) -> str:
        """The phrase in words, even if it was given as an id."""
        return next(iter(self.roots.values())) if is_curie(self.phrase) and self.roots else self.phrase


class KnownTerm(NamedTuple):
    """An Entity node with its link."""

    key: str
    text: str
    sense: str
    in_notes: bool
    concept_id: str | None = None
    concept_name: str | None = None
    kind: str | None = None
    link_score: float | None = None
    method: str | None = None

    @property
    def wording(self) -> str:
        return Term(self.text, self.sense).wording


class Verdict(NamedTuple):
    score: float
    reason: Reason


Verdicts = dict[str, Verdict]  # by the term's key


def read_terms(graph: Graph) -> list[KnownTerm]:
    return [KnownTerm(*row) for row in graph.read("terms.terms")]


def curated_verdicts(category: Category, terms: list[KnownTerm]) -> Verdicts:
    """For the terms that the ontology settles, one way or the other."""
    excluded = re.compile(category.expansion.excluded_words)
    barred = category.expansion.excluded | category.expansion.ignored
    verdicts = {}
    for term in terms:
        if term.concept_id in barred or excluded.search(term.wording):
            verdicts[term.key] = Verdict(0.0, "ontology")
        elif term.concept_id in category.expansion.concepts:
            verdicts[term.key] = Verdict(term.link_score or 1.0, "ontology")
    return verdicts
