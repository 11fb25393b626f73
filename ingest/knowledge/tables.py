"""The ledger's tables of what each knowledge source says, and the staging area that readers fill."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wardgraph.support.sql import Database, literal

TABLES = {
    # Where sources disagree on a term, the lowest rank wins.
    # `equivalents` are the xrefs that may mean the same.
    "terms": """source TEXT, rank TINYINT, id TEXT, name TEXT, kind TEXT, synonyms TEXT[],
        related_synonyms TEXT[], xrefs TEXT[], equivalents TEXT[], semantic_types TEXT[], definition TEXT,
        description TEXT""",
    "retired": "source TEXT, id TEXT, replaced_by TEXT",
    "edges": "source TEXT, type TEXT, head TEXT, tail TEXT, directed BOOLEAN",
    "sources": "source TEXT, stamp TEXT, release TEXT, encode_descriptions BOOLEAN",
}


def create_tables(db: Database) -> None:
    for name, columns in TABLES.items():
        db.execute(f"CREATE TABLE IF NOT EXISTS knowledge_{name} ({columns})")


class Staging:
    """Holds one source's rows in temporary tables, so that a source that fails to read replaces nothing."""

    def __init__(self, db: Database, source: str, cache: Path) -> None:
        self.db = db
        self.source = source
        self.cache = cache  # a folder for what a reader downloads
        for name, columns in TABLES.items():
            db.execute(f"CREATE TEMP TABLE IF NOT EXISTS staged_{name} ({columns})")

    def add(self, table: str, query: str, parameters: Any = None) -> int:
        """Columns are matched by name, and those left out are null. Returns the number of rows."""
        insert = (
            f"INSERT INTO staged_{table} BY NAME SELECT {literal(self.source)} AS source, * FROM ({query})"
        )
        return int(self.db.execute(insert, parameters).fetchall()[0][0])

    def add_rows(self, table: str, rows: Sequence[dict[str, Any]]) -> None:
        import pyarrow as pa

        if rows:
            with registered(self.db, "python_rows", pa.Table.from_pylist(rows)):
                self.add(table, "FROM python_rows")

    def count(self, table: str) -> int:
        query = f"SELECT count(*) FROM staged_{table} WHERE source = ?"
        return int(self.db.execute(query, [self.source]).fetchall()[0][0])


@contextmanager
def registered(db: Database, name: str, table: Any) -> Iterator[None]:
    db.register(name, table)
    try:
        yield
    finally:
        db.unregister(name)


def adopt_staged(db: Database, unchanged: Collection[str]) -> None:
    """Afterwards the tables hold the staged sources and the unchanged ones, and no others."""
    for name, columns in TABLES.items():
        db.execute(
            f"DELETE FROM knowledge_{name} WHERE source NOT IN (SELECT unnest(?::TEXT[]))", [list(unchanged)]
        )
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS staged_{name} ({columns})")
        db.execute(f"INSERT INTO knowledge_{name} FROM staged_{name}")


def drop_staged(db: Database) -> None:
    for name in TABLES:
        db.execute(f"DROP TABLE IF EXISTS staged_{name}")
