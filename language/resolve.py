"""Typed words, ids and codes to concepts, for `link`, queries and a cohort's phrases.

They go through the linker that links the records' terms, so all of them agree with the graph.
"""

import re
from collections.abc import Sequence
from typing import Any

from rapidfuzz.fuzz import ratio

from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import read_meta
from wardgraph.graph.types import Link, Term
from wardgraph.language.annotator import Annotator
from wardgraph.language.curies import DOTS, is_curie, normal_curie
from wardgraph.language.subtypes import expand, stand_ins
from wardgraph.language.words import split, stems
from wardgraph.support.errors import InputError

_BARE_CODES = {"ICD9": r"(\d{3}|V\d\d|E\d{3})\.\d\d?", "ICD10CM": r"[A-Z]\d[\dA-Z]\.[\dA-Z]{1,4}"}
_NEAR_MATCHES = ("broader", "vector")  # may drop a word that matters, as of "command hallucinations"
_SIGN = re.compile(r"(?<![A-Z])[<>]|[<>](?![A-Z])|[=≤≥]")  # but not the > of the variant 3243A>G
_COMPARISON = re.compile(
    r"\b(?:(?:less|fewer|greater|more|higher|lower|older|younger|longer|shorter) than|at (?:least|most)|"
    r"(?:over|under|above|below|between|exceeding) \d)|"
    r"\d\S* (?:\w+ )?(?:or|and) (?:more|less|older|younger|over|under|above|below|higher|lower)",
    re.IGNORECASE,
)
_CANDIDATES = 5
_NEAR = 0.6  # the cosine below which a concept is not worth suggesting


class NoMatchError(InputError):
    """The knowledge has no concept for the words."""


class ComparisonError(NoMatchError):
    """Read as a name, "ejection fraction < 40%" would match every ejection fraction."""

    def __init__(self, phrase: str) -> None:
        super().__init__(
            f"{phrase!r} holds a comparison, and a phrase can only name a concept. "
            "Name the condition itself, or compare the values of a Series in Cypher."
        )


