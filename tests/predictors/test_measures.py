from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from wardgraph.cohorts.evidence import Evidence, is_in_period
from wardgraph.cohorts.settings import CohortSettings
from wardgraph.predictors.confusion import class_metrics, confusion, member_metrics

ZONES = st.sampled_from(["UTC", "America/New_York", "Pacific/Auckland"])


def period(**ends):
    return CohortSettings(include=["gout"], **ends)


@given(st.dates(date(1930, 1, 1), date(2200, 1, 1)), ZONES, st.integers(-90_000, 180_000))
def test_adjoining_periods_share_no_moment_and_miss_none(day, zone, seconds):
    midnight = int(datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(zone)).timestamp())
    evidence = Evidence("ward:1", "gout", "note 1", "present", midnight + seconds, "Gout.", 0, 4)
    assert is_in_period(evidence, period(since=day), {"ward": zone}) == (seconds >= 0)
    assert is_in_period(evidence, period(until=day - timedelta(1)), {"ward": zone}) == (seconds < 0)
    assert not is_in_period(evidence._replace(time=None), period(since=day), {"ward": zone})


def test_metrics_agree_with_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(3, size=(2, 90))
    metrics = class_metrics(confusion(true, predicted, 3))
    assert metrics["accuracy"].value == pytest.approx(accuracy_score(true, predicted))
    assert metrics["macro_f1"].value == pytest.approx(f1_score(true, predicted, average="macro"))
    members = member_metrics(confusion(true == 0, predicted == 0, 2))
    assert members["f1"].value == pytest.approx(f1_score(true == 0, predicted == 0))


def test_a_few_faultless_patients_leave_doubt():
    few, many = (member_metrics(np.diag([count, count]))["precision"] for count in (5, 500))
    assert few.low < 0.8 < 0.99 < many.low < many.high == 1
