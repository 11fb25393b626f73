"""Plain words or a CURIE to the concepts that they mean."""

import re
from collections.abc import Iterable

from rapidfuzz.fuzz import ratio

from wardgraph.graph.connection import Graph
from wardgraph.graph.errors import InputError
from wardgraph.graph.schema import read_meta
from wardgraph.graph.types import Term
from wardgraph.ingest.knowledge.curies import normal_curie
from wardgraph.ingest.mentions.annotator import Annotator
from wardgraph.ingest.mentions.words import split, stems
from wardgraph.predictors.cohorts.subtypes import reach, stand_ins

_CURIE = re.compile(r"[A-Za-z][\w.-]*:\S+")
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


def is_curie(phrase: str) -> bool:
    return bool(_CURIE.fullmatch(phrase))


def resolve(graph: Graph, annotator: Annotator, phrase: str) -> dict[str, str]:
    """Names by id: one concept, or one from each ontology. An error offers candidates."""
    if _SIGN.search(phrase):
        raise ComparisonError(phrase)
    if corrected := annotator.correction(Term.of(phrase)):
        if corrected.concept_id and corrected.concept_name:
            return {corrected.concept_id: corrected.concept_name}
        raise NoMatchError(f"The site's corrections give {phrase!r} no concept.")
    if is_curie(phrase):
        curie = normal_curie(phrase) or phrase
        if cited := dict(map(tuple, graph.read("cohorts.concepts_of_curie", curie=curie))):
            return _one_thing(graph, phrase, cited)
        raise InputError(
            f"No concept has the id {phrase}. Use one that `wardgraph link` prints, or plain words."
        )

    words = stems(phrase)
    found = _search(graph, '"' + " ".join(split(phrase)) + '"', 2000)
    if named := {curie: name for curie, name, _ in found if stems(name) == words}:
        # "Hypertension" is HPO's name, and Mondo's synonym, for one thing.
        return named | _synonymous(found, words, named)
    claims = {curie: name for curie, name, synonyms in found if words in map(stems, synonyms)}
    if not claims and _COMPARISON.search(phrase):
        raise ComparisonError(phrase)
    if not claims and (together := stand_ins(graph, phrase)):
        return together
    (link,) = annotator.link([Term.of(phrase)])
    # A near match may drop a word that matters, as "hallucinations" does of "command hallucinations".
    is_meant = link.linked and link.method not in ("broader", "vector")
    if claims and (link.method == "acronym" or (is_meant and link.concept_id in claims)):
        return _one_thing(graph, phrase, claims)
    if is_meant and link.concept_id and link.concept_name:
        return {link.concept_id: link.concept_name}

    alike = " ".join(f"{word.lower()}~1" if len(word) > 4 else word.lower() for word in split(phrase))
    spelled = sorted(_search(graph, alike, 200), key=lambda row: -ratio(phrase.lower(), row[1].lower()))
    near = claims | {curie: name for curie, name, _ in spelled[:3]}
    if link.concept_id and link.concept_name and link.score >= _NEAR:
        near[link.concept_id] = link.concept_name
    advice = f"Did you mean {_listed(near.items())}?" if near else "Check the spelling and the knowledge."
    raise NoMatchError(f"{phrase!r} matches no concept. {advice}")


def concept_ids(graph: Graph, annotator: Annotator, phrase: str) -> list[str]:
    """All that "patients with `phrase`" reaches."""
    return list(reach(graph, list(resolve(graph, annotator, phrase))).concepts)


def _search(graph: Graph, words: str, limit: int) -> list[tuple[str, str, list[str]]]:
    if not words.strip('"') or "knowledge_version" not in read_meta(graph):
        return []
    search = f"name:({words})^2 synonyms:({words})"
    return [tuple(row) for row in graph.read("cohorts.concepts_of_words", search=search, limit=limit)]


def _ontology(curie: str) -> str:
    return curie.partition(":")[0]


def _synonymous(
    found: list[tuple[str, str, list[str]]], words: list[str], named: dict[str, str]
) -> dict[str, str]:
    """From each ontology in which no concept bears the name, the only one that has it as a synonym."""
    claims = {curie: name for curie, name, synonyms in found if words in map(stems, synonyms)}
    ontologies = [_ontology(curie) for curie in claims | named]
    return {curie: name for curie, name in claims.items() if ontologies.count(_ontology(curie)) == 1}


def _one_thing(graph: Graph, phrase: str, claims: dict[str, str]) -> dict[str, str]:
    if len({_ontology(curie) for curie in claims}) == len(claims):
        return claims
    reached = {curie: claims.keys() & reach(graph, [curie]).concepts for curie in list(claims)[:20]}
    widest = max(reached, key=lambda curie: len(reached[curie]))
    if all(curie in reached[widest] for curie in claims if _ontology(curie) == _ontology(widest)):
        return {widest: claims[widest]}
    raise InputError(f"{phrase!r} can mean several things: {_listed(claims.items())}. Write a name or an id.")


def _listed(concepts: Iterable[tuple[str, str]]) -> str:
    return ", or ".join(f"{name} ({curie})" for curie, name in list(concepts)[:_CANDIDATES])
