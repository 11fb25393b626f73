"""The Medical Event Data Standard: Parquet shards of (subject_id, time, code, numeric_value), each with whole
subjects.

MEDS fixes only the codes of birth and death. The others are read as its MIMIC-IV conversion writes them.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from wardgraph.ingest.records.contract import Input, select, union
from wardgraph.ingest.records.readers import mimic_items
from wardgraph.ingest.records.readers.mimic import CLINIC_UNITS, TRANSFER
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.sql import literal
from wardgraph.support.tables import Table

_HEADER = ("subject_id", "time", "code")
_CLINIC = r"(Blood Pressure|Weight|Height|BMI|eGFR)( [^/]*| \(kg/m2\))?"


def inputs(source: RecordsSource, paths: list[Path]) -> list[Input]:
    folder = source.path / "data" if (source.path / "data").is_dir() else source.path
    shards = [path for path in paths if path.suffix.lower() == ".parquet" and path.is_relative_to(folder)]
    synonyms = mimic_items.lab_codes() | CLINIC_UNITS
    shard = Input(
        partial(_rows, source), _HEADER, role="events", variable=_family, costly=True, synonyms=synonyms
    )
    return [replace(shard, paths=[path]) for path in shards]


def _family(table: Table) -> str:
    """A code up to its item. A discharge or a death is read as part of its stay."""
    code = table.exact("code")
    family = rf"regexp_extract({code}, '^((LAB|ICU_CHART|VITAL)//(RESULT//)?\d+|[^/]*)', 1)"
    ends = "^(HOSPITAL_DISCHARGE|ICU_DISCHARGE|ED_OUT|MEDS_DEATH)"
    return f"CASE WHEN NOT regexp_matches({code}, '{ends}') THEN {family} END"


def _rows(source: RecordsSource, table: Table) -> dict[str, str]:
    table.require(*_HEADER)
    subject, time, code = (table.exact(name) for name in _HEADER)
    first, second, third, fourth = (
        f"nullif(split_part({code}, '//', {place}), '')" for place in (1, 2, 3, 4)
    )
    hospital, icu, number, text = (
        table[name] for name in ("hadm_id", "icustay_id", "numeric_value", "text_value")
    )
    personal = f"({code} = 'MEDS_BIRTH' OR {first} IN ('GENDER', 'SEX'))"
    # Newer conversions write LAB//RESULT//item//unit, beside LAB//SPECIMEN_COLLECTED for the same test.
    item, unit = (
        f"(CASE {second} WHEN 'RESULT' THEN {later} ELSE {own} END)"
        for own, later in ((second, third), (third, fourth))
    )
    is_measured = f"{first} IN ('LAB', 'VITAL', 'ICU_CHART', 'LOINC') AND {second} <> 'SPECIMEN_COLLECTED'"
    is_lab = rf"regexp_full_match({item}, '5\d{{4}}|.*\D.*')"
    renamed = f"list_contains([{', '.join(map(literal, source.variables))}]::TEXT[], {code})"
    lab = mimic_items.lab_result(number, text)
    result = f"CASE WHEN {is_lab} IS NOT FALSE OR {renamed} THEN {lab} ELSE {number} END"
    measured = mimic_items.measurement(item, result, text, f"nullif({unit}, 'UNK')", source.variables)
    measured["label"] = (
        f"concat_ws(' ', {code}, coalesce({number}, {text}))"  # MEDS has no row ids, and times repeat
    )
    measured["variable"] = (
        f"CASE WHEN {is_measured} AND NOT {renamed} THEN {measured['variable']} ELSE {code} END"
    )
    owner = {"patient_id": subject, "stay_id": hospital, "time": time}
    coded = {
        "system": f"CASE WHEN {fourth} IS NULL THEN {second} ELSE {second} || {third} END",
        "code": f"coalesce({fourth}, {third})",
    }
    return {
        "patients": select(
            table,
            personal,
            patient_id=subject,
            birth_date=f"min({time}) FILTER ({code} = 'MEDS_BIRTH') OVER (PARTITION BY {subject})",
            sex=f"min({second}) OVER (PARTITION BY {subject})",
        ),
        "stays": union(
            _stays(table, "hospital", hospital, "NULL::TEXT"),
            _stays(table, "icu", icu, hospital),
            _stays(table, "emergency", f"'ed' || {hospital}", "NULL::TEXT"),
        ),
        "observations": select(
            table,
            f"({is_measured} AND ({is_lab} OR {mimic_items.wanted(item, source.variables)})) OR {renamed} "
            f"OR regexp_full_match({code}, '{_CLINIC}')",
            by_time="'1'",
            stay_id=f"coalesce({icu}, {hospital})",
            patient_id=f"CASE WHEN {icu} IS NULL THEN {subject} END",
            time=time,
            **measured,
        ),
        "codes": union(
            select(table, f"{first} = 'DIAGNOSIS'", **owner, **coded),
            select(
                table,
                f"{first} = 'PROCEDURE' AND {second} NOT IN ('START', 'END')",
                **owner,
                **coded,
                is_procedure="'1'",
                billed=f"CASE WHEN {second} = 'ICD' AND {hospital} IS NOT NULL THEN '1' END",
            ),
        ),
        "medications": select(
            table,
            f"{first} = 'MEDICATION' AND ({second} = 'START' OR coalesce({third}, "
            f"'Administered') = 'Administered') AND 'UNK' NOT IN ({second}, coalesce({third}, ''))",
            **owner,
            drug=f"CASE {second} WHEN 'START' THEN {third} ELSE {second} END",
            route=table["route"],
        ),
        "notes": select(table, f"{first} = 'NOTE'", **owner, type=second, text=table.exact("text_value")),
    }


def _stays(table: Table, kind: str, stay_id: str, part_of: str) -> str:
    """Pairs each admission with the next discharge.

    MEDS_DEATH also marks deaths at home, so it counts only within a stay.
    """
    subject, time, code = (table.exact(name) for name in _HEADER)
    entering, leaving = (
        ("ED_REGISTRATION", "ED_OUT")
        if kind == "emergency"
        else (f"{kind.upper()}_ADMISSION", f"{kind.upper()}_DISCHARGE")
    )

    def events(name: str) -> str:
        return select(
            table,
            f"starts_with({code}, '{name}')",
            subject=subject,
            moment=time,
            code=code,
            stay=f"coalesce({stay_id}, '')",
            part_of=part_of,
        )

    died = (
        "CASE WHEN leaving.code IS NOT NULL THEN suffix(leaving.code, '//DIED') OR EXISTS (FROM deaths "
        "WHERE deaths.subject = entry.subject AND deaths.moment BETWEEN entry.moment "
        "AND leaving.moment AND NOT suffix(deaths.moment, '00:00:00')) END"
    )
    outcome = (
        f", ({died})::TEXT AS died, regexp_matches(leaving.code, {TRANSFER})::TEXT AS transferred"
        if kind == "hospital"
        else ""
    )
    return f"""
        WITH deaths AS ({events("MEDS_DEATH")})
        SELECT entry._file, entry._row, entry.subject AS patient_id, entry.moment AS "time",
            leaving.moment AS "end",
            coalesce(nullif(entry.stay, ''), concat_ws('/', '{kind}', entry.subject, entry.moment)) AS
                stay_id,
            entry.part_of, '{kind}' AS kind {outcome}
        FROM ({events(entering)}) entry ASOF LEFT JOIN ({events(leaving)}) leaving
            ON entry.subject = leaving.subject AND entry.stay = leaving.stay
                AND entry.moment <= leaving.moment
    """
