"""SQL that turns cells into times. What cannot be read becomes NULL."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database

SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
_NUMERIC_DATE = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d{2})\b"
_SERIAL_DAY = r"[1-7]\d{4}"  # how a spreadsheet counts the days from 1927 to 2119
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M:%S.%f %p"]
_PLAIN_DATES = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_ZONE = r"^(.*:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?) ?(Z|[+-]\d\d(?::?\d\d)?|[A-Z]{3,4})$"
# Abbreviations with one meaning, in hours from UTC. BST, CST and IST each have several.
_PLAIN_ZONES = {
    0: "Z UTC GMT WET",
    1: "CET WEST",
    2: "CEST EET",
    3: "EEST",
    9: "JST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -4: "EDT",
    -5: "EST",
    -6: "MDT",
    -7: "MST PDT",
    -8: "PST",
}
_RESPELLINGS = [
    (r"^(\d\d?)([A-Za-z]{3})(\d{4}|\d\d)(?:[: ]|$)", r"\1 \2 \3 "),  # SAS: 01JUN2025:10:00:00
    (r"^(\w+)[/. -]+(\w+)[/., -]+(\d+)", r"\1 \2 \3"),
    (r"(\d)(T|,? +)(\d+:)", r"\1 \3"),
    (r"(:\d\d:\d\d)[.:](\d{1,6})\d*", r"\1.\2"),
    (r"(\d)([AaPp][Mm])$", r"\1 \2"),
    (" $", ""),
]


def date_order(db: Database, rows: str, columns: Sequence[str], path: Path) -> str:
    """Whether 01/02/2024 is in February or January, from the file's dates that can be read only one way."""
    cells = " UNION ALL ".join(f"SELECT {column} AS cell, _row FROM {rows}" for column in columns)
    days, months, doubtful_row = db.execute(f"""
        SELECT bool_or(date.one::INT > 12 OR date.mark = '.'), bool_or(date.two::INT > 12),
            min(_row) FILTER (date.one::INT <> date.two::INT)
        FROM (SELECT regexp_extract(cell, '{_NUMERIC_DATE}', ['one', 'mark', 'two']) AS date, _row
              FROM ({cells}) WHERE strlen(cell) > 5 AND regexp_matches(cell, '{_NUMERIC_DATE}'))
    """).fetchall()[0]
    if doubtful_row is not None and days == months:
        raise InputError(
            f"{path}, row {doubtful_row}: the dates do not show whether the day or the month comes first. "
            'Set date_order = "day-first" or "month-first" for these records.'
        )
    return "month-first" if months else "day-first"


def moment(cell: str, order: str, zone: str) -> str:
    """A TIMESTAMPTZ; without an offset of its own, in the connection's time zone, which is `zone`."""
    # DuckDB would take BST for Bangladesh's.
    iso = rf"regexp_matches({cell}, '^\d{{4}}[/.-]') AND NOT regexp_matches({cell}[-3:], '^[A-Z]{{3}}')"
    wall, own_zone = (f"regexp_extract({cell}, '{_ZONE}', {group})" for group in (1, 2))
    return rf"""(CASE WHEN {cell} IS NOT NULL THEN coalesce(
        CASE WHEN {iso} THEN try_cast({cell} AS TIMESTAMPTZ) END,
        CASE WHEN regexp_full_match({cell}, '(19|20|21)\d{{6}}')
                THEN try_strptime({cell}, '%Y%m%d')::TIMESTAMPTZ
            WHEN regexp_full_match({cell}, '{_SERIAL_DAY}([.,]\d+)?') THEN (TIMESTAMP '1899-12-30'
                + to_seconds(round(replace({cell}, ',', '.')::DOUBLE * 86400)))::TIMESTAMPTZ
            WHEN {has_zone(cell)}
                THEN timezone('UTC', {_wall_time(wall, order)} - to_minutes({_offset(own_zone, zone)}))
            ELSE {_wall_time(cell, order)}::TIMESTAMPTZ END) END)"""


def has_zone(cell: str) -> str:
    return f"regexp_matches({cell}, '{_ZONE}')"


def _wall_time(text: str, order: str) -> str:
    numeric = "%d %m" if order == "day-first" else "%m %d"
    dates = ["%d %b %y", f"{numeric} %y", f"{numeric} %Y", *_PLAIN_DATES]
    spaced = text
    for pattern, replacement in _RESPELLINGS:
        spaced = f"regexp_replace({spaced}, '{pattern}', '{replacement}')"
    return rf"""(CASE WHEN regexp_matches({text}, '^\d{{4}}[/.-]')
        THEN try_strptime({spaced}, {["%Y %m %d" + clock for clock in _CLOCKS]})
        ELSE try_strptime({spaced}, {[date + clock for date in dates for clock in _CLOCKS]}) END)"""


def _offset(text: str, zone: str) -> str:
    """Minutes ahead of UTC."""
    named = " ".join(f"WHEN '{name}' THEN {minutes}" for name, minutes in _abbreviations(zone).items())
    digits = f"rpad(replace({text}[2:], ':', ''), 4, '0')"
    size = f"60 * try_cast({digits}[:2] AS INT) + try_cast({digits}[3:] AS INT)"
    return f"CASE {text}[1] WHEN '+' THEN {size} WHEN '-' THEN -({size}) ELSE CASE {text} {named} END END"


@cache
def _abbreviations(zone: str) -> dict[str, int]:
    found = {name: 60 * hours for hours, names in _PLAIN_ZONES.items() for name in names.split()}
    for month in (1, 7):
        day = datetime(2020, month, 1, tzinfo=ZoneInfo(zone))
        if (name := day.strftime("%Z")).isalpha():
            found[name] = round((datetime(2020, month, 1, tzinfo=ZoneInfo("UTC")) - day).total_seconds() / 60)
    return found


def is_repeated(moment: str) -> str:
    """Whether the clocks showed the same an hour before, as they do once when summer time ends."""
    return f"({moment}::TIMESTAMP = ({moment} - INTERVAL 1 HOUR)::TIMESTAMP)"


def is_bare(cell: str) -> str:
    """Of a cell that holds a date: whether it has no time of day."""
    return f"NOT (contains({cell}, ':') OR regexp_full_match({cell}, '{_SERIAL_DAY}[.,].*'))"


def last_second(cell: str, parsed: str) -> str:
    """The moment itself or, for a bare date, the end of that day."""
    return f"(CASE WHEN {is_bare(cell)} THEN {parsed} + INTERVAL 1 DAY - INTERVAL 1 SECOND ELSE {parsed} END)"


def two_digit_year(cell: str) -> str:
    return rf"regexp_full_match({cell}, '\d{{1,2}}([/. -]\w+[/. -]|[A-Za-z]{{3}})\d\d([ :].*)?')"
