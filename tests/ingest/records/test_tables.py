import gzip
import io

import pandas as pd
import pytest
from projects import KNOWLEDGE, RECORDS, WARD, counts, rejects, rows, seconds, snapshot, table

from wardgraph import InputError

SERIES = "MATCH (s:Series) RETURN s.variable, s.unit, s.values ORDER BY s.variable, s.unit"
STAY = {"stays.csv": "stay_id,patient_id,start,end,age\ns1,p1,2024-01-13 08:00,2024-01-20 10:00,60\n"}


@pytest.fixture(scope="module")
def clean(new_project):
    project = new_project(WARD)
    project.ingest()
    return snapshot(project)


def test_every_table_reaches_the_graph(new_project):
    project = new_project(WARD, KNOWLEDGE + RECORDS)
    project.ingest()
    assert rows(project, "MATCH (p)-[:HAD_STAY]->(s) RETURN p.id, p.sex, s.age, s.died ORDER BY s.id") == [
        ("007", "female", 73, False),
        ("p2", "male", 43, None),
    ]
    mentions = (
        "MATCH (n)-[m:MENTIONS]->()-[:REFERS_TO]->(c) "
        "RETURN substring(n.text, m.start, m.end - m.start), m.status, c.name ORDER BY n.id, m.start"
    )
    assert rows(project, mentions) == [
        ("acute kidney failure", "present", "acute kidney failure"),
        ("asthma", "absent", "asthma"),
        ("Pneumonia", "present", "pneumonia"),
        ("renal failure", "family", "kidney failure"),
    ]
    facts = (
        "MATCH (:Stay)-[r]->(e:Entity)-[:REFERS_TO]->(c) RETURN type(r), r.value, r.known_at, c.name "
        "ORDER BY type(r)"
    )
    assert rows(project, facts) == [
        ("HAS_CODE", None, seconds("2024-01-20 10:00"), "type 2 diabetes mellitus"),
        ("HAS_FINDING", 72.5, seconds("2024-01-13 10:00"), "hypotension"),
    ]
    assert rows(project, "MATCH (s)-[:GIVEN]->(e) RETURN s.id, e.text") == [("s2", "amoxicillin")]


def _saved(**options):
    return lambda frame: frame.to_csv(index=False, **options)


def _redated(pattern):
    def save(frame):
        for column in {"time", "start", "end"} & set(frame):
            frame[column] = pd.to_datetime(frame[column]).dt.strftime(pattern)
        return frame.to_csv(index=False)

    return save


def _european(frame):
    if "value" in frame:
        frame["value"] = frame["value"].str.replace(".", ",")
    return frame.to_csv(index=False, sep=";")


