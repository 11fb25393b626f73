"""Streams a UMLS RRF file: fields end in `|`, lines in a line feed, and nothing is quoted."""

from pathlib import Path

from wardgraph.ingest.knowledge.opening import opened
from wardgraph.ingest.knowledge.tables import registered
from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database

COLUMNS = {
    "MRCONSO": "CUI LAT TS LUI STT SUI ISPREF AUI SAUI SCUI SDUI SAB TTY CODE STR SRL SUPPRESS CVF",
    "MRSTY": "CUI TUI STN STY ATUI CVF",
    "MRDEF": "CUI AUI ATUI SATUI SAB DEF SUPPRESS CVF",
    "MRREL": "CUI1 AUI1 STYPE1 REL CUI2 AUI2 STYPE2 RELA RUI SRUI SAB SL RG DIR SUPPRESS CVF",
    "MRCUI": "CUI1 VER REL RELA MAPREASON CUI2 MAPIN",
}
BLOCK_BYTES = 64 << 20


def load(db: Database, name: str, path: Path | None, query: str) -> None:
    """Fills the temporary table `name` with `query`, run over each block of the file as the table `rrf`."""
    import pyarrow as pa
    from pyarrow import csv

    columns = [*COLUMNS[name].split(), "line_end"]
    schema = pa.schema((column, pa.string()) for column in columns)
    with registered(db, "rrf", schema.empty_table()):
        db.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}")
    if not path:
        return
    try:
        with opened(path) as file:
            while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
                rows = csv.read_csv(
                    # The parser would take a carriage return within a definition for the end of the line.
                    pa.py_buffer(block.replace(b"\r", b" ")),
                    csv.ReadOptions(column_names=columns, block_size=BLOCK_BYTES // 8),
                    csv.ParseOptions(delimiter="|", quote_char=False),
                    csv.ConvertOptions(column_types=schema),
                )
                with registered(db, "rrf", rows):
                    db.execute(f"INSERT INTO {name} {query}")
    except pa.ArrowInvalid as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(
            f"{path} cannot be read as {name} ({cause}). Use the file as UMLS or MetamorphoSys wrote it."
        ) from None
