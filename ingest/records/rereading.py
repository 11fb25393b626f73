"""Rows that are read again under other settings, or by another release, replace their earlier reading.

A new reading is no new version: it takes the place that the old one had among the record's versions.
"""

from wardgraph.ingest.records.contract import Kind
from wardgraph.support.sql import Database

FORMAT_1 = 0  # the `reading` of rows that were stored with no `origin`
_IN_FORMAT_1 = {  # what such a row shares with its new reading, of the kinds that have gained fields
    "stays": 'patient_id, time, "end", age, died, transferred, part_of, kind',
    "observations": "variable, value",
    "medications": "drug",
}


def retract(db: Database, kind: Kind) -> None:
    """Needs the table `reread` (source, reading, base): `base` is set for a file whose content is as before.

    Rows that read the same as before have left `new_KIND`, and have the new `reading` in the ledger.
    Records that lose their current version are added to `contested`.
    """
    table, new, key = kind.table, f"new_{kind.name}", kind.key
    stale = f"""
        {table} JOIN exports USING (export)
            JOIN (SELECT DISTINCT source, reading AS now FROM reread) USING (source)
        WHERE reading <> now
    """
    if not db.execute(f"SELECT 1 FROM {stale} LIMIT 1").fetchall():
        return
    shared = _IN_FORMAT_1.get(kind.name, kind.content)
    likeness = f"hash(namespace, id, coalesce(stay_id, patient_id), known_at, updated_at, deleted, {shared})"
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE stale AS
        SELECT {table}.rowid AS at_row, hash({key}) AS key_hash, current, now, export, confirmed, seen, place,
            origin, CASE reading WHEN {FORMAT_1} THEN {likeness} END AS likeness FROM {stale};

        CREATE OR REPLACE TEMP TABLE same_row AS
        WITH new AS (SELECT rowid AS at_new, reading AS now, seen, place, origin, {likeness} AS likeness
                     FROM {new})
        SELECT at_new, at_row, export, confirmed, true AS same_cells FROM new JOIN stale USING (now, origin)
        UNION ALL SELECT at_new, at_row, export, confirmed, true FROM new JOIN stale USING (now, likeness)
        UNION ALL SELECT at_new, at_row, export, confirmed, false FROM new JOIN stale USING (seen, place);

        UPDATE {new} SET export = had.export, confirmed = had.confirmed FROM (
            SELECT at_new, unnest(max({{same_cells: same_cells, confirmed: confirmed, export: export}}))
            FROM same_row GROUP BY at_new) had
        WHERE {new}.rowid = at_new;

        CREATE OR REPLACE TEMP TABLE retracted AS FROM stale
        WHERE at_row IN (SELECT at_row FROM same_row) OR seen IN (SELECT base FROM reread);

        -- Where the record itself was misread, as its id or time, its earlier versions go with it.
        DELETE FROM {table} WHERE rowid IN (SELECT at_row FROM retracted) OR hash({key}) IN (
            SELECT key_hash FROM retracted WHERE current
            EXCEPT SELECT hash({key}) FROM {new}
            EXCEPT SELECT key_hash FROM known);

        INSERT INTO contested SELECT key_hash FROM retracted WHERE current;
        DROP TABLE stale; DROP TABLE same_row; DROP TABLE retracted;
    """)
