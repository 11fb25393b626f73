"""What the sources hold and the graph does not: rejected rows, and all that no reader has a use for."""

import json
from collections.abc import Sequence
from pathlib import Path

from wardgraph.ingest.ledger import Ledger
from wardgraph.support.files import replacing
from wardgraph.support.progress import log
from wardgraph.support.sql import literal
from wardgraph.support.tables import table_name

REJECTS, PASSED_OVER = "rejects.csv", "passed_over.csv"
_NAMES_LOGGED = 12
_AS_TEXT = literal(r"'\1")
UNUSED = """(
    SELECT source AS records, path AS file, what, name, rows FROM record_unused JOIN record_files USING (file)
    UNION ALL SELECT name[8:], unnest(value::JSON::TEXT[]), 'file', NULL, NULL FROM state
        WHERE name LIKE 'unread:%')
"""


def note_unread(ledger: Ledger, source: str, names: Sequence[str]) -> bool:
    """Keeps the list of a source's files that are not read. Returns whether it has changed."""
    before = json.loads(ledger.get(f"unread:{source}") or "[]")
    if before == names:
        return False
    ledger.set(f"unread:{source}", json.dumps(names))
    if new := sorted(set(names) - set(before)):
        # Other files may be named after patients.
        tables = [name for name in new if table_name(Path(name))]
        log.warning(
            "%s: %d files are not read%s; see reports/%s",
            source,
            len(new),
            f" ({_some(tables)})" if tables else "",
            PASSED_OVER,
        )
    return True


def note_unused(ledger: Ledger, file: int, where: str, unused: Sequence[tuple[str, str, int | None]]) -> None:
    """`unused` holds a file's columns, sheets and variables that are not read, with their numbers of rows."""
    ledger.db.execute(f"DELETE FROM record_unused WHERE file = {file}")
    if unused:
        columns = [list(column) for column in zip(*unused, strict=True)]
        ledger.db.execute(
            f"INSERT INTO record_unused SELECT {file}, unnest(?), unnest(?), unnest(?)", columns
        )
    for what in dict.fromkeys(what for what, *_ in unused):
        log.info("%s: %ss not used: %s", where, what, _some([name for own, name, _ in unused if own == what]))


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_LOGGED
    return ", ".join(names[:_NAMES_LOGGED]) + (f" and {more:,} more" if more > 0 else "")


def write_reports(ledger: Ledger, folder: Path) -> None:
    """A cell that starts like a formula gets a `'` first."""
    tables = {
        REJECTS: """
            SELECT source AS records, path AS file, coalesce('line ' || line, 'row ' || place) AS place,
                reason,
                content
            FROM record_rejects JOIN record_files USING (file)
            ORDER BY source, path, record_rejects.place, line, reason""",
        PASSED_OVER: f"SELECT * REPLACE (rows::TEXT AS rows) FROM {UNUSED} unused "
        "ORDER BY records, file, what, unused.rows DESC, name",
    }
    for name, rows in tables.items():
        with replacing(folder / name) as file:
            ledger.db.execute(rf"""
                COPY (SELECT regexp_replace(COLUMNS(*), '^([=+@\t\r-])', {_AS_TEXT}) FROM ({rows}))
                TO {literal(file)} (FORMAT csv, HEADER, USE_TMP_FILE false)
            """)
