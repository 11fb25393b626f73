"""Migrations of the ledger. Each runs in one transaction with the record of its format."""

from collections.abc import Callable
from typing import NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.ingest.judge import edges
from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.records import contract, exports
from wardgraph.ingest.records.rereading import FORMAT_1
from wardgraph.ingest.records.staging import note_id
from wardgraph.ingest.records.variables import newly_listed
from wardgraph.support.formats import FORMAT, due
from wardgraph.support.progress import log
from wardgraph.support.sql import literal


class _Dated(NamedTuple):
    file: int
    dated: int | None


def prepare_ledger(ledger: Ledger, graph: Graph) -> None:
    """Makes a new ledger's tables, or brings an older one's up to date."""
    is_used = ledger.value("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'record_files'")
    found = int(ledger.get("format") or (1 if is_used else FORMAT))
    for number, migrate in due("The ledger", found, _MIGRATIONS):
        log.info("Upgrading the ledger to format %d", number)
        with ledger.transaction():
            migrate(ledger, graph)
            ledger.set("format", str(number))
    if ledger.get("format") != str(FORMAT):
        with ledger.transaction():
            contract.create_tables(ledger.db)
            edges.create_tables(ledger.db)
            ledger.set("format", str(FORMAT))
    exports.prepare_order(ledger)


def _to_format_2(ledger: Ledger, graph: Graph) -> None:
    """Rows belong to exports in place of files, and judgements move in from the graph."""
    db = ledger.db
    tables = [kind.table for kind in contract.KINDS.values()]
    for table in [*tables, "record_files"]:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    contract.create_tables(db)
    edges.create_tables(db)
    edges.take_from_graph(ledger, graph)
    files = db.execute("SELECT file, path FROM old_record_files").fetchall()
    ledger.register(
        "dates", [_Dated(file, exports.date_in_name(path)) for file, path in files] or [_Dated(0, 0)]
    )
    reads = " UNION ".join(f"SELECT file, ingest FROM old_{table}" for table in [*tables, "record_files"])
    db.execute(f"""
        INSERT INTO record_exports BY NAME
            SELECT row_number() OVER (ORDER BY ingest, file) AS export, export AS rank, *, false AS appended
            FROM ({reads}) JOIN dates USING (file);
        INSERT INTO record_files BY NAME
            SELECT old.* EXCLUDE (ingest), '' AS role, export, export AS base, dated
            FROM old_record_files old JOIN record_exports USING (file, ingest);
        DROP TABLE old_record_files;

        UPDATE old_record_notes SET id = {note_id("patient_id", "stay_id", "time", "relative", "text")}
            WHERE id = left(sha256(concat_ws(chr(31), patient_id, time, replace(text, chr(13), ''))), 24);
    """)
    _rename_variables(ledger)
    added = {
        "record_stays": 'CASE WHEN NOT relative AND "end" % 900 = 899 THEN true END AS whole_days,',
        "record_observations": "patient_id IS NOT NULL AS by_time,",
        "record_medications": "1 AS nth,",
    }
    for table in tables:
        db.execute(f"""
            INSERT INTO {table} BY NAME
            SELECT old.* EXCLUDE (file, place, ingest, current), {added.get(table, "")} min(export) AS export,
                max(export) AS confirmed, max(export) AS seen, arg_max(place, export) AS place,
                {FORMAT_1} AS reading, bool_or(current) AS current
            FROM old_{table} old JOIN record_exports USING (file, ingest) GROUP BY ALL;
            DROP TABLE old_{table};
        """)
    db.execute("""
        UPDATE written SET key = key[:-2] || ',true,0]' WHERE kind = 'series';
        UPDATE written SET digest = NULL
            WHERE kind IN ('patients', 'stays', 'notes', 'wards', 'series', 'facts', 'mentions');
        DELETE FROM state WHERE name LIKE 'synced:%' OR name = 'forgotten';
    """)


def _rename_variables(ledger: Ledger) -> None:
    held = ledger.db.execute("SELECT variable, unit, median(value) FROM old_record_observations GROUP BY ALL")
    for variable, unit, median in held.fetchall():
        if new := newly_listed(variable, unit, median):
            ledger.db.execute(
                f"""UPDATE old_record_observations
                SET variable = {literal(new.variable)}, unit = {literal(new.unit)},
                    label = CASE WHEN label = variable THEN {literal(new.label)} ELSE label END,
                    value = CASE WHEN {new.factor} = 1 THEN value
                        ELSE round(value * {new.factor} + {new.shift}, 6) END
                WHERE variable = ? AND unit IS NOT DISTINCT FROM ?""",
                [variable, unit],
            )


_MIGRATIONS: dict[int, Callable[[Ledger, Graph], None]] = {2: _to_format_2}
