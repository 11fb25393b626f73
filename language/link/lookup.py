"""A term's concept by its words alone."""

from functools import cached_property
from typing import NamedTuple

from wardgraph.language.extract.names import noun_forms
from wardgraph.language.reading import Reader
from wardgraph.language.senses import meaning_in_term
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.language.words import (
    exact_key,
    listed,
    listed_phrases,
    listed_roots,
    loose_key,
    loose_key_of_roots,
    roots,
    split,
    stem,
    stems,
)

_NOT_ALONE, _QUALIFIERS, _SALTS, _CAUSED = map(listed, ("not_alone", "qualifiers", "drug_salts", "caused"))
_GENERAL = listed_phrases("common_conditions") | listed_phrases("drug_classes")
_VAGUE = listed_roots("vague_troubles")
_ORDER_WORDS = listed("order_words")
_MOST_WORDS = 40


class Hit(NamedTuple):
    concept: int
    method: str


class NameLookup:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._vocabulary.word_counts)

    def spelled_out(self, text: str) -> str:
        """With abbreviations expanded and slips mended, unless it is a name as it stands."""
        words = split(text)[:_MOST_WORDS]
        if self.as_written(text):
            return text
        return " ".join(
            meaning_in_term(word, len(words) == 1) or self._reader.word(word).text for word in words
        ).lower()

    def is_specific(self, text: str) -> bool:
        """False for words such as "bleeding" or "statin", whose nearest name is always something narrower."""
        words = stems(text)
        return exact_key(words) not in _GENERAL and any(
            word.isalpha() and word not in _NOT_ALONE for word in words
        )

    def as_written(self, text: str) -> Hit | None:
        found = self._vocabulary.keys.get(exact_key(stems(text)))
        return Hit(found[0], "name") if found else None

    def concept(self, text: str, is_whole: bool = True) -> Hit | None:
        """What is left of a longer term is not whole, and matches no acronym or everyday word."""
        words = stems(text)
        hit = self.as_written(text)
        if not words or (len(words) == 1 and words[0] in _NOT_ALONE):
            # Someone who asks for "injury" means the concept of that very name.
            return hit if is_whole and hit and stems(self._vocabulary.names[hit.concept]) == words else None
        if hit:
            return hit
        if exact_key(words) in self._vocabulary.keys:  # a site
            return None
        if (found := self._variant(words)) is not None:
            return Hit(found, "variant")
        if is_whole and len(words) == 1 and (claims := self._vocabulary.acronyms.get(text.upper())):
            return Hit(claims[0], "acronym")
        return None

    def _variant(self, words: list[str]) -> int | None:
        keys = [*(noun_forms(words[0]) if len(words) == 1 else ()), loose_key(words)]
        return next((self._vocabulary.keys[key][0] for key in keys if self._vocabulary.keys.get(key)), None)

    def broader(self, text: str) -> Hit | None:
        """What "severe drug-induced rash" or "renal damage" is a case of."""
        words = stems(text)
        causes = [place for place, word in enumerate(words[:-1]) if word in _CAUSED]
        without_cause = words[causes[-1] + 1 :] if causes else words
        for kept in (words, without_cause):
            qualifiers = [place for place, word in enumerate(kept) if word in _QUALIFIERS]
            # As few qualifiers as will do are dropped, those furthest from the name first.
            for count in range(len(qualifiers) + 1):
                rest = [word for place, word in enumerate(kept) if place not in qualifiers[:count]]
                if hit := self.concept(" ".join(rest), is_whole=False):
                    return Hit(hit.concept, "broader")
        site = [root for word in rest for root in roots(word) if root not in _VAGUE]
        if 0 < len(site) < sum(len(roots(word)) for word in rest):
            for general in (["disease"], ["system", "disease"]):
                key = loose_key_of_roots([*site, *(root for word in general for root in roots(word))])
                if found := self._vocabulary.keys.get(key):
                    return Hit(found[0], "broader")
        return None

    def ending(self, text: str) -> Hit | None:
        """The name that a phrase ends in: the anemia of "acute posthemorrhagic anemia"."""
        words = split(text.partition(" of ")[0])[-_MOST_WORDS:]
        for first in range(len(words)):
            is_denied = words[first - 1 : first] == ["non"]
            if not is_denied and (hit := self.concept(" ".join(words[first:]), is_whole=False)):
                return Hit(hit.concept, "broader")
        return None

    def drug(self, order: str) -> Hit | None:
        """The first and longest drug name in an order. Similar names are other drugs, so no vectors."""
        words = stems(
            " ".join(
                meaning_in_term(word, is_alone=True) or self._reader.word(word).text
                for word in split(order)[:_MOST_WORDS]
            )
        )
        hits = []
        for first in range(len(words)):
            for last in range(len(words), first, -1):
                claims = self._vocabulary.keys.get(exact_key(words[first:last]), [])
                if drugs := [concept for concept in claims if self._vocabulary.kinds[concept] == "Drug"]:
                    hits.append((_SALTS.issuperset(words[first:last]), first, drugs[0]))
                    break
        return Hit(min(hits)[-1], "name") if hits else None

    def order(self, text: str) -> Hit | None:
        """The drug of words that say nothing else but its dose, form, route or schedule."""
        words = split(text)[:_MOST_WORDS]
        rest = [word for word in words if stem(word) not in _ORDER_WORDS and not any(map(str.isdigit, word))]
        if len(rest) == len(words) or not (hit := self.drug(text)):
            return None
        whole = self.concept(self.spelled_out(" ".join(word for word in rest if stem(word) not in _SALTS)))
        is_order = (whole and whole.concept == hit.concept) or all(
            stem(word) in _SALTS or self.drug(word) for word in rest
        )
        return Hit(hit.concept, "broader") if is_order else None
