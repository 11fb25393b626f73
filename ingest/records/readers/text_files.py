"""Notes as text files, whose paths say which patient they are about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wardgraph.ingest.records.contract import Input, select
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.ingest.records.staging import MAX_NOTE_CHARACTERS
from wardgraph.support.batches import batches
from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database
from wardgraph.support.tables import Table

PATIENT = "{patient_id}"  # in a pattern of `files`
_DATE = re.compile(r"(19|20)\d\d([-_.]?(0[1-9]|1[0-2])([-_.]?[0-3]\d)?|[-_]?Q[1-4])?")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", PATIENT: "(?P<patient>[^/]+?)"}


def text_input(source: RecordsSource, paths: list[Path], patterns: Sequence[str]) -> Input:
    return Input(_rows, paths=paths, load=partial(_load, source, paths, patterns), role="notes")


def _place(source: RecordsSource, path: Path) -> Path:
    return path.relative_to(source.path) if source.path.is_dir() else Path(path.name)


def _patients(source: RecordsSource, places: list[Path], patterns: Sequence[str]) -> dict[Path, str]:
    found: dict[Path, str] = {}
    for pattern in (pattern for pattern in patterns if PATIENT in pattern):
        pieces = re.split(r"(\*\*/|\*|\?|\{patient_id\})", pattern)
        regex = re.compile("".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces))
        found |= {place: match["patient"] for place in places if (match := regex.fullmatch(place.as_posix()))}
    by_depth: dict[int, dict[Path, tuple[str, ...]]] = defaultdict(dict)
    for place in (place for place in places if place not in found):
        folders = place.parts[:-1]
        start = max((index + 1 for index, name in enumerate(folders) if name.lower() == "notes"), default=0)
        by_depth[len(folders) - start][place] = folders[start:]
    for depth, own in by_depth.items():
        level = _patient_level(source, list(own.values())) if depth else None
        found |= {place: place.stem if level is None else folders[level] for place, folders in own.items()}
    return found


def _patient_level(source: RecordsSource, paths: list[tuple[str, ...]]) -> int:
    """Of the folders under `notes`, the one level that holds no dates or, of several, the one with digits."""
    levels: list[int] = []
    dated = False
    for level, names in enumerate(zip(*paths, strict=True)):
        dated = all(_DATE.fullmatch(name) or (dated and re.fullmatch(r"[0-3]?\d", name)) for name in names)
        levels += [] if dated else [level]
    if len(levels) > 1:
        levels = [level for level in levels if any(re.search(r"\d", path[level]) for path in paths)]
    if len(levels) != 1:
        raise InputError(
            f"The folders under {source.path} do not show which of them names the patient. Say so in the "
            f'project file, as in files = {{ notes = "notes/{PATIENT}/*/*.txt" }}.'
        )
    return levels[0]


def _load(
    source: RecordsSource, every: list[Path], patterns: Sequence[str], db: Database, paths: dict[int, Path]
) -> Table:
    import pyarrow as pa

    patients = _patients(source, [_place(source, path) for path in every], patterns)
    db.execute("CREATE OR REPLACE TEMP TABLE raw (_file INTEGER, _row BIGINT, c0 TEXT, c1 TEXT, c2 TEXT)")
    for batch in batches(paths.items(), 500):
        rows = []
        for number, path in batch:
            place = _place(source, path)
            try:
                with path.open(encoding=source.encoding or "utf-8-sig", newline="") as file:
                    text = file.read(MAX_NOTE_CHARACTERS + 1)
            except UnicodeError:
                raise InputError(
                    f"{path} is not {source.encoding or 'UTF-8'} text. Set `encoding` for these records."
                ) from None
            cells = {"c0": place.with_suffix("").as_posix(), "c1": patients[place], "c2": text}
            rows.append({"_file": number, "_row": 1} | cells)
        db.register("texts", pa.Table.from_pylist(rows))
        db.execute("INSERT INTO raw FROM texts")
    return Table(source.path, ["note_id", "patient_id", "text"], "raw")


def _rows(table: Table) -> dict[str, str]:
    return {
        "notes": select(table, id=table["note_id"], patient_id=table["patient_id"], text=table.exact("text"))
    }
