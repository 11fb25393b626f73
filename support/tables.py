"""Opens delimited text, Excel and Parquet files as people save them, as DuckDB relations of text."""

import csv
import gzip
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import duckdb

from wardgraph.support.errors import InputError
from wardgraph.support.files import private_folder
from wardgraph.support.sql import OFFLINE, Database, identifier, literal

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = ",\t;|"
HEADER_SEARCH_LINES = 30
MAX_ROW_BYTES = 16_000_000
BLANKS = literal(" \t\r\n\u00a0\u200b\ufeff")
_TOO_LONG = f"longer than {MAX_ROW_BYTES:,} bytes"
_BAD_QUOTE = "a quotation mark is not closed or not doubled"
# What sqlcmd and psql print under the header and after the last row.
_DECORATION = r"[-+=,;|\s]{3,}|\(\d+ rows?( affected)?\)[,;|\s]*|Completion time: .*"


def squash(name: str) -> str:
    """What `Patient ID`, `patient_id` and `PatientID` have in common."""
    return re.sub(r"[\W_]+", "", name.casefold())


def table_name(path: Path) -> str | None:
    """`notes` for Notes.CSV, notes.tsv.gz or notes.xlsx; None for what may be no table, such as .txt."""
    match = re.fullmatch(r"([^.~].*)\.((csv|tsv)(\.gz)?|parquet|xlsx|xls)", path.name.lower())
    return match[1] if match else None


