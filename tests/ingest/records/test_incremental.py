import itertools
import random

import pytest
from projects import KNOWLEDGE, RECORDS, WARD, counts, rejects, reopened, rows, snapshot, table, write_files

import wardgraph
from wardgraph import InputError
from wardgraph.graph.connection import Graph

NOTES = "MATCH (p)-[:HAS_NOTE]->(n) RETURN n.id, p.id, n.text ORDER BY n.id, n.text"
HEADER = "note_id,patient_id,text,updated_at,deleted\n"


def ingest(project, files):
    write_files(project.folder / "data", files)
    return counts(project.ingest())


def test_a_second_ingest_changes_nothing_even_of_rewritten_files(new_project):
    project = new_project(WARD, KNOWLEDGE + RECORDS)
    project.ingest()
    everything = (
        "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN elementId(n), properties(n), elementId(r) "
        "ORDER BY elementId(n), elementId(r)"
    )
    before = rows(project, everything)
    assert project.ingest().empty
    assert not ingest(project, WARD)
    assert rows(project, everything) == before


def test_only_what_is_new_or_amended_is_written(new_project):
    project = new_project(WARD, KNOWLEDGE + RECORDS)
    project.ingest()
    changes = ingest(
        project,
        {
            "notes.csv": WARD["notes.csv"].replace("Pneumonia. Mother had renal failure.", "Asthma."),
            "observations.csv": WARD["observations.csv"] + "s1,2024-01-13 08:30,sbp,130,mmHg\n",
        },
    )
    assert {item: count for item, count in changes.items() if "notes.csv" not in item} == {
        "ward, observations.csv: rows": 1,
        "ward, observations.csv: accepted": 1,
        "notes written": 1,
        "series written": 1,
        "notes annotated": 1,
    }
    assert rows(project, "MATCH (s:Series {variable: 'systolic_bp'}) RETURN s.values") == [
        ([130, 120, 72.5],)
    ]
    assert rows(project, "MATCH ({id: 'n2'})-[m:MENTIONS]->(e) RETURN e.text") == [("asthma",)]
    assert not rows(project, "MATCH (e:Entity {text: 'pneumonia'}) RETURN e")


def test_versions(new_project):
    project = new_project()
    steps = [
        ({"notes_1.csv": "a,p1,first,,\nb,p1,kept,,\n"}, "first"),
        ({"notes_2.csv": "a,p1,second,,\n"}, "second"),
        ({"notes_1.csv": "c,p1,other,,\na,p1,first,,\n"}, "second"),  # read again, and b is missing
        ({"notes_2.csv": "a,p1,third,,\n"}, "third"),
        ({"notes_2.csv": "a,p1,second,,\n"}, "second"),  # changed back
        ({"notes_3.csv": "a,p1,one,,\na,p1,two,,\n" + "d,p1,filler,,\n"}, "second"),  # a conflict
        ({"notes_4.csv": "a,p1,stamped,2024-03-02 10:00,\n"}, "stamped"),
        ({"notes_5.csv": "a,p1,older,2024-03-01 10:00,\n"}, "stamped"),
        ({"notes_6.csv": "a,,,,yes\n"}, None),
    ]
    for files, expected in steps:
        ingest(project, {name: HEADER + text for name, text in files.items()})
        texts = {note: text for note, _, text in rows(project, NOTES)}
        assert (texts.get("a"), texts["b"]) == (expected, "kept")
    assert [(row["file"], row["place"]) for row in rejects(project)] == [
        ("notes_3.csv", "row 1"),
        ("notes_3.csv", "row 2"),
    ]


def test_moving_and_deleting_take_along_what_came_from_a_record(new_project):
    project = new_project(WARD)
    project.ingest()
    ingest(project, {"stays_2.csv": "stay_id,patient_id,start\ns2,p3,2024-02-14 09:00\n"})
    assert rows(project, "MATCH (p)-[:HAD_STAY]->({id: 's2'})-[:HAS_SERIES]->() RETURN p.id") == [("p3",)]
    assert not rows(project, "MATCH ({id: 'n2'})-[d:DURING]->() RETURN d")
    ingest(
        project,
        {
            "stays_3.csv": "stay_id,patient_id,deleted\ns2,,1\n",
            "patients_2.csv": "patient_id,deleted\n007,1\n",
        },
    )
    left = "MATCH (n:Patient|Stay|Note|Series|Entity) WHERE NOT ()-[:MENTIONS]->(n) RETURN n.id ORDER BY n.id"
    assert rows(project, left) == [("n2",), ("p2",)]


