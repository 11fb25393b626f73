"""When each version of a record was current, so that a prediction sees the record as it then stood."""

from collections.abc import Sequence

from wardgraph.ingest.records.contract import EVENTS, KINDS, Kind
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database, literal

_DAY = 86400


def create_views(db: Database, sources: Sequence[RecordsSource]) -> None:
    """`live_KIND` holds the current records.

    For events it also holds the earlier versions, with their `replaced_at`, and `updated_at` is when a
    version took effect.
    """
    loaded = ", ".join(literal(source.name) for source in sources if source.updated_at == "load-time")
    is_load = f"export IN (SELECT export FROM exports WHERE source IN ({loaded}))" if loaded else "false"
    for kind in KINDS.values():
        rows = f"FROM {kind.table} WHERE current AND NOT deleted"
        if kind in EVENTS:
            rows = f"""
                SELECT * REPLACE (CASE WHEN NOT ({is_load}) THEN updated_at END AS updated_at),
                    NULL::BIGINT AS replaced_at {rows}"""
            if db.execute(f"SELECT 1 FROM {kind.table} WHERE NOT current LIMIT 1").fetchall():
                _trace(db, kind, is_load)
                rows += f"""
                    AND rowid NOT IN (SELECT at_row FROM history_{kind.name}) UNION ALL
                    SELECT record.* REPLACE (since AS updated_at), replaced_at
                    FROM {kind.table} record JOIN history_{kind.name} ON record.rowid = at_row"""
        db.execute(f"CREATE OR REPLACE TEMP VIEW live_{kind.name} AS {rows}")


def _trace(db: Database, kind: Kind, is_load: str) -> None:
    """A change takes effect at its `updated_at` or, in a feed of dated exports, at its export's date.

    One with neither is a correction, which holds from the start. So is the move to another patient.
    """
    table, key = kind.table, kind.key
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE history_{kind.name} AS
        WITH versions AS (
            SELECT {table}.rowid AS at_row, json_array({key}) AS key, hash({kind.payload}) AS payload,
                current,
                patient_id, stay_id, known_at, updated_at, rank, dated, {is_load} AS is_load
            FROM {table} JOIN exports USING (export)
            WHERE NOT deleted AND hash({key}) IN (SELECT hash({key}) FROM {table} WHERE NOT current)),
        ordered AS (
            SELECT own.*, row_number() OVER by_age AS place, own.payload IS DISTINCT FROM
                lag(own.payload) OVER by_age AS differs, min(own.dated) OVER (PARTITION BY key) AS first_dated
            FROM versions own JOIN versions now USING (key)
            WHERE now.current AND (own.current
                OR coalesce(own.patient_id = now.patient_id, own.stay_id = now.stay_id))
            WINDOW by_age AS (PARTITION BY key ORDER BY own.current, own.updated_at NULLS FIRST, own.rank,
                own.at_row)),
        timed AS (
            SELECT *, sum(differs::INT) OVER (PARTITION BY key ORDER BY place) AS wording,
                CASE WHEN place > 1 OR NOT is_load THEN coalesce(updated_at, CASE
                    WHEN dated > first_dated AND coalesce(first_dated < known_at + {30 * _DAY}, true)
                    THEN dated END) END AS since
            FROM ordered),
        wordings AS (  -- a new stamp on the same content changes nothing
            SELECT key, wording, arg_max(at_row, place) AS at_row, arg_min_null(since, place) AS since
            FROM timed GROUP BY ALL)
        SELECT at_row, since, min(coalesce(since, -1e15::BIGINT)) OVER (PARTITION BY key ORDER BY wording
            ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS replaced_at
        FROM wordings
    """)


def check_stamps(db: Database, kind: Kind, base: int, where: str) -> None:
    """Stops if most rows of a file bear an `updated_at` that looks like the time of a bulk load.

    Taken for an edit time, it would hide them from every prediction.
    """
    table, key = kind.table, kind.key
    rows, late, spread = db.execute(f"""
        WITH ends AS (SELECT namespace, stay_id, "end" AS discharge FROM record_stays
                      WHERE current AND NOT relative),
        stamped AS (
            SELECT updated_at // {_DAY} AS day, coalesce(known_at, discharge) AS happened,
                CASE WHEN hash({key}) NOT IN (SELECT hash({key}) FROM {table} GROUP BY ALL
                    HAVING min(hash({kind.payload})) <> max(hash({kind.payload})))
                THEN updated_at - happened END AS delay
            FROM {table} LEFT JOIN ends USING (namespace, stay_id)
            WHERE seen = {base} AND current AND NOT deleted AND NOT relative)
        SELECT count(happened), count(*) FILTER (suspect),
            max(happened) FILTER (suspect) - min(happened) FILTER (suspect)
        FROM (SELECT *, delay > {30 * _DAY} OR (delay > {_DAY} AND day = (SELECT mode(day) FROM stamped))
                  AS suspect FROM stamped)
    """).fetchall()[0]
    if late >= 3 and 2 * late > rows and spread > 2 * _DAY:
        raise InputError(
            f"{where}: {late:,} of {rows:,} rows have an updated_at long after their own time. Is it an edit "
            'time or a load time? Set updated_at = "edit-time" for these records, and a prediction sees a '
            'row only from then, or "load-time", and it only orders the versions. Nothing was stored.'
        )
