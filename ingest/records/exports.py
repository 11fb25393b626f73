"""The files of a source, and the order of their exports.

An export is one content of one file. A file that is overwritten or appended to gives a new export; one that
is only moved or copied does not. Exports are ordered by the dates in their names, else by when the files were
written, else by the ingest that first read them.
"""

import calendar
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from wardgraph.ingest.ledger import Ledger
from wardgraph.support.errors import InputError

_YEAR = r"(?P<year>199\d|20\d\d)"
_CLOCK = r"(?:[T_ -]?(?P<hour>[01]\d|2[0-3])[:.-]?(?P<minute>[0-5]\d)(?:[:.-]?(?P<second>[0-5]\d))?)?"
_YEAR_FIRST = re.compile(
    rf"(?<!\d){_YEAR}[-_./]?(?P<month>\d\d)(?:[-_./]?(?P<day>\d\d){_CLOCK})?(?!\d)", re.IGNORECASE
)
_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d)[-_.](\d\d)[-_.]{_YEAR}(?!\d)")
# Files that were copied together differ by minutes, and two nights' files by a day.
_FOLLOWS = """
    CREATE OR REPLACE TEMP MACRO follows(a, b) AS CASE
        WHEN a.dated <> b.dated THEN a.dated > b.dated
        WHEN abs(a.modified - b.modified) > 3600 THEN a.modified > b.modified
        ELSE a.ingest > b.ingest END
"""


class FileState(NamedTuple):
    """A row of `record_files`. A file that serves two tables has one for each."""

    file: int
    source: str
    namespace: str
    path: str
    role: str  # the table that it serves
    settings: str = ""
    stamp: str = ""
    size: int = 0
    sha256: str = ""
    export: int = 0  # its latest
    base: int = 0  # the export that began its present content, to which the others were appended
    dated: int | None = None
    modified: float | None = None
    last_row: int = 0
    last_row_open: bool = False  # no line end followed it, so it may have been cut short


class Export(NamedTuple):
    export: int
    file: int
    ingest: int
    dated: int | None
    modified: float | None
    appended: bool


def date_in_name(name: str, date_order: str | None = None) -> int | None:
    """The end of the month, day or second that a file's name gives, or else its innermost folder's."""
    parts = name.split("/")
    for first in reversed(range(len(parts))):
        text = _YEAR_LAST.sub(lambda date: _year_first(date, date_order), "/".join(parts[first:]))
        for date in _YEAR_FIRST.finditer(text):
            with suppress(ValueError):
                year, month = int(date["year"]), int(date["month"])
                day = int(date["day"] or calendar.monthrange(year, month)[1])
                hour, minute, second = (date["hour"] or 23, date["minute"] or 59, date["second"] or 59)
                return int(
                    datetime(year, month, day, int(hour), int(minute), int(second), 0, UTC).timestamp()
                )
    return None


def _year_first(date: re.Match[str], order: str | None) -> str:
    one, two, year = date.groups()
    if order == "month-first" or int(two) > 12:
        return f"{year}-{one}-{two}"
    return f"{year}-{two}-{one}" if order or int(one) > 12 or one == two else ""


def examine(path: Path, old: FileState) -> tuple[FileState, bytes | None]:
    """The file's present state and, if it begins with all that was read last time, the byte after that."""
    digest, size, last, added = hashlib.sha256(), 0, b"", None
    try:
        with path.open("rb") as file:
            while chunk := file.read(min(1 << 20, old.size - size) if size < old.size else 1 << 20):
                digest.update(chunk)
                size, last = size + len(chunk), chunk[-1:]
                if size == old.size and digest.hexdigest() == old.sha256:
                    added = file.peek(1)[:1]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    return old._replace(size=size, sha256=digest.hexdigest(), last_row_open=last not in b"\r\n"), added


def prepare_order(ledger: Ledger) -> None:
    """Defines the view `exports`, whose column `whole` is what the macro `follows(a, b)` compares."""
    ledger.db.execute(f"""
        {_FOLLOWS};
        CREATE OR REPLACE TEMP VIEW exports AS
        SELECT e.*, source, namespace AS space, role,
            {{dated: e.dated, modified: e.modified, ingest: e.ingest}} AS whole
        FROM record_exports e JOIN record_files USING (file);
    """)


def add_exports(ledger: Ledger, tables: Sequence[Export], others: Sequence[Export]) -> None:
    """Ranks each of `tables` before the exports of the same table that follow it, and `others` last."""
    last = "(SELECT coalesce(max(rank), 0) FROM record_exports)"
    if others:
        ledger.register("others", others)
        ledger.db.execute(
            f"INSERT INTO record_exports BY NAME SELECT *, {last} + row_number() OVER () AS rank FROM others"
        )
    for export in tables:
        ledger.db.execute(f"INSERT INTO record_exports VALUES (?, ?, ?, ?, ?, ?, {last} + 1)", export)
        rank = ledger.value(f"""
            SELECT min(other.rank) FROM exports other, exports new
            WHERE new.export = {export.export} AND other.space = new.space AND other.role IN (new.role, '')
                AND follows(other.whole, new.whole)
        """)
        if rank:
            ledger.db.execute(f"""
                UPDATE record_exports SET rank = CASE export WHEN {export.export} THEN {rank}
                    ELSE rank + 1 END
                WHERE rank >= {rank}
            """)
