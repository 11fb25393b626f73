"""A network that scores any term for each of a cohort's categories, trained on examples alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.connection import Graph
from wardgraph.predictors.storage import read_arrays, read_header, save_model
from wardgraph.predictors.terms.categories import KnownTerm
from wardgraph.predictors.terms.examples import Example
from wardgraph.predictors.terms.graph_vectors import as_rows, concept_vectors, width_of
from wardgraph.predictors.terms.network import SubtypeNetwork, Vectors
from wardgraph.predictors.terms.settings import NetworkSettings


def _vectors(
    graph: Graph, encoder: Encoder, texts: list[str], ids: list[str | None], width: int | None
) -> Vectors:
    table = concept_vectors(graph, ids)
    rows = as_rows(table, ids, width_of(table) if width is None else width)
    return Vectors(encoder.encode(texts)[:, None], rows[:, None])


class TermModel:
    def __init__(self, network: SubtypeNetwork, phrases: list[str]) -> None:
        self._network = network
        self._phrases = phrases

    @classmethod
    def fit(
        cls,
        graph: Graph,
        encoder: Encoder,
        examples: Sequence[Example],
        phrases: list[str],
        settings: NetworkSettings,
    ) -> Self:
        vectors = _vectors(graph, encoder, [e.text for e in examples], [e.concept_id for e in examples], None)
        targets = np.array([[phrase in example.categories for phrase in phrases] for example in examples])
        return cls(SubtypeNetwork.fit(vectors, targets, settings, exclusive=False), phrases)

    def save(self, path: Path, version: str) -> None:
        save_model(path, {"version": version, "phrases": self._phrases}, self._network.weights)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(SubtypeNetwork(read_arrays(path)), read_header(path)["phrases"])

    def scores(
        self, graph: Graph, encoder: Encoder, terms: Sequence[KnownTerm]
    ) -> dict[str, dict[str, float]]:
        """By phrase, then by the term's key."""
        texts, ids = [term.wording for term in terms], [term.concept_id for term in terms]
        logits = self._network.logits(_vectors(graph, encoder, texts, ids, self._network.graph_width))
        shares = np.exp(-np.logaddexp(0, -logits))
        keys = [term.key for term in terms]
        return {
            phrase: dict(zip(keys, column.tolist(), strict=True))
            for phrase, column in zip(self._phrases, shares.T, strict=True)
        }

    def reduced(self, text_vectors: np.ndarray) -> np.ndarray:
        return self._network.reduced(text_vectors[:, None])[:, 0]
