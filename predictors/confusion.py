"""Confusion matrices, and metrics of them with bootstrap intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wardgraph.predictors.metrics import Estimate

_RESAMPLES = 1000


def confusion(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """A row for each true class."""
    cells = np.asarray(true, int) * classes + np.asarray(predicted, int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _resampled(matrix: np.ndarray) -> np.ndarray:
    """The matrix itself, then a Bayesian bootstrap. Its prior leaves doubt even where no mistake was seen."""
    drawn = matrix.sum() * np.random.default_rng(0).dirichlet(matrix.ravel() + 2 / matrix.size, _RESAMPLES)
    return np.concatenate([matrix[None], drawn.reshape(-1, *matrix.shape)])


def _estimate(values: np.ndarray) -> Estimate:
    low, high = np.percentile(values[1:], [2.5, 97.5]).tolist()
    value = float(values[0])
    return Estimate(value, min(low, value), max(high, value))


def _by_class(matrices: np.ndarray) -> dict[str, np.ndarray]:
    right, true, predicted = matrices.diagonal(axis1=1, axis2=2), matrices.sum(axis=2), matrices.sum(axis=1)
    return {
        "precision": right / np.maximum(predicted, 1e-12),
        "recall": right / np.maximum(true, 1e-12),
        "f1": 2 * right / np.maximum(true + predicted, 1e-12),
    }


def member_metrics(matrix: np.ndarray) -> dict[str, Estimate]:
    return label_metrics(matrix)[1]


def label_metrics(matrix: np.ndarray) -> list[dict[str, Estimate]]:
    """Precision, recall and F1 of each class."""
    measured = _by_class(_resampled(matrix))
    return [
        {name: _estimate(values[:, label]) for name, values in measured.items()}
        for label in range(len(matrix))
    ]


def class_metrics(matrix: np.ndarray) -> dict[str, Estimate]:
    matrices = _resampled(matrix)
    return {
        "accuracy": _estimate(matrices.trace(axis1=1, axis2=2) / matrix.sum()),
        "macro_f1": _estimate(_by_class(matrices)["f1"].mean(axis=1)),
    }


def metrics_table(measured: Mapping[str, dict[str, Estimate]]) -> pd.DataFrame:
    rows = [(model, metric, *estimate) for model, own in measured.items() for metric, estimate in own.items()]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])