def random_history(rng):
    """Rows by table, with stamped amendments, moves and deletions."""
    stamps = (f"2024-03-01 10:{minute:02}" for minute in itertools.count())

    def versions(make):
        return [[*make(), next(stamps), int(rng.random() < 0.15)] for _ in range(rng.randint(1, 3))]

    def patient():
        return rng.choice(["p1", "p2", "p3"])

    texts = ["Asthma.", "No pneumonia.", "Renal failure and asthma.", "Well."]
    stays = [f"s{number}" for number in range(4)]
    return {
        ("stays", "stay_id,patient_id,start,end"): [
            row
            for stay in stays
            for row in versions(
                lambda s=stay: [s, patient(), "2024-01-13 00:00", rng.choice(["", "2024-01-19 00:00"])]
            )
        ],
        ("notes", "note_id,patient_id,stay_id,text"): [
            row
            for n in range(5)
            for row in versions(
                lambda n=n: [n, rng.choice(["", patient()]), rng.choice(stays), rng.choice(texts)]
            )
        ],
        ("observations", "stay_id,time,variable,value"): [
            row
            for stay in stays[:3]
            for hour in "12"
            for row in versions(
                lambda s=stay, h=hour: [s, f"2024-01-13 0{h}:00", "sbp", rng.choice([70, 120, 180])]
            )
        ],
        ("codes", "stay_id,system,code"): [
            row for stay in stays[:2] for row in versions(lambda s=stay: [s, "ICD9", "486"])
        ],
    }


def history_files(history, number, keep=lambda row: True):
    return {
        f"{name}_{number}.csv": table(f"{header},updated_at,deleted", filter(keep, found))
        for (name, header), found in history.items()
    }


@pytest.mark.parametrize("seed", range(2))
def test_order_and_batching_do_not_matter(new_project, seed):
    rng = random.Random(seed)
    history = random_history(rng)
    project = new_project(history_files(history, 0), KNOWLEDGE + RECORDS)
    project.ingest()
    expected = snapshot(project)
    assert any("HAS_SERIES" in line for line in expected) and any("MENTIONS" in line for line in expected)

    project = new_project({}, KNOWLEDGE + RECORDS)
    batch = {id(row): rng.randrange(4) for found in history.values() for row in found}
    for number in range(4):
        ingest(project, history_files(history, number, lambda row, n=number: batch[id(row)] == n))
    assert snapshot(project) == expected


@pytest.mark.parametrize("seed", range(2))
def test_a_file_caught_half_written_loses_and_leaves_nothing(new_project, seed):
    whole = 'text,patient_id\nfirst note,p100\n"second,\nof two lines",p200\nthird note,p300\nthird note,p3\n'
    project = new_project()
    for cut in [
        *sorted([*random.Random(seed).sample(range(32, len(whole)), 5), whole.index("p300") + 2]),
        len(whole),
    ]:
        ingest(project, {"notes.csv": whole[:cut]})
    assert sorted(row[1:] for row in rows(project, NOTES)) == [
        ("p100", "first note"),
        ("p200", "second,\nof two lines"),
        ("p3", "third note"),
        ("p300", "third note"),
    ]
    assert len(rows(project, "MATCH (p:Patient) RETURN p")) == 4
    assert not rejects(project)


class Killed(BaseException):
    pass


def test_an_ingest_stopped_after_any_write_is_finished_by_the_next(new_project, monkeypatch):
    later = {
        "notes.csv": WARD["notes.csv"].replace("Pneumonia", "Asthma"),
        "observations_2.csv": "stay_id,time,sbp\ns1,2024-01-13 08:10,60\ns2,2024-02-14 11:00,200\n",
    }
    project = new_project(WARD | later)
    project.ingest()
    expected = snapshot(project)

    project, write = new_project(WARD), Graph.write
    project.ingest()
    write_files(project.folder / "data", later)
    for allowed in itertools.count(1):
        left = [allowed]

        def dying(self, name, /, left=left, **parameters):
            result = write(self, name, **parameters)
            left[0] -= name != "records.write_run"
            if left[0] <= 0:
                raise Killed
            return result

        monkeypatch.setattr(Graph, "write", dying)
        try:
            project.ingest()
            break
        except Killed:
            if allowed == 3:
                with pytest.raises(InputError, match="no finished ingest"):
                    project.train("any")
    assert allowed > 4
    assert snapshot(project) == expected


def test_dry_run_reports_and_stores_nothing(new_project):
    project = new_project(WARD)
    planned = counts(project.ingest(dry_run=True))
    assert not snapshot(project)
    assert planned["notes written"] == 2
    assert planned.items() <= counts(project.ingest()).items()


def test_a_correction_relinks_without_rewriting_notes(new_project):
    project = new_project(
        WARD | {"../terms.csv": "term,concept\n"},
        KNOWLEDGE + RECORDS + '[mentions]\ncorrections = "terms.csv"\n',
    )
    project.ingest()
    untouched = "MATCH ({id: 'n1'})-[m:MENTIONS]->() RETURN elementId(m) ORDER BY m.start"
    before = rows(project, untouched)
    ingest(project, {"../terms.csv": "term,concept\npneumonia,MONDO:0004979\n"})
    assert rows(project, "MATCH ({text: 'pneumonia'})-[:REFERS_TO]->(c) RETURN c.name") == [("asthma",)]
    assert rows(project, untouched) == before


