"""Finds out which of a source's files are new, changed, appended to, moved or copied."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.records import exports
from wardgraph.ingest.records.contract import Input
from wardgraph.ingest.records.exports import Export, FileState
from wardgraph.ingest.records.readers import reader_of
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.digests import code_digest, fingerprint, stamp

_NOT_READ_WITH = {"path", "outcomes", "notes", "max_rejected", "files", "updated_at", "unrelated_to"}


class Changed(NamedTuple):
    """A file to read."""

    path: Path
    state: FileState
    old: FileState
    earlier_rows: int = 0  # these were there last time
    cut_short: bool = False  # the row after them was read before it was whole
    moved: bool = False

    @property
    def is_reread(self) -> bool:
        return self.state.base == self.old.base and self.state.settings != self.old.settings


def settings_of(source: RecordsSource) -> str:
    """A digest of all that decides how the source's files are read."""
    code = code_digest(reader_of(source), "ingest.records.results", "support.tables", "language.curies")
    return fingerprint(code, source.model_dump_json(exclude=_NOT_READ_WITH, exclude_defaults=True))


def name_of(source: RecordsSource, path: Path) -> str:
    inside = next((place for place in source.places if path != place and path.is_relative_to(place)), None)
    return path.relative_to(inside).as_posix() if inside else path.name


class Catalogue:
    def __init__(self, ledger: Ledger, ingest: int) -> None:
        self.ledger, self.ingest = ledger, ingest
        self.before = [FileState(*row) for row in ledger.db.execute("FROM record_files").fetchall()]
        self.known = {(state.source, state.path, state.role): state for state in self.before}
        self.by_content: dict[tuple[str, str], list[FileState]] = defaultdict(list)
        for state in self.before:
            self.by_content[state.source, state.sha256].append(state)
        self.last_file = max((state.file for state in self.before), default=0)
        self.last_export = ledger.value("SELECT coalesce(max(export), 0) FROM record_exports")
        self.states: dict[int, FileState] = {}  # to be saved
        self.tables: list[Export] = []
        self.others: list[Export] = []

    def changed(
        self, source: RecordsSource, inputs: Sequence[Input]
    ) -> Iterator[tuple[Input, list[Changed]]]:
        named = [(entry, {name_of(source, path): path for path in entry.paths}) for entry in inputs]
        present = {name for _, paths in named for name in paths}
        settings = settings_of(source)
        for entry, paths in named:
            found = (self._examine(source, settings, entry, *each, present) for each in paths.items())
            if changed := list(filter(None, found)):
                yield entry, changed

    def _examine(
        self, source: RecordsSource, settings: str, entry: Input, name: str, path: Path, present: set[str]
    ) -> Changed | None:
        # Format 1 did not record which table a file serves.
        old = self.known.get((source.name, name, entry.role)) or self.known.pop((source.name, name, ""), None)
        stamped = stamp([path])
        if old and (old.settings, old.stamp) == (settings, stamped):
            return None
        state, added = exports.examine(path, old or FileState(0, source.name, source.space, name, entry.role))
        state = state._replace(
            role=entry.role,
            settings=settings,
            stamp=stamped,
            dated=exports.date_in_name(name, source.date_order),
            modified=min(path.stat().st_mtime, time.time()),
        )
        moved = False
        if not old:
            twin = self._twin(state, entry, present)
            moved = bool(twin and twin.path not in present and twin.file not in self.states)
            self.last_file += not moved
            old, added = (twin, b"") if twin else (state._replace(settings=""), None)
            file = old.file if moved else self.last_file
            state = state._replace(file=file, export=old.export, base=old.base, last_row=old.last_row)
        self.states[state.file] = state
        # A small file's path says whose it is, so it is read again in its new place.
        if added == b"" and old.settings == settings and not (moved and entry.load):
            return None
        if added == b"":
            return Changed(path, state, old, old.last_row, moved=moved and bool(entry.load))
        self.last_export += 1
        appended = bool(added and not entry.load)
        state = state._replace(export=self.last_export, base=old.base if appended else self.last_export)
        self.states[state.file] = state
        export = Export(state.export, state.file, self.ingest, state.dated, state.modified, appended)
        (self.others if entry.load else self.tables).append(export)
        if not (added and appended):
            return Changed(path, state, old)
        cut_short = old.last_row_open and added not in b"\r\n"
        return Changed(path, state, old, max(old.last_row - cut_short, 0), cut_short)

    def _twin(self, state: FileState, entry: Input, present: set[str]) -> FileState | None:
        """The known file that this one is a copy of. Two nights' exports may be alike, and are still two."""
        for twin in self.by_content[state.source, state.sha256]:
            if entry.load:
                alike = (
                    twin.modified == state.modified
                    and twin.path not in present
                    and twin.file not in self.states
                )
            else:
                alike = (
                    twin.modified == state.modified
                    or None in (twin.dated, state.dated)
                    or twin.dated == state.dated
                )
            if alike and twin.role in (state.role, ""):
                return twin
        return None

    def left_behind(self, source: RecordsSource) -> int:
        """Counts, once, the files that were read under other settings and are no longer there."""
        settings = settings_of(source)
        gone = [
            state
            for state in self.before
            if state.source == source.name and state.file not in self.states and state.settings != settings
        ]
        self.states |= {state.file: state._replace(stamp="") for state in gone if state.stamp}
        return sum(bool(state.stamp) for state in gone)

    def save(self) -> None:
        if self.states:
            self.ledger.register("states", list(self.states.values()))
            self.ledger.db.execute("""
                DELETE FROM record_files WHERE file IN (SELECT file FROM states);
                INSERT INTO record_files BY NAME FROM states;
            """)
        exports.add_exports(self.ledger, self.tables, self.others)
