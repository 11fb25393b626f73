"""SQL that turns cells into ids, flags, numbers, times and codes. What cannot be read becomes NULL."""

from collections.abc import Sequence
from pathlib import Path

from wardgraph.graph.errors import InputError
from wardgraph.ingest.ledger import Database, literal

_NOTHING = "('null', 'na', 'n/a', 'nan', 'nat', 'none', '<na>', '#n/a', '\\n', '-')"
_YES = "('1', '1.0', 'true', 't', 'yes', 'y', 'died', 'dead', 'deceased', 'expired', 'deleted', 'x')"
_NO = "('0', '0.0', 'false', 'f', 'no', 'n', 'alive', 'survived')"
_NUMERIC_DATE = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d{2})\b"
_SERIAL_DAY = r"[1-7]\d{4}"  # how a spreadsheet counts the days from 1927 to 2119
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_PLAIN_DATES = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}


def present(cell: str) -> str:
    """NULL for the words that exports write for an empty cell."""
    return (
        f"(CASE WHEN strlen({cell}) > 4 OR ascii({cell}) BETWEEN 48 AND 57 "
        f"OR lower({cell}) NOT IN {_NOTHING} THEN {cell} END)"
    )


def record_id(cell: str) -> str:
    """Text, less the `.0` that pandas adds to whole numbers in a column with gaps."""
    return (
        rf"(CASE WHEN suffix({cell}, '.0') THEN regexp_replace({cell}, '^(\d+)\.0$', '\1') ELSE {cell} END)"
    )


def mangled_id(cell: str) -> str:
    return rf"(contains({cell}, '+') AND regexp_full_match({cell}, '\d[.,]\d+[eE]\+\d+'))"


def flag(cell: str) -> str:
    word = f"rtrim(lower({cell}), '.')"
    return (
        f"(CASE WHEN {cell} IS NULL THEN NULL WHEN {word} IN {_YES} THEN true WHEN {word} IN {_NO} "
        "THEN false END)"
    )


def sex(cell: str) -> str:
    return f"""(CASE WHEN rtrim(lower({cell}), '.') IN ('f', 'female', 'woman', 'w') THEN 'female'
        WHEN rtrim(lower({cell}), '.') IN ('m', 'male', 'man') THEN 'male'
        WHEN lower({cell}) IN ('o', 'x', 'other', 'non-binary', 'nonbinary', 'intersex') THEN 'other' END)"""


def _only_with_decimal(mark: str) -> str:
    """Matches numbers in which `mark` can only be the decimal mark."""
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    plain = rf"\d*{point}(\d{{1,2}}|\d{{4,}})|(0?|\d{{4,}}){point}\d+"
    grouped = rf"\d{{1,3}}(({group}\d{{3}})+{point}\d+|({group}\d{{3}}){{2,}})"
    return literal(rf"[-+]?({plain}|{grouped})([eE][-+]?\d+)?")


def decimal_mark(db: Database, rows: str, column: str) -> str | None:
    """The mark that the column's unambiguous numbers use; None if they do not tell or disagree."""

    def found(condition: str) -> bool:
        return bool(db.execute(f"SELECT 1 FROM {rows} WHERE {condition} LIMIT 1").fetchall())

    if not found(f"contains({column}, ',')"):
        return "."
    marks = [mark for mark in ".," if found(f"regexp_full_match({column}, {_only_with_decimal(mark)})")]
    return marks[0] if len(marks) == 1 else None


def number(cell: str, mark: str | None) -> str:
    """A result beyond the assay's limit, such as `<0.01`, is read as that limit."""
    bare = (
        rf"regexp_replace(replace(ltrim({cell}, '<>=≤≥ '), chr(8722), '-'), "
        rf"'[ \x{{a0}}\x{{202f}}''](\d{{3}})', '\1', 'g')"
    )
    read = {".": f"replace({bare}, ',', '')", ",": f"replace(replace({bare}, '.', ''), ',', '.')"}
    either = rf"regexp_full_match({bare}, '[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}')"
    quick = f"try_cast({cell} AS DOUBLE), " if mark != "," else ""
    return f"""coalesce({quick}try_cast(CASE
        WHEN {cell} IS NULL THEN NULL
        WHEN regexp_full_match({bare}, {_only_with_decimal(",")}) THEN {read[","]}
        WHEN regexp_full_match({bare}, {_only_with_decimal(".")}) THEN {read["."]}
        WHEN {either} THEN {read[mark] if mark else bare}
        ELSE {bare} END AS DOUBLE))"""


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


