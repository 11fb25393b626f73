"""The graph's names and codes, arranged for look-up. Concepts are known by their place in `ids`."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wardgraph.graph.types import Concept
from wardgraph.language.senses import abbreviates
from wardgraph.language.settings import CONDITIONS, USUAL_KINDS, MentionSettings
from wardgraph.language.words import (
    exact_key,
    listed,
    listed_roots,
    loose_key,
    roots_in,
    shipped,
    split,
    stems,
)
from wardgraph.support.files import replacing

# Branches that hold nothing a patient has: modifiers, modes of inheritance, frequencies, specimens, blood
# groups, headings of a history, disease characteristics and the diseases of animals.
_NOT_CLINICAL = {
    "HP:0012823",
    "HP:0000005",
    "HP:0040279",
    "HP:0020228",
    "HP:0032223",
    "HP:0032443",
    "MONDO:0021125",
    "MONDO:0005583",
}
_KIND_ORDER = (*CONDITIONS, "Drug")
_SOURCE_ORDER = ("MONDO", "HP", "DRUGBANK", "DOID")
_TAG = re.compile(r"\s*\((?:disease|disorder|finding|procedure|substance|morphologic abnormality)\)$|,? NOS$")
_ACRONYM = re.compile(r"(?=(?:.*[A-Z]){2})[A-Z0-9][A-Za-z0-9]{1,7}")
_SITE = re.compile(
    r"(?:inflammation|neoplasm|\w+oma|abnormality) of (?:the )?(.+)"
    r"|abnormal (.+) morphology|(.+) (?:inflammation|disease or disorder)"
)
_EMPTY_WORDS = listed_roots("empty_words")
_NOT_ALONE = listed("not_alone")
_VAGUE = listed("vague_words")
_NAME, _SHIPPED, _SYNONYM, _RELATED = range(4)


class _Claim(NamedTuple):
    """A concept's claim to a name. The lowest wins, so a rare disease's synonym yields to a name."""

    rank: int  # _NAME to _RELATED
    is_not_a_family_of_diseases: bool
    subtypes_negated: int
    concept: int


_Claims = dict[str, list[_Claim]]


@dataclass
class Vocabulary:
    ids: list[str]
    names: list[str]
    kinds: list[str]
    semantic_types: list[list[str]]
    parents: list[list[int]]
    descendants: list[int]  # how many
    preferred: list[int]  # the one that stands for a concept and its equivalents
    keys: dict[str, list[int]]  # exact and loose keys of names, the best concept first; none for a site
    acronyms: dict[str, list[int]]
    codes: dict[str, list[int]]
    synonyms: list[str]  # one wording of each name that is worth a vector
    synonym_concepts: list[int]
    word_counts: dict[str, int]  # of stems

    def save(self, path: Path) -> None:
        with replacing(path) as part:
            part.write_text(json.dumps(vars(self), separators=(",", ":")))

    @classmethod
    def load(cls, path: Path) -> Vocabulary:
        return cls(**json.loads(path.read_bytes()))

    @cached_property
    def places(self) -> dict[str, int]:
        return {curie: place for place, curie in enumerate(self.ids)}

    def ancestors(self, concept: int) -> set[int]:
        """Itself included."""
        return _reach(concept, self.parents)


def _reach(start: int, edges: list[list[int]]) -> set[int]:
    found, waiting = {start}, [start]
    while waiting:
        new = [other for other in edges[waiting.pop()] if other not in found]
        found.update(new)
        waiting += new
    return found


def _position(item: str, order: tuple[str, ...]) -> int:
    return order.index(item) if item in order else len(order)


def build_vocabulary(concepts: list[Concept], settings: MentionSettings) -> Vocabulary:
    # In this order, the lowest place among equivalents is the one to prefer.
    concepts = sorted(
        (concept for concept in concepts if concept.kind != "DiseaseGroup"),
        key=lambda c: (_position(c.kind, _KIND_ORDER), _position(c.id.split(":")[0], _SOURCE_ORDER), c.id),
    )
    places = {concept.id: place for place, concept in enumerate(concepts)}
    parents = [sorted(places[curie] for curie in c.parents if curie in places) for c in concepts]
    descendants, unclinical = [-1] * len(concepts), set()
    barred = {places[curie] for curie in _NOT_CLINICAL if curie in places}
    for place in range(len(concepts)):
        ancestors = _reach(place, parents)
        for ancestor in ancestors:
            descendants[ancestor] += 1
        if ancestors & barred:
            unclinical.add(place)

    preferred = list(range(len(concepts)))
    types = [set(concept.semantic_types) for concept in concepts]
    codes = defaultdict(set)
    diseases = {
        exact_key(stems(text)): place
        for place, concept in enumerate(concepts)
        if concept.kind == "Disease" and descendants[place]
        for text in (concept.name, *concept.synonyms)
    }
    for place, concept in enumerate(concepts):
        twins = [places[curie] for curie in concept.equivalents if curie in places]
        if concept.kind == "Phenotype" and not twins:
            twins = _same_named(concept, diseases, concepts)
        twins = [twin for twin in twins if not _is_narrower(concepts[twin].name, concept)]
        # Kinds that the user asked for come first, so that asking for phenotypes gives phenotypes.
        preferred[place] = min(
            {place, *twins} - (unclinical - {place}),
            key=lambda twin: (bool(settings.kinds) and concepts[twin].kind not in settings.kinds, twin),
        )
        types[preferred[place]].update(concept.semantic_types)
        for code in concept.xrefs:
            codes[code].add(preferred[place])

    vocabulary = Vocabulary(
        ids=list(places),
        names=[concept.name for concept in concepts],
        kinds=[concept.kind for concept in concepts],
        semantic_types=[sorted(found) for found in types],
        parents=parents,
        descendants=descendants,
        preferred=preferred,
        keys={},
        acronyms={},
        codes={code: sorted(found) for code, found in codes.items()},
        synonyms=[],
        synonym_concepts=[],
        word_counts={},
    )
    kinds = {*USUAL_KINDS, *settings.kinds}
    named = {
        place: concept
        for place, concept in enumerate(concepts)
        if place not in unclinical and (concept.kind in kinds or types[place] & set(settings.semantic_types))
    }
    _add_names(vocabulary, named)
    return vocabulary


def _same_named(phenotype: Concept, diseases: dict[str, int], concepts: list[Concept]) -> list[int]:
    """Nothing joins HPO's "multiple myeloma" to Mondo's "plasma cell myeloma", which has it as a synonym."""
    place = diseases.get(exact_key(stems(phenotype.name)))
    return [place] if place is not None and roots_in(concepts[place].name) & roots_in(phenotype.name) else []


def _is_narrower(name: str, than: Concept) -> bool:
    """Mondo equates its "congenital nystagmus" with the sign "nystagmus", and a note does not."""
    words = roots_in(name) - _EMPTY_WORDS
    return words > roots_in(than.name) and all(
        words != roots_in(text) - _EMPTY_WORDS for text in than.synonyms
    )


def _wordings(concept: Concept) -> Iterator[tuple[int, str]]:
    for rank, texts in (
        (_NAME, [concept.name]),
        (_SYNONYM, concept.synonyms),
        (_RELATED, concept.related_synonyms),
    ):
        yield from ((rank, _TAG.sub("", text)) for text in sorted(texts))


def _is_acronym(text: str) -> bool:
    return bool(_ACRONYM.fullmatch(text)) and sum(map(str.islower, text)) <= 2


def _acronyms_in_any_case(wordings: list[str]) -> set[str]:
    """Sources write "cold" beside "COLD" for a lung disease, and also "FEVER" beside "fever"."""
    found = {text.lower() for text in wordings[1:] if len(text) < 4} - {wordings[0].lower()}
    for short in {text.lower() for text in wordings if _is_acronym(text)}:
        longs = (text.lower() for text in wordings if " " in text and short not in split(text.lower()))
        if not short.isalpha() or (
            short != wordings[0].lower() and any(abbreviates(short, long) for long in longs)
        ):
            found.add(short)
    return found


def _add_names(vocabulary: Vocabulary, concepts: dict[int, Concept]) -> None:
    claims: _Claims = defaultdict(list)
    acronyms: _Claims = defaultdict(list)
    wordings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    sites = set()
    for place, concept in concepts.items():
        own = list(_wordings(concept))
        short = _acronyms_in_any_case([text for _, text in own])
        target, subtypes = vocabulary.preferred[place], vocabulary.descendants[place]
        for rank, text in own:
            claim = _Claim(rank, not (concept.kind == "Disease" and subtypes), -subtypes, target)
            if _is_acronym(text) or text.lower() in short:
                acronyms[text.upper()].append(claim)
                continue
            words = stems(text)
            if _VAGUE.issuperset(words) or (rank == _RELATED and len(words) == 1):
                continue
            if site := _SITE.fullmatch(text.lower()):
                sites.add(exact_key(stems(site[1] or site[2] or site[3])))
            loose = loose_key(words)
            claims[exact_key(words)].append(claim)
            counts.update(words)
            if concept.kind != "Drug":  # a name like a drug's is another drug: ferrous and ferric sulfate
                claims[loose].append(claim)
                if not _NOT_ALONE.issuperset(words):
                    wordings.setdefault(loose, text.lower())

    _add_shipped_synonyms(claims, acronyms, counts)
    # Ontologies give "pituitary" as a synonym of hypophysitis, and "renal pelvis" has the words of "pelvic
    # kidney". A site is a name only where it is a concept's own.
    for site_key in sorted(sites):
        false = {claim for claim in claims[site_key] if claim.rank >= _SYNONYM}
        for key in (site_key, loose_key(site_key.split())) if false else ():
            claims[key] = [claim for claim in claims[key] if claim not in false]
    vocabulary.keys = {key: _ranked(found) for key, found in claims.items()}
    vocabulary.acronyms = {key: _ranked(found) for key, found in acronyms.items()}
    vocabulary.synonyms = [text for key, text in wordings.items() if claims[key]]
    vocabulary.synonym_concepts = [vocabulary.keys[key][0] for key in wordings if claims[key]]
    vocabulary.word_counts = dict(counts)


def _ranked(claims: list[_Claim]) -> list[int]:
    return list(dict.fromkeys(claim.concept for claim in sorted(claims)))


def _add_shipped_synonyms(claims: _Claims, acronyms: _Claims, counts: Counter[str]) -> None:
    """Each gives a further name to whatever concept bears the name that it means."""
    rows = [
        (stems(row["name"]), stems(row["means"]))
        for row in csv.DictReader(shipped("synonyms.csv").splitlines())
    ]
    for name, means in rows * 2:  # twice, since one may lean on a later one
        if (
            found := claims.get(exact_key(means))
            or claims.get(loose_key(means))
            or acronyms.get(exact_key(means).upper())
        ):
            claim = min(found)._replace(rank=_SHIPPED)
            claims[exact_key(name)].append(claim)
            if loose_key(name).count("~") > 1:
                claims[loose_key(name)].append(claim)
            counts.update(name)
