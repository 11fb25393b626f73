"""The contract that every reader keeps, and each format's traps."""

import gzip
import tarfile

import pytest
from projects import WARD, counts, rejects, rows, write_files

STAYS = "MATCH (s:Stay) RETURN s.kind, [count(*), sum(toInteger(s.died))]"
VALUES = "MATCH (s:Stay {id: $stay})-[:HAS_SERIES]->(v) RETURN v.variable, v.values"


def source(format, path, more=""):
    return f'[[records]]\nname = "x"\nformat = "{format}"\npath = \'{path}\'\n{more}'


def keeps_the_contract(project):
    """Ingests, and checks what holds for every format."""
    found = counts(project.ingest())
    for name in (item.removesuffix("rows") for item in found if item.endswith(": rows")):
        fates = [found.get(name + fate, 0) for fate in ("accepted", "rejected", "skipped")]
        assert min(fates) >= 0 and sum(fates) == found[f"{name}rows"]
    faults = [
        "MATCH (n:Stay|Note) WHERE COUNT { (:Patient)-->(n) } <> 1 OR NOT n.id IS :: STRING RETURN n.key",
        "MATCH (s:Stay) WHERE s.end < s.start OR s.age < 0 OR s.age > 120 RETURN s.key",
        "MATCH (n:Note) WHERE n.known_at < n.time RETURN n.key",
        "MATCH (s)-[:HAS_SERIES]->(v) WITH s, v.variable AS name, v.unit AS unit, count(*) AS n "
        "WHERE n > 1 RETURN s.key",
        "MATCH (v:Series) WHERE size(v.times) <> size(v.values) OR any(i IN range(0, size(v.times) - 1) "
        "WHERE v.known_at[i] < v.times[i] OR v.times[i] > v.times[i + 1]) RETURN v.variable",
        "MATCH (s)-[f:HAS_FINDING]->() WHERE NOT EXISTS { (s)-[:HAS_SERIES]->(v {variable: f.variable}) "
        "WHERE f.value IN v.values AND f.known_at IN v.known_at } RETURN s.key",
    ]
    assert [rows(project, query) for query in faults] == [[]] * len(faults)
    assert rows(project, "MATCH (v:Series) RETURN v LIMIT 1")
    assert project.ingest().empty
    return project


def test_tables(new_project):
    assert len(rows(keeps_the_contract(new_project(WARD)), "MATCH (s:Stay) RETURN s")) == 2


def test_physionet_traps(new_project):
    def record(number, gender, *lines):
        head = [f"RecordID,{number}", "Age,54", f"Gender,{gender}", "Height,-1", "ICUType,4", "Weight,-1"]
        return "\n".join(["Time,Parameter,Value", *(f"00:00,{line}" for line in head), *lines, ""])

    lines = ["00:07,Urine,900", "00:07,Urine,60", "01:00,NISysABP,80", "01:00,SysABP,0", "02:00,SysABP,120"]
    lines += ["03:00,pH,735", "03:00,Mg,2", "03:00,FiO2,0.5", "03:00,TroponinT,0.01", "48:00,HR,70"]
    files = {
        "set/1.txt": record(1, 0, *lines),
        "set/2.txt": record(2, -1),
        "Outcomes.txt": "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n"
        "1,6,1,5,-23,0\n2,6,1,5,-1,1\n",
    }
    project = keeps_the_contract(
        new_project(files, source("physionet2012", "data/set", 'outcomes = "data/Outcomes.txt"'))
    )
    assert dict(rows(project, VALUES, stay="1")) == {
        "icu_type": [4],
        "urine_output": [60, 900],
        "systolic_bp": [80, 120],
        "magnesium": [2],
        "fio2": [0.5],
        "troponin_t": [0.01],
        "heart_rate": [70],
    }
    assert rows(project, "MATCH (v:Series {variable: 'heart_rate'}) RETURN v.times") == [([48 * 3600],)]
    assert rows(project, "MATCH ()-[:HAS_FINDING]->(e) RETURN e.text") == [("hypotension",)]
    assert rows(
        project, "MATCH (p)-->(s:Stay) RETURN p.sex, s.age, s.died, s.end, s.clock ORDER BY s.id"
    ) == [
        ("female", 54, False, None, "relative"),
        (None, 54, True, None, "relative"),
    ]
    assert len(rejects(project)) == 2
    write_files(project.folder / "data", {"set/3.txt": record(3, 1, "01:00,HR,80")})
    assert counts(project.ingest())["x, record files: rows"] == 7


