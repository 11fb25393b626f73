"""A stay's values, plotted against their reference ranges."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np

from wardgraph.ingest.ledger import OFFLINE
from wardgraph.ingest.records.ranges import load_ranges
from wardgraph.predictors.context import Context, Variable
from wardgraph.predictors.outcomes.evidence import Weighing
from wardgraph.predictors.stays import Stay
from wardgraph.reports.charts import Axes, figure
from wardgraph.reports.markup import MOST_ROWS, Markup, hint, row, shortened, table, tag
from wardgraph.reports.shading import coloured_points

Range = tuple[float, float]
Ranges = dict[tuple[str, str | None], Range]  # by variable and unit; one with no unit fits any

_PLOTS = 20
_STRETCHES = 50
_ADULT = 40
_INK, _ABNORMAL, _NORMAL_BAND = "#3b4754", "#e07000", "#009e7322"


def reference_ranges(site: Path | None, stay: Stay) -> Ranges:
    """The ranges for the stay's age and sex, chosen as those of its findings are."""
    with duckdb.connect(config=OFFLINE) as db:
        load_ranges(db, site)
        fitting = db.execute(
            "SELECT variable, unit, low, high FROM ranges WHERE from_age <= ? AND (sex IS NULL OR sex = ?) "
            "ORDER BY from_age, sex NULLS FIRST, low DESC",
            [_ADULT if stay.age is None else stay.age, stay.sex],
        ).fetchall()
    return {(variable, unit): (low, high) for variable, unit, low, high in fitting}


def series_section(weighing: Weighing, ranges: Ranges) -> Iterator[Markup]:
    context, effects = weighing.context, list(weighing.effects("variable").items())
    yield tag("h2", "Values")
    if not effects:
        yield tag("p", "None were known.")
        return
    yield hint(
        "By hour of the stay. The green band is the reference range, and orange points lie outside it. "
        "A dense series is thinned to its peaks and troughs."
    )
    yield row(*(_plot(context, variable, effect, ranges) for variable, effect in effects[:_PLOTS]))
    if rest := effects[_PLOTS:]:
        rows = (
            (coloured_points(effect), variable[0], _summary(context, variable, ranges))
            for variable, effect in rest[:MOST_ROWS]
        )
        yield table(["points", "other variables", "values"], rows, len(rest))


def _values(context: Context, variable: Variable) -> tuple[np.ndarray, np.ndarray]:
    own = context.measurements.where(
        context.measurements.variable == context.measurements.variables.index(variable)
    )
    return own.hour, own.value


def _range(variable: Variable, ranges: Ranges) -> Range | None:
    return ranges.get(variable) or ranges.get((variable[0], None))


def _outside(values: np.ndarray, usual: Range | None) -> np.ndarray:
    # Values have single precision, in which one that is on a limit would otherwise pass it.
    low, high = np.array(usual or (-np.inf, np.inf), values.dtype)
    return (values < low) | (values > high)


def _summary(context: Context, variable: Variable, ranges: Ranges) -> str:
    values, usual = _values(context, variable)[1], _range(variable, ranges)
    last = f"Last {values[-1]:.4g} {variable[1]}".strip()
    if not usual:
        return f"{last}. No reference range."
    limits, count = f"{usual[0]:g} to {usual[1]:g}", _outside(values, usual).sum()
    if not count:
        return f"{last}. Always within {limits}."
    found = ", ".join(dict.fromkeys(one.text for one in context.findings if one.variable == variable[0]))
    return f"{last}. {count:,} of {len(values):,} outside {limits}{found and ': '}{found}."


def _thinned(hours: np.ndarray, values: np.ndarray) -> list[int]:
    """The places of the first and last value, and of the lowest and highest in each stretch of time."""
    if len(values) <= 2 * _STRETCHES:
        return list(range(len(values)))
    edges = hours.searchsorted(np.linspace(hours[0], hours[-1], _STRETCHES + 1)[1:-1])
    stretches = (own for own in np.split(np.arange(len(values)), edges) if len(own))
    extremes = {int(own[pick(values[own])]) for own in stretches for pick in (np.argmin, np.argmax)}
    return sorted({0, len(values) - 1} | extremes)


def _plot(context: Context, variable: Variable, effect: float, ranges: Ranges) -> Markup:
    (hours, values), usual = _values(context, variable), _range(variable, ranges)
    kept = _thinned(hours, values)
    points = list(zip(hours[kept].tolist(), values[kept].tolist(), strict=True))
    spanned = [float(values.min()), float(values.max()), *(usual or ())]
    # With no range to set the scale, a trifling change would fill the plot.
    margin = 0.1 * (max(max(spanned) - min(spanned), 0 if usual else abs(spanned[0]) / 2) or 1)
    first = min(0, points[0][0])
    axes = Axes(
        (first, max(context.hours, points[-1][0], first + 1)),
        (min(spanned) - margin, max(spanned) + margin),
        width=144,
        height=76,
        left=38,
    )
    dots = [
        axes.dot(hour, value, _ABNORMAL, f"{value:g} at hour {hour:.1f}", 2.5, class_="abnormal")
        if abnormal
        else axes.dot(hour, value, _INK, f"{value:g} at hour {hour:.1f}", 1.8)
        for (hour, value), abnormal in zip(points, _outside(values[kept], usual), strict=True)
        if abnormal or len(points) <= _STRETCHES
    ]
    band = [axes.band(*usual, fill=_NORMAL_BAND, class_="range")] if usual else []
    return figure(
        tag("span", coloured_points(effect), " ", shortened(variable[0].replace("_", " "), 60)),
        axes.draw(variable[0], *band, axes.line(points, _INK), *dots),
        _summary(context, variable, ranges),
    )
