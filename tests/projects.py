"""Small projects, written for the tests."""

import csv
import io
import json
from datetime import UTC, datetime

import wardgraph

ONTOLOGY = """format-version: 1.2
ontology: mondo

[Term]
id: MONDO:0000001
name: disease
""" + "".join(
    f"\n[Term]\nid: MONDO:{number:07}\nname: {name}\nis_a: MONDO:{parent:07}\n"
    + "".join(f"{line}\n" for line in more)
    for number, name, parent, more in [
        (1106, "kidney failure", 1, ['synonym: "renal failure" EXACT []']),
        (2492, "acute kidney failure", 1106, ["xref: ICD9:584.9", "xref: ICD10CM:N17"]),
        (5249, "pneumonia", 1, ["xref: ICD9:486"]),
        (4979, "asthma", 1, ["xref: ICD10CM:J45"]),
        (5468, "hypotension", 1, []),
        (5015, "diabetes mellitus", 1, []),
        (5148, "type 2 diabetes mellitus", 5015, ["xref: ICD10CM:E11"]),
    ]
)
KNOWLEDGE = '[[knowledge]]\nformat = "obo"\npath = "mondo.obo"\n'
RECORDS = '[[records]]\nname = "ward"\nformat = "tables"\npath = "data"\n'
WARD = {
    "patients.csv": "patient_id,birth_date,sex\n007,1950-03-20,F\np2,1980-11-14,M\n",
    "stays.csv": "stay_id,patient_id,start,end,died\ns1,007,2024-01-13 08:00,2024-01-20 "
    "10:00,0\ns2,p2,2024-02-14 09:00,,\n",
    "notes.csv": (
        "note_id,patient_id,stay_id,time,type,text\n"
        'n1,007,s1,2024-01-13 09:00,progress,"Has acute kidney failure, and denies asthma."\n'
        "n2,p2,s2,2024-02-14 10:00,progress,Pneumonia. Mother had renal failure.\n"
    ),
    "observations.csv": (
        "stay_id,time,variable,value,unit\n"
        "s1,2024-01-13 09:00,sbp,120,mmHg\ns1,2024-01-13 10:00,sbp,72.5,mmHg\ns2,2024-02-14 "
        "10:00,Pulse,80,bpm\n"
    ),
    "codes.csv": "patient_id,stay_id,system,code\n007,s1,ICD-10,E119\n",
    "medications.csv": "stay_id,time,drug\ns2,2024-02-14 11:00,Amoxicillin\n",
}


def table(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(project):
    """The whole graph of records, in a form that two equal graphs share."""
    nodes = project.query(
        "MATCH (n:Patient|Stay|Note|Entity) RETURN labels(n) AS labels, n {.*, transe: null} AS node"
    )
    edges = project.query(
        "MATCH (a:Patient|Stay|Note|Entity)-[r]->(b) "
        "RETURN a.key AS a, type(r) AS type, properties(r) AS r, coalesce(b.key, b.id, b.name, "
        "properties(b)) AS b"
    )
    loose = project.query("MATCH (s:Series) WHERE NOT EXISTS { (s)<--() } RETURN properties(s)")
    return sorted(
        json.dumps(row, sort_keys=True) for frame in (nodes, edges, loose) for row in frame.to_dict("records")
    )


def counts(changes):
    return dict(zip(changes["item"], changes["count"], strict=True))


def rejects(project):
    with (project.folder / "reports" / "rejects.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rows(project, query, **parameters):
    with project.stream(query, parameters) as (_, found):
        return [tuple(row) for row in found]


def seconds(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def reopened(project, old, new):
    """The project with a piece of its file replaced."""
    settings = project.folder / "wardgraph.toml"
    settings.write_text(settings.read_text().replace(old, new))
    project.close()
    return wardgraph.open(project.folder)


def holding(folder, word):
    """The entries of the folder that have the word somewhere in them, in any letter case."""
    return {
        path.relative_to(folder).parts[0]
        for path in folder.rglob("*")
        if path.is_file() and word.encode() in path.read_bytes().lower()
    }
