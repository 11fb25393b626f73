"""A saved cohort, whose members are kept up to date in the graph."""

import shutil
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from wardgraph.cohorts.criteria import Criteria, read_criteria
from wardgraph.cohorts.evaluation import OWN_NETWORK, CohortResult, Sources, evaluate
from wardgraph.cohorts.learning import Networks, ask_judge
from wardgraph.cohorts.settings import CohortSettings
from wardgraph.cohorts.tables import mapped_terms, members_table, memberships, subtypes_table
from wardgraph.cypher import statements
from wardgraph.graph.connection import Graph
from wardgraph.ingest.judge import edges
from wardgraph.language.resolve import Resolver
from wardgraph.predictors.analysis import Analysis, results_of
from wardgraph.predictors.confusion import member_metrics, metrics_table
from wardgraph.predictors.labels import labels_version
from wardgraph.predictors.terms.categories import Category
from wardgraph.predictors.terms.term_map import TermMap, map_terms
from wardgraph.support.digests import code_digest

if TYPE_CHECKING:
    from wardgraph.ingest.ledger import Ledger


class Stores(NamedTuple):
    """What only a refresh needs."""

    ledger: Callable[[], AbstractContextManager[Ledger]]
    models: Path  # this cohort's folder
    answers_cache: Path


class Cohort(Analysis):
    def __init__(self, name: str, settings: CohortSettings, sources: Sources, stores: Stores) -> None:
        super().__init__(name, sources.resolver.graph)
        self._settings, self._sources, self._stores = settings, sources, stores
        self._unanswered = 0

    def train(self, *, ablate: bool = False) -> None:
        shutil.rmtree(self._stores.models, ignore_errors=True)
        super().train()

    def members(self) -> pd.DataFrame:
        """As the graph holds them."""
        return members_table(dict(map(tuple, self._graph.read("cohorts.members", name=self.name))))

    def characteristics(self) -> list[Any]:
        return self._graph.read("cohorts.characteristics", name=self.name)

    @cached_property
    def result(self) -> CohortResult:
        return evaluate(self._criteria, self._sources, self._networks.trained())

    def summary(self) -> pd.DataFrame:
        """The metrics if there are labels, and else the subtypes."""
        measured = {method: member_metrics(matrix) for method, matrix in self.result.matrices.items()}
        return metrics_table(measured) if measured else subtypes_table(self.result)

    def term_map(self) -> TermMap | None:
        """The terms as the network sees them."""
        if len(groups := mapped_terms(self.result)) < 3:
            return None
        vectors = self._sources.encoder.encode(list(groups))
        network = self._networks.trained().get(OWN_NETWORK)
        return map_terms(
            list(groups), list(groups.values()), network.reduced(vectors) if network else vectors
        )

    @cached_property
    def _criteria(self) -> Criteria:
        return read_criteria(self._sources.resolver, self._settings)

    @cached_property
    def _networks(self) -> Networks:
        sources = self._sources
        return Networks(self._graph, self._criteria, sources.encoder, sources.judge, self._stores.models)

    def _needs_training(self) -> bool:
        """New records may bring terms to ask about, and only reading the phrases tells if a network fits."""
        return not self.is_current()

    def _train(self, *, ablate: bool) -> dict[str, int]:
        sources, stores = self._sources, self._stores
        results_of(self._graph, self.name).discard()
        if sources.judge:
            with stores.ledger() as ledger:
                self._unanswered = ask_judge(
                    ledger, self._graph, sources.judge, self._criteria, sources.encoder
                )
        self._networks.train_missing(stores.answers_cache)
        return {}

    def _inputs(self) -> object:
        judge = self._sources.judge
        return (
            code_digest(__name__, Resolver.__module__, Category.__module__),
            [statements(area) for area in ("cohorts", "language", "terms")],
            self._settings.model_dump(mode="json", exclude={"labels"}),
            labels_version(self._settings.labels),
            self._sources.resolver.annotator.linker_version,
            dict(self._sources.time_zones),
            judge and judge.version,
            edges.rulings(self._graph, judge),
            self._unanswered,  # so the next run finds the results out of date, and asks again
        )

    def _write_results(self) -> dict[str, int]:
        members, version = memberships(self.result), self._results().digest
        ((written, left),) = self._graph.write(
            "cohorts.write_members", name=self.name, version=version, members=members
        )
        return {"members": len(members)} | {
            name: n for name, n in (("written", written), ("left", left)) if n
        }


def drop_other_cohorts(graph: Graph, names: Collection[str]) -> list[str]:
    """Removes the cohorts that the project file no longer has, and returns their names."""
    others = [name for (name,) in graph.read("cohorts.others", names=list(names))]
    for name in others:
        results_of(graph, name).discard()
        graph.write("cohorts.drop", name=name)
    return others