def test_physionet_archive(new_project, shared_data, tmp_path):
    with (
        tarfile.open(shared_data / "physionet2012/set-a.tar.gz") as whole,
        tarfile.open(tmp_path / "part.tar.gz", "w:gz") as part,
    ):
        for _, member in zip(range(100), whole, strict=False):
            part.addfile(member, whole.extractfile(member))
    outcomes = f"outcomes = '{shared_data / 'physionet2012/Outcomes-a.txt'}'"
    project = keeps_the_contract(new_project({}, source("physionet2012", tmp_path / "part.tar.gz", outcomes)))
    assert rows(project, "MATCH (s:Stay) RETURN count(*), count(s.died)") == [(100, 100)]


EICU = {
    "patient.csv": (
        "patientunitstayid,patienthealthsystemstayid,uniquepid,gender,age,hospitaladmitoffset,hospitaldischargeoffset,"
        "hospitaldischargestatus,unitdischargeoffset\n"
        "1,2,002-1,Female,> 89,-60,3000,Expired,1000\n2,2,002-1,Female,> "
        "89,-1060,2000,Expired,2000\n3,1,002-1,Unknown,,0,90,,90\n"
    ),
    "Diagnosis.csv": (
        "patientunitstayid,activeupondischarge,diagnosisoffset,diagnosisstring,icd9code\n"
        '1,True,10,cardiovascular|shock / hypotension|sepsis,"038.9, A41.9"\n'
        '1,False,4000,cardiovascular|shock / hypotension|sepsis,"038.9, A41.9"\n'
        "1,False,10,pulmonary|vessels|embolism|r/o embolism,415.19\n"
    ),
    "pastHistory.csv": (
        "patientunitstayid,pasthistoryoffset,pasthistoryenteredoffset,pasthistorypath,pasthistoryvalue\n"
        "1,5,30,notes/Past History/Organ Systems/Pulmonary/Asthma/asthma,asthma\n"
    ),
    "lab.csv": (
        "labid,patientunitstayid,labresultoffset,labname,labresult,labmeasurenamesystem,labresultrevisedoffset\n"
        "1,1,-30,ionized calcium,4.8,mg/dL,20\n"
    ),
    "vitalPeriodic.csv": (
        "vitalperiodicid,patientunitstayid,observationoffset,temperature,sao2,heartrate,respiration,systemicsystolic,"
        "systemicdiastolic,systemicmean\n1,1,5,,97,88,,,,\n"
    ),
    "nurseCharting.csv": (
        "nursingchartid,patientunitstayid,nursingchartoffset,nursingchartentryoffset,nursingchartcelltypevallabel,"
        "nursingchartcelltypevalname,nursingchartvalue\n"
        "1,1,5,9,Glasgow coma score,GCS Total,14\n2,1,5,9,Glasgow coma "
        "score,Eyes,3\n3,1,5,9,Temperature,Temperature (F),98.6\n"
        "4,1,65,69,Glasgow coma score,GCS Total,Unable to score due to medication\n5,1,5,9,Pain "
        "Score/Goal,Pain Score,4\n"
    ),
    "carePlanEOL.csv": "patientunitstayid,cpleolid\n1,1\n",
}


def test_eicu_traps(new_project):
    project = keeps_the_contract(new_project(EICU, source("eicu", "data")))
    stays = (
        "MATCH (p:Patient)-->(s:Stay)-[:PART_OF]->(h) RETURN p.id, s.id, h.id, s.start / 60, s.end / 60, "
        "s.age, s.died ORDER BY s.id"
    )
    assert rows(project, stays) == [
        ("002-1", "1", "h2", 60, 1060, 89, True),
        ("002-1", "2", "h2", 1060, 3060, 89, True),
        ("002-1", "3", "h1", 0, 90, None, None),
    ]
    assert rows(project, "MATCH (n:Note) RETURN n.known_at / 60, n.text ORDER BY n.known_at") == [
        (70, "embolism, r/o embolism.\nsepsis."),
        (90, "PAST MEDICAL HISTORY:\nasthma."),
        (4060, "sepsis."),
    ]
    assert dict(rows(project, "MATCH ()-[c:HAS_CODE]->(e) RETURN e.sense, c.known_at / 60")) == {
        "ICD9:038.9": 70,
        "ICD10CM:A41.9": 70,
    }
    assert dict(rows(project, VALUES, stay="1")) == {
        "ionized_calcium": [pytest.approx(1.2, abs=0.01)],
        "oxygen_saturation": [97],
        "heart_rate": [88],
        "gcs_total": [14],
        "gcs_eye": [3],
        "temperature": [37],
    }
    assert rows(project, "MATCH (v:Series {variable: 'ionized_calcium'}) RETURN v.times, v.known_at") == [
        ([1800], [4800])
    ]


