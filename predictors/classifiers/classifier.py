"""A classifier of patients, from its labels to its predictions."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.artefacts import graph_versions
from wardgraph.graph.connection import Graph
from wardgraph.predictors.analysis import Analysis
from wardgraph.predictors.classifiers.settings import ClassifierSettings
from wardgraph.predictors.confusion import class_metrics, metrics_table
from wardgraph.predictors.labels import labels_version
from wardgraph.predictors.storage import read_arrays, read_header, save_model, trained_header
from wardgraph.support.batches import batches
from wardgraph.support.digests import fingerprint
from wardgraph.support.errors import InputError
from wardgraph.support.files import replacing

_PATIENTS_AT_ONCE = 2000


class Classifier(Analysis):
    def __init__(
        self,
        name: str,
        settings: ClassifierSettings,
        graph: Graph,
        encoder: Encoder,
        models: Path,
        results: Path,
    ) -> None:
        super().__init__(name, graph)
        self.settings = settings
        self._encoder = encoder
        self._model = models / name / "classifier.safetensors"
        self._predictions = results / f"{name}.json"

    def header(self) -> dict[str, Any]:
        return trained_header(self._model, self.name)

    def summary(self) -> pd.DataFrame:
        """The metrics of cross-validation, with 95% intervals."""
        matrices = self.header()["matrices"]
        return metrics_table({part: class_metrics(np.array(matrix)) for part, matrix in matrices.items()})

    def predict(self) -> pd.DataFrame:
        """For every patient with a note."""
        if self.header()["definition"] != self._definition():
            raise InputError(
                f"The definition or labels of {self.name} changed. Run `wardgraph train {self.name}`."
            )
        self.refresh()
        columns = ["patient_id", "label", "probability", "namespace"]
        return pd.DataFrame(json.loads(self._predictions.read_bytes()), columns=columns)

    def is_current(self) -> bool:
        return self._predictions.exists() and super().is_current()

    def _definition(self) -> str:
        settings = self.settings
        return fingerprint(
            settings.model_dump(exclude={"labels"}), labels_version(settings.labels), self._encoder.identity
        )

    def _needs_training(self) -> bool:
        return read_header(self._model).get("definition") != self._definition()

    def _train(self, *, ablate: bool) -> dict[str, int]:
        from wardgraph.predictors.classifiers.training import train_classifier

        made_from = {
            "definition": self._definition(),
            "encoder": self._encoder.identity,
            "transe_version": graph_versions(self._graph)["transe"],
        }
        header, arrays = train_classifier(self._graph, self._encoder, self.settings, ablate=ablate)
        save_model(self._model, header | made_from, arrays)
        return {"models trained": 1}

    def _inputs(self) -> object:
        return self.header()

    def _write_results(self) -> dict[str, int]:
        from scipy.special import softmax

        from wardgraph.predictors.classifiers.charts import read_charts
        from wardgraph.predictors.classifiers.model import ChartModel, Features
        from wardgraph.predictors.terms.categories import read_terms
        from wardgraph.predictors.terms.graph_vectors import concept_vectors

        graph, header, arrays = self._graph, self.header(), read_arrays(self._model)
        model = ChartModel.from_arrays(arrays)
        terms = {term.key: term for term in read_terms(graph)}
        # After new knowledge the graph's TransE vectors lie in another space than the model knows.
        table = dict(zip(header["concepts"], arrays["transe"], strict=True))
        if header["transe_version"] == graph_versions(graph)["transe"]:
            table |= concept_vectors(graph, {term.concept_id for term in terms.values()} - table.keys())

        rows = []
        for patients in batches(graph.read("classifiers.patients"), _PATIENTS_AT_ONCE):
            charts = read_charts(graph, [patient["key"] for patient in patients], terms)
            features = Features.of(
                charts, self._encoder, table, model.network.graph_width, whole_text=bool(model.text)
            )
            shares = softmax(header["scale"] * model.scores(features)[self.settings.model], axis=1)
            rows += [
                (
                    patient["id"],
                    header["labels"][own.argmax()],
                    round(float(own.max()), 4),
                    patient["namespace"],
                )
                for patient, own in zip(patients, shares, strict=True)
            ]
        with replacing(self._predictions) as part:
            part.write_text(json.dumps(rows))
        return {"patients classified": len(rows)}