def files_under(path: Path) -> list[Path]:
    """Linked folders are followed. Hidden files and folders are other programs' work in progress."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.")

    if path.is_file():
        return [path]
    found, visited = [], set()
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        found += [file for name in names if name[0] not in ".~" and (file := Path(folder, name)).is_file()]
    return sorted(found)


@dataclass(frozen=True)
class Table:
    """`sql` is a relation of text columns c0, c1, ... and `_row`, which numbers the rows under the header."""

    path: Path
    names: list[str]
    sql: str
    other_sheets: Sequence[str] = ()
    used: set[str] = field(default_factory=set)  # the columns that have been asked for, as c0, c1, ...

    @cached_property
    def _columns(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for index, name in enumerate(self.names):
            columns.setdefault(squash(name), []).append(f"c{index}")
        return columns

    def has(self, name: str) -> bool:
        return squash(name) in self._columns

    def unused(self) -> dict[str, str]:
        """Names by column."""
        named = {f"c{index}": name for index, name in enumerate(self.names) if squash(name)}
        return {column: name for column, name in named.items() if column not in self.used}

    def exact(self, name: str) -> str:
        """SQL for the column as it stands, or NULL if the file has none."""
        found = self._columns.get(squash(name), [])
        if len(found) > 1:
            raise InputError(
                f"{self.path} has {len(found)} columns named {name}. Rename or remove all but one."
            )
        self.used.update(found)
        return found[0] if found else "NULL::TEXT"

    def __getitem__(self, name: str) -> str:
        """SQL for the column without surrounding blanks, NULL where nothing is left."""
        return trimmed(self.exact(name))

    def require(self, *names: str) -> None:
        if missing := [name for name in names if not self.has(name)]:
            raise InputError(f"{self.path} has no column {', '.join(missing)}. Check its header row.")


def trimmed(sql: str) -> str:
    # Trimming is slow and seldom needed.
    plain = f"ascii({sql}) BETWEEN 33 AND 126 AND ascii(right({sql}, 1)) BETWEEN 33 AND 126"
    return f"(CASE WHEN {plain} THEN {sql} ELSE nullif(trim({sql}, {BLANKS}), '') END)"


def scan[Result](
    db: Database,
    path: Path,
    expected: Collection[str],
    use: Callable[[Table], Result],
    encoding: str | None = None,
) -> Result:
    """Calls `use` with the table in `path`. Afterwards see `malformed_rows`.

    The header is the row that holds most of the `expected` names.
    """
    db.execute("""
        DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans;
        CREATE OR REPLACE TEMP TABLE unsplit (line BIGINT, reason TEXT, content TEXT)
    """)
    csv.field_size_limit(MAX_ROW_BYTES)
    try:
        if path.suffix.lower() == ".parquet":
            return use(_parquet(db, path))
        if path.suffix.lower() in (".xlsx", ".xls"):
            with tempfile.TemporaryDirectory(dir=_scratch(db)) as folder:
                return use(_workbook(path, Path(folder, "table.csv"), expected))
        with _open(path, encoding) as file:
            header = _find_header(file, path, expected)
            while file.read(1 << 20):
                pass
            mixed_line_ends = isinstance(file.newlines, tuple)
        if not (encoding or mixed_line_ends or header.spaced) and header.line == 1:
            return use(_delimited(path, path, header))
        # DuckDB needs UTF-8, one kind of line end and no blank before a quotation mark.
        with tempfile.TemporaryDirectory(dir=_scratch(db)) as folder, _open(path, encoding) as file:
            copy = Path(folder, "table.csv")
            if unsplit := _copy_rows(file, copy, header):
                db.executemany("INSERT INTO unsplit VALUES (?, ?, ?)", unsplit)
            return use(_delimited(path, copy, header))
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 CSV or, for records, "
            'give its `encoding` (such as "cp1252" or "utf-16") in the project file.'
        ) from None
    except (OSError, EOFError, csv.Error, duckdb.IOException, duckdb.InvalidInputException) as error:
        cause = (
            error.strerror if isinstance(error, OSError) and error.strerror else str(error).partition("\n")[0]
        )
        raise InputError(f"{path} cannot be read: {cause}. Check that it is a complete table.") from None


def malformed_rows(db: Database) -> list[tuple[int, str, str]]:
    """Line, reason and content of the rows that the last `scan` could not split into columns."""
    if db.execute("FROM duckdb_tables() WHERE table_name = 'reject_errors'").fetchall():
        db.execute(f"""
            INSERT INTO unsplit SELECT line, CASE min(error_type::TEXT)
                WHEN 'MISSING COLUMNS' THEN 'fewer cells than the header has'
                WHEN 'TOO MANY COLUMNS'
                    THEN 'more cells than the header has; check its separators and quotation marks'
                WHEN 'UNQUOTED VALUE' THEN '{_BAD_QUOTE}' ELSE '{_TOO_LONG}' END, any_value(csv_line)
            FROM reject_errors GROUP BY line;
            DROP TABLE reject_errors
        """)
    return db.execute(f"""
        FROM (SELECT line, reason, trim(content, {BLANKS}) AS content FROM unsplit)
        WHERE trim(content, {literal(SEPARATORS + '" ')}) <> ''
            AND NOT regexp_full_match(content, '{_DECORATION}')
        ORDER BY line
    """).fetchall()


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), exact: Collection[str] = ()
) -> pd.DataFrame:
    """A small table, such as labels or corrections, as text with None for blanks. Any bad row is an error.

    Cells lose their surrounding blanks, except in the `exact` columns.
    """
    names = [*required, *optional]

    def read(table: Table) -> pd.DataFrame:
        table.require(*required)
        columns = ", ".join(
            f"{table.exact(name) if name in exact else table[name]} AS {identifier(name)}" for name in names
        )
        frame = (
            db.execute(f"SELECT {columns} FROM {table.sql} ORDER BY _row")
            .df()
            .dropna(how="all")
            .astype(object)
        )
        return frame.where(frame.notna(), None).reset_index(drop=True)

    with duckdb.connect(config=OFFLINE) as db:
        frame = scan(db, path, names, read)
        for line, reason, _ in malformed_rows(db):
            raise InputError(f"{path}, line {line}: {reason}. Mend that row.")
    return frame


def _scratch(db: Database) -> Path | None:
    """Beside the ledger, so that a killed run leaves no patient data outside the project."""
    ((path,),) = db.execute(
        "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
    ).fetchall()
    return private_folder(Path(path).with_name("scratch")) if path else None


def _open(path: Path, encoding: str | None) -> TextIO:
    opener: Callable[..., TextIO] = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding or "utf-8-sig", newline="")


class _Header(NamedTuple):
    names: list[str]
    separator: str
    line: int
    spaced: bool  # a blank follows the separators


def _matches(names: Iterable[Any], expected: Collection[str]) -> int:
    short = (name for name in names if isinstance(name, str) and len(name) < 200)
    return len(set(map(squash, expected)).intersection(map(squash, short)))


def has_header(path: Path, expected: Collection[str], encoding: str | None) -> bool:
    """Whether a text file begins as a table does."""
    with path.open(encoding=encoding or "utf-8-sig", errors="replace") as file:
        lines = file.read(2000).splitlines()[:3]
    return any(
        _matches(line.split(separator), expected) > 1
        for line in lines
        for separator in SEPARATORS
        if separator in line
    )


def _no_header(path: Path, expected: Collection[str]) -> InputError:
    some = ", ".join(list(expected)[:6])
    return InputError(f"{path} has no header row with columns such as {some}. Add one, or map its own names.")


def _find_header(file: TextIO, path: Path, expected: Collection[str]) -> _Header:
    best, most = None, 0
    lines = islice(iter(lambda: file.readline(MAX_ROW_BYTES), ""), HEADER_SEARCH_LINES)
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if (found := _matches(names, expected)) > most:
                best = _Header([name.strip() for name in names], separator, number, f"{separator} " in line)
                most = found
    if not best:
        raise _no_header(path, expected)
    return best


def _copy_rows(file: TextIO, copy: Path, header: _Header) -> list[tuple[int, str, str]]:
    """Returns the rows that cannot be split, as `malformed_rows` does."""
    unsplit, taken = list[tuple[int, str, str]](), list[str]()

    def lines() -> Iterator[str]:
        for line in file:
            taken.append(line)
            yield line

    with copy.open("w", encoding="utf-8", newline="") as target:
        target.writelines("-\r\n" for _ in islice(file, header.line))  # keeps the line numbers
        rows = csv.reader(lines(), delimiter=header.separator, skipinitialspace=header.spaced, strict=True)
        writer = csv.writer(target, delimiter=header.separator)
        while True:
            taken.clear()
            try:
                writer.writerow(next(rows))
            except StopIteration:
                return unsplit
            except csv.Error as error:
                reason = _TOO_LONG if "field limit" in str(error) else _BAD_QUOTE
                unsplit.append((header.line + rows.line_num - len(taken) + 1, reason, "".join(taken)))
                target.write("\r\n")


def _workbook(path: Path, copy: Path, expected: Collection[str]) -> Table:
    """Reads the sheet whose header fits best, and any others that go on under the same header."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                fits = [_matches(row, expected) for row in rows[:HEADER_SEARCH_LINES]]
                sheets[name] = rows[fits.index(max(fits)) :] if any(fits) else rows[:1]
    except CalamineError:
        raise InputError(
            f"{path} is not a complete Excel workbook, or has a password. Save it again."
        ) from None
    header = max(
        (rows[0] for rows in sheets.values() if rows), key=lambda row: _matches(row, expected), default=[]
    )
    if not _matches(header, expected):
        raise _no_header(path, expected)
    body = [row for rows in sheets.values() if rows[:1] == [header] for row in rows[1:]]
    timed = [any(isinstance(row[index], datetime) for row in body) for index in range(len(header))]
    with copy.open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows([["-"], *(map(_cell_text, row, timed, strict=True) for row in body)])
    names = [_cell_text(name, False).strip() for name in header]
    others = [name for name, rows in sheets.items() if rows and rows[0] != header]
    return Table(path, names, _delimited(path, copy, _Header(names, ",", 1, False)).sql, others)


