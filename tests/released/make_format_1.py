"""Writes format_1.tar.xz: a small synthetic project, as release 0.2.0 (commit bb8bbf6) left it.

Run it with that release installed and tests/ on PYTHONPATH. The archive holds a backup from before the
patient `gone` was forgotten, and in expected.json what that release answered.
"""

import json
import math
import re
import shutil
import sys
import tarfile
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import llm_servers
from cohorts.conftest import DISEASES, ontology
from projects import RECORDS, rows, table, write_files

import wardgraph

SETTINGS = f"""{RECORDS}
[[knowledge]]
format = "obo"
path = "mondo.obo"
[database]
memory_gb = 1
[outcomes.death]
label = "mortality"
hours = 24
[cohorts.kidney]
include = ["kidney failure"]
learn = "off"
llm = true
[llm]
model = "scripted"
"""


def records():
    stays, notes, values = [], [], []
    for n in range(40):
        start, died = datetime(2024, 1, 1, 8) + timedelta(days=n), n % 3 == 0
        stays.append((f"s{n}", f"p{n}", start, start + timedelta(days=3), 50 + n, int(died)))
        text = ("Uremia.", "Anuria.", "Pneumonia.", "Has influenza.")[0 if died and n % 2 else n % 4]
        notes.append((f"n{n}", f"p{n}", f"s{n}", start + timedelta(hours=1), text))
        for name, value, unit in [
            ("hr", 70 + 30 * died + n, ""),
            ("LDL", 1.5 + (n + 9 * died) / 50, "mmol/L"),
        ]:
            values.append((f"s{n}", "", start + timedelta(hours=2), name, value, unit))
    notes.append(("secret", "gone", "", "", "Mr Wrzesniewski has malaria and wrzesnitis."))
    values += [
        ("", "p1", "2023-05-01 09:00", "HbA1c", 7.5, "%"),
        ("s1", "", "2024-01-04 09:00", "crp", "<10", "mg/L"),
    ]
    return {
        "stays.csv": table("stay_id,patient_id,start,end,age,died", stays),
        "notes.csv": table("note_id,patient_id,stay_id,time,text", notes),
        "notes_2.csv": "patient_id,stay_id,text\np2,s2,Undated and with no id.\n",
        "observations.csv": table("stay_id,patient_id,time,variable,value,unit", values),
        "codes.csv": "patient_id,time,code\np2,2020-03-01,ICD10CM:N17\np2,2024-03-01,ICD10CM:N17\n",
        "medications.csv": "stay_id,time,drug,dose,route\ns1,2024-01-04 09:00,Heparin,5000 units,SC\n",
    }


def judge(body):
    category, term = re.findall(r'"(.*?)"', body["messages"][-1]["content"])
    yes = 0.8 if term in [*DISEASES.get(category, ()), "anuria", "wrzesnitis"] else 0.1
    return llm_servers.first_token({"Yes": math.log(yes), "No": math.log(1 - yes)})


def main(target):
    folder = Path(tempfile.mkdtemp()) / "project"
    write_files(folder / "data", records())
    with llm_servers.serving(judge) as url:
        settings = {"wardgraph.toml": f'{SETTINGS}url = "{url}"\n'}
        write_files(folder, settings | {"mondo.obo": ontology("mondo", "MONDO", DISEASES)})
        with wardgraph.open(folder) as project:
            project.run()
            write_files(folder / "data", {"notes_3.csv": "note_id,patient_id,text\nn5,p5,Amended.\n"})
            project.overrule("kidney failure", "pneumonia", True)
            project.run()
            project.backup(folder / "backup.tar")
            project.forget("gone")
            project.run()
            scores = project.predict("death")
            expected = {
                "scores": rows_of(scores[["stay_id", "probability", "trained_on"]]),
                "members": rows_of(project.cohort("kidney")[["patient_id", "reason"]]),
                "judgements": rows_of(project.judgements().fillna("")),
                "notes": rows(project, "MATCH (n:Note) RETURN n.text ORDER BY n.text"),
            }
            project.stop()
    (folder / "expected.json").write_text(json.dumps(expected))
    for name in ("reports", ".wardgraph/neo4j/logs", ".wardgraph/scratch"):
        shutil.rmtree(folder / name)
    (folder / ".wardgraph/neo4j/console.log").unlink()
    with tarfile.open(target, "w:xz", preset=9) as archive:
        archive.add(folder, ".")


def rows_of(frame):
    return json.loads(frame.to_json(orient="values"))


if __name__ == "__main__":
    main(sys.argv[1])