def moment(cell: str, order: str) -> str:
    """A TIMESTAMPTZ; without an offset of its own, in the connection's time zone."""
    numeric = "%d %m" if order == "day-first" else "%m %d"
    dates = ["%d %b %y", f"{numeric} %y", f"{numeric} %Y", *_PLAIN_DATES]
    formats = [date + clock for date in dates for clock in _CLOCKS]
    spaced = (
        rf"regexp_replace(regexp_replace({cell}, '^(\w+)[/. -]+(\w+)[/., -]+(\d+)', '\1 \2 \3'), "
        r"'(\d)(T|,? +)(\d+:)', '\1 \3')"
    )
    year_first = rf"regexp_replace({cell}, '^(\d{{4}})[/.-](\d\d?)[/.-](\d\d?)T?', '\1 \2 \3 ')"
    return rf"""(CASE WHEN {cell} IS NULL THEN NULL
        WHEN regexp_matches({cell}, '^\d{{4}}[/.-]') THEN coalesce(try_cast({cell} AS TIMESTAMPTZ),
            try_cast(regexp_replace({cell}, '([T ]\d\d:\d\d)(Z|[+-]\d)', '\1:00\2') AS TIMESTAMPTZ),
            try_strptime({year_first}, {["%Y %m %d" + clock for clock in _CLOCKS]})::TIMESTAMPTZ)
        WHEN regexp_full_match({cell}, '(19|20|21)\d{{6}}') THEN try_strptime({cell}, '%Y%m%d')::TIMESTAMPTZ
        WHEN regexp_full_match({cell}, '{_SERIAL_DAY}([.,]\d+)?')
            THEN (TIMESTAMP '1899-12-30' + to_seconds(round(replace({cell}, ',',
                '.')::DOUBLE * 86400)))::TIMESTAMPTZ
        ELSE try_strptime({spaced}, {formats})::TIMESTAMPTZ END)"""


def last_second(cell: str, parsed: str) -> str:
    """The moment itself or, for a bare date, the end of that day."""
    timed = f"contains({cell}, ':') OR regexp_full_match({cell}, '{_SERIAL_DAY}[.,].*')"
    return f"(CASE WHEN {timed} THEN {parsed} ELSE {parsed} + INTERVAL 1 DAY - INTERVAL 1 SECOND END)"


def two_digit_year(cell: str) -> str:
    return rf"regexp_full_match({cell}, '\d{{1,2}}[/. -]\w+[/. -]\d\d( .*)?')"


def curie(system: str, code: str) -> str:
    """`ICD9:428.0` from (`ICD-9-CM`, `4280`), or from a code that carries its prefix."""
    given = f"coalesce({system}, nullif(regexp_extract({code}, '^([^:]+):', 1), ''))"
    name = f"regexp_replace(upper({given}), '[^A-Z0-9]', '', 'g')"
    local = f"upper(regexp_replace({code}, '^[^:]+:', ''))"
    plain = f"replace({local}, '.', '')"
    return rf"""(CASE
        WHEN {name} IN ('9', 'ICD9', 'ICD9CM') THEN 'ICD9:' || regexp_replace({plain},
            '^(E\d{{3}}|[^E]..)(.+)', '\1.\2')
        WHEN {name} IN ('10', 'ICD10', 'ICD10CM') THEN 'ICD10CM:' || regexp_replace({plain}, '^(...)(.+)',
            '\1.\2')
        WHEN {name} LIKE 'SNOMED%' OR {name} = 'SCT' THEN 'SNOMEDCT:' || {local}
        ELSE {name} || ':' || {local} END)"""
