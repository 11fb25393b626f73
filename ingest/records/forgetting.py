"""The list of forgotten patients, which keeps them out whatever later exports or backups hold.

Beside the ids, it holds what identifies their source under another name: its `folder`, the digest of
each `file` that gave their rows, and the namespaces that stood `beside` it and so are not the same.
"""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from wardgraph.ingest.records.contract import KINDS
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.errors import InputError
from wardgraph.support.files import replacing
from wardgraph.support.sql import Database

Entry = tuple[str, str, str]  # namespace; "patient", "stay", "folder", "file" or "beside"; value


def read_list(path: Path) -> set[Entry]:
    return {tuple(entry) for entry in json.loads(path.read_text())} if path.exists() else set()


def extend_list(path: Path, entries: set[Entry]) -> None:
    if not entries <= (listed := read_list(path)):
        with replacing(path) as file:
            file.write_text(json.dumps(sorted(listed | entries)))


def patients_of(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entry for entry in entries if entry[1] == "patient")


def _folder(path: Path, source: RecordsSource) -> str:
    return os.path.relpath(source.path, path.parent)


def _renamed(entries: set[Entry], old: str, new: str) -> set[Entry]:
    return {(new, what, value) for namespace, what, value in entries if namespace == old}


def _has_listed(db: Database, prefix: str, namespace: str, entries: set[Entry], old: str) -> bool:
    """Whether the namespace has a patient whose id is forgotten in `old`."""
    ids = [value for own, what, value in entries if (own, what) == (old, "patient")]
    ids = [value for value in ids if (namespace, "patient", value) not in entries]
    rows = " UNION ALL ".join(f"SELECT namespace, patient_id FROM {prefix}_{name}" for name in KINDS)
    found = f"SELECT 1 FROM ({rows}) WHERE namespace = ? AND patient_id IN (SELECT unnest(?::TEXT[])) LIMIT 1"
    return bool(db.execute(found, [namespace, ids]).fetchall())


def mark_sources(db: Database, path: Path, sources: Sequence[RecordsSource]) -> None:
    """Call it while the ledger holds the patients' rows. A restored one may know them by an older name."""
    entries = read_list(path)
    held = {
        namespace for (namespace,) in db.execute("SELECT DISTINCT namespace FROM record_files").fetchall()
    }
    listed = {entry[0] for entry in patients_of(entries)}
    for old in listed - held:
        for namespace in held:
            if (old, "beside", namespace) not in entries and _has_listed(
                db, "record", namespace, entries, old
            ):
                entries |= _renamed(entries, old, namespace)
    entries |= {(own, "beside", other) for own in listed & held for other in held - {own}}
    entries |= {
        (source.space, "folder", _folder(path, source)) for source in sources if source.space in listed
    }
    _load(db, entries)
    rows = " UNION ".join(f"SELECT namespace, patient_id, seen FROM {kind.table}" for kind in KINDS.values())
    found = db.execute(f"""
        SELECT DISTINCT f.namespace, 'file', sha256 FROM ({rows}) r
        JOIN forgotten f ON what = 'patient' AND f.namespace = r.namespace AND f.id = patient_id
        JOIN record_files ON base = seen
    """)
    extend_list(path, entries | set(found.fetchall()))


def follow_renames(db: Database, path: Path, sources: Sequence[RecordsSource]) -> None:
    """Carries the list over to a source that has come back under another name. Needs the tables new_KIND."""
    entries = read_list(path)
    spaces = {source.space for source in sources}
    for old in sorted({entry[0] for entry in patients_of(entries)}):
        for source in (each for each in sources if old not in (each.space, *each.unrelated_to)):
            digests = db.execute("SELECT sha256 FROM record_files WHERE source = ?", [source.name]).fetchall()
            apart = old in spaces or (old, "beside", source.space) in entries
            if any((old, "file", digest) in entries for (digest,) in digests) or (
                not apart and (old, "folder", _folder(path, source)) in entries
            ):
                entries |= _renamed(entries, old, source.space)
            elif apart:
                entries.add((old, "beside", source.space))
            elif _has_listed(db, "new", source.space, entries, old):
                raise InputError(
                    f"The records '{source.name}' hold the id of a patient who was forgotten in '{old}'. "
                    f'If they describe the same patients, give them namespace = "{old}"; '
                    f'if not, unrelated_to = ["{old}"]. Nothing was stored.'
                )
    extend_list(path, entries)


def purge(db: Database, path: Path, prefixes: tuple[str, ...] = ("record",)) -> int:
    """Deletes the listed patients' rows from the tables PREFIX_KIND. Returns how many the ledger held."""
    if not (entries := read_list(path)):
        return 0
    _load(db, entries)
    # A stay that has moved to another patient is no longer this one's.
    stays = " UNION ".join(
        f"""SELECT namespace, 'stay', stay_id FROM {prefix}_stays WHERE current IS NOT FALSE
            AND stay_id IS NOT NULL
            AND (namespace, patient_id) IN (SELECT namespace, id FROM forgotten WHERE what = 'patient')"""
        for prefix in prefixes
    )
    if found := set(db.execute(stays).fetchall()) - entries:
        extend_list(path, found)
        _load(db, entries | found)
    deleted = 0
    for prefix in prefixes:
        for name, kind in KINDS.items():
            for what in ("patient", "stay"):
                listed = (
                    f"EXISTS (FROM forgotten f WHERE f.what = '{what}' AND f.namespace = r.namespace "
                    f"AND f.id = r.{what}_id)"
                )
                if prefix == "record":
                    # Earlier versions go too: they may hold the same text under another id.
                    listed += (
                        f" OR hash({kind.key}) IN (SELECT hash({kind.key}) FROM {kind.table} r "
                        f"WHERE current AND {listed})"
                    )
                count = db.execute(f"DELETE FROM {prefix}_{name} r WHERE {listed}").fetchall()[0][0]
                deleted += count if prefix == "record" else 0
    return deleted


def blank_rejects(db: Database, path: Path, table: str = "record_rejects") -> None:
    """Nothing tells whose a bad row is: it may be the loose end of anyone's note. So in a namespace with a
    forgotten patient, rejected rows keep only their place and reason.
    """
    if spaces := list({entry[0] for entry in patients_of(read_list(path))}):
        db.execute(
            f"UPDATE {table} SET content = NULL WHERE file IN "
            "(SELECT file FROM record_files WHERE namespace IN (SELECT unnest(?)))",
            [spaces],
        )


def _load(db: Database, entries: set[Entry]) -> None:
    db.execute(
        "CREATE OR REPLACE TEMP TABLE forgotten AS SELECT e[1] AS namespace, e[2] AS what, e[3] AS id "
        "FROM unnest(?) list(e)",
        [[list(entry) for entry in entries]],
    )