def _cell_text(cell: Any, timed: bool) -> str:
    """Excel keeps whole numbers as fractions, and cannot tell midnight from a bare date."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return str(datetime.combine(cell, time()) if timed and type(cell) is date else cell)


def _one_file(path: Path) -> str:
    """DuckDB takes a path as a pattern."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path.absolute())))


def _delimited(path: Path, readable: Path, header: _Header) -> Table:
    names, separator, header_line, _ = header
    columns = [f"c{index}" for index in range(len(names))]
    types = ", ".join(f"{column}: 'TEXT'" for column in columns)
    compression = "gzip" if readable.suffix.lower() == ".gz" else "none"
    rows = f"""read_csv({_one_file(readable)}, auto_detect = false, header = false, skip = {header_line},
        delim = {literal(separator)}, quote = '"', escape = '"', columns = {{{types}}},
            compression = '{compression}',
        hive_partitioning = false, max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES},
        store_rejects = true, rejects_line_size_limit = {MAX_ROW_BYTES})"""
    # Files joined with `cat` repeat their header.
    repeated = " AND ".join(f"c{index} = {literal(name)}" for index, name in enumerate(names[:20]) if name)
    decoration = f"({'_row = 1' if names[1:] else 'true'} AND regexp_full_match(c0, '{_DECORATION}'))"
    numbered = f"{rows} WITH ORDINALITY numbered({', '.join(columns)}, _row)"
    return Table(path, names, f"(FROM {numbered} WHERE ({repeated or 'false'} OR {decoration}) IS NOT TRUE)")


def _parquet(db: Database, path: Path) -> Table:
    rows = f"read_parquet({_one_file(path)}, hive_partitioning = false, file_row_number = true)"
    names = [name for name, *_ in db.execute(f"DESCRIBE FROM {rows}").fetchall()][:-1]
    columns = ", ".join(f"{identifier(name)}::TEXT AS c{index}" for index, name in enumerate(names))
    return Table(path, names, f"(SELECT {columns}, file_row_number + 1 AS _row FROM {rows})")