class Resolver:
    def __init__(self, graph: Graph, annotator: Annotator) -> None:
        self.graph, self.annotator = graph, annotator

    def link(self, texts: Sequence[str]) -> list[Link]:
        """Each text's best concept. A code is read with the description that the records give it."""
        codes = {text: found for text in texts if (found := _codes(text))}
        wanted = [code for found in codes.values() for code in found]
        titles = dict(map(tuple, self.graph.read("language.titles", codes=wanted))) if codes else {}

        def term(text: str) -> Term:
            if text not in codes:
                return Term.of(text)
            code = next(filter(titles.__contains__, codes[text]), codes[text][0])
            return Term.of(titles.get(code, code), code)

        return self.annotator.link(list(map(term, texts)))

    def concepts(self, phrase: str) -> dict[str, str]:
        """What the phrase surely means, as names by id: one concept, or one from each ontology.

        An error offers the nearest concepts, the likeliest first.
        """
        if _SIGN.search(phrase):
            raise ComparisonError(phrase)
        if corrected := self.annotator.correction(Term.of(phrase)):
            if not corrected.linked:
                raise NoMatchError(f"The site's corrections give {phrase!r} no concept.")
            return _concept(corrected)
        if codes := _codes(phrase):
            return self._coded(phrase, codes[0])
        named, claims = self._bearers(phrase)
        if named:
            return named
        if not claims and _COMPARISON.search(phrase):
            raise ComparisonError(phrase)
        if not claims and (together := stand_ins(self.graph, phrase)):
            return together
        (link,) = self.link([phrase])
        is_meant = link.linked and link.method not in _NEAR_MATCHES
        if claims and (link.method == "acronym" or (is_meant and link.concept_id in claims)):
            return self._one_thing(phrase, claims)
        if is_meant:  # so that "anaemias" means all that "anemia" does
            return _concept(link) | self._bearers(link.concept_name or "")[0]
        near = claims | self._spelt_alike(phrase) | (_concept(link) if link.score >= _NEAR else {})
        advice = f"Did you mean {_listed(near)}?" if near else "Check the spelling and the knowledge."
        raise NoMatchError(f"{phrase!r} matches no concept. {advice}")

    def with_subtypes(self, phrase: str) -> dict[str, str]:
        return expand(self.graph, list(self.concepts(phrase))).concepts

    def _coded(self, phrase: str, code: str) -> dict[str, str]:
        cited = dict(map(tuple, self.graph.read("language.concepts_of_curie", curie=code)))
        if code not in cited:
            (link,) = self.link([phrase])
            if link.linked and link.method not in ("parent code", *_NEAR_MATCHES):
                return _concept(link)
        if not cited:
            raise InputError(
                f"No concept has the id {phrase}. Use one that `wardgraph link` prints, or words."
            )
        return self._one_thing(phrase, cited)

    def _bearers(self, phrase: str) -> tuple[dict[str, str], dict[str, str]]:
        """The concepts that have the phrase as their name, and those that have it as a synonym."""
        words = stems(phrase)
        found = self._search('"' + " ".join(split(phrase)) + '"', 2000)
        named = {curie: name for curie, name, _ in found if stems(name) == words}
        claims = {curie: name for curie, name, synonyms in found if words in map(stems, synonyms)}
        # "Hypertension" is HPO's name for one thing, and the synonym of only one concept in Mondo.
        ontologies = [_ontology(curie) for curie in claims | named]
        sole = {curie: name for curie, name in claims.items() if ontologies.count(_ontology(curie)) == 1}
        return named and named | sole, claims

    def _spelt_alike(self, phrase: str) -> dict[str, str]:
        alike = " ".join(f"{word}~1" if len(word) > 4 else word for word in split(phrase.lower()))
        found = sorted(self._search(alike, 200), key=lambda row: -ratio(phrase.lower(), row[1].lower()))
        return {curie: name for curie, name, _ in found[:3]}

    def _search(self, words: str, limit: int) -> Sequence[Any]:
        if not words.strip('"') or "knowledge_version" not in read_meta(self.graph):
            return []
        search = f"name:({words})^2 synonyms:({words})"
        return self.graph.read("language.concepts_of_words", search=search, limit=limit)

    def _one_thing(self, phrase: str, claims: dict[str, str]) -> dict[str, str]:
        if len({_ontology(curie) for curie in claims}) == len(claims):
            return claims
        below = {curie: claims.keys() & expand(self.graph, [curie]).concepts for curie in list(claims)[:20]}
        widest = max(below, key=lambda curie: len(below[curie]))
        if all(curie in below[widest] for curie in claims if _ontology(curie) == _ontology(widest)):
            return {widest: claims[widest]}
        raise InputError(f"{phrase!r} can mean several things: {_listed(claims)}. Write a name or an id.")


def _codes(text: str) -> list[str]:
    """The CURIEs that the text may stand for. E849.0 is a code in both editions of ICD."""
    if not is_curie(text := text.strip()):
        text = text.upper()
        return [f"{system}:{text}" for system, form in _BARE_CODES.items() if re.fullmatch(form, text)]
    prefix, _, code = (normal_curie(text) or text).partition(":")
    if prefix in DOTS and "-" not in code:
        code = re.sub(DOTS[prefix], r"\1.\2", code.upper().replace(".", ""))
    return [f"{prefix}:{code}"]


def _concept(link: Link) -> dict[str, str]:
    return {link.concept_id: link.concept_name} if link.concept_id and link.concept_name else {}


def _ontology(curie: str) -> str:
    return curie.partition(":")[0]


def _listed(concepts: dict[str, str]) -> str:
    return ", or ".join(f"{name} ({curie})" for curie, name in list(concepts.items())[:_CANDIDATES])
