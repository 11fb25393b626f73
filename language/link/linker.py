"""A term's concept: by the site's corrections, by code, by name, and last by vectors."""

from collections.abc import Callable, Sequence
from functools import cached_property

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.types import Link, Term
from wardgraph.language.corrections import IGNORED, UNLINKED, Corrections
from wardgraph.language.curies import is_curie
from wardgraph.language.link.codes import CodeLookup
from wardgraph.language.link.lookup import Hit, NameLookup
from wardgraph.language.link.similar import SimilarSynonyms
from wardgraph.language.senses import CONDITIONS_ABBREVIATED
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.language.words import exact_key, stems
from wardgraph.support.errors import InputError

_NO_LINK = Link(None, None, 0.0, "none", False)


class Linker:
    def __init__(
        self,
        vocabulary: Vocabulary,
        corrections: Corrections,
        index: Callable[[], SimilarSynonyms],
        encoder: Encoder,
        threshold: float | None,
    ) -> None:
        self._vocabulary = vocabulary
        self._corrections = corrections
        self._open_index = index
        self._encoder = encoder
        self._threshold = threshold
        self._names = NameLookup(vocabulary)
        self._codes = CodeLookup(vocabulary, self._names)
        self._corrected = {target: self._correction(target) for target in set(corrections.targets.values())}

    @cached_property
    def _index(self) -> SimilarSynonyms:
        return self._open_index()

    def link(self, terms: Sequence[Term]) -> list[Link]:
        outcomes = [self._without_vectors(term) for term in terms]
        texts = sorted({outcome for outcome in outcomes if isinstance(outcome, str)})
        nearest = dict(zip(texts, self._by_vectors(texts), strict=True))
        return [
            self._settle(term, outcome, nearest[outcome]) if isinstance(outcome, str) else outcome
            for term, outcome in zip(terms, outcomes, strict=True)
        ]

    def _settle(self, term: Term, text: str, nearest: Link) -> Link:
        """A code or an abbreviation surely names a condition, so the name that its words end in will do."""
        is_sure = (
            term.kind == "abbreviation" or term.is_icd or exact_key(stems(text)) in CONDITIONS_ABBREVIATED
        )
        hit = self._names.ending(text) if is_sure and not nearest.linked else None
        return self._link(hit) if hit else nearest

    def _link(self, hit: Hit, score: float = 1.0, linked: bool = True) -> Link:
        return Link(
            self._vocabulary.ids[hit.concept], self._vocabulary.names[hit.concept], score, hit.method, linked
        )

    def _correction(self, target: str) -> Link:
        if target in (UNLINKED, IGNORED) or not self._vocabulary.ids:
            return _NO_LINK._replace(method="correction")
        vocabulary = self._vocabulary
        if target in vocabulary.places:
            return self._link(Hit(vocabulary.places[target], "correction"))
        if len(coded := vocabulary.codes.get(target, [])) == 1:
            return self._link(Hit(coded[0], "correction"))
        if hit := self._names.as_written(target):
            return self._link(Hit(hit.concept, "correction"))
        raise InputError(
            f"{self._corrections.path} names {target!r}, which is no concept in the graph; "
            "use an id or a name that `wardgraph link` prints."
        )

    def _without_vectors(self, term: Term) -> Link | str:
        """A link, or else the text to look for by its vector."""
        if target := self._corrections.target(term):
            return self._corrected[target]
        if term.kind == "words" and is_curie(term.text):
            term = Term(term.text, term.text.upper())
        if term.kind == "drug":
            text, hit = "", self._names.drug(term.text)
        elif term.kind == "code":
            text, hit = self._codes.main_part(term), self._codes.concept(term)
        else:
            text = self._names.spelled_out(term.wording)
            hit = self._names.concept(text) or self._names.order(term.text) or self._names.broader(text)
        if hit:
            return self._link(hit)
        return text if self._vocabulary.synonyms and self._names.is_specific(text) else _NO_LINK

    def _by_vectors(self, texts: list[str]) -> list[Link]:
        if not texts:
            return []
        links = []
        for found in self._index.best(texts, self._encoder.encode(texts)):
            threshold = self._index.threshold(found) if self._threshold is None else self._threshold
            links.append(
                self._link(
                    Hit(found.concept, "vector"), found.cosine, found.agrees and found.cosine >= threshold
                )
            )
        return links
