"""The eICU Collaborative Research Database. Offsets are minutes from unit admission, and there are no dates.

Its text is phrases from pick lists; those entered together become one note. Columns that tell of the future
(`activeupondischarge`, the APACHE results, care plans) are not read.
"""

from dataclasses import replace
from pathlib import Path

from wardgraph.ingest.records.contract import Input, named_inputs, require_table, select, union, unpivot
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.tables import Table

STAY = "patientunitstayid"
_PERIODIC = {
    "temperature": "temperature",
    "sao2": "oxygen_saturation",
    "heartrate": "heart_rate",
    "respiration": "respiratory_rate",
    "systemicsystolic": "systolic_bp",
    "systemicdiastolic": "diastolic_bp",
    "systemicmean": "mean_bp",
}
_APERIODIC = {
    "noninvasivesystolic": "systolic_bp",
    "noninvasivediastolic": "diastolic_bp",
    "noninvasivemean": "mean_bp",
}
_CHARTED = {
    "Heart Rate": "heart_rate",
    "Respiratory Rate": "respiratory_rate",
    "O2 Saturation": "oxygen_saturation",
    "Temperature (C)": "temperature",
    "Temperature (F)": "temperature",
    "Bedside Glucose": "glucose",
    "GCS Total": "gcs_total",
} | {
    f"{way} BP {part}": f"{part.lower()}_bp"
    for way in ("Invasive", "Non-Invasive")
    for part in ("Systolic", "Diastolic", "Mean")
}
_GCS_PARTS = {"Eyes": "gcs_eye", "Motor": "gcs_motor", "Verbal": "gcs_verbal"}


def inputs(source: RecordsSource, paths: list[Path]) -> list[Input]:
    tables = {
        "patient": (_patient, "uniquepid patienthealthsystemstayid hospitaladmitoffset unitdischargeoffset"),
        "diagnosis": (_diagnosis, "diagnosisoffset diagnosisstring"),
        "admissiondx": (_admission_diagnosis, "admitdxenteredoffset admitdxpath admitdxname"),
        "pasthistory": (_history, "pasthistoryoffset pasthistoryenteredoffset pasthistorypath"),
        "treatment": (_treatment, "treatmentoffset treatmentstring"),
        "physicalexam": (_examination, "physicalexamid physicalexamoffset physicalexampath physicalexamtext"),
        "lab": (_lab, "labid labresultoffset labname labresult"),
        "vitalperiodic": (
            lambda table: _vitals(table, "vitalperiodicid", _PERIODIC),
            "vitalperiodicid observationoffset",
        ),
        "vitalaperiodic": (
            lambda table: _vitals(table, "vitalaperiodicid", _APERIODIC),
            "vitalaperiodicid observationoffset",
        ),
        "nursecharting": (
            _charting,
            "nursingchartid nursingchartoffset nursingchartcelltypevalname nursingchartvalue",
        ),
    }
    entries = {
        name: Input(rows, [STAY, *header.split()], offsets="minutes")
        for name, (rows, header) in tables.items()
    }
    entries["nursecharting"] = replace(
        entries["nursecharting"], variable=lambda table: table["nursingchartcelltypevalname"]
    )
    found = named_inputs(paths, entries)
    require_table(found, source.path, "patient")
    return found


def _patient(table: Table) -> dict[str, str]:
    def since_admission(offset: str) -> str:
        return f"(try_cast({offset} AS DOUBLE) - try_cast({table['hospitaladmitoffset']} AS DOUBLE))::TEXT"

    # The two kinds of stay are numbered from overlapping ranges.
    hospital = f"'h' || {table['patienthealthsystemstayid']}"
    shared = {"patient_id": table["uniquepid"], "age": table["age"], "died": table["hospitaldischargestatus"]}
    measures = {
        table.exact(f"admission{name}"): name
        for name in ("height", "weight")
        if table.has(f"admission{name}")
    }
    rows = {
        "patients": select(
            table,
            patient_id=table["uniquepid"],
            sex=f"min(nullif({table['gender']}, 'Unknown')) OVER (PARTITION BY {table['uniquepid']})",
        ),
        "stays": union(
            select(
                table,
                stay_id=hospital,
                time="'0'",
                end=since_admission(table["hospitaldischargeoffset"]),
                transferred=f"({table['hospitaldischargelocation']} = 'Other Hospital')::TEXT",
                **shared,
            ),
            select(
                table,
                stay_id=table[STAY],
                part_of=hospital,
                time=since_admission("0"),
                end=since_admission(table["unitdischargeoffset"]),
                **shared,
            ),
        ),
    }
    if measures:
        rows["observations"] = unpivot(table, measures, stay_id=table[STAY], time="'0'")
    return rows


def _notes(
    table: Table,
    type: str,
    time: str,
    phrase: str,
    where: str = "true",
    heading: str = "",
    known_at: str = "NULL::TEXT",
) -> str:
    entered = f"{table[STAY]}, {time}, {known_at}"
    lines = (
        f"array_to_string(list_sort(list_distinct(list({phrase} || '.') "
        f"OVER (PARTITION BY {entered}))), chr(10))"
    )
    return select(
        table,
        where,
        id=f"concat_ws('/', '{type}', {entered})",
        stay_id=table[STAY],
        time=time,
        known_at=known_at,
        type=f"'{type}'",
        text=f"'{heading}' || {lines}",
    )


def _leaves(path: str) -> str:
    """A pick-list path less its first two steps: they are headings such as `shock / hypotension`, not
    findings.
    """
    return f"coalesce(nullif(array_to_string(split({path}, '|')[3:], ', '), ''), split({path}, '|')[-1])"


