"""This release beside 0.2.0, through the CLI. 0.2.0 is taken from git and runs on the same libraries.

python benchmarks/releases.py knowledge | training | more [THOUSANDS]
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from harness import (
    HERE,
    KEPT,
    TABLES,
    USUAL_GRAPH,
    in_rounds,
    measured,
    obo_entry,
    physionet_entries,
    physionet_sets,
)
from mentions_data import mtsamples
from outcomes import TASK
from scale import DEFINITIONS

from wardgraph.demo.patients import write_patients
from wardgraph.graph.server.distribution import jar_folder

RELEASED = "bb8bbf6"
LAYOUT = {"app": "wardgraph"} | {
    name: f"wardgraph/{name}" for name in ("cypher", "graph", "embeddings", "ingest", "predictors")
}


def releases():
    """Each one's name. Until the next, Python's new processes import it."""
    if not (folder := KEPT / RELEASED).exists():
        for source, target in LAYOUT.items():
            archive = subprocess.check_output(["git", "-C", HERE.parent, "archive", f"{RELEASED}:{source}"])
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(folder / target, filter="data")
        measured("-m", "compileall", folder)
    yield "this release"
    os.environ["PYTHONPATH"] = str(folder)
    yield "0.2.0"


@contextmanager
def project(settings):
    """Yields the folder, and a function that times a command there. The server is up."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "wardgraph.toml").write_text(settings)

        def command(*words):
            return measured("-m", "wardgraph", "-q", "-C", name, *words)

        command("db", "start")
        try:
            yield Path(name), command
        finally:
            command("db", "stop")


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def knowledge():
    jars = jar_folder()
    with tempfile.TemporaryDirectory() as cache:
        Path(cache, jars.name).symlink_to(jars)
        os.environ["WARDGRAPH_CACHE"] = cache
        for release in releases():
            if release != "0.2.0":  # which shares nothing between projects
                with project(USUAL_GRAPH) as (_, command):
                    print(f"{release}, first on the machine: {command('ingest')}", flush=True)
            with project(USUAL_GRAPH) as (folder, command):
                print(f"{release}, in another project: {command('ingest')}", flush=True)
                print(f"{release}, a new cohort over 1,776 notes: {cohort(folder, command)}", flush=True)


def cohort(folder, command):
    (folder / "data").mkdir()
    pd.DataFrame({"text": mtsamples()}).rename_axis("patient_id").to_csv(folder / "data" / "notes.csv")
    append(folder / "wardgraph.toml", TABLES)
    command("ingest")
    command("query", "CALL db.awaitIndexes(3600)", "--timeout", 0)

    def new(number):
        append(folder / "wardgraph.toml", f"[cohorts.kidney{number}]\ninclude = ['kidney failure']\n")
        return command("cohort", f"kidney{number}")

    return in_rounds(new)


def training():
    for release in releases():
        with project(physionet_entries(physionet_sets()) + TASK) as (_, command):
            command("ingest")
            taken = in_rounds(lambda _: command("train", "death"))
            print(f"{release}, training on PhysioNet set A, and scoring both sets: {taken}", flush=True)


def more(thousands="100"):
    """To spare an hour of encoding, the first 1,000 patients are copied under other ids."""
    for release in releases():
        with project(obo_entry("hp") + TABLES + DEFINITIONS) as (folder, command):
            write_patients(folder / "data", 1000)
            command("run")
            for path in (folder / "data").iterdir():
                rows = pd.read_csv(path, dtype=str)
                ids = [name for name in rows if name.endswith("_id")]
                for copy in range(1, int(thousands)):
                    copied = rows.assign(**{name: rows[name] + f"-{copy}" for name in ids})
                    copied.to_csv(path, mode="a", header=False, index=False)
            print(f"{release}, {thousands},000 synthetic patients: {command('run')}", flush=True)
            ingests = []

            def night(number, ingests=ingests):
                write_patients(
                    folder / "new", 10 * int(thousands), seed=2 + number, first=(1 + number) * 10**6
                )
                for path in (folder / "new").iterdir():
                    append(folder / "data" / path.name, path.read_text().partition("\n")[2])
                ingests.append(command("ingest"))
                return command("run")

            print(f"{release}, the scores and a cohort after 1% more: {in_rounds(night)}")
            print(f"{release}, the ingest before that: {in_rounds(ingests.__getitem__)}", flush=True)


if __name__ == "__main__":
    {job.__name__: job for job in (knowledge, training, more)}[sys.argv[1]](*sys.argv[2:])