SAVED_FORMS = {
    "tabs": (".tsv", _saved(sep="\t")),
    "european": (".csv", _european),
    "excel": (
        ".CSV",
        lambda frame: "\ufeffsep=,\r\n" + frame.to_csv(index=False, lineterminator="\r\n", quoting=1),
    ),
    "title": (
        ".csv",
        lambda frame: 'Export "A\n\n' + frame.to_csv(index=False, lineterminator="\r\n") + ",,\n \n",
    ),
    "headers": (
        ".csv",
        lambda frame: frame.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(index=False),
    ),
    "joined": (
        ".csv",
        lambda frame: (
            frame[:1].to_csv(index=False) + frame[1:].to_csv(index=False, lineterminator="\r\n", quoting=1)
        ),
    ),
    "gzip": (".csv.gz", lambda frame: gzip.compress(frame.to_csv(index=False).encode())),
    "parquet": (".parquet", lambda frame: frame.to_parquet()),
    "day first": (".csv", _redated("%d/%m/%Y %H:%M")),
    "month first": (".csv", _redated("%m/%d/%y %I:%M %p")),
    "month names": (".csv", _redated("%d %b %Y %H:%M")),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_people_save_them_give_the_same_graph(clean, new_project, form):
    suffix, save = SAVED_FORMS[form]
    files = {
        name.replace(".csv", suffix): save(pd.read_csv(io.StringIO(text), dtype=str))
        for name, text in WARD.items()
    }
    project = new_project(files)
    project.ingest()
    assert snapshot(project) == clean
    assert not rejects(project)


def test_mapped_names_patterns_and_encoding(new_project):
    mapping = (
        'files = { notes = "*/text_*.csv", stays = "stays.csv", '
        'observations = "vitals.csv" }\nencoding = "cp1252"\n'
        'columns = { patient_id = "MRN", "notes.text" = "Body" }\nvariables = { Herz = "heart_rate" }\n'
        'units = { Zucker = "mmol/L" }\ntime_zone = "Europe/Madrid"\n'
    )
    files = STAY | {
        "2024-01/text_a.csv": "MRN,Body\np1,Caf\xe9\n".encode("cp1252"),
        "vitals.csv": "stay_id,time,Herz,Glucose (mmol/L),Zucker,comment\ns1,2024-01-13 "
        "09:00,80,5,4,asleep\n",
    }
    project = new_project(files, RECORDS + mapping)
    project.ingest()
    assert rows(project, "MATCH (p)-[:HAS_NOTE]->(n) RETURN p.id, n.text") == [("p1", "Café")]
    assert rows(project, SERIES) == [
        ("glucose", "mg/dL", [90.08]),
        ("heart_rate", "/min", [80]),
        ("zucker", "mmol/l", [4]),
    ]
    assert rows(project, "MATCH (s:Stay) RETURN s.start") == [(seconds("2024-01-13 07:00"),)]


def test_folder_of_text_files_needs_no_stay(new_project):
    project = new_project({"notes/p1/first.txt": "Cough.\r\n", "notes/p2.txt": "Well."})
    project.ingest()
    notes = "MATCH (p)-[:HAS_NOTE]->(n) RETURN p.id, n.text, n.known_at ORDER BY p.id"
    assert rows(project, notes) == [("p1", "Cough.\r\n", None), ("p2", "Well.", None)]
    assert not rows(project, "MATCH (s:Stay) RETURN s")


def test_the_end_of_time_means_an_open_stay(new_project):
    project = new_project({"stays.csv": "stay_id,patient_id,start,end\ns1,p1,2024-01-13,9999-12-31\n"})
    project.ingest()
    assert rows(project, "MATCH (s:Stay) RETURN s.end") == [(None,)]


def test_when_facts_become_known(new_project):
    notes = table(
        "note_id,stay_id,time,known_at,updated_at,type,text",
        [
            ["timed", "s1", "2024-01-14 09:00", "", "", "", "a"],
            ["bare", "s1", "2024-01-14", "", "", "", "a"],
            ["signed", "s1", "2024-01-14 09:00", "2024-01-14 12:00", "", "", "a"],
            ["amended", "s1", "2024-01-14 09:00", "", "2024-01-16 12:00", "", "a"],
            ["untimed", "s1", "", "", "", "", "a"],
            ["summary", "s1", "2024-01-13 09:00", "", "", "Discharge Summary", "a"],
        ],
    )
    files = STAY | {"notes.csv": notes, "observations.csv": "stay_id,time,hr\ns1,2,70\n"}
    project = new_project(files, RECORDS + 'offsets = "hours"\nbin_minutes = 60\n')
    project.ingest()
    assert dict(rows(project, "MATCH (n:Note) RETURN n.id, n.known_at")) == {
        "timed": seconds("2024-01-14 09:00"),
        "bare": seconds("2024-01-14 23:59:59"),
        "signed": seconds("2024-01-14 12:00"),
        "amended": seconds("2024-01-16 12:00"),
        "untimed": seconds("2024-01-20 10:00"),
        "summary": seconds("2024-01-20 10:00"),
    }
    assert rows(project, "MATCH (s:Series) RETURN s.times, s.known_at") == [
        ([seconds("2024-01-13 10:00")], [seconds("2024-01-13 11:00")])
    ]


def test_bad_rows_are_listed_and_the_counts_add_up(new_project):
    lines = [
        "s1,2024-01-13 09:00,creatinine,88.4,µmol/L",
        "s1,2024-01-13 09:00,temp,98.6,°F",
        "s1,2024-01-13 09:00,glucose,5,furlongs",
        "s1,2024-01-13 09:00,ph,735,",
        "s1,=yesterday,hr,70,",
        "=1+1,2024-01-13 09:00,hr,high,",
        "s1,2024-01-13 09:00,hr,1,2,3",
        "s1,2024-01-13 09:00,hr,,",
    ]
    project = new_project(
        STAY | {"observations.csv": "\n".join(["stay_id,time,variable,value,unit", *lines])},
        RECORDS + "max_rejected = 0.9\n",
    )
    found = counts(project.ingest())
    assert [
        found[f"ward, observations.csv: {fate}"] for fate in ("rows", "accepted", "rejected", "skipped")
    ] == [8, 2, 5, 1]
    assert [(row["place"], row["reason"].split(";")[0]) for row in rejects(project)] == [
        ("row 3", "the unit cannot be converted to mg/dL"),
        ("row 4", "impossible for ph in pH"),
        ("row 5", "time is not a date or time"),
        ("row 6", "value is not a number"),
        ("line 8", "more cells than the header has"),
    ]
    assert rejects(project)[3]["content"].startswith("'=1+1")
    assert rows(project, SERIES) == [
        ("creatinine", "mg/dL", [pytest.approx(1, abs=0.001)]),
        ("temperature", "°C", [37]),
    ]
    assert not rows(project, "MATCH ()-[f:HAS_FINDING]->() RETURN f")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"observations.csv": "stay_id,time,hr\n" + "s1,never,70\n" * 5}, "5 of 5 rows cannot be used"),
        ({"notes.csv": "patient_id,time,text\np1,01/02/2024,a\n"}, "date_order"),
        ({"notes.csv": "patient_id,body\np1,a\n"}, "no column text"),
        ({"notes.csv": 'patient_id,text\np1,a\np2,"stray\n' + "p3,b\n" * 9}, "10 of 11 rows"),
        ({"patients.csv": "patient_id,sex\np1,1\n"}, "write F or M"),
        ({"notes.csv": ""}, "no header row"),
        ({"notes.csv": "patient_id,text\np1,Caf\xe9\n".encode("cp1252")}, "not UTF-8"),
        ({"notes.csv.gz": gzip.compress(b"patient_id,text\np1,a\n")[:-9]}, "complete table"),
    ],
)
def test_a_bad_file_stores_nothing_and_names_the_cause(new_project, files, message):
    project = new_project(STAY | files)
    with pytest.raises(InputError, match=message):
        project.ingest()
    assert not snapshot(project)


