"""Trains an outcome's predictor and measures it on the test part."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from wardgraph.embeddings.text.encoder import make_encoder
from wardgraph.graph.connection import Graph
from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.labels import read_stay_labels
from wardgraph.predictors.outcomes.coverage import input_shares, shortfall
from wardgraph.predictors.outcomes.inputs import Embedders
from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.predictors.outcomes.splits import Split, labelled_cases, labels_of, patients_of, split_cases
from wardgraph.predictors.outcomes.tasks import definition
from wardgraph.predictors.stays import read_sources, read_stays
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log, progress

_PACKAGES = ("wardgraph", "torch", "torch-geometric", "lightgbm", "scikit-learn", "numpy")


def read_split(graph: Graph, settings: OutcomeSettings) -> Split:
    stays = read_stays(graph)
    given = read_stay_labels(stays, settings.label) if isinstance(settings.label, Path) else {}
    return split_cases(settings, *labelled_cases(settings, stays, read_sources(graph), given))


def train_outcome(
    graph: Graph, settings: OutcomeSettings, split: Split, embedders: Embedders, *, ablate: bool
) -> tuple[Any, dict[str, Any], list[float]]:
    """The predictor, all that its report shows, and the scores of the training and then the test stays."""
    from wardgraph.predictors.outcomes.ablation import Ablation
    from wardgraph.predictors.outcomes.assessment import assess
    from wardgraph.predictors.outcomes.network import Recipe
    from wardgraph.predictors.outcomes.predictor import MEMBERS, Predictor

    chosen = settings.variables
    reader = ContextReader(graph, chosen)
    with progress("Read the stays", len(split.train) + len(split.test)):
        train, test = (reader.read([case[:2] for case in part]) for part in (split.train, split.test))
    if not any(len(context.measurements.value) or context.texts for context in train):
        log.warning("No value, note, code or drug is known by the prediction time: only age and sex count")
    if unseen := set(chosen or ()) - {
        name for context in train for name, _ in context.measurements.variables
    }:
        log.warning("No training stay has a value of %s by the prediction time", ", ".join(sorted(unseen)))
    predictor = Predictor.fit(train, labels_of(split.train), patients_of(split.train), embedders, Recipe())
    inputs = input_shares(train, predictor.preparation.variables)
    for records in settings.test_on:
        if lacking := shortfall(graph, records, inputs):
            raise InputError(f"The source {lacking}. Map its variables' names and units, or test on another.")
    tested = predictor.probabilities(test, embedders)
    header = assess(split.test, tested, predictor.thresholds) | {
        "task": definition(settings),
        "split": split.rule,
        "parts": {
            name: [len(part), len(set(patients_of(part))), int(labels_of(part).sum())]
            for name, part in (("Training", split.train), ("Test", split.test))
        },
        "excluded": dict(split.excluded.most_common()),
        "sources": sorted({case.stay.records for case in split.train}),
        "inputs": inputs,
        "variables": chosen,
        "weights": dict(zip(MEMBERS, predictor.blends[0].tolist(), strict=False)),
        "threshold": predictor.thresholds["default"],
        "packages": {name: version(name) for name in _PACKAGES},
    }
    if ablate:
        encoders = {Path(one.model).name: make_encoder(one) for one in settings.compare_encoders}
        header["ablation"] = Ablation(split, train, test, predictor, embedders).run(encoders)
    scores = predictor.probabilities(train, embedders)["default"].tolist() + tested["default"].tolist()
    return predictor, header, scores
