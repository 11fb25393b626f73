"""The training and test parts of a task. No patient is in both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time
from typing import NamedTuple

import numpy as np

from wardgraph.predictors.outcomes.folds import FOLDS, patient_folds
from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.predictors.outcomes.tasks import Case, Labeller, kind_predicted, prediction_time
from wardgraph.predictors.stays import DAY, Source, Stay
from wardgraph.support.errors import InputError

MAX_STAYS = 1_000_000  # training holds them all in memory
_TEST_PATIENTS = 2  # of each class, at the least


class Split(NamedTuple):
    train: list[Case]
    test: list[Case]
    rule: str
    excluded: Counter[str]


def labels_of(cases: Sequence[Case]) -> np.ndarray:
    return np.array([case.label for case in cases], float)


def patients_of(cases: Sequence[Case]) -> list[str]:
    return [case.stay.patient for case in cases]


def labelled_cases(
    settings: OutcomeSettings, stays: Sequence[Stay], sources: Mapping[str, Source], given: Mapping[str, bool]
) -> tuple[list[Case], Counter[str]]:
    """Also returns how many stays each rule left out."""
    named = {*settings.train_on, *settings.test_on}
    if unknown := sorted(named - sources.keys()):
        raise InputError(
            f"No stay comes from records named '{unknown[0]}'. "
            f"In train_on and test_on, choose from: {', '.join(sorted(sources))}."
        )
    labeller = Labeller(settings, stays, given)
    cases, excluded = [], Counter[str]()
    for stay in stays:
        source = sources[stay.records]
        if stay.kind != kind_predicted(settings, source) or (settings.train_on and stay.records not in named):
            continue
        if isinstance(label := labeller(stay), str):
            excluded[label] += 1
        elif isinstance(moment := prediction_time(settings, stay, source, None), str):
            excluded[moment] += 1
        else:
            cases.append(Case(stay, moment, label))
    return cases, excluded


def split_cases(settings: OutcomeSettings, cases: list[Case], excluded: Counter[str]) -> Split:
    if len(cases) > MAX_STAYS:
        raise InputError(
            f"The task has {len(cases):,} labelled stays, and training takes {MAX_STAYS:,}. "
            "Name fewer records in `train_on`, or give a file of labels for a sample."
        )
    excluded = excluded.copy()
    _require(cases, FOLDS + _TEST_PATIENTS, "The task", excluded)
    if settings.split_by == "source":
        tested = [case.stay.records in settings.test_on for case in cases]
        rule = f"By source: the test part is {', '.join(settings.test_on)}."
    elif settings.split_by == "date":
        first_day = _first_test_day(settings, cases)
        known = [
            case for case in cases if case.stay.start >= first_day or _known_at(settings, case) < first_day
        ]
        excluded["had no outcome yet when the test period began"] = len(cases) - len(known)
        cases, tested = known, [case.stay.start >= first_day for case in known]
        rule = f"By date: test stays began on or after {datetime.fromtimestamp(first_day, UTC).date()}."
    else:
        hundredths = patient_folds(labels_of(cases), patients_of(cases), count=100)
        # A small task lends the test part a larger share, so that it holds enough events.
        with_event = len({case.stay.patient for case in cases if case.label})
        share = max(settings.test_share, (_TEST_PATIENTS + 0.01) / with_event)
        drawn = [fold for at, fold in enumerate(hundredths) if int((at + 1) * share) > int(at * share)]
        tested = np.isin(np.arange(len(cases)), np.concatenate(drawn)).tolist()
        rule = f"By patient: {share:.0%} of patients, drawn at random, are the test part."
    train = [case for case, is_tested in zip(cases, tested, strict=True) if not is_tested]
    seen = set(patients_of(train))
    test = [case for case in cases if case.stay.patient not in seen]
    excluded["is a test stay of a patient in the training part"] = len(cases) - len(train) - len(test)
    _require(train, FOLDS, "The training part", excluded)
    _require(test, _TEST_PATIENTS, "The test part", excluded)
    return Split(train, test, rule, +excluded)


def _first_test_day(settings: OutcomeSettings, cases: Sequence[Case]) -> int:
    if not all(case.stay.dated for case in cases):
        raise InputError("Some records have no dates, so they cannot be split by date. Split by patient.")
    if settings.test_from:
        return int(datetime.combine(settings.test_from, time(), UTC).timestamp())
    return int(np.quantile([case.stay.start for case in cases], 1 - settings.test_share)) // DAY * DAY


def _known_at(settings: OutcomeSettings, case: Case) -> int:
    return (case.stay.discharge or case.time) + (
        settings.days * DAY if settings.label == "readmission" else 0
    )


def _require(cases: Sequence[Case], least: int, part: str, excluded: Counter[str]) -> None:
    with_event = {case.stay.patient for case in cases if case.label}
    without = set(patients_of(cases)) - with_event
    if min(len(with_event), len(without)) < least:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in (+excluded).most_common())
        raise InputError(
            f"{part} has {len(with_event):,} patients with the outcome and {len(without):,} without, "
            f"and needs {least} of each{f' (stays left out: {reasons})' if reasons else ''}. "
            "Add records, or change the outcome's definition or split."
        )
