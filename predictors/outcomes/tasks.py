"""A task's stays, with their prediction times and labels. A text in place of either says why not."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.predictors.stays import DAY, HOUR, Source, Stay

NOT_YET = "has not reached the prediction time"
_TRANSFER_HOURS = 6


class Case(NamedTuple):
    stay: Stay
    time: int
    label: bool


def definition(settings: OutcomeSettings) -> str:
    if settings.label == "mortality":
        event = "Death during the hospital stay"
    elif settings.label == "readmission":
        event = (
            f"A new hospital admission within {settings.days} days of discharge (one within "
            f"{_TRANSFER_HOURS} hours, or on the same bare date, is a transfer)"
        )
    else:
        event = f"The label in {settings.label.name}"
    when = f"{settings.hours:g} hours after the stay begins" if settings.hours else "at discharge"
    return f"{event}, predicted {when}, from what was known by then."


def kind_predicted(settings: OutcomeSettings, source: Source) -> str:
    if settings.label == "readmission":
        return "hospital"
    order = ["icu", "hospital"] if settings.hours else ["hospital", "icu"]
    return next((kind for kind in [*order, "emergency"] if kind in source.kinds), source.kinds[0])


def prediction_time(settings: OutcomeSettings, stay: Stay, source: Source, now: int | None) -> int | str:
    """`now` is on the calendar clock. Without it, the stay is taken to have reached every time."""
    if not stay.has_start:
        return "has no start"
    if settings.from_age and stay.age is not None and stay.age < settings.from_age:
        return f"is of a patient under {settings.from_age:g}"
    if not settings.hours:
        if stay.end is None or (now is not None and stay.end > now):
            return NOT_YET if stay.dated or stay.is_open else "has no time of discharge"
        return "died in hospital" if settings.label == "readmission" and stay.died else stay.end
    time = stay.start + round(settings.hours * HOUR)
    if now is not None and time > now and all(end is None or end > now for end in (stay.end, stay.discharge)):
        return NOT_YET
    # At the very moment of its end, a stay's discharge summary and codes would be known.
    if any(end is not None and end <= time for end in (stay.end, stay.discharge)):
        return "ended before the prediction time"
    if stay.end is None and stay.is_open and not stay.dated and source.has_ends:
        return "is open and undated, so it may not have reached the prediction time"
    return time


class Labeller:
    def __init__(self, settings: OutcomeSettings, stays: Sequence[Stay], given: Mapping[str, bool]) -> None:
        """`given` holds the user's own labels, by the stay's key."""
        self._settings, self._given = settings, given
        self._admissions: dict[str, list[Stay]] = defaultdict(list)
        self._followed_until: dict[str, int] = {}
        for stay in stays:
            if stay.dated and stay.kind == "hospital":
                self._admissions[stay.patient].append(stay)
                latest = stay.start if stay.end is None else stay.end
                self._followed_until[stay.namespace] = max(
                    latest, self._followed_until.get(stay.namespace, latest)
                )

    def __call__(self, stay: Stay) -> bool | str:
        own = self._given.get(stay.key, self._given.get(f"{stay.namespace}:{stay.hospital_stay_id}"))
        if stay.is_open and (stay.dated or own is None):
            return "is still open"
        if self._settings.label == "readmission":
            return self._readmitted(stay)
        label = stay.died if self._settings.label == "mortality" else own
        return "has no recorded outcome" if label is None else label

    def _readmitted(self, stay: Stay) -> bool | str:
        if not (stay.dated and stay.has_start) or stay.end is None:
            return "has no dates"
        if stay.died:
            return "died in hospital"
        admissions = self._admissions[stay.patient]
        gaps = {
            other: other.start - stay.end
            for other in admissions
            if (other.start, other.key) > (stay.start, stay.key)
        }
        # Between bare dates, the next day begins a second after the last one ends.
        if stay.transferred or any(
            gap <= (0 if stay.whole_days or other.whole_days else _TRANSFER_HOURS * HOUR)
            for other, gap in gaps.items()
        ):
            return "ended in a transfer"
        window = self._settings.days * DAY
        # Keeping only those who came back would overstate the rate.
        if stay.end + window > self._followed_until[stay.namespace]:
            return f"has under {self._settings.days} days of follow-up"
        if any(gap <= window for gap in gaps.values()):
            return True
        if any(not other.has_start and (other.end is None or other.end > stay.end) for other in admissions):
            return "may be followed by a stay that has no start"
        return False
