"""Irregular measurements as time bins and as summaries.

The bins divide the time up to the prediction evenly, so their number says nothing about the stay.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wardgraph.predictors.context import Context, Variable
from wardgraph.predictors.outcomes.scaling import normal_scores

BINS = 13  # the first holds whatever came before the stay
SUMMARIES = 12
SUM = 9  # the place of the one summary that is in the variable's unit


def bin_of(hour: np.ndarray, hours: np.ndarray | float) -> np.ndarray:
    share = hour / np.maximum(hours, 1e-3)
    return np.where(hour < 0, 0, np.clip(np.ceil(share * (BINS - 1)), 1, BINS - 1)).astype(np.int64)


class Flat(NamedTuple):
    """The measurements of many stays, ordered by variable, stay and time."""

    variable: np.ndarray
    stay: np.ndarray
    hour: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, contexts: Sequence[Context], variables: Sequence[Variable]) -> Flat:
        position = {variable: index for index, variable in enumerate(variables)}
        each = [context.measurements for context in contexts]
        variable = np.concatenate(
            [
                np.array([position.get(key, -1) for key in one.variables], np.int16)[one.variable]
                for one in each
            ]
        )
        stay = np.repeat(np.arange(len(each), dtype=np.int32), [len(one.hour) for one in each])
        hour = np.concatenate([one.hour for one in each])
        value = np.concatenate([one.value for one in each])
        order = np.argsort(variable, kind="stable")[np.count_nonzero(variable < 0) :]
        return cls(variable[order], stay[order], hour[order], value[order])

    def values_by_variable(self, count: int) -> list[np.ndarray]:
        return np.split(self.value, self.variable.searchsorted(np.arange(1, count + 1)))[:-1]


def binned_and_summarised(
    contexts: Sequence[Context], variables: Sequence[Variable], knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Arrays of stay x bin x variable and stay x summary, with NaN where nothing was measured."""
    stays, count = len(contexts), len(variables)
    summaries = np.full((stays, count, SUMMARIES), np.nan, np.float32)
    summaries[:, :, 0] = 0
    flat = Flat.of(contexts, variables)
    if not len(flat.value):
        return np.full((stays, BINS, count), np.nan, np.float16), summaries.reshape(stays, -1)
    score = np.concatenate(
        list(map(normal_scores, flat.values_by_variable(count), knots, strict=True))
    ).astype(float)
    hours = np.array([context.hours for context in contexts], np.float32)[flat.stay]
    bins = bin_of(flat.hour, hours)

    cell = (flat.stay * BINS + bins) * count + flat.variable
    series = flat.stay.astype(np.int64) * count + flat.variable
    first = np.flatnonzero(np.diff(series, prepend=-1))
    last = np.append(first[1:], len(series)) - 1

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * weights, first) / np.add.reduceat(weights, first)

    every = np.ones(len(score))
    average = mean(score, every)
    share = np.clip(flat.hour / np.maximum(hours, 1e-3), -1, 1).astype(float)
    recent = mean(score, np.exp(5 * share))
    summaries.reshape(-1, SUMMARIES)[series[first]] = np.column_stack(
        [
            last - first + 1,
            score[first],
            score[last],
            np.minimum.reduceat(score, first),
            np.maximum.reduceat(score, first),
            average,
            recent,
            np.round(recent - mean(score, np.exp(-5 * share)), 4),
            np.sqrt(np.round(np.abs(mean(score**2, every) - average**2), 6)),
            np.add.reduceat(flat.value.astype(float), first),
            hours[last] - flat.hour[last],
            mean(share, every),
        ]
    )
    size = stays * BINS * count
    with np.errstate(invalid="ignore"):
        binned = np.bincount(cell, score, size) / np.bincount(cell, minlength=size)
    return binned.astype(np.float16).reshape(stays, BINS, count), summaries.reshape(stays, -1)
