"""MIMIC-III, and MIMIC-IV with MIMIC-IV-Note. The two differ in a few column names, which `either` covers."""

from functools import partial
from pathlib import Path

from wardgraph.ingest.records.contract import Input, named_inputs, require_table, select, union
from wardgraph.ingest.records.readers import mimic_items
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.ingest.records.variables import reading
from wardgraph.support.progress import log
from wardgraph.support.tables import Table

TRANSFER = "'ACUTE HOSPITAL|SHORT TERM HOSP|CHLDRN H|FEDERAL HC'"
CLINIC_UNITS = {"Weight": "Weight (lb)", "Height": "Height (in)"}  # of the outpatient record


def inputs(source: RecordsSource, paths: list[Path]) -> list[Input]:
    def wanted(table: Table) -> str:
        return mimic_items.wanted(table.exact("itemid"), source.variables)

    events = ["subject_id", "itemid", "charttime", "valuenum"]
    third = source.format == "mimic3"
    codes = ["subject_id", "hadm_id", "icd9_code" if third else "icd_code"]
    tables = {
        "patients": Input(_patients, ["subject_id", "gender", "dob" if third else "anchor_age"]),
        "admissions": Input(
            _admissions, ["subject_id", "hadm_id", "admittime", "dischtime", "hospital_expire_flag"]
        ),
        "icustays": Input(_icu_stays, ["subject_id", "hadm_id", "intime", "outtime"]),
        "chartevents": Input(
            partial(_charted, source), events, where=wanted, variable=lambda table: table["itemid"]
        ),
        "labevents": Input(partial(_labs, source), events, costly=True, synonyms=mimic_items.lab_codes()),
        "d_labitems": Input(_lab_names, ["itemid", "label", "fluid"]),
        "omr": Input(
            _clinic, ["subject_id", "chartdate", "result_name", "result_value"], synonyms=CLINIC_UNITS
        ),
        "diagnoses_icd": Input(_diagnoses, codes),
        "procedures_icd": Input(_procedures, codes),
        "d_icd_diagnoses": Input(_titles, ["long_title"]),
        "d_icd_procedures": Input(partial(_titles, is_procedure="'1'"), ["long_title"]),
        "prescriptions": Input(_prescriptions, ["subject_id", "hadm_id", "drug"]),
    }
    notes = ["noteevents"] if third else ["discharge", "radiology"]
    for name in notes:
        tables[name] = Input(partial(_notes, name), ["subject_id", "hadm_id", "charttime", "text"])
    found = named_inputs(paths, tables)
    require_table(found, source.path, "admissions", *notes)
    if source.notes:
        require_table(found, source.notes, *notes)
    elif not third and not any(entry.role in notes for entry in found):
        log.warning(
            "%s has no notes. MIMIC-IV-Note is a separate download: name its folder as `notes`", source.name
        )
    return found


def either(table: Table, *names: str) -> str:
    return table[next(filter(table.has, names), names[0])]


def _patients(table: Table) -> dict[str, str]:
    # MIMIC-IV gives the age in one year only.
    born = f"(try_cast({table['anchor_year']} AS INT) - try_cast({table['anchor_age']} AS INT)) || '-01-01'"
    return {
        "patients": select(
            table,
            patient_id=table["subject_id"],
            sex=table["gender"],
            birth_date=f"coalesce({table['dob']}, {born})",
        )
    }


def _admissions(table: Table) -> dict[str, str]:
    rows = select(
        table,
        stay_id=table["hadm_id"],
        patient_id=table["subject_id"],
        time=table["admittime"],
        # Some deaths on the day of admission have a discharge time before it.
        end=f"CASE WHEN {table['dischtime']} < {table['admittime']} THEN {table['admittime']} "
        f"ELSE {table['dischtime']} END",
        died=table["hospital_expire_flag"],
        transferred=f"regexp_matches({table['discharge_location']}, {TRANSFER})::TEXT",
    )
    came, left = table["edregtime"], table["edouttime"]
    visits = select(
        table,
        f"{came} IS NOT NULL",
        stay_id=f"'ed' || {table['hadm_id']}",
        patient_id=table["subject_id"],
        kind="'emergency'",
        time=came,
        end=f"greatest({came}, coalesce({left}, {table['admittime']}))",
    )
    return {"stays": union(rows, visits)}


def _icu_stays(table: Table) -> dict[str, str]:
    stay = either(table, "icustay_id", "stay_id")
    return {
        "stays": select(
            table,
            stay_id=stay,
            patient_id=table["subject_id"],
            part_of=table["hadm_id"],
            time=table["intime"],
            end=table["outtime"],
        )
    }


