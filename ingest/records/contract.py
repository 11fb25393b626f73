"""The one record contract that every reader maps its files onto.

A reader lists its `Input`s. For each it writes SQL that gives rows of some kind with the contract's column
names, all as text. Parsing, checking, units and versions are shared.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from wardgraph.ingest.records.values import present
from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database, literal
from wardgraph.support.tables import Table, table_name, trimmed

# `time` is a stay's start. With `relative`, times count from the start of the stay (for a stay: of its
# hospital stay).
COMMON = {
    "namespace": "TEXT",
    "id": "TEXT",
    "patient_id": "TEXT",
    "stay_id": "TEXT",
    "time": "BIGINT",
    "known_at": "BIGINT",
    "relative": "BOOLEAN",
    "updated_at": "BIGINT",
    "deleted": "BOOLEAN",
}
ORIGIN = {
    "export": "INTEGER",  # the first that gave this version
    "confirmed": "INTEGER",  # the last
    "seen": "INTEGER",  # with `place`: the base export, and the row, where it last stood
    "place": "BIGINT",
    "origin": "UBIGINT",  # a digest of its cells as they were written
    "reading": "UINTEGER",  # a digest of the settings and the reader that it was read with
    "current": "BOOLEAN",
}


@dataclass(frozen=True)
class Kind:
    name: str
    own: dict[str, str]
    identity: tuple[str, ...]  # tells records apart that have no id

    @property
    def table(self) -> str:
        return f"record_{self.name}"

    @property
    def fields(self) -> dict[str, str]:
        return COMMON | self.own

    @property
    def key(self) -> str:
        parts = [f"CASE WHEN id IS NULL THEN {part} END" for part in self.identity]
        return ", ".join(["namespace", "id", *parts])

    @property
    def content(self) -> str:
        return ", ".join(f'"{name}"' for name in self.fields)

    @property
    def payload(self) -> str:
        """What a version says, apart from when it was edited."""
        return ", ".join(f'"{name}"' for name in self.fields if name != "updated_at")


_OWNER = "coalesce(stay_id, patient_id)"
KINDS = {
    kind.name: kind
    for kind in [
        Kind("patients", {"birth_date": "DATE", "sex": "TEXT"}, ("patient_id",)),
        Kind(
            "stays",
            {
                "part_of": "TEXT",
                "kind": "TEXT",
                "end": "BIGINT",
                "age": "DOUBLE",
                "died": "BOOLEAN",
                "transferred": "BOOLEAN",
                "whole_days": "BOOLEAN",  # its start or end is a bare date
            },
            ("stay_id",),
        ),
        Kind("outcomes", {"died": "BOOLEAN"}, ("stay_id",)),
        Kind("notes", {"type": "TEXT", "text": "TEXT"}, ()),
        # `label` is the source's own name for what was measured: two devices may give one variable at one
        # time.
        Kind(
            "observations",
            {
                "label": "TEXT",
                "variable": "TEXT",
                "value": "DOUBLE",
                "unit": "TEXT",
                "comparator": "TEXT",
                "words": "TEXT",
                "by_time": "BOOLEAN",  # it goes to the patient's stay of its time
            },
            (_OWNER, "time", "label"),
        ),
        Kind("codes", {"code": "TEXT", "description": "TEXT"}, (_OWNER, "time", "code")),
        Kind("titles", {"code": "TEXT", "description": "TEXT"}, ("code",)),
        # `nth` tells apart the orders of one file that differ only in their end or code.
        Kind(
            "medications",
            {
                "drug": "TEXT",
                "code": "TEXT",
                "end": "BIGINT",
                "dose": "TEXT",
                "route": "TEXT",
                "nth": "INTEGER",
            },
            (_OWNER, "time", "drug", "dose", "route", "nth"),
        ),
    ]
}
EVENTS = [KINDS[name] for name in ("notes", "observations", "codes", "medications")]


@dataclass(frozen=True)
class Input:
    """Files that are read alike. `rows` gives SQL by kind; each query passes `_file` and `_row` on."""

    rows: Callable[[Table], dict[str, str]]
    header: Collection[str] = ()
    paths: Sequence[Path] = ()
    where: Callable[[Table], str] | None = None  # leaves out rows early, where few of a large file are wanted
    # For many small files that are not tables: takes the changed paths by file number, makes the table `raw`.
    load: Callable[[Database, dict[int, Path]], Table] | None = None
    offsets: str | None = None
    role: str = ""  # the table that the files serve
    variable: Callable[[Table], str] | None = None  # names what a row holds, where only some are read
    costly: bool = False  # its cells take long to work out, so staging stores them before it looks at them
    synonyms: Mapping[str, str] = field(default_factory=dict)  # the format's own names for variables, to ours


def select(table: Table, where: str = "true", **columns: str) -> str:
    named = ", ".join(f'{sql} AS "{name}"' for name, sql in columns.items())
    return f"SELECT _file, _row, {named} FROM {table.sql} WHERE {where}"


def unpivot(table: Table, variables: dict[str, str], **columns: str) -> str:
    """A row for each cell of a wide table.

    `variables` maps columns (c0, c1, ...) to their variables' names.
    """
    table.used.update(variables)
    names = ", ".join(map(literal, variables.values()))
    cells = select(table, **columns, variable=f"unnest([{names}])", value=f"unnest([{', '.join(variables)}])")
    changed = f"{trimmed('value')} AS value" + (
        f", {present('id')} || '/' || variable AS id" if "id" in columns else ""
    )
    filled = "true" if "deleted" in columns else "value IS NOT NULL"
    return f"SELECT * REPLACE ({changed}), true AS _wide FROM ({cells}) WHERE {filled}"


def union(*queries: str) -> str:
    return " UNION ALL BY NAME ".join(f"({query})" for query in queries)


def named_inputs(paths: Sequence[Path], tables: dict[str, Input]) -> list[Input]:
    """For formats with fixed tables: an input for each file whose lower-case name is in `tables`."""

    def checked(entry: Input, table: Table) -> dict[str, str]:
        table.require(*entry.header)
        return entry.rows(table)

    return [
        replace(tables[name], paths=[path], rows=partial(checked, tables[name]), role=name)
        for path in paths
        if (name := table_name(path)) in tables
    ]


def require_table(inputs: Sequence[Input], folder: Path, *names: str) -> None:
    """One of them will do."""
    if not any(entry.role in names for entry in inputs):
        raise InputError(
            f"{folder} has no table named {names[0]}. Check `path` and `format` in the project file."
        )


def create_tables(db: Database) -> None:
    for kind in KINDS.values():
        columns = ", ".join(f'"{name}" {type}' for name, type in (ORIGIN | kind.fields).items())
        db.execute(f"CREATE TABLE IF NOT EXISTS {kind.table} ({columns})")
    db.execute("""
        CREATE TABLE IF NOT EXISTS record_files (
            file INTEGER, source TEXT, namespace TEXT, path TEXT, role TEXT, settings TEXT, stamp TEXT,
            size BIGINT, sha256 TEXT, export INTEGER, base INTEGER, dated BIGINT, modified DOUBLE,
            last_row BIGINT, last_row_open BOOLEAN);
        CREATE TABLE IF NOT EXISTS record_exports (
            export INTEGER, file INTEGER, ingest INTEGER, dated BIGINT, modified DOUBLE, appended BOOLEAN,
            rank INTEGER);
        CREATE TABLE IF NOT EXISTS record_rejects (
            file INTEGER, place BIGINT, line BIGINT, reason TEXT, content TEXT);
        CREATE TABLE IF NOT EXISTS record_unused (file INTEGER, what TEXT, name TEXT, rows BIGINT);
    """)
