"""A classifier of patients, from its labels to its predictions and its report."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wardgraph.embeddings.encoder import Encoder
from wardgraph.embeddings.fingerprint import fingerprint
from wardgraph.graph.connection import Graph, batches
from wardgraph.graph.errors import InputError
from wardgraph.graph.files import replacing
from wardgraph.graph.schema import read_meta
from wardgraph.labels import labels_version
from wardgraph.predictors.cohorts.metrics import class_metrics
from wardgraph.predictors.cohorts.settings import ClassifierSettings
from wardgraph.predictors.storage import read_arrays, read_header, save_model

_PATIENTS_AT_ONCE = 2000


class Classifier:
    def __init__(
        self,
        name: str,
        settings: ClassifierSettings,
        *,
        graph: Graph,
        patient_encoder: Encoder,
        patient_cache: Path,
        models: Path,
        reports: Path,
    ) -> None:
        self.name = name
        self.report = reports / f"{name}.html"
        self._settings = settings
        self._graph = graph
        self._encoder = patient_encoder
        self._model = models / name / "classifier.safetensors"
        self._predictions = patient_cache / f"classifier-{name}.json"
        self._predicted_from = patient_cache / f"classifier-{name}.version"

    def refresh(self) -> dict[str, int]:
        """Trains if the definition or the labels changed, and predicts anew if the records did."""
        counts = {}
        if read_header(self._model).get("definition") != self._definition():
            self._train(ablate=False)
            counts["models trained"] = 1
        if not self._is_current() or not self.report.exists():
            counts["patients classified"] = len(self._classify())
        return counts

    def train(self, *, ablate: bool = False) -> pd.DataFrame:
        self._train(ablate=ablate)
        self._classify()
        return self.metrics()

    def metrics(self) -> pd.DataFrame:
        """Of cross-validation, with 95% intervals."""
        rows = [
            (part, metric, *estimate)
            for part, matrix in self._header()["matrices"].items()
            for metric, estimate in class_metrics(np.array(matrix)).items()
        ]
        return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])

    def predict(self) -> pd.DataFrame:
        """For every patient with a note."""
        if self._header()["definition"] != self._definition():
            raise InputError(
                f"The definition or labels of {self.name} changed. Run `wardgraph train {self.name}`."
            )
        return _table(json.loads(self._predictions.read_bytes())) if self._is_current() else self._classify()

    def _header(self) -> dict[str, Any]:
        if header := read_header(self._model):
            return header
        raise InputError(f"{self.name} has not been trained. Run `wardgraph train {self.name}`.")

    def _definition(self) -> str:
        settings = self._settings
        return fingerprint(
            settings.model_dump(exclude={"labels"}), labels_version(settings.labels), self._encoder.identity
        )

    def _inputs(self) -> str:
        meta = read_meta(self._graph)
        return fingerprint(self._header(), meta.get("records_version"), meta.get("knowledge_version"))

    def _is_current(self) -> bool:
        return self._predicted_from.exists() and self._predicted_from.read_text() == self._inputs()

    def _train(self, *, ablate: bool) -> None:
        from wardgraph.classifier_training import train_classifier

        definition = self._definition()
        header, arrays = train_classifier(self._graph, self._encoder, self._settings, ablate=ablate)
        header |= {"definition": definition, "transe_version": read_meta(self._graph).get("transe_version")}
        save_model(self._model, header, arrays)

    def _classify(self) -> pd.DataFrame:
        from scipy.special import softmax

        from wardgraph.predictors.cohorts.categories import read_terms
        from wardgraph.predictors.cohorts.charts import read_charts
        from wardgraph.predictors.cohorts.classifier import ChartModel, Features
        from wardgraph.predictors.cohorts.graph_vectors import concept_vectors
        from wardgraph.predictors.cohorts.network import Shape
        from wardgraph.reports.classifier import write_report

        graph, header, arrays = self._graph, self._header(), read_arrays(self._model)
        shape = Shape(*header["shape"])
        model = ChartModel.from_arrays(arrays, shape, self._settings)
        terms = {term.key: term for term in read_terms(graph)}
        # After new knowledge the graph's TransE vectors lie in another space than the model knows.
        table = dict(zip(header["concepts"], arrays["transe"], strict=True))
        if header["transe_version"] == read_meta(graph).get("transe_version"):
            table |= concept_vectors(graph, {term.concept_id for term in terms.values()} - table.keys())

        rows = []
        for patients in batches(graph.read("cohorts.patients"), _PATIENTS_AT_ONCE):
            charts = read_charts(graph, [patient["key"] for patient in patients], terms)
            features = Features.of(charts, self._encoder, table, shape.graph, whole_text=bool(model.text))
            shares = softmax(header["scale"] * model.scores(features)[self._settings.model], axis=1)
            rows += [
                (
                    patient["id"],
                    header["labels"][own.argmax()],
                    round(float(own.max()), 4),
                    patient["namespace"],
                )
                for patient, own in zip(patients, shares, strict=True)
            ]
        self._predicted_from.unlink(missing_ok=True)
        write_report(self.report, self.name, header, self._settings.model, self.metrics(), _table(rows))
        for path, text in ((self._predictions, json.dumps(rows)), (self._predicted_from, self._inputs())):
            with replacing(path) as part:
                part.write_text(text)
        return _table(rows)


def _table(rows: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["patient_id", "label", "probability", "namespace"])
