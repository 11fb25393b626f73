"""Each example's own project file, run from an empty folder over tiny synthetic files in its formats."""

import gzip
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from knowledge_builders import obo, primekg
from projects import ONTOLOGY, rows, table, write_files

import wardgraph
from wardgraph.predictors.storage import read_header

EXAMPLES = Path(__file__).parents[2] / "examples"
PATIENTS = range(1, 31)
DISORDERS = [
    "suicidal ideation",
    "mood disorder",
    "anxiety disorder",
    "anxiety",
    "eating disorder",
    "delirium",
    "dementia",
    "insomnia",
    "substance abuse",
    "neuroleptic malignant syndrome",
]


def zipped(folder, tables):
    return {f"{folder}/{name}.csv.gz": gzip.compress(table(*own).encode()) for name, own in tables.items()}


def eicu():
    """Those with an odd number have kidney failure and low blood pressure, and die."""
    return zipped(
        "eicu-demo",
        {
            "patient": (
                "patientunitstayid,patienthealthsystemstayid,uniquepid,gender,age,hospitaladmitoffset,"
                "hospitaldischargeoffset,hospitaldischargestatus,unitdischargeoffset",
                [
                    (n, n, f"002-{n}", "Male", 60, -60, 5000, ("Alive", "Expired")[n % 2], 4000)
                    for n in PATIENTS
                ],
            ),
            "diagnosis": (
                "patientunitstayid,activeupondischarge,diagnosisoffset,diagnosisstring,icd9code",
                [
                    (n, True, 10, *(("lung|pneumonia", "486"), ("renal|renal failure", "584.9"))[n % 2])
                    for n in PATIENTS
                ],
            ),
            "hourly": (
                "patientunitstayid,hour,hr,sbp",
                [(n, hour, 70 + n, 120 - 40 * (n % 2)) for n in PATIENTS for hour in (0, 23, 24)],
            ),
        },
    )


def day(n, days):
    return datetime(2150, 1, 1) + timedelta(days=n + days)


def mimic3():
    """Every third patient dies, and of the others those with an odd number come back."""
    stays = [(n, n, 0, int(n % 3 == 0)) for n in PATIENTS]
    stays += [(n, 100 + n, 15, 0) for n in PATIENTS if n % 3 and n % 2] + [(1, 200, 400, 0)]
    return zipped(
        "mimic-iii-demo",
        {
            "PATIENTS": ("SUBJECT_ID,GENDER,DOB", [(n, "F", day(n, -20_000)) for n in PATIENTS]),
            "ADMISSIONS": (
                "SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME,HOSPITAL_EXPIRE_FLAG",
                [(n, id, day(n, start), day(n, start + 5), died) for n, id, start, died in stays],
            ),
            "ICUSTAYS": (
                "SUBJECT_ID,HADM_ID,ICUSTAY_ID,INTIME,OUTTIME",
                [(n, id, 1000 + id, day(n, start), day(n, start + 3)) for n, id, start, _ in stays],
            ),
            "CHARTEVENTS": (
                "ROW_ID,SUBJECT_ID,HADM_ID,ICUSTAY_ID,ITEMID,CHARTTIME,VALUE,VALUENUM,VALUEUOM,ERROR",
                [
                    (id, n, id, 1000 + id, 211, day(n, start + 1), "", 80 + 50 * died, "", 0)
                    for n, id, start, died in stays
                ],
            ),
            "NOTEEVENTS": (
                "ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,ISERROR,TEXT",
                [
                    (
                        id,
                        n,
                        id,
                        day(n, start).date(),
                        "",
                        "",
                        "Nursing",
                        "",
                        "Asthma." if id < 100 and n % 2 else "Calm.",
                    )
                    for n, id, start, _ in stays
                ],
            ),
        },
    )


def mimic4():
    """Those with an odd number have kidney failure, and come back."""
    stays = [(n, n, 0) for n in PATIENTS] + [(n, 100 + n, 15) for n in PATIENTS if n % 2] + [(2, 200, 400)]
    return zipped(
        "mimic-iv-demo/hosp",
        {
            "admissions": (
                "subject_id,hadm_id,admittime,dischtime,hospital_expire_flag",
                [(n, id, day(n, start), day(n, start + 5), 0) for n, id, start in stays],
            ),
            "diagnoses_icd": (
                "subject_id,hadm_id,icd_code,icd_version",
                [(n, n, "N17", 10) for n in PATIENTS if n % 2],
            ),
            "labevents": (
                "labevent_id,subject_id,itemid,charttime,valuenum,valueuom",
                [(n, n, 50852, day(n, 1 - 99 * (n % 2)), 6, "%") for n in PATIENTS],
            ),
        },
    )


