"""An outcome model's page: its task, held-out figures, curves, subgroups and ablations."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from wardgraph.reports.charts import GREY, Axes, figure, interval_chart
from wardgraph.reports.markup import (
    COLOURS,
    Markup,
    headline,
    hint,
    interval,
    key,
    row,
    share,
    table,
    tag,
    write_page,
)

_METRICS = {"auroc": "AUROC", "auprc": "AUPRC", "min_p_se": "min(+P, Se)", "f1": "F1", "brier": "Brier"}
_INK = "#1c2530"


def write_report(path: Path, name: str, header: dict[str, Any]) -> None:
    weights = ", ".join(f"{member} {weight:.2f}" for member, weight in header["weights"].items())
    small = ", ".join(header["small_subgroups"])
    write_page(
        path,
        f"Outcome {name}",
        _headline(header["metrics"][0]),
        tag("p", f"{header['task']} Trained on records named: {', '.join(header['sources'])}."),
        tag("h2", "On the test part"),
        *_plots(name, header),
        tag("h3", "Each model"),
        _figures("model", header["metrics"]),
        hint(
            f"Intervals are 95%, from resampling patients. The default adds weighted logits ({weights}). "
            f"Weights, calibration and the threshold for F1 ({header['threshold']:.3f}) come from folds of "
            "the training part.",
        ),
        tag("h2", "Stays"),
        tag("p", header["split"]),
        table(["part", "stays", "patients", "events"], ([part, *n] for part, n in header["parts"].items())),
        tag("h3", "Left out"),
        table(["because the stay", "stays"], header["excluded"].items()),
        tag("h2", "By age and sex"),
        _figures("group", header["subgroups"]),
        tag("p", f"Too few stays with or without the outcome to measure: {small}." if small else ""),
        *(
            _ablation(header["ablation"])
            if "ablation" in header
            else [tag("p", f"To learn whether the graph helped, run `wardgraph train {name} --ablate`.")]
        ),
        tag("h2", "What made this model"),
        table(
            ["item", "value"],
            [
                ("model version", header["version"]),
                ("trained at", header["trained_at"][:19] + " UTC"),
                ("encoder", header["encoder"]),
                *((f"{part} version", version or "none") for part, version in header["graph"].items()),
                *header["packages"].items(),
                ("inputs", ", ".join(input[0] for input in header["inputs"])),
            ],
        ),
    )


def graph_verdict(ablation: dict[str, Any]) -> str:
    if not ablation["graph"]:
        return "The graph could not help: no training stay links to a concept."
    lift = ablation["graph"][1]
    answer = "Yes" if lift["auroc_low"] > 0 else "No, it hurt" if lift["auroc_high"] < 0 else "Not measurably"
    return (
        f"Did the graph help? {answer}: it changed the default's AUROC by {lift['auroc']:+.3f} "
        f"(paired 95% interval {lift['auroc_low']:+.3f} to {lift['auroc_high']:+.3f})."
    )


def _ablation(ablation: dict[str, Any]) -> Iterator[Markup]:
    yield tag("h2", "The graph")
    yield tag("p", graph_verdict(ablation))
    yield _figures("model", ablation["graph"])
    yield tag("h2", "Modalities, retrieval and fusion")
    yield tag("p", "The network alone, on two folds rather than five. Compare these rows with each other.")
    yield _figures("network", ablation["variants"])
    yield tag("h2", "Text encoders")
    yield _figures("network", ablation["encoders"])
    yield tag("h2", "Sparser data")
    rows = ablation["sparsity"]
    yield interval_chart("AUPRC", {one["model"]: _estimate(one, "auprc") for one in rows})
    yield _figures("default", rows)
    yield tag("h2", "The most telling concepts")
    yield tag("p", "Shares of the gain of trees that see only concepts. A concept includes its subtypes.")
    yield table(
        ["concept", "name", "share"], ((id, name, f"{gain:.1%}") for id, name, gain in ablation["concepts"])
    )


def _estimate(figures: dict[str, Any], metric: str) -> list[float]:
    return [figures[metric + end] for end in ("", "_low", "_high")]


def _figures(first: str, rows: Sequence[dict[str, Any]]) -> Markup:
    return table(
        [first, *_METRICS.values(), "calibration error", "stays", "events"],
        (
            [
                one["model"],
                *(interval(*_estimate(one, metric)) for metric in _METRICS),
                "" if one["calibration_error"] is None else f"{one['calibration_error']:.3f}",
                one["stays"],
                one["events"],
            ]
            for one in rows
        ),
    )


def _headline(default: dict[str, Any]) -> Markup:
    ranked = (
        (f"{default[one]:.3f}", "{0} ({2:.3f} to {3:.3f})".format(_METRICS[one], *_estimate(default, one)))
        for one in ("auroc", "auprc")
    )
    rate = default["events"] / default["stays"]
    return headline(*ranked, (f"{default['stays']:,}", f"held-out stays, {rate:.1%} with the outcome"))


def _plots(name: str, header: dict[str, Any]) -> Iterator[Markup]:
    if "curves" not in header:
        yield row(_calibration(header["calibration"]))
        yield hint(f"This model was saved without its ROC and PR curves. `wardgraph train {name}` adds them.")
        return
    axes, colours = Axes(), dict(zip(header["curves"], COLOURS, strict=False))
    (true_negative, false_positive), (false_negative, true_positive) = header["confusion"]
    events, others = true_positive + false_negative, true_negative + false_positive
    rate, recall, flagged = events / (events + others), true_positive / events, true_positive + false_positive
    roc = [axes.line([(0, 0), (1, 1)], GREY, stroke_dasharray=4)]
    precision = [axes.line([(0, rate), (1, rate)], GREY, stroke_dasharray=4)]
    for model, curve in reversed(header["curves"].items()):
        style = {"stroke_width": 2.4} if model == "default" else {"opacity": 0.6}
        roc.append(axes.line([(0, 0), *(point[:2] for point in curve)], colours[model], **style))
        # Each precision holds for the recall that its threshold gains, as in the AUPRC.
        steps = [(x, point[2]) for last, point in pairwise([[0, 0], *curve]) for x in (last[1], point[1])]
        precision.append(axes.line(steps, colours[model], **style))
    if flagged:
        roc.append(axes.dot(false_positive / others, recall, _INK, "At the threshold", 4))
        precision.append(axes.dot(recall, true_positive / flagged, _INK, "At the threshold", 4))
    yield row(
        figure(
            "ROC",
            axes.draw("ROC curve", *roc, titles=("1 - specificity", "sensitivity")),
            "The dashed line is chance.",
        ),
        figure(
            "Precision and recall",
            axes.draw(
                "Precision-recall curve", *precision, titles=("recall (sensitivity)", "precision (PPV)")
            ),
            "The dashed line is the outcome's rate.",
        ),
        _calibration(header["calibration"]),
    )
    yield key(colours | {"the default at its threshold": _INK})
    yield tag("h3", f"The default at its threshold of {header['threshold']:.3f}")
    shares = {
        "sensitivity": (true_positive, events),
        "specificity": (true_negative, others),
        "positive predictive value": (true_positive, flagged),
        "negative predictive value": (true_negative, true_negative + false_negative),
        "stays flagged": (flagged, events + others),
    }
    yield table(list(shares), [[share(*counts) for counts in shares.values()]])


def _calibration(groups: Sequence[Sequence[float]]) -> Markup:
    spans = [_wilson(rate, size) for _, rate, size in groups]
    top = min(1, 1.05 * max(groups[-1][0], *(high for _, high in spans)))
    axes = Axes((0, top), (0, top))
    marks = [axes.line([(0, 0), (top, top)], GREY, stroke_dasharray=4)]
    marks.append(axes.line([group[:2] for group in groups], COLOURS[0], stroke_width=1.5))
    for (score, rate, size), span in zip(groups, spans, strict=True):
        marks.append(axes.line([(score, end) for end in span], COLOURS[0], opacity=0.4))
        marks.append(
            axes.dot(score, rate, COLOURS[0], f"{size:,} stays: {score:.1%} expected, {rate:.1%} seen")
        )
    return figure(
        "Calibration",
        axes.draw("Calibration", *marks, titles=("mean probability", "observed rate")),
        "The default, in groups of stays, with 95% intervals.",
    )


def _wilson(rate: float, size: float) -> tuple[float, float]:
    """Wilson's 95% interval of a rate."""
    pull = 1.96**2 / size
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return (rate + pull / 2 - reach) / (1 + pull), (rate + pull / 2 + reach) / (1 + pull)
