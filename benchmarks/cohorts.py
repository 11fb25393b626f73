"""Cohorts and classifiers on public data, each through a project of its own.

python benchmarks/cohorts.py codiesp [--part train]    the five cohorts, with no labels
python benchmarks/cohorts.py specialties [--ablate]    the five specialties, 5-fold
python benchmarks/cohorts.py speed                     a new cohort over 10,000 notes
"""

import argparse
import csv
import gzip
import json
import logging
import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
from harness import DATA, PRECISION, TABLES, USUAL_GRAPH, scratch_project, through_cli, timed, with_knowledge
from mentions_data import mtsamples

# Chosen on the train part. Its translation writes "dementia" for words that it does not know.
COHORTS = {
    "cancer": ("c", {"include": ["cancer", "chemotherapy"]}),
    "diabetes": ("e(0[89]|1[0-3])", {"include": ["diabetes mellitus"]}),
    "hypertension": ("i1[0-6]", {"include": ["hypertension"]}),
    "kidney": ("n1[789]", {"include": ["kidney failure", "chronic kidney disease", "peritoneal dialysis"]}),
    "behavioural": (
        "f(?!17)",
        {
            "include": ["mental disorder", "intellectual disability", "Alzheimer disease", "cocaine"],
            "ignore": ["dementia"],
        },
    ),
}
ENCODER = "" if PRECISION == "auto" else f"[encoder]\nprecision = '{PRECISION}'\n"
SPECIALTIES = ["Gastroenterology", "Neurology", "Orthopedic", "Radiology", "Urology"]


def write_table(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def section(name, **keys):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@contextmanager
def project_of(notes, sections):
    """`notes` are pairs of a patient and a text."""
    with scratch_project("\n".join([TABLES, *sections]), with_knowledge(USUAL_GRAPH + ENCODER)) as project:
        write_table(project.folder / "data" / "notes.csv", ["patient_id", "text"], notes)
        project.ingest()
        yield project


def codiesp(arguments):
    with gzip.open(DATA / "codiesp" / f"{arguments.part}.jsonl.gz") as file:
        cases = [json.loads(line) for line in file]
    variants = {
        "": {},
        "-no-network": {"learn": "off"},
        "-all-terms": {"learn": "all"},
        "-possible": {"possible": True},
    }
    sections = [
        section(f"cohorts.{name}{variant}", **keys, **more)
        for name, (_, keys) in COHORTS.items()
        for variant, more in variants.items()
    ]
    true = np.array(
        [
            [any(re.match(codes, code) for code in case["diagnoses"]) for codes, _ in COHORTS.values()]
            for case in cases
        ]
    )
    draws = np.random.default_rng(0).multinomial(len(cases), np.full(len(cases), 1 / len(cases)), 2000)
    weights = np.vstack([np.ones(len(cases)), draws])
    ids = pd.Series([case["id"] for case in cases])
    with project_of([(case["id"], case["text_en"]) for case in cases], sections) as project:
        for variant in variants if arguments.ablate else [""]:
            found = np.column_stack([ids.isin(project.cohort(name + variant).patient_id) for name in COHORTS])
            f1 = 2 * weights @ (true & found) / (weights @ true + weights @ found)
            print(f"CodiEsp {arguments.part}, {variant[1:] or 'default'}: F1 with 95% intervals")
            for place, name in enumerate(COHORTS):
                own, gold = found[:, place], true[:, place]
                right, wrong, missed = np.sum([own & gold, own & ~gold, gold & ~own], axis=1)
                print(f"  {name:13}{interval(f1[:, place])}  {right} right, {wrong} wrong, {missed} missed")
            print(f"  {'macro':13}{interval(f1.mean(axis=1))}", flush=True)


def interval(values):
    return "{:.3f} ({:.3f} to {:.3f})".format(values[0], *np.percentile(values[1:], [2.5, 97.5]))


def specialties(arguments):
    rows = pd.read_csv(DATA / "mtsamples" / "mtsamples.csv.gz").dropna(subset="transcription")
    rows = rows.assign(label=rows.medical_specialty.str.strip()).query("label in @SPECIALTIES")
    rows = rows.drop_duplicates(["transcription", "label"]).drop_duplicates("transcription", keep=False)
    sections = [section("classifiers.specialty", labels="labels.csv")]
    with project_of(rows[["note_id", "transcription"]].values, sections) as project:
        write_table(project.folder / "labels.csv", ["patient_id", "label"], rows[["note_id", "label"]].values)
        taken, metrics = timed(project.train, "specialty", ablate=arguments.ablate)
        print(f"{len(rows)} texts, trained and measured in {taken:.0f} s")
        print(metrics.round(3).to_string(index=False))


def speed(_):
    """MTSamples has too few texts, so they repeat under other patients, and the distinct terms are fewer."""
    texts = mtsamples()
    notes = [(number, texts[number % len(texts)]) for number in range(10_000)]
    cohorts = {"mood": {"include": ["suicidal ideation", "self-harm", "mood disorder"]}}
    cohorts |= {name: COHORTS[name][1] for name in ("cancer", "kidney")}
    sections = [section(f"cohorts.{name}", **keys) for name, keys in cohorts.items()]
    with project_of(notes, sections) as project:
        for name in [*cohorts, "cancer"]:
            print(f"wardgraph cohort {name}: {through_cli(project, 'cohort', name)}", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (codiesp, specialties, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--part", choices=["train", "dev"], default="dev")
    parser.add_argument("--ablate", action="store_true")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("wardgraph").setLevel(logging.INFO)
    given = parser.parse_args()
    jobs[given.job](given)
