"""Reads the files that changed into the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.records import forgetting, history, rejects, versions
from wardgraph.ingest.records.catalogue import Catalogue, Changed, name_of, settings_of
from wardgraph.ingest.records.contract import EVENTS, KINDS, Input
from wardgraph.ingest.records.readers import inputs_of
from wardgraph.ingest.records.results import ResultStage
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.ingest.records.staging import Stage
from wardgraph.support.digests import stamp
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log, progress
from wardgraph.support.sql import literal
from wardgraph.support.tables import Table, malformed_rows, scan

TOLERATED_REJECTS = 3  # so that a totals row does not fail a small file


@dataclass
class FileReport:
    """Of the rows that were new to this ingest, each is accepted, rejected or skipped (empty, or of no use
    here).
    """

    source: str
    file: str
    rows: int = 0
    accepted: int = 0
    rejected: int = 0
    skipped: int = 0


class _Staged(NamedTuple):
    """A row of `staged_files`."""

    file: int
    export: int
    base: int
    earlier_export: int
    earlier_rows: int
    reading: int


class _Reread(NamedTuple):
    source: str
    reading: int
    base: int | None


@dataclass
class _Reading:
    source: RecordsSource
    report: FileReport
    files: list[Changed]
    after_row: int = 0
    last_row: int = 0
    mapped: int = 0  # rows that gave at least one record, good or bad
    malformed: int = 0
    kinds: set[str] = field(default_factory=set)
    stamped: bool = False  # it has `updated_at`

    @property
    def mine(self) -> str:
        return f"file IN (SELECT unnest({[each.state.file for each in self.files]}))"

    @property
    def staged(self) -> str:
        return " UNION ALL ".join(
            f"SELECT file, place, reason FROM new_{name} WHERE {self.mine}" for name in self.kinds
        )


def _reading_number(source: RecordsSource) -> int:
    return int(settings_of(source)[:8], 16) or 1


class Intake:
    """One ingest's reading. Run it in a ledger transaction, so that a refused ingest stores nothing."""

    def __init__(self, ledger: Ledger, forgotten: Path, reports: Path) -> None:
        self.ledger, self.db, self.forgotten, self.reports = ledger, ledger.db, forgotten, reports
        self.ingest = int(ledger.get("ingest") or 0) + 1
        self.catalogue = Catalogue(ledger, self.ingest)
        self.readings: list[_Reading] = []
        self.outdated = 0  # new rows for which the ledger has a later version

    def run(self, sources: Sequence[RecordsSource]) -> list[FileReport]:
        self._check_names(sources)
        unread_changed = False
        for source, (inputs, unread) in [(source, inputs_of(source)) for source in sources]:
            self.db.execute(f"SET TimeZone = {literal(source.time_zone)}")
            unread_changed |= rejects.note_unread(
                self.ledger, source.name, [name_of(source, path) for path in unread]
            )
            for entry, changed in self.catalogue.changed(source, inputs):
                # Small files are named after patients, and logs are not.
                report = FileReport(source.name, "record files" if entry.load else changed[0].state.path)
                with progress(f"Reading {source.name}, {report.file}"):
                    self._stage(_Reading(source, report, changed), entry)
            if gone := self.catalogue.left_behind(source):
                log.warning(
                    "%s: %d files were read with other settings or an earlier release, and are gone. Their "
                    "records stay as they were read; put the files back to read them again.",
                    source.name,
                    gone,
                )
        self.db.execute("SET TimeZone = 'UTC'")
        self.catalogue.save()
        if self.readings:
            self._merge(sources)
        if self.catalogue.states or unread_changed or not (self.reports / rejects.PASSED_OVER).exists():
            rejects.write_reports(self.ledger, self.reports)
        for reading in self.readings:
            self._count(reading)
        return [reading.report for reading in self.readings]

    def _check_names(self, sources: Sequence[RecordsSource]) -> None:
        listed = {(source.name, source.space) for source in sources}
        for name, namespace in sorted(
            {(state.source, state.namespace) for state in self.catalogue.before} - listed
        ):
            raise InputError(
                f"The graph holds the records '{name}' (namespace '{namespace}'), "
                "which the project file no longer "
                f"lists. Put the entry back, or remove them with `wardgraph withdraw {name}`."
            )

    def _stage(self, reading: _Reading, entry: Input) -> None:
        db, source = self.db, reading.source
        if not self.readings:
            db.execute("CREATE OR REPLACE TEMP TABLE new_rejects AS FROM record_rejects LIMIT 0")
            for kind in KINDS.values():
                db.execute(
                    f"CREATE OR REPLACE TEMP TABLE new_{kind.name} AS SELECT *, 0 AS file, '' AS reason "
                    f"FROM {kind.table} LIMIT 0"
                )
        self.readings.append(reading)
        self._take_back(reading.files)
        number = _reading_number(source)
        self.ledger.register(
            "staged_files",
            [
                _Staged(
                    each.state.file,
                    each.state.export,
                    each.state.base,
                    each.old.export,
                    each.earlier_rows,
                    number,
                )
                for each in reading.files
            ],
        )
        if not (entry.load or reading.files[0].is_reread):
            reading.after_row = reading.files[0].earlier_rows
        after_row = reading.after_row
        db.execute(
            f"DELETE FROM record_rejects WHERE {reading.mine} AND (place > {after_row} OR {after_row} = 0)"
        )
        variables: list[tuple[str, int]] = []
        if entry.load:
            table = entry.load(db, {each.state.file: each.path for each in reading.files})
            counts = db.execute("SELECT count(*), coalesce(max(_row), 0) FROM raw").fetchall()
            reading.report.rows, reading.last_row = counts[0]
        else:
            table, variables = self._load_table(reading, entry)
        for name, rows in entry.rows(table).items():
            stage = (ResultStage if name == "observations" else Stage)(
                db, KINDS[name], rows, source, entry, table.path
            )
            stage.insert(after_row)
            reading.kinds.add(name)
            reading.stamped |= "updated_at" in stage.given
        if self.ledger.value(f"SELECT 1 FROM ({reading.staged}) WHERE reason <> '' LIMIT 1"):
            cells = ", ".join(f"coalesce(c{index}, '')" for index in range(min(len(table.names), 500)))
            db.execute(f"""
                INSERT INTO new_rejects BY NAME
                SELECT file, place, reason, left(concat_ws(',', {cells}), 10000) AS content
                FROM raw JOIN (SELECT DISTINCT * FROM ({reading.staged}) WHERE reason <> '')
                    ON _file = file AND _row = place
            """)
        if not (entry.load or after_row):
            self._note_unused(reading, entry, table, variables)
        db.execute("DROP TABLE raw; DROP TABLE IF EXISTS worked_out")

    def _take_back(self, changed: list[Changed]) -> None:
        """Removes the rows that were read before they were whole, or from a path that has changed."""
        conditions = [
            f"(seen = {each.old.base} AND place = {each.old.last_row} AND export = {each.old.export})"
            for each in changed
            if each.cut_short
        ]
        if moved := [each.old.base for each in changed if each.moved]:
            conditions.append(f"seen IN (SELECT unnest({moved}))")
        for kind in KINDS.values() if conditions else ():
            versions.remove(self.db, kind, " OR ".join(conditions))

    def _load_table(self, reading: _Reading, entry: Input) -> tuple[Table, list[tuple[str, int]]]:
        """Also returns the variables that the entry's `where` left out, with their numbers of rows."""
        db, ((path, state, *_),) = self.db, reading.files

        def load(table: Table) -> tuple[Table, list[tuple[str, int]]]:
            where = entry.where(table) if entry.where else "true"
            db.execute(
                f"CREATE OR REPLACE TEMP TABLE raw AS SELECT {state.file} AS _file, * FROM {table.sql} "
                f"WHERE {where}"
            )
            name = f"CASE WHEN NOT ({where}) THEN {entry.variable(table)} END" if entry.variable else "NULL"
            rows = db.execute(
                f"SELECT {name}, count(*), max(_row) FROM {table.sql if entry.where else 'raw'} GROUP BY 1"
            ).fetchall()
            reading.last_row = max((last for *_, last in rows), default=0)
            return replace(table, sql="raw"), [(name, count) for name, count, _ in rows if name]

        table, left_out = scan(db, path, entry.header, load, reading.source.encoding)
        # A row that cannot be split has no place, so all are listed anew. Every line counts, because a stray
        # quotation mark swallows the rows after it.
        earlier = db.execute(
            f"DELETE FROM record_rejects WHERE file = {state.file} AND line > 0 RETURNING line"
        ).fetchall()
        if malformed := malformed_rows(db):
            db.execute(
                f"INSERT INTO new_rejects SELECT {state.file}, NULL, unnest(?), unnest(?), unnest(?)",
                [list(column) for column in zip(*malformed, strict=True)],
            )
        known = {line for (line,) in earlier if reading.after_row}
        reading.malformed = sum(
            content.count("\n") + 1 for line, _, content in malformed if line not in known
        )
        reading.report.rows = reading.last_row - reading.after_row + reading.malformed
        still_written = stamp([path]) != state.stamp
        self.catalogue.states[state.file] = state._replace(
            last_row=reading.last_row, last_row_open=state.last_row_open or still_written
        )
        return table, left_out

    def _note_unused(
        self, reading: _Reading, entry: Input, table: Table, variables: list[tuple[str, int]]
    ) -> None:
        if entry.variable and not entry.where:
            variables = self.db.execute(f"""
                SELECT {entry.variable(table)} AS name, count(*) FROM raw ANTI JOIN ({reading.staged})
                    ON _row = place
                WHERE name IS NOT NULL GROUP BY ALL
            """).fetchall()
        unused: list[tuple[str, str, int | None]] = [
            ("column", name, None) for name in table.unused().values()
        ]
        unused += [("sheet", name, None) for name in table.other_sheets]
        unused += [("variable", *each) for each in sorted(variables, key=lambda each: (-each[1], each[0]))]
        where = f"{reading.report.source}, {reading.report.file}"
        rejects.note_unused(self.ledger, reading.files[0].state.file, where, unused)

    def _merge(self, sources: Sequence[RecordsSource]) -> None:
        self.ledger.set("ingest", str(self.ingest))
        reread = {
            _Reread(reading.source.name, number, each.old.base if each.is_reread else None)
            for reading in self.readings
            for number in [_reading_number(reading.source)]
            for each in reading.files
        }
        self.ledger.register("reread", list(reread))
        with progress("Comparing with the ledger"):
            forgetting.follow_renames(self.db, self.forgotten, sources)
            if forgetting.purge(self.db, self.forgotten, ("new", "record")):
                self.ledger.set("forgotten", None)
            for reading in self.readings:
                places = (
                    f"{reading.staged} UNION ALL SELECT file, place, '' FROM new_rejects WHERE {reading.mine}"
                )
                bits = f"bit_count(bitstring_agg(place, 0, {reading.last_row + 1}))"
                by_file = f"SELECT {bits} AS rows FROM ({places}) GROUP BY file"
                reading.mapped = self.ledger.value(f"SELECT coalesce(sum(rows), 0) FROM ({by_file})")
            for name in sorted(set().union(*(reading.kinds for reading in self.readings))):
                self.db.execute(f"DELETE FROM new_{name} WHERE reason IS NOT NULL")
                self.outdated += versions.merge(self.db, KINDS[name], self.ingest)
            forgetting.blank_rejects(self.db, self.forgotten, "new_rejects")
            self.db.execute("INSERT INTO record_rejects FROM new_rejects; DROP TABLE new_rejects")
        for reading in self.readings:
            if reading.stamped and not reading.source.updated_at:
                for kind in (kind for kind in EVENTS if kind.name in reading.kinds):
                    where = f"{reading.report.source}, {reading.report.file}"
                    history.check_stamps(self.db, kind, reading.files[0].state.base, where)

    def _count(self, reading: _Reading) -> None:
        report, mine = reading.report, reading.mine
        unusable = self.ledger.value(
            f"SELECT count(DISTINCT (file, place)) FROM record_rejects WHERE {mine} "
            f"AND place > {reading.after_row}"
        )
        report.accepted, report.rejected = reading.mapped - unusable, unusable + reading.malformed
        report.skipped = report.rows - report.accepted - report.rejected
        allowed = reading.source.max_rejected * (report.accepted + report.rejected)
        if report.rejected > max(allowed, TOLERATED_REJECTS if report.accepted or reading.after_row else 0):
            reason = self.ledger.value(f"SELECT mode(reason) FROM record_rejects WHERE {mine}")
            raise InputError(
                f"{report.source}, {report.file}: {report.rejected:,} of {report.rows:,} rows cannot be used "
                f"(mostly: {reason}), so nothing was stored. Mend the rows listed in "
                f"{self.reports / rejects.REJECTS}, or raise `max_rejected`."
            )
