"""A classifier's page: held-out metrics by label, the confusion matrix and the least certain patients."""

from pathlib import Path

import numpy as np

from wardgraph.pages.rendering import write_page
from wardgraph.predictors.classifiers.classifier import Classifier
from wardgraph.predictors.confusion import class_metrics, label_metrics


def write_report(path: Path, classifier: Classifier) -> None:
    header, model, predictions = classifier.header(), classifier.settings.model, classifier.predict()
    matrix = np.array(header["matrices"][model])
    write_page(
        path,
        "classifier.html",
        title=f"Classifier {classifier.name}",
        model=model,
        labels=header["labels"],
        matrix=matrix,
        by_model={part: class_metrics(np.array(own)) for part, own in header["matrices"].items()},
        by_label=label_metrics(matrix),
        counts=list(predictions.label.value_counts().reindex(header["labels"], fill_value=0).items()),
        predictions=predictions.sort_values("probability", kind="stable"),
    )
