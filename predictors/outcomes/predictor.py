"""The default predictor: a calibrated blend of the fusion network, boosted trees and logistic regression."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wardgraph.predictors.context import Context
from wardgraph.predictors.metrics import best_threshold, log_loss
from wardgraph.predictors.outcomes.folds import patient_folds
from wardgraph.predictors.outcomes.inputs import Embedders, Preparation
from wardgraph.predictors.outcomes.network import Recipe
from wardgraph.predictors.outcomes.networks import Networks
from wardgraph.predictors.outcomes.tabular import Logistic, Trees
from wardgraph.support.progress import progress

MEMBERS = ("network", "trees", "logistic")
MODELS = ("default", *MEMBERS)
_PULL_TO_EQUAL_WEIGHTS = 10.0


def fit_blend(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights of no less than 0 for the columns, then an intercept. For one column this is Platt scaling."""
    count = logits.shape[1]

    def loss(blend: np.ndarray) -> float:
        pull = _PULL_TO_EQUAL_WEIGHTS * np.sum((blend[:-1] - 1 / count) ** 2)
        return log_loss(labels, logits @ blend[:-1] + blend[-1]) * len(labels) + pull

    return minimize(loss, [1 / count] * count + [0], bounds=[(0, None)] * count + [(None, None)]).x


@dataclass(frozen=True)
class Predictor:
    preparation: Preparation
    recipe: Recipe
    networks: Networks
    trees: Trees
    logistic: Logistic
    blends: np.ndarray  # for each of MODELS, a weight for each of MEMBERS and an intercept
    thresholds: dict[str, float]

    @classmethod
    def fit(
        cls,
        contexts: Sequence[Context],
        labels: np.ndarray,
        patients: Sequence[Any],
        embedders: Embedders,
        recipe: Recipe,
    ) -> Predictor:
        """Stopping points, weights, calibration and thresholds come from folds of these stays."""
        preparation = Preparation.fit(contexts, patients, embedders)
        inputs = preparation.inputs(contexts, embedders)
        folds = patient_folds(labels, patients)
        with progress("Trained the models") as advance, ThreadPoolExecutor(1) as pool:
            trees = pool.submit(Trees.fit, inputs, labels, folds)
            logistic = pool.submit(Logistic.fit, inputs, labels, folds)
            networks, network_logits = Networks.fit(inputs, labels, folds, recipe, advance)
            logits = np.column_stack([network_logits, trees.result()[1], logistic.result()[1]])
        blends = np.zeros((len(MODELS), len(MEMBERS) + 1))
        blends[0] = fit_blend(logits, labels)
        for member in range(len(MEMBERS)):
            blends[1 + member, [member, -1]] = fit_blend(logits[:, [member]], labels)
        thresholds = {name: best_threshold(labels, own) for name, own in _blended(logits, blends).items()}
        return cls(preparation, recipe, networks, trees.result()[0], logistic.result()[0], blends, thresholds)

    def probabilities(self, contexts: Sequence[Context], embedders: Embedders) -> dict[str, np.ndarray]:
        """For each of MODELS."""
        inputs = self.preparation.inputs(contexts, embedders)
        members = (self.networks, self.trees, self.logistic)
        return _blended(np.column_stack([member.logits(inputs) for member in members]), self.blends)

    def arrays(self) -> dict[str, np.ndarray]:
        fitted = self.preparation
        description = {
            "lists": [fitted.variables, fitted.concept_ids, fitted.transe_ids, fitted.transe_version],
            "recipe": asdict(self.recipe),
            "thresholds": self.thresholds,
        }
        parts = {
            "predictor": {
                "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
                "blends": self.blends,
            },
            "preparation": fitted.arrays,
            "networks": self.networks.arrays(),
            "trees": self.trees.arrays(),
            "logistic": self.logistic.arrays(),
        }
        return {f"{part}/{name}": array for part, own in parts.items() for name, array in own.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Predictor:
        parts: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = array
        description = json.loads(parts["predictor"]["description"].tobytes())
        variables, concept_ids, transe_ids, transe_version = description["lists"]
        variables = [(name, unit) for name, unit in variables]
        recipe = Recipe(**description["recipe"])
        return cls(
            Preparation(variables, concept_ids, transe_ids, transe_version, parts["preparation"]),
            recipe,
            Networks.from_arrays(parts["networks"], len(variables), recipe),
            Trees.from_arrays(parts["trees"]),
            Logistic(**parts["logistic"]),
            parts["predictor"]["blends"],
            description["thresholds"],
        )


def _blended(logits: np.ndarray, blends: np.ndarray) -> dict[str, np.ndarray]:
    return {name: expit(logits @ blend[:-1] + blend[-1]) for name, blend in zip(MODELS, blends, strict=True)}
