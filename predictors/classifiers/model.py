"""Classifies patients by attention over centroids (Holmes and Shimizu 2025, section 4.3), and by words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.model_selection import StratifiedGroupKFold

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.predictors.classifiers.charts import Chart, centroids
from wardgraph.predictors.classifiers.text_model import TextModel, Texts
from wardgraph.predictors.storage import Arrays
from wardgraph.predictors.terms.graph_vectors import VectorTable
from wardgraph.predictors.terms.network import SubtypeNetwork, Vectors
from wardgraph.predictors.terms.settings import NetworkSettings

_NETWORK_WEIGHT = 0.5  # of its probabilities, beside the text model's margins


class Features(NamedTuple):
    centroids: Vectors
    texts: Texts | None  # none for a model that does not read the whole text

    @classmethod
    def of(
        cls,
        charts: Sequence[Chart],
        encoder: Encoder,
        table: VectorTable,
        graph_width: int,
        *,
        whole_text: bool,
    ) -> Self:
        texts = Texts.of([chart.text for chart in charts], encoder) if whole_text else None
        return cls(centroids(charts, encoder, table, graph_width), texts)

    def take(self, rows: np.ndarray) -> Features:
        return Features(self.centroids.take(rows), self.texts.take(rows) if self.texts else None)


class ChartModel(NamedTuple):
    network: SubtypeNetwork
    text: TextModel | None

    @classmethod
    def fit(cls, features: Features, classes: np.ndarray, settings: NetworkSettings) -> Self:
        """`classes` are numbers from 0, each of which occurs."""
        targets = np.eye(int(classes.max()) + 1)[classes]
        network = SubtypeNetwork.fit(features.centroids, targets, settings, exclusive=True)
        return cls(network, TextModel.fit(features.texts, classes) if features.texts else None)

    def scores(self, features: Features) -> dict[str, np.ndarray]:
        """Of each part, with the whole model's first. They are logits but for their scale."""
        logits = self.network.logits(features.centroids)
        if not (self.text and features.texts):
            return {"centroids": logits}
        margins = self.text.margins(features.texts)
        return {
            "ensemble": margins + _NETWORK_WEIGHT * softmax(logits, axis=1),
            "centroids": logits,
            "text": margins,
        }

    def arrays(self) -> Arrays:
        text = self.text._asdict() if self.text else {}
        return self.network.weights | {f"words.{name}": array for name, array in text.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        network = SubtypeNetwork(arrays)
        has_text = "words.idf" in arrays
        return cls(
            network, TextModel(*(arrays[f"words.{name}"] for name in TextModel._fields)) if has_text else None
        )


def folds(
    charts: Sequence[Chart], classes: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows to train on and to test on. Patients with the same text stay together."""
    groups: dict[str, int] = {}
    same = [groups.setdefault(chart.text, len(groups)) for chart in charts]
    return StratifiedGroupKFold(count, shuffle=True, random_state=0).split(classes, classes, same)


def best_scale(scores: np.ndarray, classes: np.ndarray) -> float:
    """The factor that makes held-out scores into the likeliest probabilities.

    One patient's worth of doubt is spread over the targets, so that a faultless test claims no certainty.
    """
    doubt = 1 / (len(classes) + 1)
    targets = np.eye(scores.shape[1])[classes] * (1 - doubt) + doubt / scores.shape[1]
    found = minimize_scalar(
        lambda scale: -(targets * log_softmax(scale * scores, axis=1)).sum(), bounds=(0.01, 30)
    )
    return float(found.x)
