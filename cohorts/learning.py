"""What must be stored before a cohort is evaluated: an LLM's answers, and the trained networks."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wardgraph.cohorts.criteria import Criteria
from wardgraph.cohorts.evaluation import OWN_NETWORK
from wardgraph.embeddings.llm.answers import Answers
from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.artefacts import graph_versions
from wardgraph.graph.connection import Graph
from wardgraph.ingest.judge import edges
from wardgraph.ingest.judge.exam import admit
from wardgraph.ingest.judge.questions import Judge
from wardgraph.ingest.judge.suggestions import suggest
from wardgraph.predictors.storage import read_header
from wardgraph.predictors.terms.examples import gather_examples
from wardgraph.predictors.terms.settings import NetworkSettings
from wardgraph.support.digests import fingerprint

if TYPE_CHECKING:
    from wardgraph.ingest.ledger import Ledger
    from wardgraph.predictors.terms.model import TermModel

_FEWEST_CONCEPTS = 40


def ask_judge(ledger: Ledger, graph: Graph, judge: Judge, criteria: Criteria, encoder: Encoder) -> int:
    """Asks about the nearest terms that the ontology does not settle. Returns how many got no answer."""
    admit(ledger, graph, judge)
    unanswered, conditions = 0, criteria.conditions()
    for category in criteria.categories:
        if terms := [term for term in conditions if term.key not in criteria.curated[category.phrase]]:
            anchors = encoder.encode([category.label, *category.roots.values(), *category.words])
            nearness = (encoder.encode([term.wording for term in terms]) @ anchors.T).max(axis=1)
            nearest = np.argsort(-nearness, kind="stable")[: criteria.settings.llm_terms]
            wordings = {terms[row].key: terms[row].wording for row in nearest}
            unanswered += edges.judge_terms(ledger, graph, judge, category.label, wordings)
    return unanswered


class Networks:
    """A cohort's network and, if it has labels, the ablations. New records never change them."""

    def __init__(
        self, graph: Graph, criteria: Criteria, encoder: Encoder, judge: Judge | None, folder: Path
    ) -> None:
        self._graph, self._criteria, self._encoder, self._judge = graph, criteria, encoder, judge
        settings, versions = criteria.settings, graph_versions(graph)
        self._inputs = fingerprint(
            [
                (one.phrase, one.roots, one.words, sorted(one.expansion.concepts))
                for one in criteria.categories
            ],
            settings.ignore,
            judge and judge.version,
            [versions["knowledge"], versions["transe"], encoder.identity],
        )
        self._files: dict[str, tuple[NetworkSettings, Path]] = {}
        # With next to no knowledge there are no negative examples, and a network would accept everything.
        if (
            settings.learn != "off"
            and len(graph.read("terms.sample", count=_FEWEST_CONCEPTS)) == _FEWEST_CONCEPTS
        ):
            for name, network in (
                {OWN_NETWORK: settings} | (settings.ablations() if settings.labels else {})
            ).items():
                parts = [part for part in NetworkSettings.model_fields if getattr(network, part)]
                self._files[name] = network, folder / f"{'-'.join(['terms', *parts])}.safetensors"

    def trained(self) -> dict[str, TermModel]:
        if not self._files:
            return {}
        from wardgraph.predictors.terms.model import TermModel

        files = self._files.items()
        return {name: TermModel.load(path) for name, (_, path) in files if self._fits(path)}

    def train_missing(self, answers_cache: Path) -> None:
        if not (missing := [each for each in self._files.values() if not self._fits(each[1])]):
            return
        from wardgraph.predictors.terms.model import TermModel

        categories, near_misses = list(self._criteria.categories), []
        if self._judge:
            answers = Answers(self._judge.llm, answers_cache)
            for place, category in enumerate(categories):
                suggested = suggest(answers, category.label)
                categories[place] = category._replace(suggested=tuple(suggested.belong))
                near_misses += suggested.near_misses
        examples = gather_examples(self._graph, categories, near_misses, self._criteria.settings.ignore)
        for network, path in missing:
            model = TermModel.fit(
                self._graph, self._encoder, examples, self._criteria.settings.phrases, network
            )
            model.save(path, self._inputs)

    def _fits(self, path: Path) -> bool:
        return read_header(path).get("version") == self._inputs
