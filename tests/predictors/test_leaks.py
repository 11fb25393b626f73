"""From files to what a model is given: nothing that was written after the prediction time gets there."""

import random
from datetime import datetime, timedelta

import pytest
from projects import KNOWLEDGE, RECORDS, rows, seconds, table, write_files

from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.stays import HOUR, read_stays

START = datetime(2024, 1, 1, 8)
HEADERS = {
    "notes": "note_id,patient_id,stay_id,time,type,text",
    "observations": "observation_id,patient_id,stay_id,time,variable,value",
    "codes": "code_id,patient_id,stay_id,time,code",
    "medications": "medication_id,patient_id,stay_id,time,drug",
}
CONTENTS = {
    "notes": [("progress", "Asthma."), ("progress", "Pneumonia."), ("nursing", "Calm.")],
    "observations": [("sbp", 60), ("sbp", 120), ("sbp", 200)],
    "codes": [("ICD9:486",), ("ICD10CM:J45",)],
    "medications": [("heparin",), ("morphine",)],
}


def at(hours):
    return START + timedelta(hours=hours)


def seen(project, hours):
    """By stay, all that a model would be given."""
    graph = project._space.graph()
    stays = read_stays(graph)
    contexts = ContextReader(graph).read([(stay, stay.start + round(hours * HOUR)) for stay in stays])
    return {
        stay.id: (
            [(text.hour, text.text, [one[2].node.id for one in text.mentions]) for text in context.texts],
            [finding[:5] for finding in context.findings],
            list(zip(context.measurements.hour.tolist(), context.measurements.value.tolist(), strict=True)),
        )
        for stay, context in zip(stays, contexts, strict=True)
    }


def history(rng):
    """Rows by table, each with the hour at which it was written. Half the records are edited later."""
    found = {name: [] for name in HEADERS}
    for name, contents in CONTENTS.items():
        for number in range(40):
            patient, happened = rng.randrange(6), rng.randrange(1, 40)
            owner = rng.choice([(f"p{patient}", ""), ("", f"s{patient}"), (f"p{patient}", f"s{patient}")])
            edits = sorted(rng.sample(range(1, 30), rng.choice([0, 0, 1, 2])))
            for written in (happened, *(happened + delay for delay in edits)):
                row = (number, *owner, at(happened), *rng.choice(contents), at(written))
                found[name].append((written, row))
    return found


@pytest.mark.parametrize("seed", range(2))
def test_a_prediction_sees_the_records_as_they_then_stood(new_project, seed):
    written = history(random.Random(seed))

    def export(number, keep, end):
        stays = [(f"s{n}", f"p{n}", START, *end) for n in range(6)]
        return {f"stays_{number}.csv": table("stay_id,patient_id,start,end,died", stays)} | {
            f"{name}_{number}.csv": table(
                f"{HEADERS[name]},updated_at", [row for hour, row in own if keep(hour)]
            )
            for name, own in written.items()
        }

    project = new_project(export(1, lambda hour: hour <= 24, ("", "")), KNOWLEDGE + RECORDS)
    project.ingest()
    then = seen(project, 24)
    assert all(any(own[part] for own in then.values()) for part in range(3))
    at_discharge = {
        "notes_3.csv": table(
            "patient_id,stay_id,time,type,text",
            [(f"p{n}", f"s{n}" * (n % 2), at(n - 2), "Discharge Summary", "Died.") for n in range(6)],
        ),
        "codes_3.csv": "stay_id,code\ns0,ICD10CM:N17\n",
    }
    write_files(project.folder / "data", export(2, lambda hour: hour > 24, (at(96), 1)) | at_discharge)
    project.ingest()
    assert seen(project, 24) == then
    for hours, expected in ((95.9, False), (96, True)):
        assert {any(text[1] == "Died." for text in own[0]) for own in seen(project, hours).values()} == {
            expected
        }


def test_a_summary_with_the_bare_day_of_discharge_is_known_at_discharge(new_project):
    project = new_project(
        {
            "stays.csv": "stay_id,patient_id,start,end\ns,p,2024-01-01 08:00,2024-01-03 14:00\n",
            "notes.csv": "stay_id,time,type,text\ns,2024-01-03,discharge summary,Home.\n",
        }
    )
    project.ingest()
    assert project.query("MATCH (n:Note) RETURN n.known_at AS at")["at"][0] == seconds("2024-01-03 14:00")


def test_a_patients_digest_changes_with_their_records_and_with_nobody_elses(new_project):
    rng = random.Random(0)
    stays = table("stay_id,patient_id,start", [(f"s{n}", f"p{n}", START) for n in range(3)])
    project = new_project({"stays.csv": stays}, KNOWLEDGE + RECORDS)

    def digests():
        project.ingest()
        return dict(rows(project, "MATCH (p:Patient) RETURN p.id, p.digest"))

    before = digests()
    for number, (name, contents) in enumerate(CONTENTS.items()):
        patient = rng.randrange(3)
        owner = rng.choice([(f"p{patient}", ""), ("", f"s{patient}")])
        # The record arrives, is amended, and is deleted.
        for version, (content, deleted) in enumerate([(contents[0], 0), (contents[1], 0), (contents[1], 1)]):
            row = (number, *owner, at(1), *content, at(2 + version), deleted)
            files = {f"{name}_{version}.csv": table(f"{HEADERS[name]},updated_at,deleted", [row])}
            write_files(project.folder / "data", files)
            after = digests()
            assert [id for id in after if after[id] != before[id]] == [f"p{patient}"]
            before = after
