"""The PhysioNet Challenge 2012: a small file for each stay, and a table of outcomes."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from wardgraph.ingest.records.contract import Input, select
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database
from wardgraph.support.tables import Table

_RECORD = re.compile(r"(.*/)?\d+\.txt", re.IGNORECASE)
_OUTCOMES = ("RecordID", "In-hospital_death")


def inputs(source: RecordsSource, paths: list[Path]) -> list[Input]:
    records = [path for path in paths if source.path.is_file() or _RECORD.fullmatch(path.name)]
    found = [Input(_rows, paths=records, load=_load, offsets="minutes", role="records")]
    if records and source.outcomes:
        found.append(Input(_outcomes, _OUTCOMES, [source.outcomes], role="outcomes"))
    return found


def _outcomes(table: Table) -> dict[str, str]:
    # The other columns give the label away.
    table.require(*_OUTCOMES)
    return {"outcomes": select(table, stay_id=table["RecordID"], died=table["In-hospital_death"])}


def _records(path: Path) -> Iterator[bytes]:
    if _RECORD.fullmatch(path.name):
        yield path.read_bytes()
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield from (zipped.read(name) for name in zipped.namelist() if _RECORD.fullmatch(name))
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                if _RECORD.fullmatch(member.name) and (file := archive.extractfile(member)):
                    yield file.read()


def _load(db: Database, paths: dict[int, Path]) -> Table:
    import pyarrow as pa

    records = []
    for number, path in paths.items():
        before = 0
        try:
            for content in _records(path):
                text = content.decode("utf-8-sig").replace("\r", "")
                records.append({"_file": number, "before": before, "text": text})
                before += text.count("\n") + 1
        except tarfile.TarError, zipfile.BadZipFile, EOFError, OSError, UnicodeError:
            raise InputError(
                f"{path} is not a complete PhysioNet set or record. Download it again."
            ) from None
    if not records:
        raise InputError(f"{path} holds no PhysioNet records. Check `path` in the project file.")
    db.register("records", pa.Table.from_batches(pa.Table.from_pylist(records).to_batches(200)))
    db.execute(r"""
        CREATE OR REPLACE TEMP TABLE raw AS
        WITH lines AS (
            SELECT _file, before, stay, unnest(list) AS line, unnest(range(len(list))) AS number
            FROM (SELECT *, nullif(regexp_extract(text, ',RecordID,(\d+)\n', 1), '') AS stay,
                split(text, chr(10)) AS list FROM records))
        SELECT _file, before + number AS _row, stay AS c0, cells[1] AS c1, cells[2] AS c2,
            nullif(cells[3], '') AS c3
        FROM (SELECT *, split(line, ',') AS cells FROM lines WHERE number > 0 AND line <> '');

        -- A line may repeat an earlier one's time and variable with another value.
        ALTER TABLE raw ADD COLUMN label TEXT;
        UPDATE raw SET label = c2 || ' ' || nth FROM (
            SELECT rowid AS at_row, row_number() OVER (PARTITION BY c0, c1, c2 ORDER BY c3) AS nth FROM raw
            WHERE hash(c0, c1, c2) IN (SELECT hash(c0, c1, c2) FROM raw GROUP BY ALL HAVING count(*) > 1)
        ) WHERE rowid = at_row AND nth > 1;
    """)
    db.unregister("records")
    return Table(path, ["RecordID", "Time", "Parameter", "Value"], "raw")


def _rows(table: Table) -> dict[str, str]:
    # Hours run to 48, so this is no time of day. -1 means unknown.
    minutes = "coalesce((60 * try_cast(c1[:-4] AS INT) + try_cast(c1[-2:] AS INT))::TEXT, c1)"
    age = "(SELECT any_value(nullif(c3, '-1')) FROM raw ages WHERE ages.c2 = 'Age' AND ages.c0 = raw.c0)"
    return {
        "patients": select(
            table, "c2 = 'Gender'", patient_id="c0", sex="CASE c3 WHEN '0' THEN 'F' WHEN '1' THEN 'M' END"
        ),
        "stays": select(
            table,
            "c2 IN ('RecordID', 'Age')",
            stay_id="c0",
            patient_id="c0",
            kind="'icu'",
            time="'0'",
            age=age,
        ),
        "observations": select(
            table,
            "coalesce(c2, '') NOT IN ('RecordID', 'Age', 'Gender') AND (c3 IS NULL "
            "OR c3 NOT IN ('-1', '-1.0'))",
            stay_id="c0",
            time=minutes,
            label="coalesce(label, c2)",
            variable="CASE c2 WHEN 'ICUType' THEN 'icu_type' ELSE nullif(c2, '') END",
            value="c3",
        ),
    }
