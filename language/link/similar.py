"""A term's concept by vectors over all synonyms, and the cosine at which to believe it."""

import json
import math
import random
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.embeddings.text.nearest import VectorIndex
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.language.words import LISTS, listed_roots, roots, roots_in
from wardgraph.support.files import replacing

_CANDIDATES = 50
_COVERAGE_WEIGHT = 0.25
_HELD_OUT = 1500
_FEWEST_TRIALS = 100
_UNCALIBRATED = 0.9  # for a graph with too few synonyms to hold any out
_EMPTY_WORDS = listed_roots("empty_words")
_OPPOSITES = [tuple(pair.split()) for pair in LISTS["opposites"].split(",")]


class Similar(NamedTuple):
    concept: int
    cosine: float
    agrees: bool  # the synonym neither contradicts the term nor only narrows it
    shares_a_word: bool


def _contradicts(synonym: set[str], term: set[str]) -> bool:
    """Encoders put "type 1" beside "type 2", and "hyperkalemia" beside "hypokalemia"."""
    added, dropped = synonym - term, term - synonym
    if "non" in added | dropped or any(len(root) == 1 or not root.isalpha() for root in added):
        return True
    return any(
        any(root.startswith(one) for root in added) and any(root.startswith(other) for root in dropped)
        for pair in _OPPOSITES
        for one, other in (pair, pair[::-1])
    )


class SimilarSynonyms:
    def __init__(self, vocabulary: Vocabulary, encoder: Encoder, folder: Path) -> None:
        self._vocabulary = vocabulary
        self._folder = folder
        path = folder / "vectors.npy"
        self._index = (
            VectorIndex(path)
            if path.exists()
            else VectorIndex.create(path, encoder.encode(vocabulary.synonyms))
        )

    def best(self, texts: list[str], vectors: np.ndarray) -> list[Similar]:
        neighbours = self._index.nearest(vectors, _CANDIDATES)
        return [self._choose(text, rows) for text, rows in zip(texts, neighbours, strict=True)]

    @cached_property
    def _root_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for word, count in self._vocabulary.word_counts.items():
            for root in roots(word):
                counts[root] += count
        return counts

    def _weight(self, root: str) -> float:
        return (
            0.1
            if root in _EMPTY_WORDS
            else math.log(2 + len(self._vocabulary.synonyms) / (1 + self._root_counts[root]))
        )

    def _choose(self, text: str, neighbours: list[tuple[int, float]]) -> Similar:
        """A synonym that says more than the term does is probably a subtype, so it counts for less."""
        term = roots_in(text)
        best, best_merit = None, -math.inf
        for row, cosine in neighbours:
            if cosine + _COVERAGE_WEIGHT <= best_merit:
                break
            synonym = roots_in(self._vocabulary.synonyms[row])
            covered = math.fsum(map(self._weight, synonym & term)) / max(
                math.fsum(map(self._weight, synonym)), 0.1
            )
            contradicts = _contradicts(synonym, term)
            merit = cosine + _COVERAGE_WEIGHT * (-1 if contradicts else covered)
            agrees = not contradicts and not synonym - _EMPTY_WORDS > term - _EMPTY_WORDS
            if merit > best_merit:
                best, best_merit = (
                    Similar(
                        self._vocabulary.synonym_concepts[row],
                        round(cosine, 4),
                        agrees,
                        bool(synonym & term - _EMPTY_WORDS),
                    ),
                    merit,
                )
        assert best is not None
        return best

    def threshold(self, found: Similar) -> float:
        """Encoders put "mydriasis" beside "myiasis", so matches that share no word have their own."""
        return self._thresholds[found.shares_a_word]

    @cached_property
    def _thresholds(self) -> list[float]:
        path = self._folder / "thresholds.json"
        if not path.exists():
            trials = list(self._trials())
            thresholds = [
                _best_cut([t for t in trials if t[0].shares_a_word == shares]) for shares in (False, True)
            ]
            with replacing(path) as part:
                part.write_text(json.dumps(thresholds))
        return list(json.loads(path.read_text()))

    def _trials(self) -> Iterator[tuple[Similar, bool]]:
        """Links of held-out synonyms, and whether each reached its own concept or a broader one.

        Each is linked twice: without itself, and without its whole concept, like a term that the graph lacks.
        """
        vocabulary, concepts = self._vocabulary, self._vocabulary.synonym_concepts
        sizes = Counter(concepts)
        # Names with numbers are those of genetic subtypes, which notes seldom use.
        usable = [
            row
            for row, text in enumerate(vocabulary.synonyms)
            if sizes[concepts[row]] > 1 and not any(map(str.isdigit, text))
        ]
        # Long names nearly always share a word with their match, so single words are drawn apart.
        single = [row for row in usable if " " not in vocabulary.synonyms[row]]
        draw = random.Random(0).sample
        rows = sorted(
            {*draw(usable, min(len(usable), _HELD_OUT)), *draw(single, min(len(single), _HELD_OUT // 2))}
        )
        for row, near in zip(
            rows, self._index.nearest(self._index.vectors[rows], 2 * _CANDIDATES), strict=True
        ):
            right = vocabulary.ancestors(concepts[row])
            for others in (
                [n for n in near if n[0] != row],
                [n for n in near if concepts[n[0]] != concepts[row]],
            ):
                if others and (found := self._choose(vocabulary.synonyms[row], others[:_CANDIDATES])).agrees:
                    yield found, found.concept in right


def _best_cut(trials: list[tuple[Similar, bool]]) -> float:
    """The cosine above which right links most outweigh wrong ones."""
    if len(trials) < _FEWEST_TRIALS:
        return _UNCALIBRATED
    ranked = sorted(((found.cosine, 1 if right else -1) for found, right in trials), reverse=True)
    return ranked[int(np.cumsum([gain for _, gain in ranked]).argmax())][0]
