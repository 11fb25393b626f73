"""Keeps each version of a record once, and decides which is the current one.

The later `updated_at` wins, else the later export. A version remembers the first export that gave it and the
last that confirmed it, so the result depends on neither paths nor the order in which the files came.
"""

from wardgraph.ingest.records import rereading
from wardgraph.ingest.records.contract import Kind
from wardgraph.support.sql import Database, literal

CONFLICT = (
    "another row of this ingest gives the same record differently; "
    "add updated_at or an id, or put each export's date in its file's name"
)


def merge(db: Database, kind: Kind, ingest: int) -> int:
    """Moves `new_KIND` into the ledger. Returns how many of its rows are versions since replaced.

    Hashes narrow the rows down to the few that need a decision, and none is stored.
    """
    table, new, key = kind.table, f"new_{kind.name}", kind.key
    _set_aside_known(db, kind)
    db.execute("CREATE OR REPLACE TEMP TABLE contested (key_hash UBIGINT)")
    rereading.retract(db, kind)
    db.execute(f"""
        INSERT INTO contested
            SELECT hash({key}) AS key_hash FROM {new} GROUP BY ALL HAVING count(*) > 1
            UNION SELECT hash({key}) FROM {table} WHERE hash({key}) IN (SELECT hash({key}) FROM {new});
        INSERT INTO {table} BY NAME SELECT * EXCLUDE (file, reason) REPLACE (true AS current)
            FROM {new} ANTI JOIN contested ON key_hash = hash({key});
    """)
    replaced = 0
    if db.execute("SELECT 1 FROM contested UNION ALL SELECT 1 FROM known LIMIT 1").fetchall():
        _add_rivals(db, kind)
        _confirm(db, kind, ingest)
        elect(db, kind, "SELECT key_hash FROM contested UNION SELECT key_hash FROM revived")
        replaced = db.execute(f"""
            SELECT count(*) FROM {table} WHERE NOT current AND (rowid IN (SELECT at_row FROM known)
                OR hash({kind.content}) IN (SELECT digest FROM rivals))
        """).fetchall()[0][0]
    for name in ("contested", "known", "rivals", "revived", new):
        db.execute(f"DROP TABLE IF EXISTS {name}")
    return int(replaced)


def _set_aside_known(db: Database, kind: Kind) -> None:
    """Moves the rows that the ledger holds already to `known`, and notes where they now stand."""
    table, new, content = kind.table, f"new_{kind.name}", kind.content
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE known AS
        FROM (SELECT rowid AS at_new, hash({content}) AS digest, file, export, seen, place, origin, reading
              FROM {new})
        JOIN (SELECT rowid AS at_row, hash({content}) AS digest, hash({kind.key}) AS key_hash, current,
                  export AS had_export, confirmed AS had_confirmed, seen AS had_seen FROM {table})
            USING (digest);
        DELETE FROM {new} WHERE rowid IN (SELECT at_new FROM known);
        UPDATE {table} SET seen = now.seen, place = now.place, origin = now.origin, reading = now.reading
        FROM (
            SELECT at_row, unnest(max({{seen: seen, place: place, origin: origin, reading: reading}}))
            FROM known JOIN exports own USING (export) JOIN exports had ON had.export = had_export
            WHERE own.source = had.source GROUP BY at_row) now
        WHERE {table}.rowid = at_row;
    """)


def _add_rivals(db: Database, kind: Kind) -> None:
    """Stores the new versions of contested records, unless nothing tells which of the latest is right."""
    table, content = kind.table, kind.content
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE rivals AS
        SELECT new.*, new.rowid AS at_new, hash({kind.key}) AS key_hash, hash({content}) AS digest,
            first.rank AS first_rank, last.rank, last.whole, false AS conflict
        FROM new_{kind.name} new JOIN exports first USING (export) JOIN exports last
            ON last.export = confirmed
        WHERE hash({kind.key}) IN (FROM contested);

        CREATE OR REPLACE TEMP TABLE distinct_rivals AS
        SELECT key_hash, digest, updated_at, deleted, arg_min(export, first_rank) AS export,
            arg_max(at_new, (rank, -place)) AS at_new, arg_max(whole, rank) AS whole
        FROM rivals GROUP BY ALL;

        UPDATE rivals SET conflict = true WHERE digest IN (
            SELECT digest FROM distinct_rivals own WHERE NOT deleted AND NOT EXISTS (
                FROM distinct_rivals other WHERE other.key_hash = own.key_hash AND CASE
                    WHEN other.deleted AND other.updated_at IS NULL THEN NOT follows(own.whole, other.whole)
                    WHEN other.updated_at IS DISTINCT FROM own.updated_at
                        THEN other.updated_at > own.updated_at OR own.updated_at IS NULL
                    ELSE other.deleted OR follows(other.whole, own.whole) END)
            QUALIFY count(*) OVER (PARTITION BY key_hash) > 1);

        INSERT INTO new_rejects BY NAME
            SELECT file, place, {literal(CONFLICT)} AS reason, concat_ws(',', {content}) AS content
            FROM rivals WHERE conflict;
        DELETE FROM rivals WHERE conflict;
        INSERT INTO {table} BY NAME
            SELECT {content}, first.export, confirmed, seen, place, origin, reading, false AS current
            FROM rivals JOIN (SELECT at_new, export FROM distinct_rivals) first USING (at_new);
        DROP TABLE distinct_rivals;
    """)


