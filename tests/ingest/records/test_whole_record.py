"""Every accepted row is in the graph, as it was meant, or is counted as waiting."""

import io
from datetime import UTC, date, datetime

import openpyxl
import pytest
from projects import KNOWLEDGE, RECORDS, counts, rejects, rows, seconds, table, write_files

from wardgraph import InputError

STAYS = """stay_id,patient_id,start,end,kind
ward,ann,2024-03-01 08:00,2024-03-09 08:00,Inpatient
door,ann,2024-02-01 20:00,2024-02-01 23:00,ED
clinic,ann,2024-05-01 09:00,,Outpatient
"""
RESULTS = [  # the file's name, value and unit; ours
    ("Trop T", "<0.05", "ng/mL", "troponin_t", 0.05),
    ("CRP", "< 20", "mg/L", "crp", 20),
    ("Glucose", "<40", "mg/dL", "glucose", 40),
    ("Lactate", ">15", "mmol/L", "lactate", 15),
    ("Potassium", "6.9 H", "mmol/L", "potassium", 6.9),
    ("WBC", "7.5", "K/mm3", "wbc", 7.5),
    ("Platelets", "250", "Thousand/uL", "platelets", 250),
    ("Hemoglobin [Mass/volume] in Blood", "6.1", "gm/dL", "hemoglobin", 6.1),
    ("Temp", "98.6", "degrees F", "temperature", 37),
    ("Pulse", "72", "beats per minute", "heart_rate", 72),
    ("ALT", "20", "[IU]/L", "alt", 20),
    ("pH", "7.4", "pH units", "ph", 7.4),
    ("HbA1c", "36", "mmol/mol", "hba1c", 5.445),
    ("2160-0", "0.9", "mg/dL", "creatinine", 0.9),
    ("LVEF", "60%", "", "ejection_fraction", 60),
]
FILES = {
    "stays.csv": STAYS,
    "observations.csv": table(
        "stay_id,time,test,result,unit",
        [
            *(("ward", "2024-03-02 06:00", *row[:3]) for row in RESULTS),
            ("ward", "2024-03-02 06:00", "BP", "124/76", ""),
            ("ward", "2024-03-02 06:00", "Urine culture", "No growth in 2 days", ""),
            ("ward", "2024-03-02 06:00", "Sodium", "NULL", "NULL"),
            ("later", "2024-07-02 06:00", "Sodium", "140", ""),
        ],
    ),
    "observations_2.txt": "patient_id\ttime\tvariable\tvalue\tunit\n"
    + "".join(
        f"ann\t{time}\tTSH\t{value}\tmIU/L\n"
        for value, time in enumerate(["2021-01-01", "2024-02-01 21:00", "2024-05-01 10:00"], 1)
    ),
    "codes.csv": "patient_id,time,code,clerk\nann,2019-04-01,ICD10CM:J45,x\nann,2023-04-01,ICD10CM:J45,y\n",
    "procedures.csv": "stay_id,system,code,description\nward,ICD-9,3995,Hemodialysis\n",
    "medications.csv": "stay_id,time,end,drug,dose,route\n"
    "ward,2024-03-02 08:00,2024-03-04 08:00,Furosemide,40 mg,IV\n"
    "ward,2024-03-04 09:00,,Furosemide,20 mg,PO\n",
    "allergies.csv": "patient_id,allergen\nann,nuts\n",
}


@pytest.fixture(scope="module")
def ingested(new_project):
    project = new_project(FILES, KNOWLEDGE + RECORDS)
    return project, counts(project.ingest())


@pytest.fixture
def project(ingested):
    return ingested[0]


def test_results_are_read_as_laboratories_write_them(project):
    found = dict(rows(project, "MATCH ({id: 'ward'})-[:HAS_SERIES]->(s) RETURN s.variable, s.values[0]"))
    expected = {row[3]: row[4] for row in RESULTS} | {"systolic_bp": 124, "diastolic_bp": 76}
    assert found == pytest.approx(expected, abs=0.001)
    assert rows(project, "MATCH (s:TextSeries) RETURN s.variable, s.values") == [
        ("urine_culture", ["No growth in 2 days"])
    ]
    assert not rejects(project)