def _events(prefix: str, source: RecordsSource, table: Table, value: str, where: str = "true") -> str:
    icu_stay = either(table, "icustay_id", "stay_id")
    return select(
        table,
        f"coalesce({table['error']}, '0') IN ('0', '0.0') AND {where}",
        id=f"'{prefix}/' || {either(table, 'row_id', 'labevent_id')}",
        stay_id=f"coalesce({icu_stay}, {table['hadm_id']})",
        # With a patient, a value is placed in the ICU stay that was going on at its time.
        patient_id=f"CASE WHEN {icu_stay} IS NULL THEN {table['subject_id']} END",
        by_time="'1'",
        time=table["charttime"],
        known_at=table["storetime"],
        **mimic_items.measurement(
            table["itemid"], value, table["value"], table["valueuom"], source.variables
        ),
    )


def _charted(source: RecordsSource, table: Table) -> dict[str, str]:
    item, number = table.exact("itemid"), table["valuenum"]
    if source.format == "mimic4":
        return {"observations": _events("chart", source, table, number)}
    is_part = f"{item} IN ('{mimic_items.POUNDS}', '{mimic_items.OUNCES}')"
    ounces = f"""max(try_cast({number} AS DOUBLE)) FILTER ({item} = '{mimic_items.OUNCES}')
        OVER (PARTITION BY {table["subject_id"]}, {table["charttime"]})"""
    pounds = f"(try_cast({number} AS DOUBLE) + coalesce({ounces}, 0) / 16)::TEXT"
    weights = (
        f"FROM ({_events('chart', source, table, pounds, is_part)}) WHERE label = '{mimic_items.POUNDS}'"
    )
    return {"observations": union(_events("chart", source, table, number, f"NOT {is_part}"), weights)}


def _labs(source: RecordsSource, table: Table) -> dict[str, str]:
    result = mimic_items.lab_result(table["valuenum"], table["value"], table["comments"])
    return {"observations": _events("lab", source, table, result)}


def _lab_names(table: Table) -> dict[str, str]:
    """Names for the variables that are known only by a code. Several items may share one."""
    codes = {
        item: loinc for item, loinc in mimic_items.lab_codes().items() if reading(loinc, None).least is None
    }
    loinc = f"map({list(codes)}, {list(codes.values())})['item_' || {table['itemid']}]"
    code = f"coalesce('LOINC:' || {loinc}, 'ITEM:' || {table['itemid']})"
    name = f"{table['label']} || ' (' || lower({table['fluid']}) || ')'"
    rows = select(table, code=code, description=name, item=table["itemid"])
    first = "arg_min(description, item) OVER (PARTITION BY code)"
    return {"titles": f"SELECT _file, _row, code, {first} AS description FROM ({rows})"}


def _clinic(table: Table) -> dict[str, str]:
    name = table["result_name"]
    rows = select(
        table,
        patient_id=table["subject_id"],
        time=table["chartdate"],
        label=f"concat_ws(' ', {name}, {table['seq_num']})",
        variable=name,
        value=table["result_value"],
    )
    return {"observations": rows}


def _code(table: Table) -> dict[str, str]:
    return {
        "system": f"coalesce({table['icd_version']}, '9')",
        "code": either(table, "icd9_code", "icd_code"),
    }


def _diagnoses(table: Table) -> dict[str, str]:
    # With no time, a code is known at discharge, which is when it is assigned.
    code = _code(table)
    return {"codes": select(table, f"{code['code']} IS NOT NULL", stay_id=table["hadm_id"], **code)}


def _procedures(table: Table) -> dict[str, str]:
    cells = {"stay_id": table["hadm_id"], "time": table["chartdate"], **_code(table)}
    return {"codes": select(table, f"{cells['code']} IS NOT NULL", is_procedure="'1'", billed="'1'", **cells)}


def _titles(table: Table, **more: str) -> dict[str, str]:
    return {"titles": select(table, description=table["long_title"], **_code(table), **more)}


def _prescriptions(table: Table) -> dict[str, str]:
    # MIMIC-III writes midnight for what is only a date.
    start, end = (
        f"coalesce({table[time]}, left({table[day]}, 10))"
        for time, day in (("starttime", "startdate"), ("stoptime", "enddate"))
    )
    rows = select(
        table,
        stay_id=table["hadm_id"],
        time=start,
        end=end,
        drug=table["drug"],
        code=f"'NDC:' || nullif({table['ndc']}, '0')",
        dose=f"{table['dose_val_rx']} || coalesce(' ' || {table['dose_unit_rx']}, '')",
        route=table["route"],
    )
    return {"medications": rows}


def _notes(name: str, table: Table) -> dict[str, str]:
    rows = select(
        table,
        f"{table['iserror']} IS NULL",
        id=either(table, "note_id", "row_id"),
        patient_id=table["subject_id"],
        stay_id=table["hadm_id"],
        time=f"coalesce({table['charttime']}, left({table['chartdate']}, 10))",
        known_at=table["storetime"],
        type=table["category"]
        if table.has("category")
        else f"'{'Discharge summary' if name == 'discharge' else 'Radiology'}'",
        text=table.exact("text"),
    )
    return {"notes": rows}
