"""A folder of ordinary tables, and of notes as text files."""

import re
from functools import partial
from pathlib import Path

from wardgraph.ingest.records.contract import Input, select, unpivot
from wardgraph.ingest.records.readers.text_files import PATIENT, text_input
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.ingest.records.values import present
from wardgraph.support.errors import InputError
from wardgraph.support.tables import Table, has_header, table_name

_ANY_ROW = ("known_at", "updated_at", "deleted")
_EVENT = ("patient_id", "stay_id", "time")
COLUMNS = {
    "patients": ("patient_id", "birth_date", "sex"),
    "stays": ("stay_id", "patient_id", "start", "end", "age", "died", "part_of", "kind", "transferred"),
    "notes": ("note_id", *_EVENT, "type", "text", "line"),
    "observations": ("observation_id", *_EVENT, "variable", "value", "unit", "code"),
    "codes": ("code_id", *_EVENT, "system", "code", "description"),
    "procedures": ("procedure_id", *_EVENT, "system", "code", "description"),
    "medications": ("medication_id", *_EVENT, "drug", "end", "dose", "route", "system", "code"),
}
_REQUIRED = {
    "patients": ("patient_id",),
    "stays": ("stay_id", "patient_id"),
    "notes": ("text",),
    "observations": ("time",),
    "codes": ("code",),
    "procedures": ("code",),
    "medications": ("drug",),
}
_OTHER_NAMES = {
    "sex": ("gender",),
    "birth_date": ("date_of_birth", "dob"),
    "time": ("datetime", "timestamp", "date"),
    "end": ("stop",),
    "kind": ("encounter_class",),
    "line": ("line_number", "line_no"),
    "variable": ("test", "test_name", "component", "analyte", "parameter"),
    "value": ("result", "result_value"),
    "unit": ("units",),
    "observations.code": ("loinc", "loinc_code"),
    "notes.type": ("note_type",),
    "medications.time": ("start",),
}
_NAMED = re.compile(rf"({'|'.join(COLUMNS)})([_. -]?\d.*)?")


def inputs(source: RecordsSource, paths: list[Path]) -> list[Input]:
    _check_mapping(source)
    found, notes = [], []
    for kind, columns in COLUMNS.items():
        header = [name for column in columns for name in _candidates(source, kind, column)]
        for path in _paths(source, kind, paths):
            is_text = path.suffix.lower() == ".txt" and not (
                _NAMED.fullmatch(path.stem.lower()) and path.parent == source.path
            )
            if not is_text or (source.files and kind != "notes") or has_header(path, header, source.encoding):
                found.append(Input(partial(_rows, source, kind), header, [path], role=kind))
            elif kind == "notes":
                notes.append(path)
    if not found and not notes and not source.files:
        notes = [path for path in paths if path.suffix.lower() == ".txt"]
    return [*found, text_input(source, notes, _patterns(source, "notes"))]


def _check_mapping(source: RecordsSource) -> None:
    names = {
        f"{prefix}{name}"
        for kind, own in COLUMNS.items()
        for name in own + _ANY_ROW
        for prefix in ("", f"{kind}.")
    }
    for key in sorted(source.columns.keys() - names):
        raise InputError(
            f"`columns` of the records '{source.name}' has the unknown key {key}. Write ours = \"theirs\"."
        )


def _patterns(source: RecordsSource, kind: str) -> list[str]:
    given = next((given for name, given in source.files.items() if name == kind), [])
    return [given] if isinstance(given, str) else given


def _paths(source: RecordsSource, kind: str, paths: list[Path]) -> list[Path]:
    """Without `files`: notes.csv, notes_2025-01.csv and anything in a folder named notes, at any depth."""
    if source.files:
        patterns = _patterns(source, kind)
        folder = source.path.parent if source.path.is_file() else source.path
        matches = {path for pattern in patterns for path in folder.glob(pattern.replace(PATIENT, "*"))}
        if patterns and not matches:
            raise InputError(
                f"No file in {source.path} matches {', '.join(patterns)}. "
                f"Correct `files` of the records '{source.name}'."
            )
        return [path for path in paths if path in matches]

    def belongs(path: Path) -> bool:
        folders = {part.lower() for part in path.relative_to(source.path).parts[:-1]}
        is_text = path.suffix.lower() == ".txt"
        name = table_name(path) or (is_text and "notes" not in folders and path.stem.lower())
        if named := _NAMED.fullmatch(name or ""):
            return named[1] == kind
        return kind in folders and bool(name or is_text)

    return [path for path in paths if belongs(path)]


def _candidates(source: RecordsSource, kind: str, column: str) -> list[str]:
    keys = f"{kind}.{column}", column
    mapped = [source.columns[key] for key in keys if key in source.columns]
    return [*mapped, column, *(name for key in keys for name in _OTHER_NAMES.get(key, ()))]


def _rows(source: RecordsSource, kind: str, table: Table) -> dict[str, str]:
    theirs = {}
    for column in COLUMNS[kind] + _ANY_ROW:
        if name := next(filter(table.has, _candidates(source, kind, column)), None):
            theirs[column] = name
    if kind == "observations" and {"code", "value"} <= theirs.keys():
        theirs.setdefault("variable", theirs["code"])
    wide = kind == "observations" and not theirs.keys() & {"variable", "value"}
    required = [*_REQUIRED[kind], *(("variable", "value") if kind == "observations" and not wide else ())]
    if "stay_id" not in theirs:
        required.append("patient_id")
    if missing := sorted(set(required) - theirs.keys()):
        raise InputError(
            f"{table.path} has no column {', '.join(missing)}. Add it, "
            "or name the file's own under `columns`."
        )
    ours = {"start": "time"} | ({} if kind in ("patients", "stays") else {f"{kind[:-1]}_id": "id"})
    cells = {
        ours.get(column, column): table.exact(name) if column == "text" else table[name]
        for column, name in theirs.items()
        if not (wide and column in ("unit", "code"))
    }
    if kind == "procedures":
        own_id = {"id": f"'procedure/' || {present(cells['id'])}"} if "id" in cells else {}
        return {"codes": select(table, **cells | own_id, is_procedure="'1'")}
    if wide and not table.unused():
        raise InputError(
            f"{table.path} has no values. Add the columns variable and value, or one for each variable."
        )
    return {kind: unpivot(table, table.unused(), **cells) if wide else select(table, **cells)}
