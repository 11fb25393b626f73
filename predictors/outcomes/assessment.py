"""Held-out figures of a predictor. They are aggregates, so a model's file can keep them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wardgraph.predictors.confusion import confusion
from wardgraph.predictors.metrics import (
    Estimate,
    calibration,
    calibration_error,
    evaluate,
    operating_points,
)
from wardgraph.predictors.outcomes.splits import labels_of, patients_of
from wardgraph.predictors.outcomes.tasks import Case

Row = dict[str, Any]

_AGES = {"under 18": (0, 18), "18 to 44": (18, 45), "45 to 64": (45, 65), "65 to 79": (65, 80)}
_LEAST_OF_A_CLASS = 5
CURVE_POINTS = 200


def with_intervals(estimates: dict[str, Estimate]) -> Row:
    return {
        metric + suffix: value
        for metric, estimate in estimates.items()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
    }


def figures(model: str, cases: Sequence[Case], scores: np.ndarray, threshold: float) -> Row:
    labels = labels_of(cases)
    return {
        "model": model,
        **with_intervals(evaluate(labels, scores, patients_of(cases), threshold)),
        "calibration_error": calibration_error(labels, scores),
        "stays": len(cases),
        "events": int(labels.sum()),
    }


def curve(labels: np.ndarray, scores: np.ndarray) -> list[list[float]]:
    """At most CURVE_POINTS operating points, evenly spaced along the ROC curve, with the first and last."""
    points = operating_points(labels, scores)
    if len(points) > CURVE_POINTS:
        along = points[:, 0] + points[:, 1]
        points = points[np.unique(along.searchsorted(np.linspace(along[0], along[-1], CURVE_POINTS)))]
    return list(points.round(4).tolist())


def assess(cases: Sequence[Case], scores: dict[str, np.ndarray], thresholds: dict[str, float]) -> Row:
    default, labels = scores["default"], labels_of(cases)
    groups = np.array([[_age_group(case.stay.age), f"sex {case.stay.sex or 'unknown'}"] for case in cases])
    subgroups, too_small = [], []
    for group in np.unique(groups).tolist():
        rows = np.flatnonzero((groups == group).any(axis=1))
        if _LEAST_OF_A_CLASS <= labels[rows].sum() <= len(rows) - _LEAST_OF_A_CLASS:
            subgroups.append(
                figures(group, [cases[row] for row in rows.tolist()], default[rows], thresholds["default"])
            )
        else:
            too_small.append(group)
    return {
        "metrics": [figures(model, cases, own, thresholds[model]) for model, own in scores.items()],
        "curves": {model: curve(labels, own) for model, own in scores.items()},
        "confusion": confusion(labels, default >= thresholds["default"], 2).tolist(),
        "calibration": calibration(labels, default),
        "subgroups": subgroups,
        "small_subgroups": too_small,
    }


def _age_group(age: float | None) -> str:
    if age is None:
        return "age unknown"
    return "age " + next((name for name, (low, high) in _AGES.items() if low <= age < high), "80 and over")
