from collections import Counter

import pytest

from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.predictors.outcomes.splits import labelled_cases, patients_of, split_cases
from wardgraph.predictors.stays import DAY, Source, Stay
from wardgraph.support.errors import InputError

MORTALITY = {"label": "mortality", "hours": 24}


def stay(id, patient, first_day, last_day, *, died=False, transferred=None, records="ward", dated=True):
    end = None if last_day is None else round(last_day * DAY)
    times = round(first_day * DAY), end, end
    names = f"ward:{id}", id, "ward", records, f"ward:{patient}", patient, id
    return Stay(*names, "hospital", dated, *times, 60, "female", died, transferred)


def cases_of(stays, given=None, **settings):
    sources = {one.records: Source(["hospital"], True) for one in stays}
    return labelled_cases(OutcomeSettings(**settings), stays, sources, given or {})


def labels(cases):
    return {case.stay.id: case.label for case in cases}


def test_mortality_leaves_out_open_blank_and_short_stays():
    cases, excluded = cases_of(
        [
            stay("died", "a", 0, 3, died=True),
            stay("lived", "b", 0, 3),
            stay("open", "c", 0, None),
            stay("blank", "d", 0, 3, died=None),
            stay("short", "e", 0, 0.5, died=True),
            stay("ends on the hour", "f", 0, 1, died=True),
            stay("undated, with an outcome", "g", 0, None, dated=False),
        ],
        **MORTALITY,
    )
    assert labels(cases) == {"died": True, "lived": False, "undated, with an outcome": False}
    assert excluded == {
        "is still open": 1,
        "has no recorded outcome": 1,
        "ended before the prediction time": 2,
    }


def test_readmission_counts_from_discharge_and_is_no_transfer_death_or_lack_of_follow_up():
    cases, excluded = cases_of(
        [
            stay("back on day 30", "a", 0, 20),
            stay("back on day 31", "a", 50, 52),
            stay("died", "a", 83, 85, died=True),
            stay("moved at once", "b", 0, 2),
            stay("sent elsewhere", "b", 2, 5, transferred=True),
            stay("never back", "b", 10, 12),
            stay("recent, and back", "c", 180, 185),
            stay("recent", "c", 190, 200),
        ],
        label="readmission",
    )
    assert labels(cases) == {"back on day 30": True, "back on day 31": False, "never back": False}
    assert all(case.time == case.stay.end for case in cases)
    assert excluded == {"died in hospital": 1, "ended in a transfer": 2, "has under 30 days of follow-up": 2}


def test_own_labels_replace_the_records_outcome():
    stays = [stay("a", "a", 0, 3, died=True), stay("b", "b", 0, 3), stay("c", "c", 0, 3)]
    cases, excluded = cases_of(stays, {"ward:a": False, "ward:b": True}, label="labels.csv", hours=24)
    assert labels(cases) == {"a": False, "b": True}
    assert excluded == {"has no recorded outcome": 1}


@pytest.mark.parametrize("split", [{}, {"split": "date"}, {"test_on": ["late"]}])
def test_no_split_puts_a_patient_on_both_sides(split):
    stays = [
        stay(
            f"s{day}", f"p{day % 180}", day, day + 5, died=day % 3 == 0, records=["early", "late"][day > 150]
        )
        for day in range(200)
    ]
    parts = split_cases(OutcomeSettings(**MORTALITY, **split), *cases_of(stays, **MORTALITY, **split))
    assert not set(patients_of(parts.train)) & set(patients_of(parts.test))
    assert len(parts.train) + len(parts.test) + parts.excluded.total() == len(stays)
    if split.get("split"):
        assert max(case.stay.end for case in parts.train) < min(case.stay.start for case in parts.test)
    if split.get("test_on"):
        assert {case.stay.records for case in parts.test} == {"late"}


def test_the_fewest_events_allowed_give_both_parts_enough():
    stays = [stay(f"s{n}", f"p{n}", 0, 3, died=n < 7) for n in range(60)]
    parts = split_cases(OutcomeSettings(**MORTALITY), *cases_of(stays, **MORTALITY))
    assert [sum(labels(part).values()) for part in (parts.train, parts.test)] == [5, 2]


def test_too_many_stays_are_refused_before_any_is_read():
    cases, excluded = cases_of([stay("s", "p", 0, 3)], **MORTALITY)
    with pytest.raises(InputError, match="has 1,000,001 labelled stays"):
        split_cases(OutcomeSettings(**MORTALITY), cases * 1_000_001, excluded)


def test_too_few_events_are_refused_in_one_line():
    cases, _ = cases_of([stay(f"s{n}", f"p{n}", 0, 3, died=n < 2) for n in range(30)], **MORTALITY)
    with pytest.raises(InputError, match=r"^The task has 2 patients with the outcome.*is still open: 4.*\.$"):
        split_cases(OutcomeSettings(**MORTALITY), cases, Counter({"is still open": 4}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "mortality"}, "say when to predict"),
        ({"label": "mortality", "at": "discharge"}, "already known"),
        ({"label": "death", "hours": 24}, "must be"),
        (MORTALITY | {"train_on": "a", "test_on": "a"}, "in both"),
    ],
)
def test_definitions_that_cannot_be_meant_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        OutcomeSettings(**settings)


def test_on_bare_dates_the_next_day_is_a_readmission_and_the_same_day_a_transfer():
    def on_days(id, patient, first, last):
        return stay(id, patient, first, last + 1 - 1 / DAY)._replace(whole_days=True)

    stays = [
        on_days("next", "a", 0, 3),
        on_days("a2", "a", 4, 6),
        on_days("same", "b", 0, 3),
        on_days("b2", "b", 3, 6),
    ]
    cases, excluded = cases_of([*stays, stay("last", "c", 90, 91)], label="readmission")
    assert labels(cases) == {"next": True, "a2": False, "b2": False}
    assert excluded["ended in a transfer"] == 1
