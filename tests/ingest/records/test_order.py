"""The order of versions follows what the files say and when they were exported, never their paths."""

import gzip
import random

import pytest
from projects import RECORDS, reopened, rows, seconds, snapshot, table, write_files

TEXTS = ["Asthma.", "No pneumonia.", "Well."]


def night(rng, day):
    """One night's export, with no `updated_at`. Values and codes have no ids."""

    def some(items):
        return rng.sample(items, rng.randint(1, len(items)))

    def gone():
        return int(rng.random() < 0.2)

    tables = {
        "stays": (
            "stay_id,patient_id,start,end,died",
            [
                (f"s{n}", f"p{n}", "2024-06-01 08:00", *rng.choice([("", ""), ("2024-06-09 08:00", 1)]))
                for n in some([0, 1, 2])
            ],
        ),
        "notes": (
            "note_id,stay_id,time,text,deleted",
            [(n, f"s{n % 3}", "2024-06-01 09:00", rng.choice(TEXTS), gone()) for n in some([0, 1, 2, 3])],
        ),
        "observations": (
            "stay_id,time,variable,value",
            [(f"s{n}", "2024-06-01 10:00", "sbp", rng.choice([70, 120])) for n in some([0, 1, 2])],
        ),
        "codes": (
            "stay_id,time,code,deleted",
            [(f"s{n}", "2024-06-01 11:00", "ICD9:486", gone()) for n in some([0, 1])],
        ),
    }
    return {f"{name}_2024-06-{day:02}.csv": table(*own) for name, own in tables.items()}


def compress(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def archive(path):
    (path.parent / "archive").mkdir(exist_ok=True)
    path.rename(path.parent / "archive" / path.name)


def save_again(path):
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def copy(path):
    path.with_name(f"{path.stem} (copy).csv").write_bytes(path.read_bytes())


@pytest.mark.parametrize("seed", range(2))
def test_arrival_housekeeping_and_a_corrected_setting_change_nothing(new_project, seed):
    rng = random.Random(seed)
    nights = [night(rng, day) for day in (2, 3, 4)]
    zone = 'time_zone = "Asia/Tokyo"\n'
    project = new_project(nights[0] | nights[1] | nights[2], RECORDS + zone)
    project.ingest()
    expected = current(project)

    project = new_project({}, RECORDS + zone.replace("Asia/Tokyo", "UTC"))
    for files in rng.sample(nights, 3):
        for path in sorted((project.folder / "data").glob("*[0-9].csv")):
            rng.choice([compress, archive, save_again, copy])(path)
        write_files(project.folder / "data", files)
        project.ingest()
    with reopened(project, "UTC", "Asia/Tokyo") as project:
        project.ingest()
        assert current(project) == expected


def current(project):
    """Without the earlier versions, of which only those that some night's file changed are known."""
    return [line for line in snapshot(project) if "replaced_at" not in line and "HAD_NOTE" not in line]


def test_undated_exports_keep_their_order_when_they_are_archived(new_project):
    first = {
        "stays_a/stays.csv": "stay_id,patient_id,start,end,died\ns,p,2024-06-01,,\n",
        "stays_a/notes.csv": "note_id,patient_id,text\nn,p,Filed by mistake.\n",
    }
    project = new_project(first)
    project.ingest()
    second = {
        "stays_b/stays.csv": "stay_id,patient_id,start,end,died\ns,p,2024-06-01,2024-06-02,1\n",
        "stays_b/notes.csv": "note_id,patient_id,text,deleted\nn,p,,1\n",
    }
    write_files(project.folder / "data", second)
    project.ingest()
    for path in list((project.folder / "data" / "stays_a").iterdir()):
        compress(path)
    (project.folder / "data" / "stays_a").rename(project.folder / "data" / "zipped")
    project.ingest()
    assert rows(project, "MATCH (s:Stay) RETURN s.died, COUNT { (:Note) }") == [(True, 0)]


def test_a_corrected_time_zone_moves_rows_that_have_no_id(new_project):
    project = new_project(
        {"notes.csv": "patient_id,time,text\np,2024-06-01 10:00,Well.\n"}, RECORDS + 'time_zone = "UTC"\n'
    )
    project.ingest()
    with reopened(project, "UTC", "Europe/Paris") as project:
        project.ingest()
        assert rows(project, "MATCH (n:Note|EarlierNote) RETURN n.time") == [(seconds("2024-06-01 08:00"),)]
