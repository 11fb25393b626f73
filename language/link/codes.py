"""A code's concept by cross-reference. A general disease and many rare ones may all cite one code."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from wardgraph.graph.types import Term
from wardgraph.language.link.lookup import Hit, NameLookup
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.language.words import listed_roots, roots_in, shipped, split

_EMPTY_WORDS = listed_roots("empty_words")
# Mondo cites few of the commonest codes, and many records give a code with no description.
_COMMON = {row["code"]: row["means"] for row in csv.DictReader(shipped("codes.csv").splitlines())}
_LEFTOVERS = re.compile(r"\..*[89]0?$")  # ICD's "other" and "unspecified"
_FEW_SUBTYPES = 3
_NO_ILLNESS = re.compile(
    r"ICD9:[EV]|ICD10(?:CM)?:[V-Z]|ICD9PROC:|ICD10PCS:|CPT:|HCPCS:"
)  # causes of injury, histories, reasons for a visit and procedures
_SEMANTIC_TAG = re.compile(r" \((?:disorder|finding|procedure|situation|event|morphologic abnormality)\)$")
_CODERS_WORDS = re.compile(
    r"\b(?:without|w/o|except|excluding|not of|(?:site )?not (?:elsewhere|otherwise|stated|specified))\b.*"
    r"|\([^)]*\)|\[[^]]*]|\b(?:of |at )?unspecified (?:site|type|organism|part|side)\b"
    r"|\b(?:other and |other )?(?:un)?specified\b"
    r"|\b(?:nos|nec|other|initial encounter|subsequent encounter|uncomplicated)\b"
)
_DETAIL = re.compile(r" (?:with|due to|following|in) .*")


class CodeLookup:
    def __init__(self, vocabulary: Vocabulary, names: NameLookup) -> None:
        self._vocabulary = vocabulary
        self._names = names

    def description(self, term: Term) -> str:
        """What a code's text says, without the coder's "unspecified"; nothing unless it names an illness."""
        code = term.sense.casefold()
        if term.text in (code, code.partition(":")[2]) or _NO_ILLNESS.match(term.sense):
            return ""
        return self._names.spelled_out(
            " ".join(split(_CODERS_WORDS.sub(" ", term.text)))
            if term.is_icd
            else _SEMANTIC_TAG.sub("", term.text)
        )

    def main_part(self, term: Term) -> str:
        """The description up to "with" or "due to"."""
        return _DETAIL.sub("", self.description(term))

    def concept(self, term: Term) -> Hit | None:
        vocabulary, code = self._vocabulary, term.sense
        if code in vocabulary.places:
            return Hit(vocabulary.preferred[vocabulary.places[code]], "code")
        cited = vocabulary.codes.get(code, [])
        description = self.description(term)
        named = self._names.concept(description)
        if named and named.concept in cited:
            return Hit(named.concept, "code")
        if not term.is_icd:  # the other systems code meanings, not groups of them
            return Hit(max(cited, key=vocabulary.descendants.__getitem__), "code") if cited else named
        if named or _NO_ILLNESS.match(code):
            return named
        for own in (code, *_parents(code)):
            is_leftover = bool(_LEFTOVERS.search(own)) or (own == code and term.text.startswith("other"))
            if (concept := self._own_concept(own, roots_in(description), is_leftover)) is not None:
                return Hit(concept, "code" if own == code else "parent code")
            if own == code and (broader := self._names.broader(description)):
                return broader
        return None

    def _own_concept(self, code: str, said: set[str], is_leftover: bool) -> int | None:
        """Of the concepts that cite an ICD code, the one that it stands for, if any does."""
        vocabulary = self._vocabulary
        cited = vocabulary.codes.get(code, [])
        words = {concept: roots_in(vocabulary.names[concept]) - _EMPTY_WORDS for concept in cited}
        if described := [concept for concept in cited if words[concept] and words[concept] <= said]:
            return max(described, key=lambda concept: len(words[concept]))
        if code in _COMMON and (common := self._names.concept(_COMMON[code])):
            return common.concept
        below = Counter(ancestor for concept in cited for ancestor in vocabulary.ancestors(concept))
        for concept in sorted(cited, key=lambda concept: -below[concept]):
            if 2 * below[concept] <= len(cited):
                break
            # A lone rare disease under "other specified" is filed there, and is not what the code means.
            is_general = below[concept] > 1 or vocabulary.descendants[concept] >= _FEW_SUBTYPES
            if is_general or not (is_leftover or vocabulary.names[concept][-1:].isdigit()):
                return concept
        return None


def _parents(code: str) -> Iterator[str]:
    while "." in code:
        code = code[:-1].removesuffix(".")
        yield code