def _diagnosis(table: Table) -> dict[str, str]:
    time, path = table["diagnosisoffset"], table["diagnosisstring"]
    # ICD-9 comes first, then ICD-10. E and V codes exist in both: ICD-9's E codes have three digits, and
    # ICD-10's V codes (transport accidents) do not occur here.
    codes = select(
        table,
        rf"NOT regexp_matches({path}, '(?i)\br/o\b|rule out|suspect|possible|probable')",
        stay_id=table[STAY],
        time=time,
        code=f"trim(unnest(split({table['icd9code']}, ',')))",
    )
    system = r"CASE WHEN regexp_matches(code, '^(\d|V|E\d{3})') THEN 'ICD9' ELSE 'ICD10' END"
    return {
        "notes": _notes(table, "diagnosis", time, _leaves(path)),
        "codes": f"SELECT *, {system} AS system FROM ({codes}) WHERE code <> ''",
    }


def _admission_diagnosis(table: Table) -> dict[str, str]:
    where = f"contains({table['admitdxpath']}, '|All Diagnosis|')"
    # Brackets hold advice to the person who picks, such as "for respiratory arrest see Respiratory System".
    phrase = (
        rf"regexp_replace({table['admitdxname']}, ' "
        r"*\([^)]*\b(see|without|excluding|including|not)\b[^)]*\)', '', 'g')"
    )
    return {"notes": _notes(table, "admission diagnosis", table["admitdxenteredoffset"], phrase, where)}


def _history(table: Table) -> dict[str, str]:
    path = table["pasthistorypath"]
    # A last step such as "medication dependent" says nothing without the step before it.
    heading, value = f"regexp_extract({path}, '/Organ Systems/[^/]*/([^/]*)/', 1)", table["pasthistoryvalue"]
    vague = (
        f"regexp_matches({path}, '(?i)diabetes|cancer|cirrhosis|transplant') "
        f"AND NOT contains(lower({value}), lower({heading}))"
    )
    phrase = f"CASE WHEN {vague} AND {heading} <> '' THEN {heading} || ', ' || {value} ELSE {value} END"
    where = f"contains({path}, '/Organ Systems/')"
    time, entered = table["pasthistoryoffset"], table["pasthistoryenteredoffset"]
    return {"notes": _notes(table, "past history", time, phrase, where, "PAST MEDICAL HISTORY:\n", entered)}


def _treatment(table: Table) -> dict[str, str]:
    return {"notes": _notes(table, "treatment", table["treatmentoffset"], _leaves(table["treatmentstring"]))}


def _examination(table: Table) -> dict[str, str]:
    path, time, value = table["physicalexampath"], table["physicalexamoffset"], table["physicalexamtext"]
    parts = " ".join(
        f"WHEN contains({path}, '/GCS/{part} Score/') THEN '{name}'" for part, name in _GCS_PARTS.items()
    )
    variable = rf"CASE {parts} WHEN regexp_matches({path}, '/GCS/\d+$') THEN 'gcs_total' END"
    words = (
        f"regexp_matches({value}, '[a-z]{{3}}') AND NOT regexp_matches({path}, 'Obtain Options|/GCS/Score/')"
    )
    return {
        "observations": select(
            table,
            f"{variable} IS NOT NULL",
            id=f"'exam/' || {table['physicalexamid']}",
            stay_id=table[STAY],
            time=time,
            variable=variable,
            value=value,
        ),
        "notes": _notes(table, "examination", time, value, words),
    }


def _lab(table: Table) -> dict[str, str]:
    number, text = table["labresult"], table["labresulttext"]
    rows = select(
        table,
        id=f"'lab/' || {table['labid']}",
        stay_id=table[STAY],
        time=table["labresultoffset"],
        known_at=table["labresultrevisedoffset"],
        variable=table["labname"],
        value=f"CASE WHEN {number} IS NULL OR {text}[1] IN ('<', '>') THEN {text} ELSE {number} END",
        # FiO2 and temperature come in either of their units under one label.
        unit=f"CASE WHEN {table['labname']} NOT IN ('FiO2', 'Temperature') "
        f"THEN {table['labmeasurenamesystem']} END",
    )
    return {"observations": rows}


def _vitals(table: Table, id_column: str, variables: dict[str, str]) -> dict[str, str]:
    table.require(*variables)
    columns = {table.exact(column): name for column, name in variables.items()}
    row_id = f"'{id_column.removesuffix('id')}/' || {table[id_column]}"
    return {
        "observations": unpivot(
            table, columns, id=row_id, stay_id=table[STAY], time=table["observationoffset"]
        )
    }


def _charting(table: Table) -> dict[str, str]:
    label, name = table["nursingchartcelltypevallabel"], table["nursingchartcelltypevalname"]
    cases = [f"WHEN {name} = '{theirs}' THEN '{ours}'" for theirs, ours in _CHARTED.items()]
    cases += [
        f"WHEN {label} = 'Glasgow coma score' AND {name} = '{part}' THEN '{ours}'"
        for part, ours in _GCS_PARTS.items()
    ]
    variable = f"CASE {' '.join(cases)} WHEN {label} = 'Score (Glasgow Coma Scale)' THEN 'gcs_total' END"
    value = table["nursingchartvalue"]
    rows = select(
        table,
        rf"{variable} IS NOT NULL "
        rf"AND regexp_matches({value}, '^[\d.]')",  # not "Unable to score due to medication"
        id=f"'chart/' || {table['nursingchartid']}",
        stay_id=table[STAY],
        time=table["nursingchartoffset"],
        known_at=table["nursingchartentryoffset"],
        variable=variable,
        value=value,
    )
    return {"observations": rows}