def test_the_users_own_extractor_replaces_the_mentions(new_project):
    class LastWord:
        identity = "last-word"

        def __call__(self, text):
            return [(text.rindex(" ") + 1, len(text) - 1)]

    project = new_project(WARD)
    project.ingest()
    with wardgraph.open(project.folder, extractor=LastWord()) as own:
        own.ingest()
    assert rows(
        project, "MATCH (n)-[m:MENTIONS]->(e) RETURN e.text, m.status, m.extractor ORDER BY n.id"
    ) == [
        ("asthma", "absent", "last-word"),
        ("failure", "family", "last-word"),
    ]


def test_a_source_is_withdrawn_only_on_request(new_project):
    other = '[[records]]\nname = "other"\nformat = "tables"\npath = "more"\nnamespace = "ward"\n'
    project = new_project(WARD, RECORDS + other)
    write_files(project.folder, {"more/notes.csv": "note_id,patient_id,text\nn9,p2,Only here.\n"})
    project.ingest()
    settings = project.folder / "wardgraph.toml"
    settings.write_text(settings.read_text().replace(RECORDS, ""))
    with wardgraph.open(project.folder) as project:
        with pytest.raises(InputError, match="wardgraph withdraw ward"):
            project.ingest()
        project.withdraw("ward")
        project.ingest()
        assert rows(project, "MATCH (n:Patient|Stay|Note|Series) RETURN n.id ORDER BY n.id") == [
            ("n9",),
            ("p2",),
        ]


def test_an_emptied_graph_is_refilled_and_a_lost_ledger_is_refused(new_project, empty_database):
    project = new_project(WARD)
    project.ingest()
    expected = snapshot(project)
    (project.folder / "data" / "notes.csv").unlink()
    empty_database()
    project.close()
    project.ingest()
    assert snapshot(project) == expected
    (project.folder / ".wardgraph" / "ledger.duckdb").unlink()
    with pytest.raises(InputError, match="newer than the project's ledger"):
        project.ingest()


def test_a_named_server_is_restored_only_once_it_is_emptied(new_project, empty_database):
    project = new_project(WARD)
    project.ingest()
    backup, expected = project.backup(), snapshot(project)
    ingest(project, {"notes_2.csv": "patient_id,text\np9,Later.\n"})
    with pytest.raises(InputError, match="empty the database"):
        project.restore(backup)
    assert project.ingest().empty
    empty_database()
    project.restore(backup)
    (project.folder / "data" / "notes_2.csv").unlink()
    project.ingest()
    assert snapshot(project) == expected


def test_forget_leaves_nothing_and_lasts(new_project):
    files = WARD | {"notes_2.csv": "note_id,patient_id,time,text\nn5,007,never,Zebra stripes\nn6,p2,,Fine.\n"}
    project = new_project(files, KNOWLEDGE + RECORDS)
    project.ingest()
    (project.folder / "reports" / "old.html").write_text("denies asthma")
    project.forget("007")
    later = {
        "notes.csv": WARD["notes.csv"].replace("n1,", "n8,"),
        "stays_2.csv": "stay_id,patient_id\ns7,007\n",
        "notes_3.csv": "stay_id,text\ns7,Zebra stripes\n",
    }
    for _ in range(2):
        assert not [
            line
            for line in snapshot(project)
            if any(word in line for word in ("ward:007", "s1", "s7", "asthma", "hypotension"))
        ]
        kept = [
            path
            for folder in (".wardgraph", "reports")
            for path in (project.folder / folder).rglob("*")
            if path.is_file()
        ]
        assert not [
            path for path in kept if b"denies asthma" in path.read_bytes() or b"Zebra" in path.read_bytes()
        ]
        ingest(project, later)
    assert [row[0] for row in rows(project, NOTES)] == ["n2", "n6"]
    with pytest.raises(InputError, match="No patient has that id"):
        project.forget("nobody")


def test_a_forgotten_patient_stays_out_of_a_renamed_source(new_project):
    project = new_project(WARD)
    project.ingest()
    project.forget("007")
    with reopened(project, 'name = "ward"', 'name = "unit"') as project:
        project.withdraw("ward")
        project.ingest()
        assert rows(project, "MATCH (p:Patient) RETURN p.key") == [("unit:p2",)]
    write_files(project.folder, {"new/notes.csv": "patient_id,text\n007,Someone else?\n"})
    reopened(project, '"unit"', '"clinic"').close()
    with reopened(project, '"data"', '"new"') as project:
        project.withdraw("unit")
        with pytest.raises(InputError, match="unrelated_to"):
            project.ingest()
