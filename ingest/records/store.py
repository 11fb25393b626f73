"""Changes to the ledger's records that come from the user and not from a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.records import exports, forgetting, versions
from wardgraph.ingest.records.contract import KINDS
from wardgraph.ingest.records.rejects import UNUSED
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.errors import InputError
from wardgraph.support.sql import literal

_ALL_ROWS = " UNION ALL ".join(
    f"SELECT export, namespace, patient_id, time, relative, current FROM {kind.table}"
    for kind in KINDS.values()
)


def withdraw_source(ledger: Ledger, name: str) -> None:
    if not ledger.value("SELECT count(*) FROM record_files WHERE source = ?", [name]):
        raise InputError(f"The graph holds no records named '{name}'. `wardgraph status` lists the sources.")
    mine = f"file IN (SELECT file FROM record_files WHERE source = {literal(name)})"
    its_exports = f"(SELECT export FROM record_exports WHERE {mine})"
    with ledger.transaction():
        for kind in KINDS.values():
            # A row that two sources of one namespace hold alike is stored once, and passes to the other.
            ledger.db.execute(f"""
                UPDATE {kind.table} SET confirmed = export WHERE confirmed IN {its_exports};
                UPDATE {kind.table} SET export = confirmed WHERE export IN {its_exports};
            """)
            versions.remove(ledger.db, kind, f"export IN {its_exports}")
        ledger.db.execute(f"""
            DELETE FROM record_rejects WHERE {mine};
            DELETE FROM record_unused WHERE {mine};
            DELETE FROM record_exports WHERE {mine};
            DELETE FROM state WHERE name = {literal(f"unread:{name}")};
            UPDATE record_files SET settings = '' WHERE namespace IN (SELECT namespace FROM record_files
                WHERE {mine});
            DELETE FROM record_files WHERE {mine};
        """)
        ledger.advance("ingest")


def list_as_forgotten(ledger: Ledger, forgotten: Path, patients: Sequence[str]) -> None:
    """Each is an id or, where several namespaces have it, `namespace:id`. One wrong id lists nobody."""
    forgetting.extend_list(
        forgotten, {entry for each in patients for entry in _entries(ledger, forgotten, each)}
    )


def _entries(ledger: Ledger, forgotten: Path, patient: str) -> list[forgetting.Entry]:
    found = ledger.db.execute(
        f"SELECT DISTINCT namespace, 'patient', patient_id FROM ({_ALL_ROWS}) WHERE ? IN (patient_id, "
        "namespace || ':' || patient_id)",
        [patient],
    ).fetchall()
    if len(found) > 1:
        raise InputError(
            f"That id is in the namespaces {', '.join(sorted(row[0] for row in found))}. "
            "Give it as namespace:id."
        )
    listed = [
        entry
        for entry in forgetting.read_list(forgotten)
        if entry[1] == "patient" and patient in (entry[2], f"{entry[0]}:{entry[2]}")
    ]
    if not found and not listed:
        raise InputError("No patient has that id. Check it against the records' patient_id.")
    return found


def remove_forgotten(ledger: Ledger, forgotten: Path, sources: Sequence[RecordsSource]) -> None:
    with ledger.transaction():
        forgetting.mark_sources(ledger.db, forgotten, sources)
        forgetting.purge(ledger.db, forgotten)
        forgetting.blank_rejects(ledger.db, forgotten)
        ledger.advance("ingest")


def compact(ledger: Ledger) -> None:
    ledger.compact()
    exports.prepare_order(ledger)  # the new connection has no views


def describe_sources(ledger: Ledger) -> list[dict[str, Any]]:
    """Each source's counts and newest dated record, so that a dead feed shows. Needs the table `waiting`."""
    rows = ledger.db.execute(f"""
        SELECT {{records: records, rows: coalesce(rows, 0), rejected: coalesce(rejected, 0),
            waiting: coalesce(waiting, 0), waiting_because: reasons, newest_record: newest_record}}
        FROM (SELECT DISTINCT source AS records FROM record_files)
        LEFT JOIN (
            SELECT source AS records, count(*) FILTER (current) AS rows, strftime(
                make_timestamp(1000000 * max(time) FILTER (NOT relative)),
                    '%Y-%m-%dT%H:%M:%SZ') AS newest_record
            FROM exports JOIN ({_ALL_ROWS}) USING (export) GROUP BY ALL) USING (records)
        LEFT JOIN (SELECT source AS records, count(*) AS rejected FROM record_rejects
            JOIN record_files USING (file)
            GROUP BY ALL) USING (records)
        LEFT JOIN (SELECT records, sum(rows) AS waiting,
                string_agg(concat(rows, ' ', kind, ': ', reason), '; ' ORDER BY kind, reason) AS reasons
            FROM waiting GROUP BY ALL) USING (records)
        ORDER BY records
    """)
    return [row for (row,) in rows.fetchall()]


def passed_over(ledger: Ledger) -> dict[str, str]:
    """By source, how many files, columns and variables are not read."""
    rows = ledger.db.execute(f"""
        SELECT records, string_agg(concat(count, ' ', what, CASE WHEN count > 1 THEN 's' END),
            ', ' ORDER BY what)
        FROM (SELECT records, what, count(DISTINCT coalesce(name, file)) AS count FROM {UNUSED} GROUP BY ALL)
        GROUP BY records
    """)
    return dict(rows.fetchall())