def test_a_comparator_is_kept_and_gives_a_finding_only_on_its_own_side(project):
    signs = "MATCH (s:Series) WHERE s.comparators IS NOT NULL RETURN s.variable, s.comparators[0]"
    assert dict(rows(project, signs)) == {"troponin_t": "<", "crp": "<", "glucose": "<", "lactate": ">"}
    findings = dict(rows(project, "MATCH ()-[f:HAS_FINDING]->() RETURN f.variable, sign(f.z)"))
    assert findings == {"glucose": -1, "lactate": 1, "potassium": 1, "hemoglobin": -1}


def test_a_value_goes_to_the_visit_of_its_time_or_else_to_the_patient(project):
    owners = "MATCH (o)-[:HAS_SERIES]->(s {variable: 'tsh'}) RETURN coalesce(o.kind, o.id), s.values"
    assert dict(rows(project, owners)) == {"ann": [1], "emergency": [2], "outpatient": [3]}


def test_every_occurrence_of_a_code_or_drug_is_kept(project):
    assert dict(rows(project, "MATCH ()-[c:HAS_CODE]->(e) RETURN e.sense, c.times")) == {
        "ICD10CM:J45": [seconds("2019-04-01"), seconds("2023-04-01")],
        "ICD9PROC:39.95": [seconds("2024-03-01 08:00")],
    }
    assert rows(project, "MATCH ()-[g:GIVEN]->() RETURN g.count, g.ends[0], g.doses, g.routes") == [
        (2, seconds("2024-03-04 08:00"), ["40 mg", "20 mg"], ["IV", "PO"])
    ]
    for since, found in (("2022-01-01", ["ann"]), ("2023-06-01", [])):
        assert list(project.query("patients_with", condition="asthma", since=since).patient_id) == found


def test_what_is_not_in_the_graph_is_named_and_a_waiting_row_follows_its_stay(ingested):
    project, changes = ingested
    assert changes["ward: observations waiting, since their stay has not arrived"] == 1
    (source,) = project.status()["sources"].itertuples()
    assert (source.waiting, source.passed_over) == (1, "1 column, 1 file")
    listed = (project.folder / "reports" / "passed_over.csv").read_text()
    assert "allergies.csv,file" in listed and "codes.csv,column,clerk" in listed
    write_files(project.folder / "data", {"stays_2.csv": "stay_id,patient_id,start\nlater,ann,2024-07-01\n"})
    project.ingest()
    assert project.status()["sources"].waiting[0] == 0
    assert rows(project, "MATCH ({id: 'later'})-->(s:Series) RETURN s.values") == [([140],)]


def workbook(*lines):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line)
    book.save(file)
    return file.getvalue()


