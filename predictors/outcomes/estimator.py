"""An outcome's default predictor in scikit-learn's manner, for splits and labels of the user's own."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Self

import numpy as np

from wardgraph.predictors.outcomes.folds import FOLDS
from wardgraph.support.errors import InputError

if TYPE_CHECKING:
    from wardgraph.predictors.outcomes.outcome import Outcome
    from wardgraph.predictors.outcomes.predictor import Predictor


class Estimator:
    """Its inputs are stay ids.

    It lives in memory: the project's model and the stored scores are left alone.
    """

    classes_ = np.array([0, 1])

    def __init__(self, outcome: Callable[[], AbstractContextManager[Outcome]]) -> None:
        self._outcome = outcome
        self._fitted: Predictor | None = None

    def fit(self, stays: Iterable[str], labels: Iterable[float]) -> Self:
        from wardgraph.predictors.outcomes.network import Recipe
        from wardgraph.predictors.outcomes.predictor import Predictor

        ids, known = list(stays), np.array(list(labels), float)
        if len(ids) != len(known) or not np.isin(known, self.classes_).all():
            raise InputError(
                f"There are {len(ids)} stays and {len(known)} labels. Give each stay a 1 or a 0."
            )
        with self._outcome() as outcome:
            found, contexts = outcome.contexts(ids)
            patients = [stay.patient for stay in found]
            with_event = {patient for patient, label in zip(patients, known, strict=True) if label}
            if min(len(with_event), len(set(patients) - with_event)) < FOLDS:
                raise InputError(f"Training needs {FOLDS} patients of each class. Give more stays.")
            self._fitted = Predictor.fit(contexts, known, patients, outcome.embedders(), Recipe())
        return self

    def predict_proba(self, stays: Iterable[str]) -> np.ndarray:
        """A row for each stay: the probability of 0, then of 1."""
        if not self._fitted:
            raise InputError("The predictor has not been fitted. Call `fit` first.")
        with self._outcome() as outcome:
            contexts = outcome.contexts(list(stays))[1]
            event = (
                self._fitted.probabilities(contexts, outcome.embedders())["default"]
                if contexts
                else np.zeros(0)
            )
        return np.column_stack([1 - event, event])
