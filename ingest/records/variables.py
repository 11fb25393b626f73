"""The one list of variables that all readers share, with each one's unit, other names and possible values."""

import csv
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from wardgraph.support.tables import squash

_FAHRENHEIT = {"f", "degf", "fahrenheit", "degfahrenheit", "?f"}
_LOINC = re.compile(r"(?:loinc:)?(\d{1,6})[-_](\d)", re.IGNORECASE)
# A LOINC name for blood, such as "Potassium [Moles/volume] in Serum or Plasma", squashed.
_LOINC_NAME = re.compile(
    r"(.+?)(?:(?:mass|moles|units|enzymaticactivity)?volume(?:fraction)?)?(?:in|of)"
    r"(?:serumorplasma|serumplasmaorblood|(?:arterial|capillary)?blood|plateletpoorplasma)(?:by.*)?"
)
_SPELLINGS = [
    (r"[\[\]{}]", ""),
    (r"per(?!cent)", "/"),
    ("percent", "%"),
    (r"degrees?", "deg"),
    (r"minutes?", "min"),
    (r"(?<![a-z])(gms?|grams?)\b", "g"),
    (r"(iu|units?)\b", "u"),
    (r"^mcu", "uu"),
    (r"^(k|th|thou|thous|thousands?|1000)/", "10^3/"),
    (r"/(mm\^?3|cumm|cmm)$", "/ul"),
    (r"^(1|#|cells)/", "/"),
]


class Reading(NamedTuple):
    """How to store values that a file gives under some name and unit: value * factor + shift."""

    variable: str
    label: str  # tells apart two measures of one variable, where the file's names do
    unit: str | None
    factor: float | None  # None: the unit cannot be converted
    shift: float = 0.0
    least: float | None = None  # None: not a variable of the list
    most: float | None = None
    assumed: bool = False  # nothing gave the unit
    # Where the variable has another customary unit: values between these are clearly in the listed one.
    clear_from: float | None = None
    clear_to: float | None = None


@cache
def _variables() -> dict[str, dict[str, str]]:
    """By squashed name, and by LOINC code."""
    text = files(__package__).joinpath("variables.csv").read_text(encoding="utf-8")
    return {
        name: row
        for row in csv.DictReader(text.splitlines())
        for name in [
            *map(squash, [row["variable"], *row["other_names"].split("|")]),
            *row["loinc"].split("|"),
        ]
        if name
    }


def _unit_key(unit: str) -> str:
    unit = unit.replace("⁹", "^9").replace("³/", "^3/")
    unit = re.sub(r"[\s.°º]", "", unicodedata.normalize("NFKC", unit).casefold()).replace("μ", "u")
    unit = re.sub(r"^[x×*]?10[*e^]+(\d)", r"10^\1", unit)  # noqa: RUF001
    return unit.replace("mcl", "ul").replace("mcg", "ug").replace("mm[hg]", "mmhg")


def _plain_unit(unit: str) -> str:
    unit = _unit_key(unit)
    for pattern, plain in _SPELLINGS:
        unit = re.sub(pattern, plain, unit)
    return unit


def reading(
    name: str,
    unit: str | None,
    renames: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    code: str | None = None,
) -> Reading:
    """`renames` and `units` are the user's, by the file's own names. `code` may be the row's LOINC code.

    A name may end in its unit: `Glucose (mmol/L)`.
    """
    renamed = {squash(theirs): ours for theirs, ours in (renames or {}).items()}
    name = unicodedata.normalize("NFKC", name)
    unit = unit or {squash(theirs): given for theirs, given in (units or {}).items()}.get(squash(name))
    if (split := re.fullmatch(r"(.+?)\s*[(\[](.+)[)\]]", name)) and squash(name) not in renamed:
        inner = reading(split[1], unit or split[2], renames, units)
        # In `Sodium (urine)` the brackets hold no unit, and the variable is another one.
        if inner.least is not None and reading(split[1], split[2], renames, units).factor:
            return inner
    if squash(name) in renamed:
        name, code = renamed[squash(name)], None
    own = _loinc(name) or re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name
    if known := _variables().get(squash(name)):
        return _converted(known, known["variable"], unit)
    long_name = _LOINC_NAME.fullmatch(squash(name))
    for key in (own, _loinc(code or ""), long_name and long_name[1]):
        if key and (known := _variables().get(key)):
            return _converted(known, own, unit)
    return Reading(own, own, unit and _unit_key(unit), 1.0)


def newly_listed(variable: str | None, unit: str | None, median: float | None) -> Reading | None:
    """How to convert values that were stored under their own name and unit, if the list now has them."""
    new = reading(variable or "", unit)
    if (
        new.least is None
        or new.factor is None
        or median is None
        or (new.variable, new.unit) == (variable, unit)
    ):
        return None
    is_clear = not (new.assumed and new.clear_to) or (new.clear_from or 0) <= median <= (new.clear_to or 0)
    return new if is_clear else None


def _loinc(text: str) -> str | None:
    return "-".join(code.groups()) if (code := _LOINC.fullmatch(text)) else None


def _converted(known: dict[str, str], label: str, unit: str | None) -> Reading:
    conversions = dict.fromkeys(("", _plain_unit(known["unit"])), (1.0, 0.0))
    for other in filter(None, known["other_units"].split("|")):
        spelling, _, size = other.partition("=")
        times, _, plus = size.partition("+")
        conversions[_plain_unit(spelling)] = float(times or 1), float(plus or 0)
    if known["variable"] == "temperature":
        conversions |= dict.fromkeys(_FAHRENHEIT, (5 / 9, -32 * 5 / 9))
    factor, shift = conversions.get(_plain_unit(unit or ""), (None, 0.0))
    least, most, clear_from, clear_to = (
        float(known[name]) if known[name] else None for name in ("least", "most", "clear_from", "clear_to")
    )
    return Reading(
        known["variable"], label, known["unit"], factor, shift, least, most, not unit, clear_from, clear_to
    )
