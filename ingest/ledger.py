"""The ledger: a DuckDB file that holds what the sources said, and what of it the graph has.

The graph's contents are queries over the ledger. An ingest compares each query with what was last written and
sends the difference, so the graph depends on neither the order of the files nor where an earlier run was
killed.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from wardgraph.graph.artefacts import Artefact
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import read_meta, set_meta
from wardgraph.support.errors import InputError
from wardgraph.support.files import private_folder
from wardgraph.support.sql import OFFLINE, Database, identifier, literal

MEMORY_LIMIT = "2GB"  # larger joins and sorts spill to the project's folder
_ROWS_A_PART = 200_000


def parts(db: Database, table: str, key: str) -> list[str]:
    """Conditions that split the rows by `key`. DuckDB cannot move lists to disk while it builds them."""
    count = db.execute(f"SELECT count(*) // {_ROWS_A_PART} + 1 FROM {table}").fetchall()[0][0]
    return [f"hash({key}) % {count} = {part}" for part in range(count)]


@dataclass(frozen=True)
class Change:
    """What one kind of item needs. The temporary table named `table` has a row for each item that differs:

    key, digest (null if the item is gone) and stale (the graph may hold an earlier version).
    """

    kind: str
    table: str
    to_write: int
    stale: int
    gone: int

    def __bool__(self) -> bool:
        return bool(self.to_write or self.gone)


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connect()

    def _connect(self) -> None:
        path = self._path
        private_folder(path.parent)
        limits = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": str(private_folder(path.with_name("scratch")) / "spill"),
        }
        self.db = duckdb.connect(path, config=OFFLINE | limits)
        path.chmod(0o600)
        self.db.execute("""
            SET TimeZone = 'UTC';
            SET enable_progress_bar = false;
            CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value TEXT);
            CREATE TABLE IF NOT EXISTS written (kind TEXT, key TEXT, digest UBIGINT);
        """)

    def close(self) -> None:
        self.db.close()

    def compact(self) -> None:
        """Rewrites the file, in whose free blocks deleted rows would otherwise linger."""
        copy = self._path.with_suffix(".compact")
        for leftover in self._path.parent.glob(f"{copy.name}*"):
            leftover.unlink()
        name = identifier(self.value("SELECT current_database()"))
        self.db.execute(
            f"ATTACH {literal(copy)} AS copy; COPY FROM DATABASE {name} TO copy; DETACH copy; CHECKPOINT"
        )
        self.close()
        copy.replace(self._path)
        self._connect()

    def value(self, sql: str, parameters: Any = None) -> Any:
        rows = self.db.execute(sql, parameters).fetchall()
        return rows[0][0] if rows else None

    def register(self, name: str, rows: Sequence[NamedTuple]) -> None:
        """Makes at least one row a view."""
        import pyarrow as pa

        self.db.register(name, pa.table(dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))))

    def get(self, name: str) -> str | None:
        value: str | None = self.value("SELECT value FROM state WHERE name = ?", [name])
        return value

    def set(self, name: str, value: str | None) -> None:
        self.db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", [name, value])

    def advance(self, counter: str) -> int:
        self.set(counter, str(number := int(self.get(counter) or 0) + 1))
        return number

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        self.db.begin()
        try:
            yield
        except BaseException:
            self.db.rollback()
            raise
        self.db.execute("COMMIT" if keep else "ROLLBACK")

    def stream(self, sql: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        """Rows in batches. No other statement may run on the ledger until the last one is read."""
        result = self.db.execute(sql)
        while rows := result.fetchmany(size):
            yield rows

    def plan(self, kind: str, wanted: str) -> Change:
        """Compares `wanted`, a query with the columns key (unique) and digest, with what the graph has.

        Digests are stored, so none may come from DuckDB's `hash()`, which can change between its releases.

        Items that differ are marked as in doubt until `finish`, so a killed run's successor removes and
        rewrites them. Plan every kind before writing any: deleting a node also deletes edges of other kinds.
        """
        table = f"change_{kind}"
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE {table} AS
            SELECT key, wanted.digest, had.kind IS NOT NULL AS stale
            FROM ({wanted}) wanted FULL JOIN (FROM written WHERE kind = '{kind}') had USING (key)
            WHERE wanted.digest IS NULL OR wanted.digest IS DISTINCT FROM had.digest;
            UPDATE written SET digest = NULL WHERE kind = '{kind}' AND key IN (SELECT key FROM {table});
            INSERT INTO written SELECT '{kind}', key, NULL FROM {table} WHERE NOT stale;
        """)
        counts = f"SELECT count(digest), count(*) FILTER (stale), count(*) - count(digest) FROM {table}"
        return Change(kind, table, *self.db.execute(counts).fetchall()[0])

    def finish(self, change: Change, where: str = "true") -> None:
        """Notes that the graph now has the change, or the rows of its table that satisfy `where`."""
        done = f"(FROM {change.table} WHERE {where}) done"
        mine = f"written.kind = '{change.kind}' AND written.key = done.key"
        self.db.execute(f"""
            UPDATE written SET digest = done.digest FROM {done} WHERE {mine};
            DELETE FROM written USING {done} WHERE {mine} AND done.digest IS NULL;
        """)

    def check_covers(self, meta: dict[str, Any]) -> None:
        """A graph that holds what this ledger never saw would get it twice."""
        if "ledger" in meta and (
            meta["ledger"] != self.get("id") or meta["revision"] > int(self.get("revision") or 0)
        ):
            raise InputError(
                "The graph is newer than the project's ledger. Restore a backup of both, "
                "or empty the database."
            )

    def pair_with(self, graph: Graph) -> None:
        """Makes sure that `written` describes this graph.

        An empty or older graph is filled from the ledger.
        """
        meta = read_meta(graph)
        self.check_covers(meta)
        revision = int(self.get("revision") or 0)
        if meta.get("revision") != revision:
            for name in ("knowledge", "records"):
                Artefact(graph, name).discard()
            with self.transaction():
                self.db.execute("UPDATE written SET digest = NULL")
                self.set("id", self.get("id") or uuid.uuid4().hex)
            set_meta(graph, ledger=self.get("id"), revision=revision)

    def begin_writing(self, graph: Graph) -> None:
        """Marks the graph as half-finished, which predictors refuse, until the ingest clears the mark."""
        if not read_meta(graph).get("unfinished"):
            set_meta(graph, revision=self.advance("revision"), unfinished=True)