def test_eicu_demo(new_project, shared_data):
    """Every 25th row of the long tables is enough to see their layout."""
    files = {}
    for path in (shared_data / "eicu-demo").glob("*.csv.gz"):
        lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        files[path.stem] = b"".join(lines if path.stem == "patient.csv" else lines[::25])
    project = keeps_the_contract(new_project(files, source("eicu", "data")))
    assert dict(rows(project, STAYS))["icu"] == [2520, 212]
    assert rows(project, "RETURN COUNT { (:Patient) }, COUNT { (:Stay {kind: 'hospital'}) }") == [
        (1841, 2174)
    ]
    assert len(rows(project, "MATCH (n:Note) RETURN DISTINCT n.type")) == 5


MIMIC3 = {
    "PATIENTS.csv": "SUBJECT_ID,GENDER,DOB\n1,F,1850-01-01 00:00:00\n",
    "ADMISSIONS.csv": "SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME,HOSPITAL_EXPIRE_FLAG\n1,10,2150-01-01 "
    "08:00:00,2150-01-09 "
    "08:00:00,1\n",
    "ICUSTAYS.csv": "SUBJECT_ID,HADM_ID,ICUSTAY_ID,INTIME,OUTTIME\n1,10,20,2150-01-02 "
    "08:00:00,2150-01-04 08:00:00\n",
    "CHARTEVENTS.csv": "ROW_ID,SUBJECT_ID,HADM_ID,ICUSTAY_ID,ITEMID,CHARTTIME,VALUE,VALUENUM,VALUEUOM,ERROR\n"
    + "".join(
        f"{row},1,10,{icu},{item},2150-01-02 {10 + row}:00:00,{value},{number},,{error}\n"
        for row, (icu, item, value, number, error) in enumerate(
            [
                (20, 220739, "None", 1, 0),
                (20, 184, "4 Spontaneously", 4, ""),
                (20, 223900, "No Response-ETT", 1, 0),
                (20, 115, "Abnormal >3 secs", "", ""),
                (20, 190, 0.4, 0.4, ""),
                (20, 223835, 50, 50, 0),
                (20, 223761, 98.6, 98.6, 0),
                (20, 226531, 100, 100, 0),
                (20, 646, 0.97, 0.97, 0),
                (20, 211, 250, 250, 1),
                ("", 211, 70, 70, 0),
            ]
        )
    ),
    "LABEVENTS.csv": (
        "ROW_ID,SUBJECT_ID,HADM_ID,ITEMID,CHARTTIME,VALUE,VALUENUM,VALUEUOM\n"
        "1,1,,50931,2150-01-03 00:00:00,___,110,mg/dL\n2,1,,50931,2150-01-06 00:00:00,90,90,mg/dL\n"
        "3,1,10,51491,2150-01-03 00:00:00,6.5,6.5,units\n4,1,10,50820,2150-01-03 00:00:00,ERROR,,units\n"
        "5,1,10,50912,2150-01-03 00:00:00,1.0,1.0,mg/dL\n"
    ),
    "DIAGNOSES_ICD.csv": "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,10,0389\n",
    "D_ICD_DIAGNOSES.csv": "ICD9_CODE,LONG_TITLE\n0389,Unspecified septicemia\n",
    "PRESCRIPTIONS.csv": "SUBJECT_ID,HADM_ID,STARTDATE,DRUG\n1,10,2150-01-02 00:00:00,Heparin\n",
    "NOTEEVENTS.csv": (
        "ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,ISERROR,TEXT\n"
        "1,1,10,2150-01-02,2150-01-02 09:00:00,2150-01-02 11:00:00,Physician ,,Seen by [** Name **].\n"
        "2,1,10,2150-01-02,,,Discharge summary,,Died.\n3,1,,2150-01-02 "
        "00:00:00,,,ECG,,Sinus.\n4,1,10,2150-01-02,,,Nursing,1,Wrong.\n"
    ),
}
WHEN = "toString(datetime({epochSeconds: x.known_at}))"


