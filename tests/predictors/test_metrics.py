import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from wardgraph.predictors import metrics as ours
from wardgraph.predictors.outcomes.assessment import CURVE_POINTS, curve
from wardgraph.predictors.outcomes.folds import patient_folds


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10), st.integers(0, 3)), max_size=30))
def test_metrics_agree_with_scikit_learn_under_ties_and_weights(rows):
    labels, tenths, weights = np.array([(0, 3, 1), (1, 5, 2), *rows], float).T
    scores = tenths / 10
    precision, recall, _ = metrics.precision_recall_curve(labels, scores, sample_weight=weights)
    assert ours.weighted_metrics(labels, scores, weights[None], 0.5)[0] == pytest.approx(
        [
            metrics.roc_auc_score(labels, scores, sample_weight=weights),
            metrics.average_precision_score(labels, scores, sample_weight=weights),
            np.minimum(precision, recall).max(),
            metrics.f1_score(labels, scores >= 0.5, sample_weight=weights),
            metrics.brier_score_loss(labels, scores, sample_weight=weights),
        ]
    )


@pytest.mark.parametrize(("stays", "rate"), [(30, 0.3), (50_000, 0.3), (50_000, 0.005)])
def test_a_curve_is_short_and_keeps_its_areas(stays, rate):
    random = np.random.default_rng(0)
    labels = (random.random(stays) < rate).astype(float)
    scores = (random.normal(size=stays) + 2 * labels).round(3)
    false, recall, precision = np.array([(0, 0, 1), *curve(labels, scores)]).T
    assert len(false) <= CURVE_POINTS + 1 and (false[-1], recall[-1]) == (1, 1)
    assert metrics.auc(false, recall) == pytest.approx(metrics.roc_auc_score(labels, scores), abs=0.002)
    assert np.diff(recall) @ precision[1:] == pytest.approx(
        metrics.average_precision_score(labels, scores), abs=0.01
    )


def test_repeating_a_patients_stay_does_not_narrow_the_interval():
    random = np.random.default_rng(0)
    scores = random.random(100)
    labels = (random.random(100) < scores).astype(float)
    once = ours.evaluate(labels, scores, np.arange(100))["auroc"]
    repeated = ours.evaluate(labels.repeat(5), scores.repeat(5), np.arange(100).repeat(5))["auroc"]
    assert once.low < once.value < once.high
    assert repeated == pytest.approx(once, abs=0.01)


def test_a_paired_interval_sees_a_gain_that_separate_intervals_hide():
    random = np.random.default_rng(0)
    labels = np.arange(200) % 2.0
    worse = 0.1 * labels + 0.8 * random.random(200)
    better, patients = worse + 0.02 * labels, np.arange(200)
    assert ours.paired_difference(labels, (better, worse), patients)["auroc"].low > 0
    separate = [ours.evaluate(labels, scores, patients)["auroc"] for scores in (better, worse)]
    assert separate[0].low < separate[1].high


def test_calibration_error_tells_honest_probabilities_from_halved_ones():
    random = np.random.default_rng(0)
    scores = random.random(20_000)
    labels = (random.random(20_000) < scores).astype(float)
    assert ours.calibration_error(labels, scores) < 0.02
    assert ours.calibration_error(labels, scores / 2) == pytest.approx(0.25, abs=0.02)


@given(st.lists(st.tuples(st.integers(0, 20), st.booleans()), min_size=1, max_size=60))
def test_folds_hold_each_stay_once_and_never_part_a_patient(stays):
    patients, labels = np.array(stays).T
    folds = patient_folds(labels, patients)
    assert sorted(np.concatenate(folds)) == list(range(len(stays)))
    assert sum(len(set(patients[fold])) for fold in folds) == len(set(patients))