def _confirm(db: Database, kind: Kind, ingest: int) -> None:
    """Notes the new exports that repeat a known version.

    A replaced version comes back only where the record has really changed back. A file that merely goes on
    saying it, or that brings nothing new, is an old export under another name.
    """
    table, key = kind.table, kind.key
    repeats = f"""(SELECT known.*, rank, whole, dated, appended FROM known JOIN exports USING (export)
        WHERE ingest = {ingest})"""
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE revived AS
        WITH held AS (
            SELECT hash({key}) AS key_hash, last.dated, [first.file, last.file] AS files
            FROM {table} JOIN exports first USING (export) JOIN exports last ON last.export = confirmed
            WHERE current AND hash({key}) IN (SELECT key_hash FROM known WHERE NOT current)),
        with_news AS (
            SELECT DISTINCT file FROM new_{kind.name} WHERE confirmed IN (
                SELECT export FROM exports WHERE ingest = {ingest})
            AND (hash({key}) NOT IN (FROM contested) OR rowid IN (SELECT at_new FROM rivals)))
        SELECT own.* FROM {repeats} own JOIN held USING (key_hash)
        ANTI JOIN (FROM known WHERE current) USING (key_hash, file)
        WHERE NOT own.current AND (own.dated <> held.dated OR appended OR list_contains(held.files, own.file)
            OR (own.file IN (FROM with_news) AND NOT EXISTS (
                FROM exports had WHERE had.file = own.file
                    AND had.export IN (had_export, had_confirmed, had_seen))));

        UPDATE {table} SET confirmed = said.export FROM (
            SELECT at_row, arg_max(own.export, own.rank) AS export
            FROM (FROM {repeats} WHERE current UNION ALL FROM revived) own
            JOIN exports had ON had.export = had_confirmed AND own.rank > had.rank
            ANTI JOIN (SELECT key_hash, digest, whole FROM rivals
                       UNION SELECT key_hash, digest, whole FROM revived) rival
                ON rival.key_hash = own.key_hash AND rival.digest <> own.digest
                    AND NOT follows(own.whole, rival.whole)
            GROUP BY at_row) said
        WHERE {table}.rowid = at_row;

        UPDATE {table} SET export = said.export FROM (
            SELECT at_row, arg_min(own.export, own.rank) AS export FROM {repeats} own
            JOIN exports had ON had.export = had_export AND own.rank < had.rank GROUP BY at_row) said
        WHERE {table}.rowid = at_row;
    """)


def elect(db: Database, kind: Kind, key_hashes: str) -> None:
    """Marks the current version of these records. A deletion with no time undoes all that came before it."""
    table, key = kind.table, kind.key
    db.execute(f"""
        UPDATE {table} SET current = wins FROM (
            WITH versions AS (
                SELECT {table}.rowid AS at_row, json_array({key}) AS key, updated_at, deleted, last.whole,
                    last.rank, first.rank AS first_rank, deleted AND updated_at IS NULL AS undoes,
                    row({kind.content}) AS content
                FROM {table} JOIN exports first USING (export) JOIN exports last ON last.export = confirmed
                WHERE hash({key}) IN ({key_hashes}))
            SELECT at_row, 1 = row_number() OVER (PARTITION BY key ORDER BY
                EXISTS (FROM versions other WHERE other.key = own.key AND other.undoes AND NOT own.undoes
                    AND NOT follows(own.whole, other.whole)),
                updated_at DESC NULLS LAST, deleted AND NOT undoes DESC, rank DESC, first_rank DESC,
                content) AS wins
            FROM versions own)
        WHERE {table}.rowid = at_row AND current <> wins
    """)


def remove(db: Database, kind: Kind, condition: str) -> None:
    """Takes versions out as if they had never been read: what they had replaced is current again."""
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE vacated AS
            SELECT hash({kind.key}) FROM {kind.table} WHERE current AND ({condition});
        DELETE FROM {kind.table} WHERE {condition};
    """)
    elect(db, kind, "FROM vacated")