@pytest.fixture
def run_example(tmp_path, address, empty_database, encoder, brief_training):
    """The example lies beside the data as in a clone. Only the server, which tests share, is added."""
    data = tmp_path / "shared" / "data"
    write_files(
        data, {"ontologies/mondo.obo.gz": gzip.compress(ONTOLOGY.encode())} | eicu() | mimic3() | mimic4()
    )
    terms = (f"HP:{9000000 + number}; name: {name}" for number, name in enumerate(DISORDERS))
    phenotypes = obo(tmp_path / "hp.obo", *terms, header="ontology: hp").path
    write_files(data, {"ontologies/hp.obo.gz": gzip.compress(phenotypes.read_bytes())})
    primekg(data / "primekg")
    opened = []

    def run(name):
        folder = tmp_path / "clone" / "examples" / name
        left_by_runs = shutil.ignore_patterns(".*", "models", "reports", "backups")
        shutil.copytree(EXAMPLES / name, folder, ignore=left_by_runs)
        with (folder / "wardgraph.toml").open("a") as file:
            file.write(f'\n[database]\nuri = "{address.uri}"\npassword = "{address.password}"\n')
        empty_database()
        opened.append(project := wardgraph.open(folder, encoder=encoder))
        assert not project.run()["item"].str.endswith("rejected").any()
        return project

    yield run
    for project in opened:
        project.close()


def learnt_from(project, name):
    """The model's labelled stays, its events and its variables."""
    header = read_header(project.folder / "models" / name / "outcome.safetensors")
    stays, _, events = map(sum, zip(*header["parts"].values(), strict=True))
    return stays, events, {variable for variable, *_ in header["inputs"]}


def test_every_example_has_a_test():
    assert {path.parent.name for path in EXAMPLES.glob("*/wardgraph.toml")} == {
        "behavioural-health",
        "eicu",
        "mimic3",
        "mimic4",
    }


def test_behavioural_health(run_example):
    project = run_example("behavioural-health")
    members = project.cohort("counselling")
    # Labels decide for the patients who have one, so the evidence is what shows that the search works.
    found = set(members.patient_id[members.evidence_source != "labels"])
    assert {f"synthetic-{n:02}" for n in (2, 3, 4, 5, 9)} <= found
    (row,) = project.train("counselling").query("model == 'wardgraph' and metric == 'precision'").itertuples()
    assert row.value == 1


def test_eicu(run_example):
    project = run_example("eicu")
    stays, events, variables = learnt_from(project, "death")
    assert (stays, events) == (30, 15) and variables >= {"heart_rate", "systolic_bp"}
    assert set(project.predict("death").trained_on) == {True, False}
    assert set(project.cohort("kidney").patient_id) == {f"002-{n}" for n in PATIENTS if n % 2}
    assert len(project.query("paths"))
    hourly = "MATCH (s:Stay {id: '1'})-->(v {variable: 'systolic_bp'}) RETURN [t IN v.known_at | t - s.start]"
    assert rows(project, hourly) == [([3600, 24 * 3600, 25 * 3600],)]


def test_mimic3(run_example):
    project = run_example("mimic3")
    # Readmission leaves out the ten deaths and the last stay, which has no follow-up.
    for name, stays in (("mortality", 41), ("readmission", 30)):
        assert learnt_from(project, name)[:2] == (stays, 10) and "heart_rate" in learnt_from(project, name)[2]
        assert "ROC curve" in (project.folder / "reports" / f"{name}.html").read_text()


def test_mimic4(run_example):
    project = run_example("mimic4")
    assert set(project.cohort("kidney").patient_id) == {str(n) for n in PATIENTS if n % 2}
    query = (project.folder / "README.md").read_text().split("```cypher")[1].split("```")[0]
    assert list(project.query(query).hba1c) == [6] * len(PATIENTS)
