"""A stay's values, ready to plot against their reference ranges."""

from typing import NamedTuple

import numpy as np

from wardgraph.pages.rendering import Axes
from wardgraph.predictors.context import Context, Variable
from wardgraph.predictors.outcomes.evidence import Weighing

Range = tuple[float, float]
Ranges = dict[Variable, Range]

_STRETCHES = 50


class Series(NamedTuple):
    variable: str
    effect: float
    usual: Range | None
    summary: str
    points: list[tuple[float, float, bool]]  # hour, value, and whether it lies outside the range
    axes: Axes


def shown_series(weighing: Weighing, ranges: Ranges) -> list[Series]:
    effects = weighing.effects("variable")
    return [_series(weighing.context, one, effect, ranges.get(one)) for one, effect in effects.items()]


def _series(context: Context, variable: Variable, effect: float, usual: Range | None) -> Series:
    own = context.measurements.where(
        context.measurements.variable == context.measurements.variables.index(variable)
    )
    hours, values = own.hour, own.value
    # Values have single precision, in which one that is on a limit would otherwise pass it.
    low, high = np.array(usual or (-np.inf, np.inf), values.dtype)
    outside = (values < low) | (values > high)
    summary = "No reference range"
    if usual:
        found = ", ".join(dict.fromkeys(one.text for one in context.findings if one.variable == variable[0]))
        limits = f"{usual[0]:g} to {usual[1]:g}"
        counted = f"{outside.sum():,} of {len(values):,} outside {limits}{found and ': '}{found}"
        summary = counted if outside.any() else f"Always within {limits}"
    spanned = [float(values.min()), float(values.max()), *(usual or ())]
    # With no range to set the scale, a trifling change would fill the plot.
    margin = 0.1 * (max(max(spanned) - min(spanned), 0 if usual else abs(spanned[0]) / 2) or 1)
    first, kept = min(0, float(hours[0])), _thinned(hours, values)
    across = first, max(context.hours, float(hours[-1]), first + 1)
    return Series(
        variable[0],
        effect,
        usual,
        f"Last {values[-1]:.4g} {variable[1]}".strip() + f". {summary}.",
        list(zip(hours[kept].tolist(), values[kept].tolist(), outside[kept].tolist(), strict=True)),
        Axes(across, (min(spanned) - margin, max(spanned) + margin), width=144, height=76, left=38),
    )


def _thinned(hours: np.ndarray, values: np.ndarray) -> list[int]:
    """The places of the first and last value, and of the lowest and highest in each stretch of time."""
    if len(values) <= 2 * _STRETCHES:
        return list(range(len(values)))
    edges = hours.searchsorted(np.linspace(hours[0], hours[-1], _STRETCHES + 1)[1:-1])
    stretches = (own for own in np.split(np.arange(len(values)), edges) if len(own))
    extremes = {int(own[pick(values[own])]) for own in stretches for pick in (np.argmin, np.argmax)}
    return sorted({0, len(values) - 1} | extremes)