def test_mimic3_traps(new_project):
    project = keeps_the_contract(
        new_project(MIMIC3, source("mimic3", "data", 'variables = { 50912 = "creatinine" }'))
    )
    assert dict(rows(project, VALUES, stay="20")) == {
        "gcs_eye": [1, 4],
        "gcs_verbal": [1],
        "capillary_refill": [1],
        "fio2": [0.4, 0.5],
        "temperature": [37],
        "weight": [pytest.approx(45.36, abs=0.01)],
        "oxygen_saturation": [97],
        "heart_rate": [70],
        "glucose": [110],
        "creatinine": [1],
        "5803-2": [6.5],  # the pH of urine
    }
    assert dict(rows(project, VALUES, stay="10")) == {"glucose": [90]}
    assert rows(project, "MATCH (s:Stay {kind: 'icu'}) RETURN s.age, s.died") == [(90, True)]
    assert dict(rows(project, f"MATCH (x:Note) RETURN x.type, {WHEN}")) == {
        "Physician": "2150-01-02T11:00:00Z",
        "Discharge summary": "2150-01-09T08:00:00Z",
        "ECG": "2150-01-02T23:59:59Z",
    }
    assert dict(rows(project, f"MATCH ()-[x:HAS_CODE|GIVEN]->(e) RETURN e.text, {WHEN}")) == {
        "unspecified septicemia": "2150-01-09T08:00:00Z",
        "heparin": "2150-01-02T23:59:59Z",
    }


def test_mimic4_age_and_notes(new_project):
    header = "note_id,subject_id,hadm_id,note_type,note_seq,charttime,storetime,text\n"
    files = {
        "hosp/patients.csv": "subject_id,gender,anchor_age,anchor_year\n1,M,60,2145\n",
        "hosp/admissions.csv": MIMIC3["ADMISSIONS.csv"].lower(),
        "hosp/labevents.csv": "labevent_id,subject_id,itemid,charttime,valuenum\n1,1,50931,2150-01-03 "
        "00:00:00,90\n",
        "note/discharge.csv": header + "1-DS-1,1,10,DS,1,2150-01-09 00:00:00,,Name: ___\n",
        "note/radiology.csv": header + "1-RR-1,1,,RR,1,2150-01-02 09:00:00,2150-01-02 10:00:00,Clear.\n",
    }
    project = keeps_the_contract(new_project(files, source("mimic4", "data")))
    assert rows(project, "MATCH (s:Stay) RETURN s.age") == [(65,)]
    assert dict(rows(project, f"MATCH (x:Note) RETURN x.id, {WHEN}")) == {
        "1-DS-1": "2150-01-09T08:00:00Z",
        "1-RR-1": "2150-01-02T10:00:00Z",
    }


@pytest.mark.parametrize(
    ("format", "folder", "hospital", "icu", "eyes_closed"),
    [
        ("mimic3", "mimic-iii-demo", [129, 40], 136, None),
        ("mimic4", "mimic-iv-demo", [275, 15], 140, 430),
        ("meds", "mimic-iv-demo-meds", [275, 15], 140, 430),
    ],
)
def test_mimic_demos(new_project, shared_data, format, folder, hospital, icu, eyes_closed):
    project = keeps_the_contract(new_project({}, source(format, shared_data / folder)))
    stays = dict(rows(project, STAYS))
    assert (stays["hospital"], stays["icu"][0]) == (hospital, icu)
    ((ones,),) = rows(
        project, "MATCH (v:Series {variable: 'gcs_eye'}) RETURN sum(size([x IN v.values WHERE x = 1]))"
    )
    assert ones == eyes_closed if eyes_closed else ones > 471  # CareVue's come on top of MetaVision's
    assert not rows(project, "MATCH (s:Stay)-[c:HAS_CODE]->() WHERE c.known_at < s.end RETURN s.key")
