"""Metrics of binary predictions, with bootstrap intervals that resample patients rather than stays."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

METRICS = ("auroc", "auprc", "min_p_se", "f1", "brier")
_RESAMPLES = 1000
_CELLS_A_STEP = 500_000


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def log_loss(labels: np.ndarray, logits: np.ndarray) -> float:
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))


def _counts(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct score from the highest down, with the true and false positives at that threshold."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    weights, labels = weights[:, order], labels[order]
    true, false = (np.cumsum(weights * kind, axis=1)[:, ends] for kind in (labels, 1 - labels))
    return scores[order][ends], true, false


def weighted_metrics(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray, threshold: float
) -> np.ndarray:
    """A row of METRICS for each row of weights, each of which must keep both classes."""
    _, true, false = _counts(labels, scores, weights)
    recall, precision = true / true[:, -1:], true / np.maximum(true + false, 1e-12)
    gained = np.diff(recall, prepend=0)
    flagged = scores >= threshold
    return np.column_stack(
        [
            (np.diff(false / false[:, -1:], prepend=0) * (recall - gained / 2)).sum(axis=1),
            (gained * precision).sum(axis=1),
            np.minimum(precision, recall).max(axis=1),
            2 * (weights @ (flagged * labels)) / (weights @ flagged + true[:, -1]),
            weights @ (scores - labels) ** 2 / weights.sum(axis=1),
        ]
    )


def best_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """The one with the highest F1, midway to the next lower score."""
    thresholds, true, false = _counts(labels, scores, np.ones((1, len(labels))))
    best = int(np.argmax(true / (true + false + labels.sum())))
    return float(thresholds[best : best + 2].mean())


def operating_points(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The false positive rate, recall and precision at each distinct score, from the highest down."""
    _, (true,), (false,) = _counts(labels, scores, np.ones((1, len(labels))))
    return np.column_stack([false / false[-1], true / true[-1], true / (true + false)])


def _resamples(labels: np.ndarray, patients: Sequence[Any]) -> Iterator[np.ndarray]:
    """Rows of weights: first the stays as they are, then the resamples that hold both classes."""
    yield np.ones((1, len(labels)))
    distinct, patient = np.unique(np.asarray(patients), return_inverse=True)
    random = np.random.default_rng(0)
    step = max(1, _CELLS_A_STEP // len(labels))
    for done in range(0, _RESAMPLES, step):
        draws = random.integers(len(distinct), size=(min(step, _RESAMPLES - done), len(distinct)))
        weights = np.array([np.bincount(draw, minlength=len(distinct)) for draw in draws], float)[:, patient]
        yield weights[(weights @ labels > 0) & (weights @ (1 - labels) > 0)]


def _estimates(rows: np.ndarray) -> dict[str, Estimate]:
    low, high = np.percentile(rows[1:], [2.5, 97.5], axis=0).tolist()
    return dict(zip(METRICS, map(Estimate, rows[0].tolist(), low, high, strict=True), strict=True))


def _bootstrap(
    labels: np.ndarray, scores: np.ndarray, patients: Sequence[Any], threshold: float
) -> np.ndarray:
    return np.vstack(
        [weighted_metrics(labels, scores, each, threshold) for each in _resamples(labels, patients)]
    )


def evaluate(
    labels: np.ndarray, scores: np.ndarray, patients: Sequence[Any], threshold: float = 0.5
) -> dict[str, Estimate]:
    return _estimates(_bootstrap(labels, scores, patients, threshold))


def paired_difference(
    labels: np.ndarray,
    scores: tuple[np.ndarray, np.ndarray],
    patients: Sequence[Any],
    thresholds: tuple[float, float] = (0.5, 0.5),
) -> dict[str, Estimate]:
    """The first model's metrics less the second's, on the same resamples."""
    first, second = (_bootstrap(labels, scores[side], patients, thresholds[side]) for side in (0, 1))
    return _estimates(first - second)


def calibration(labels: np.ndarray, scores: np.ndarray) -> list[tuple[float, float, int]]:
    """Mean score, observed rate and size of up to ten groups of stays, cut at quantiles of the score."""
    groups = int(np.clip(len(scores) // 10, 1, 10))
    group = np.quantile(scores, np.arange(1, groups) / groups).searchsorted(scores)
    members = [group == index for index in np.unique(group)]
    return [(float(scores[own].mean()), float(labels[own].mean()), int(own.sum())) for own in members]


def calibration_error(labels: np.ndarray, scores: np.ndarray) -> float:
    return sum(abs(score - rate) * size for score, rate, size in calibration(labels, scores)) / len(labels)
