"""Measures a classifier on held-out patients, then trains it on all who have a label."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.connection import Graph
from wardgraph.predictors.classifiers.charts import Chart, read_charts
from wardgraph.predictors.classifiers.model import ChartModel, Features, best_scale, folds
from wardgraph.predictors.classifiers.settings import ClassifierSettings
from wardgraph.predictors.confusion import confusion
from wardgraph.predictors.labels import read_labels
from wardgraph.predictors.storage import Arrays
from wardgraph.predictors.terms.categories import read_terms
from wardgraph.predictors.terms.graph_vectors import concept_vectors, width_of
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log, progress

_MOST_CLASSES = 100


def train_classifier(
    graph: Graph, encoder: Encoder, settings: ClassifierSettings, *, ablate: bool
) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of the model's file."""
    labels = read_labels(graph, settings.labels)
    patients = [row["key"] for row in graph.read("classifiers.patients") if row["key"] in labels]
    if len(patients) < len(labels):
        log.warning("%d labelled patients have no notes, and are left out", len(labels) - len(patients))
    charts = read_charts(graph, patients, {term.key: term for term in read_terms(graph)})
    names, classes = np.unique([labels[patient] for patient in patients], return_inverse=True)
    _check_enough(charts, names[classes].tolist(), settings)
    table = concept_vectors(graph, (term.concept_id for chart in charts for term in chart.terms))
    features = Features.of(charts, encoder, table, width_of(table), whole_text=settings.model == "ensemble")

    ablations = settings.ablations() if ablate else {}
    held_out: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(classes), len(names))))
    with progress("Training the classifier, models", settings.folds + 1) as advance:
        for train, test in folds(charts, classes, settings.folds):
            known, unseen = features.take(train), features.take(test)
            if len(set(classes[train])) < len(names) or not len(test):
                raise InputError(
                    f"{settings.labels} has too few distinct texts of one label. Label more patients."
                )
            for part, scores in ChartModel.fit(known, classes[train], settings).scores(unseen).items():
                held_out[part][test] = scores
            for name, network in ablations.items():
                ablated = ChartModel.fit(known._replace(texts=None), classes[train], network)
                held_out[f"centroids, {name}"][test] = ablated.scores(unseen)["centroids"]
            advance(1)
        model = ChartModel.fit(features, classes, settings)

    header = {
        "labels": names.tolist(),
        "scale": best_scale(held_out[settings.model], classes),
        "matrices": {
            part: confusion(classes, own.argmax(axis=1), len(names)).tolist()
            for part, own in held_out.items()
        },
        "concepts": list(table),
    }
    return header, model.arrays() | {"transe": np.array(list(table.values()), np.float32)}


def _check_enough(charts: list[Chart], labels: list[str], settings: ClassifierSettings) -> None:
    counts = Counter(
        label for _, label in {(chart.text, label) for chart, label in zip(charts, labels, strict=True)}
    )
    if not 2 <= len(counts) <= _MOST_CLASSES:
        raise InputError(
            f"{settings.labels} gives {len(counts)} different labels to patients with notes. "
            f"A classifier needs 2 to {_MOST_CLASSES}."
        )
    if rare := sum(count < settings.folds for count in counts.values()):
        raise InputError(
            f"{settings.labels}: {rare} labels have fewer than {settings.folds} patients with distinct "
            "notes. Label more, merge labels or lower `folds`."
        )