def test_findings_follow_sex_age_and_the_sites_ranges(new_project):
    stays = [("woman", 50), ("man", 50), ("baby", 0.5)]
    values = [("hgb", 12.5), ("hr", 130), ("k", 2.9), ("k", 6.5), ("ferritin", 900), ("oddity", 1e6)]
    files = {
        "patients.csv": "patient_id,sex\nwoman,F\nman,M\nbaby,F\n",
        "stays.csv": table(
            "stay_id,patient_id,start,age", [(name, name, "2024-01-13", age) for name, age in stays]
        ),
        "observations.csv": table(
            "stay_id,time,variable,value",
            [
                (name, f"2024-01-13 0{hour}:00", *value)
                for name, _ in stays
                for hour, value in enumerate(values)
            ],
        ),
        "../ranges.csv": "Variable;Low;High;From age\nFerritin;20;300;18\npulse;50,5;135;0\n",
    }
    project = new_project(files, RECORDS + '[findings]\nranges = "ranges.csv"\n')
    project.ingest()
    found = "MATCH (s)-[f:HAS_FINDING]->(e) WITH s, e ORDER BY e.text RETURN s.id, collect(e.text)"
    assert dict(rows(project, found)) == {
        "woman": ["high ferritin", "hyperkalemia", "hypokalemia"],
        "man": ["anemia", "high ferritin", "hyperkalemia", "hypokalemia"],
    }
    z = "MATCH ({id: 'man'})-[f:HAS_FINDING]->({text: 'hypokalemia'}) RETURN f.z"
    assert rows(project, z) == [(pytest.approx((2.9 - 4.2) / 0.45),)]


def test_sources_share_ids_only_in_one_namespace(new_project):
    def source(name, more=""):
        return f'[[records]]\nname = "{name}"\nformat = "tables"\npath = "data/{name}"\n{more}\n'

    files = {f"{name}/notes.csv": f"patient_id,text\n1,from {name}\n" for name in "abc"}
    project = new_project(files, source("a") + source("b") + source("c", 'namespace = "a"'))
    project.ingest()
    assert dict(rows(project, "MATCH (p)-[:HAS_NOTE]->(n) RETURN p.key, count(n)")) == {"a:1": 2, "b:1": 1}


def test_text_stays_text(new_project):
    text = "'}) MATCH (n) DETACH DELETE n // \"); DROP TABLE written; -- \U0001f600 é\r\nasthma"
    project = new_project(
        {"[it's]/notes.csv": table("note_id,patient_id,text", [["a:b'", '"x"|', text]])}, KNOWLEDGE + RECORDS
    )
    project.ingest()
    found = (
        "MATCH (p)-[:HAS_NOTE]->(n)-[m:MENTIONS]->() RETURN p.id, n.id, n.text, substring(n.text, "
        "m.start, m.end - m.start)"
    )
    assert rows(project, found) == [('"x"|', "a:b'", text, "asthma")]
