"""Values kept under hashes of their keys. SQLite makes it safe against kills and other processes."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from wardgraph.support.errors import InputError
from wardgraph.support.files import private_folder

_KEYS_A_QUERY = 900


def _hash(key: str) -> bytes:
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=16).digest()


class HashStore:
    """Replaces other versions of itself. Holds no file open, so its folder may be wiped between calls."""

    def __init__(self, folder: Path, name: str, version: str) -> None:
        self._name = name
        self.path = folder / f"{name}-{version}.sqlite"

    def get(self, keys: Sequence[str]) -> list[bytes | None]:
        if not self.path.exists():
            return [None] * len(keys)
        hashes = [_hash(key) for key in keys]
        found: dict[bytes, bytes] = {}
        with self._open() as database:
            for start in range(0, len(hashes), _KEYS_A_QUERY):
                part = hashes[start : start + _KEYS_A_QUERY]
                marks = ",".join("?" * len(part))
                found.update(database.execute(f"SELECT key, value FROM item WHERE key IN ({marks})", part))
        return [found.get(key) for key in hashes]

    def add(self, items: dict[str, bytes]) -> None:
        """The first value stored for a key stays."""
        with self._open() as database, database:
            rows = ((_hash(key), value) for key, value in items.items())
            database.executemany("INSERT OR IGNORE INTO item VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        private_folder(self.path.parent)
        if not self.path.exists():
            for other in self.path.parent.glob(f"{self._name}-*.sqlite*"):
                if not other.name.startswith(self.path.name):
                    other.unlink(missing_ok=True)
            self.path.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database:
                database.execute("PRAGMA page_size = 32768")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS item (key BLOB PRIMARY KEY, value BLOB NOT NULL)"
                )
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"The cache {self.path} cannot be used ({error}); delete it and run again."
            ) from error