def test_notes_and_times_as_other_systems_export_them(new_project):
    spellings = [
        "Jul  4 2024  2:30PM",
        "2024-07-04 15:30:00.0000000 +02:00",
        "04JUL2024:14:30:00",
        "2024-07-04 14:30:00 BST",
        "2024-07-04 09:30 EDT",
    ]
    files = {
        "notes_1.csv": table(
            "note_id,patient_id,time,text", [(n, "t", s, "a") for n, s in enumerate(spellings)]
        ),
        "notes_2.xlsx": workbook(
            ["Letters"], [], ["Patient ID", "Time", "Text"], [12, datetime(2024, 7, 4, 14, 30), "In Excel."]
        ),
        "patients.xlsx": workbook(["patient_id", "birth_date"], [12, date(1950, 1, 2)]),
        "notes_3.csv": "note_id,line,patient_id,text\nx,3,cut,Stable.\nx,1,cut,She has no\nx,2,cut,rash.\n",
        "notes_4.txt": "patient_id|text\n----------|----\nsql|From sqlcmd.\n\n(1 rows affected)\n",
        "notes_5.csv": "note_id,patient_id,text\nNULL,one,First.\nNULL,two,Second.\n",
        "notes_6.csv": 'patient_id,text\r\nok,"two\nlines"\r\nbad,"so" she says\r\nlast,Kept.\r\n',
        "notes/2024/deep7/a.txt": "Nested.",
        "notes/2024/deep8/a.txt": "Apart.",
        "observations.csv": "patient_id,time,hr\nt,2024-10-27 01:30,61\nt,2024-10-27 01:30,62\n",
    }
    project = new_project(files, RECORDS + 'time_zone = "Europe/London"\n')
    project.ingest()
    assert dict(rows(project, "MATCH (p)-[:HAS_NOTE]->(n) RETURN p.id, n.text")) == {
        "t": "a",
        "12": "In Excel.",
        "cut": "She has no rash.\nStable.",
        "sql": "From sqlcmd.",
        "one": "First.",
        "two": "Second.",
        "ok": "two\nlines",
        "last": "Kept.",
        "deep7": "Nested.",
        "deep8": "Apart.",
    }
    assert rows(project, "MATCH (n:Note) WHERE n.time IS NOT NULL RETURN n.time, count(*)") == [
        (datetime(2024, 7, 4, 13, 30, tzinfo=UTC).timestamp(), 6)
    ]
    assert rows(project, "MATCH (s:Series) RETURN s.times, s.values") == [
        ([seconds("2024-10-27 00:30"), seconds("2024-10-27 01:30")], [61, 62])
    ]
    assert [(row["file"], row["place"]) for row in rejects(project)] == [("notes_6.csv", "line 4")]


def test_one_file_serves_two_tables_and_snomed_needs_no_setting(new_project):
    files = {
        "cases.csv": "stay_id,patient_id,text\n1,p,Asthma.\n2,p,Asthma.\n",
        "problems.csv": "patient_id,code,description\np,233604007,Pneumonia (disorder)\n",
    }
    mapping = 'files = { stays = "cases.csv", notes = "cases.csv", codes = "problems.csv" }\n'
    project = new_project(files, KNOWLEDGE + RECORDS + mapping)
    project.ingest()
    edges = dict(rows(project, "MATCH (:Patient|Note)-[r]->() RETURN type(r), count(*)"))
    assert edges == {"HAD_STAY": 2, "HAS_NOTE": 2, "DURING": 2, "MENTIONS": 2, "HAS_CODE": 1}
    assert rows(project, "MATCH ()-[:HAS_CODE]->(e)-[:REFERS_TO]->(c) RETURN e.sense, c.name") == [
        ("SNOMEDCT:233604007", "pneumonia")
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("observations", "patient_id,time,glucose\np,2024-01-01,6.1\np,2024-01-02,19\n", "under `units`"),
        ("observations", "patient_id,time,creatinine\np,2024-01-01,25\n", "under `units`"),
        (
            "observations",
            "patient_id,time,lab,n\np,2024-01-01,sodium,139\np,2024-01-02,chloride,99\n",
            "`columns`",
        ),
        ("notes", "patient_id,time,text\np,2024-07-04 14:30:00 IST,a\n", "`time_zone`"),
        ("codes", "patient_id,code\np,4280\n", "`systems`"),
        (
            "notes",
            "patient_id,time,text,updated_at\n"
            + "".join(f"p,2024-0{n}-01,a,2025-01-01 02:00\n" for n in "1234"),
            "edit time or a load time",
        ),
    ],
)
def test_what_can_mean_two_things_stops_the_ingest(new_project, name, text, message):
    project = new_project({f"{name}.csv": text})
    with pytest.raises(InputError, match=message):
        project.ingest()
    assert not rows(project, "MATCH (p:Patient) RETURN p")
