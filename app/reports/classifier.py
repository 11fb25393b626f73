"""A classifier's page: held-out metrics by label, the confusion matrix and the least certain patients."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.predictors.cohorts.metrics import label_metrics
from wardgraph.reports.charts import Bar, bar_chart, interval_chart
from wardgraph.reports.markup import Markup, frame_table, headline, hint, interval, table, tag, write_page


def write_report(
    path: Path,
    name: str,
    header: dict[str, Any],
    model: str,
    metrics: pd.DataFrame,
    predictions: pd.DataFrame,
) -> None:
    labels, matrix = header["labels"], np.array(header["matrices"][model])
    measured = {
        part: own[["value", "low", "high"]].values for part, own in metrics.groupby("model", sort=False)
    }
    by_label = dict(zip(labels, label_metrics(matrix), strict=True))
    counts = predictions.label.value_counts().reindex(labels, fill_value=0)
    write_page(
        path,
        f"Classifier {name}",
        headline(
            (f"{measured[model][0, 0]:.3f}", "accuracy"),
            (f"{measured[model][1, 0]:.3f}", "macro F1"),
            (
                f"{matrix.sum(axis=1).max() / matrix.sum():.3f}",
                "accuracy of always giving the commonest label",
            ),
        ),
        tag("h2", "On held-out patients"),
        hint(
            f"Cross-validation over {matrix.sum():,} labelled patients, with 95% intervals. "
            f"The rest of the page is about the model in use, {model}."
        ),
        table(
            ["model", "accuracy", "macro F1"],
            ((part, *(interval(*row) for row in own)) for part, own in measured.items()),
        ),
        tag("h2", "By label"),
        interval_chart("F1 by label", {label: own["f1"] for label, own in by_label.items()}),
        table(
            ["label", "patients", "precision", "recall", "F1"],
            (
                (label, size, *(interval(*each) for each in own.values()))
                for (label, own), size in zip(by_label.items(), matrix.sum(axis=1), strict=True)
            ),
        ),
        tag("h2", "Confusion matrix"),
        hint("A row is a given label, a column a predicted one. The shade is the share of the row."),
        table(["", *labels], ([label, *_shaded(row)] for label, row in zip(labels, matrix, strict=True))),
        tag("h2", "Predictions"),
        bar_chart(
            "Patients by predicted label", [Bar(label, n, f"{n:,}") for label, n in counts.items()], 240
        ),
        hint("The least certain come first. Patients who were trained on look surer than new ones will."),
        frame_table(predictions.sort_values("probability", kind="stable")),
    )


def _shaded(row: np.ndarray) -> list[Markup | int]:
    style = "background: #0072b2{:02x}; margin: -.25em -.9em -.25em -.3em; padding: .25em .3em"
    return [tag("div", n, style=style.format(round(150 * n / row.sum()))) if n else 0 for n in row.tolist()]
