"""One module for each record format.

Its `inputs(source, paths)` maps the format's files onto the record contract.
"""

from importlib import import_module
from pathlib import Path

from wardgraph.ingest.records.contract import Input
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.errors import InputError
from wardgraph.support.tables import files_under

_NO_RECORDS = {"license", "readme", "sha256sums", "changelog", "index", "wardgraph", "thumbs", "desktop"}


def reader_of(source: RecordsSource) -> str:
    return f"{__name__}.{'mimic' if source.format.startswith('mimic') else source.format}"


def inputs_of(source: RecordsSource) -> tuple[list[Input], list[Path]]:
    """Also returns the files that are not read."""
    for path in source.places:
        if not path.exists():
            raise InputError(
                f"{path} does not exist. Correct the path of the records '{source.name}' in the project file."
            )
    module = import_module(reader_of(source))
    paths = list(
        dict.fromkeys(files_under(source.path) + (files_under(source.notes) if source.notes else []))
    )
    inputs: list[Input] = [entry for entry in module.inputs(source, paths) if entry.paths]
    if not inputs:
        raise InputError(
            f"{source.path} holds no files of the format {source.format}. "
            f"Check `path` and `format` of the records '{source.name}'."
        )
    read = {path for entry in inputs for path in entry.paths}
    return inputs, [path for path in paths if path not in read and path.stem.lower() not in _NO_RECORDS]
