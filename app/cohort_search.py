"""One search for a cohort's members. A review outranks the ontology, that an LLM, and that the network."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wardgraph.definitions import Definition, read_definition
from wardgraph.embeddings.answers import Answers
from wardgraph.embeddings.encoder import Encoder
from wardgraph.embeddings.fingerprint import fingerprint
from wardgraph.graph.connection import Graph
from wardgraph.graph.errors import InputError
from wardgraph.graph.types import Term
from wardgraph.ingest.judge import edges
from wardgraph.ingest.judge.exam import admit
from wardgraph.ingest.judge.questions import Judge
from wardgraph.ingest.judge.suggestions import suggest
from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.mentions.annotator import Annotator
from wardgraph.ingest.mentions.words import exact_key, listed_phrases, stems
from wardgraph.predictors.cohorts.categories import (
    Category,
    KnownTerm,
    Verdict,
    Verdicts,
    curated_verdicts,
    read_terms,
)
from wardgraph.predictors.cohorts.evidence import Evidence, is_in_period, qualifying_statuses, read_evidence
from wardgraph.predictors.cohorts.examples import Example, gather_examples
from wardgraph.predictors.cohorts.review import DOUBTFUL
from wardgraph.predictors.cohorts.settings import CohortSettings, NetworkSettings
from wardgraph.predictors.storage import read_header
from wardgraph.wordings import Exceptions, words_key

if TYPE_CHECKING:
    from wardgraph.predictors.cohorts.term_model import TermModel

_DRUG_CLASSES = listed_phrases("drug_classes")
_FEWEST_CONCEPTS = 40


@dataclass
class Search:
    settings: CohortSettings
    graph: Graph
    annotator: Annotator
    judge: Judge | None
    ledger: Callable[[], AbstractContextManager[Ledger]]  # where its answers are kept
    knowledge_encoder: Encoder
    patient_encoder: Encoder
    patient_cache: Path
    models: Path  # this cohort's folder
    spaces: object  # whatever names the knowledge and its vectors
    time_zones: Mapping[str, str]
    unanswered: int = 0  # questions that the LLM has yet to answer
    _places: dict[str, list[Evidence]] = field(default_factory=dict)

    @cached_property
    def definition(self) -> Definition:
        if (self.settings.since or self.settings.until) and self.graph.read("cohorts.has_relative_clock")[0][
            0
        ]:
            raise InputError(
                "Some records count time from the stay and have no dates. Leave out `since` and `until`."
            )
        return read_definition(self.graph, self.annotator, self.settings)

    @cached_property
    def terms(self) -> dict[str, KnownTerm]:
        written = [KnownTerm(words_key(words), words, "", False) for words in self.definition.written]
        return {term.key: term for term in read_terms(self.graph) + written}

    @cached_property
    def conditions(self) -> list[KnownTerm]:
        """The terms that a model may judge. Codes are not: one may read "family history of"."""
        return [
            term
            for term in self.terms.values()
            if term.in_notes
            and term.kind != "Drug"
            and (term.concept_id or exact_key(stems(term.wording)) not in _DRUG_CLASSES)
        ]

    def verdicts(self, network: NetworkSettings) -> dict[str, Verdicts]:
        """By phrase."""
        settled = self.settled
        learned = self._learned(network)
        return {phrase: learned.get(phrase, {}) | own for phrase, own in settled.items()}

    def evidence(self, verdicts: Mapping[str, Verdicts]) -> dict[str, list[Evidence]]:
        """By phrase, for the terms that have any chance."""
        floor = min(DOUBTFUL, self.settings.threshold)
        hopeful = {
            phrase: [key for key, each in own.items() if each.score > floor]
            for phrase, own in verdicts.items()
        }
        self._read({key for keys in hopeful.values() for key in keys} - self._places.keys())
        found = {}
        for category in self.definition.categories:
            exceptions = Exceptions(self.settings.ignore, category.reach.namesake_words)
            places = (each for key in hopeful[category.phrase] for each in self._places[key])
            found[category.phrase] = [each for each in places if not exceptions.cover(each)]
        return found

    def _read(self, keys: set[str]) -> None:
        statuses = qualifying_statuses(self.settings)
        written = [
            each for own in self.definition.written.values() for each in own if each.status in statuses
        ]
        self._places |= {key: [] for key in keys}
        for each in (*read_evidence(self.graph, keys, self.settings, self.time_zones), *written):
            if each.term in keys and is_in_period(each, self.settings, self.time_zones):
                self._places[each.term].append(each)

    @cached_property
    def settled(self) -> dict[str, Verdicts]:
        """All but the network's verdicts."""
        categories, terms = self.definition.categories, list(self.terms.values())
        if self.judge:
            with self.ledger() as ledger:
                admit(ledger, self.graph, self.judge)
        settled = {}
        for category in categories:
            named = (key for words in category.words for key in self.definition.named[words])
            curated = dict.fromkeys(named, Verdict(1.0, "words")) | curated_verdicts(category, terms)
            curated |= {words_key(words): Verdict(1.0, "words") for words in category.words}
            reviews = edges.overrulings(self.graph, category.label)
            settled[category.phrase] = (
                dict(self._judged(category, curated))
                | curated
                | {key: Verdict(float(belongs), "review") for key, belongs in reviews.items()}
            )
        return settled

    def _judged(self, category: Category, curated: Verdicts) -> Iterator[tuple[str, Verdict]]:
        if not self.judge:
            return
        if open_terms := [term for term in self.conditions if term.key not in curated]:
            anchors = self.knowledge_encoder.encode(
                [category.label, *category.roots.values(), *category.words]
            )
            nearness = (self.patient_encoder.encode([term.wording for term in open_terms]) @ anchors.T).max(
                axis=1
            )
            nearest = [
                open_terms[row] for row in np.argsort(-nearness, kind="stable")[: self.settings.llm_terms]
            ]
            wordings = {term.key: term.wording for term in nearest}
            with self.ledger() as ledger:
                self.unanswered += edges.judge_terms(ledger, self.graph, self.judge, category.label, wordings)
        for key, share in edges.answers(self.graph, self.judge, category.label).items():
            yield key, Verdict(share, "llm")

    @cached_property
    def learns(self) -> bool:
        """With next to no knowledge there are no negative examples, and a network would accept everything."""
        if self.settings.learn == "off":
            return False
        return len(self.graph.read("cohorts.strangers", count=_FEWEST_CONCEPTS)) == _FEWEST_CONCEPTS

    def _learned(self, network: NetworkSettings) -> dict[str, Verdicts]:
        if not (self.learns and self._open_terms):
            return {}
        scores = self.model(network).scores(self.graph, self.patient_encoder, self._open_terms)

        def verdict(category: Category, term: KnownTerm) -> Verdict:
            # Alone, the network takes "leukoma" for a cancer.
            needs_support = self.settings.learn == "unlinked" and category.roots
            is_alone = needs_support and term.concept_id not in category.reach.concepts
            return Verdict(scores[category.phrase][term.key] / (2 if is_alone else 1), "network")

        return {
            category.phrase: {term.key: verdict(category, term) for term in self._open_terms}
            for category in self.definition.categories
        }

    @cached_property
    def _open_terms(self) -> list[KnownTerm]:
        """A term with no link, and so no TransE vector, borrows that of its nearest concept."""
        unlinked = [term for term in self.conditions if not term.concept_id]
        nearest = self.annotator.link([Term(term.text, term.sense) for term in unlinked])
        return [
            *(
                term._replace(concept_id=link.concept_id)
                for term, link in zip(unlinked, nearest, strict=True)
            ),
            *(term for term in self.conditions if term.concept_id and self.settings.learn == "all"),
        ]

    def model(self, network: NetworkSettings) -> "TermModel":
        """Trained once for a definition: new records never change it."""
        from wardgraph.predictors.cohorts.term_model import TermModel

        categories = self.definition.categories
        version = fingerprint(
            [(each.phrase, each.roots, each.words, sorted(each.reach.concepts)) for each in categories],
            self.settings.ignore,
            self.judge and self.judge.version,
            self.spaces,
        )
        parts = [part for part in NetworkSettings.model_fields if getattr(network, part)]
        path = self.models / f"{'-'.join(['terms', *parts])}.safetensors"
        if read_header(path).get("version") != version:
            phrases = [category.phrase for category in categories]
            model = TermModel.fit(self.graph, self.knowledge_encoder, self._examples, phrases, network)
            model.save(path, version)
        return TermModel.load(path, network)

    @cached_property
    def _examples(self) -> list[Example]:
        categories, near_misses = list(self.definition.categories), []
        if self.judge:
            answers = Answers(self.judge.llm, self.patient_cache)
            for place, category in enumerate(categories):
                suggested = suggest(answers, category.label)
                categories[place] = category._replace(suggested=tuple(suggested.belong))
                near_misses += suggested.near_misses
        return gather_examples(self.graph, categories, near_misses, self.settings.ignore)
