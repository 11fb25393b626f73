"""Boosted trees and logistic regression over a stay's summaries, words and concepts."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wardgraph.predictors.metrics import log_loss
from wardgraph.predictors.outcomes.inputs import Inputs
from wardgraph.support.errors import WardgraphError

try:
    import lightgbm
except OSError:
    raise WardgraphError(
        "LightGBM needs the OpenMP library. On macOS run `brew install libomp`; on Debian install libgomp1."
    ) from None

TREES = {
    "objective": "binary",
    "learning_rate": 0.03,
    "num_leaves": 12,
    "feature_fraction": 0.15,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 10,
    "max_bin": 31,
    "min_data_in_bin": 1,
    "extra_trees": True,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}
_MAX_TREES = 1500
_INVERSE_PENALTIES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
# One penalty serves all columns, so a larger scale lets a block of them count for more.
_WORD_SCALE, _CONCEPT_SCALE, _VECTOR_SCALE = 10.0, 4.0, 1.5


def _unit_rows(bag: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / np.sqrt(np.maximum(bag.sum(axis=1), 1))) @ bag


class Trees:
    def __init__(self, boosters: list[lightgbm.Booster]) -> None:
        self.boosters = boosters

    @staticmethod
    def _table(inputs: Inputs) -> sparse.csr_matrix:
        dense = np.hstack([inputs.static, inputs.summaries, inputs.all_texts])
        return sparse.csr_matrix(sparse.hstack([sparse.csr_array(dense), inputs.concepts, inputs.words]))

    @classmethod
    def fit(cls, inputs: Inputs, labels: np.ndarray, folds: Sequence[np.ndarray]) -> tuple[Trees, np.ndarray]:
        """Also returns each stay's logit from the trees that did not train on it."""
        table = cls._table(inputs)
        settings = TREES | {"min_data_in_leaf": int(np.clip(len(labels) // 25, 2, 20))}
        result: dict = lightgbm.cv(
            settings,
            lightgbm.Dataset(table, labels),
            _MAX_TREES,
            folds=[(np.delete(np.arange(len(labels)), fold), fold) for fold in folds],
            callbacks=[lightgbm.early_stopping(60, verbose=False)],
            return_cvbooster=True,
        )
        found = result["cvbooster"]
        trees = cls(
            [lightgbm.Booster(model_str=one.model_to_string(found.best_iteration)) for one in found.boosters]
        )
        logits = np.full(len(labels), np.nan)
        for booster, fold in zip(trees.boosters, folds, strict=True):
            logits[fold] = booster.predict(table[fold], raw_score=True, num_threads=1)
        return trees, logits

    def logits(self, inputs: Inputs) -> np.ndarray:
        table = self._table(inputs)
        return np.mean([np.asarray(one.predict(table, raw_score=True)) for one in self.boosters], 0)

    def arrays(self) -> dict[str, np.ndarray]:
        texts = (booster.model_to_string().encode() for booster in self.boosters)
        return {str(fold): np.frombuffer(text, np.uint8) for fold, text in enumerate(texts)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Trees:
        return cls([lightgbm.Booster(model_str=arrays[fold].tobytes().decode()) for fold in sorted(arrays)])


class Logistic:
    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights  # the intercept comes last

    @staticmethod
    def _table(inputs: Inputs) -> sparse.csr_array:
        summaries = np.nan_to_num(inputs.summaries)
        # Both ends of a range can be dangerous, which a straight line cannot show.
        dense = np.hstack([2 * inputs.static, summaries, np.abs(summaries), _VECTOR_SCALE * inputs.all_texts])
        bags = [_CONCEPT_SCALE * _unit_rows(inputs.concepts), _WORD_SCALE * _unit_rows(inputs.words)]
        return sparse.hstack([sparse.csr_array(dense), *bags], format="csr")

    @classmethod
    def fit(
        cls, inputs: Inputs, labels: np.ndarray, folds: Sequence[np.ndarray]
    ) -> tuple[Logistic, np.ndarray]:
        """Also returns each stay's logit from a fit that left it out, at the penalty that those favour."""
        from sklearn.linear_model import LogisticRegression

        table = cls._table(inputs).astype(float)
        if table.nnz > np.prod(table.shape) / 3:  # as without notes
            table = table.toarray()
        held_out = np.concatenate(folds)
        models = [LogisticRegression(solver="newton-cg", tol=1e-3, warm_start=True) for _ in folds]
        lowest = np.inf
        for inverse_penalty in _INVERSE_PENALTIES:
            logits = np.full(len(labels), np.nan)
            for model, fold in zip(models, folds, strict=True):
                rows = np.delete(np.arange(len(labels)), fold)
                model.set_params(alpha=1 / inverse_penalty).fit(table[rows], labels[rows])
                logits[fold] = model.decision_function(table[fold])
            loss = log_loss(labels[held_out], logits[held_out])
            if loss >= lowest:
                break
            lowest = loss
            best = cls(np.mean([np.append(one.coef_, one.intercept_) for one in models], axis=0)), logits
        return best

    def logits(self, inputs: Inputs) -> np.ndarray:
        return self._table(inputs) @ self.weights[:-1] + self.weights[-1]

    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights}


def concept_importance(concepts: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Each concept's share of the gain of trees that see nothing else (REALM, section 6.2)."""
    settings = TREES | {"feature_fraction": 0.5, "min_data_in_leaf": 5, "extra_trees": False}
    gains = lightgbm.train(
        settings, lightgbm.Dataset(sparse.csr_matrix(concepts), labels), 100
    ).feature_importance("gain")
    return gains / max(gains.sum(), 1e-12)
