"""The life cycle that cohorts, classifiers and outcomes share.

A model is made from a definition, and results from the model and the graph. New records renew the results,
and never the model.
"""

from abc import ABC, abstractmethod
from collections import Counter

import pandas as pd

from wardgraph.graph.artefacts import Artefact, graph_versions
from wardgraph.graph.connection import Graph


class Analysis(ABC):
    def __init__(self, name: str, graph: Graph) -> None:
        self.name, self._graph = name, graph

    def refresh(self) -> dict[str, int]:
        """Makes whatever is out of date. Returns counts of what changed."""
        counts = Counter(self._train(ablate=False) if self._needs_training() else {})
        if not self.is_current():
            counts.update(self._renew())
        return dict(counts)

    def train(self, *, ablate: bool = False) -> None:
        self._train(ablate=ablate)
        self._renew()

    def is_current(self) -> bool:
        return self._results().is_current()

    def _results(self) -> Artefact:
        inputs = type(self).__name__, graph_versions(self._graph), self._inputs()
        return results_of(self._graph, self.name, *inputs)

    def _renew(self) -> dict[str, int]:
        results = self._results()
        results.discard()
        counts = self._write_results()
        results.record()
        return counts

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """What `wardgraph train` prints."""

    @abstractmethod
    def _needs_training(self) -> bool: ...

    @abstractmethod
    def _train(self, *, ablate: bool) -> dict[str, int]: ...

    @abstractmethod
    def _inputs(self) -> object:
        """All that the results depend on, beside the graph."""

    @abstractmethod
    def _write_results(self) -> dict[str, int]: ...


def results_of(graph: Graph, name: str, *inputs: object) -> Artefact:
    return Artefact(graph, f"results/{name}", *inputs)
