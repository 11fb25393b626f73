"""Ingest of records. python benchmarks/records.py physionet | growth | stream [MILLIONS] | kills [COUNT]"""

import random
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import suppress

import duckdb
import pandas as pd
from harness import (
    TABLES,
    physionet_entries,
    physionet_sets,
    records_entry,
    scratch_project,
    server_of,
    show,
    stock,
    through_cli,
    through_python,
)
from projects import KNOWLEDGE, ONTOLOGY, snapshot

from wardgraph.demo.patients import write_patients


def physionet():
    """Each side has a new, running server with its constraints."""
    for stays in (200, 8000):
        sets = physionet_sets(stays)

        def afresh(run, *arguments, sets=sets):
            with scratch_project(physionet_entries(sets)) as project:
                before = sum(server_of(project).cpu_times()[:2])
                return run(project, *arguments), sum(server_of(project).cpu_times()[:2]) - before

        runs = {"cli": afresh(through_cli, "ingest"), "python": afresh(through_python, "ingest()")}
        runs |= {
            mode: afresh(stock, "physionet", mode, *sets["a"], *sets["b"]) for mode in ("merge", "create")
        }
        show(f"ingest, {stays:,} stays", **{name: taken for name, (taken, _) in runs.items()})
        print(
            "  Neo4j's processor time:", ", ".join(f"{name} {own:.1f} s" for name, (_, own) in runs.items())
        )


def growth():
    """1% more records as new files. `scale.py` appends them to large ones."""
    with scratch_project(records_entry("a", "physionet2012", "data")) as project:
        for archive, _ in physionet_sets().values():
            with tarfile.open(archive) as tar:
                tar.extractall(project.folder / "data", filter="data")
        late = sorted((project.folder / "data").rglob("*.txt"))[::100]
        for path in late:
            path.rename(path.with_suffix(".later"))
        first = through_cli(project, "run")
        for path in late:
            path.with_suffix(".later").rename(path)
        print(
            f"PhysioNet files, first: {first}; 1% new: {through_cli(project, 'run')}; nothing new: "
            f"{through_cli(project, 'run')}"
        )


def stream(millions="50"):
    """Synthetic chart rows in order of time, 1,000 to a stay."""
    rows = int(float(millions) * 1e6)
    with scratch_project(TABLES) as project:
        (data := project.folder / "data").mkdir()
        duckdb.execute(f"""
            COPY (SELECT i AS stay_id, i AS patient_id, '2025-01-01 00:00' AS start
                FROM range({rows // 1000}) r(i)) TO '{data}/stays.csv';
            COPY (
                SELECT i % {rows // 1000} AS stay_id, TIMESTAMP '2025-01-01' + to_minutes(i // {rows // 1000})
                    AS time,
                    ['hr', 'sbp', 'map', 'dbp', 'glucose'][i // {rows // 1000} % 5 + 1] AS variable,
                        60 + hash(i) % 600 / 10 AS value
                FROM range({rows}) r(i)) TO '{data}/observations.csv'
        """)
        taken = through_cli(project, "ingest")
        (stored,) = project.query("MATCH (s:Series) RETURN sum(size(s.values))", timeout=0).iloc[0]
    print(f"{rows:,} synthetic rows: {taken}; {stored:,} values in the graph")


def kills(count="20"):
    """Kills the client or the server at a random moment of an ingest, then checks the next one."""
    rng, equal = random.Random(0), 0
    with scratch_project(KNOWLEDGE + TABLES) as project:
        (project.folder / "mondo.obo").write_text(ONTOLOGY)
        expected = {}

        def export(version):
            # The same ids with other content, so that each ingest amends the last.
            write_patients(project.folder / "data", 300, seed=version)
            for name in ("observations", "medications"):
                shutil.copy(project.folder / f"{name}-{version}.csv", project.folder / "data" / f"{name}.csv")

        for version in (0, 1):
            write_patients(project.folder / "data", 300, seed=version)
            for name in ("observations", "medications"):
                table = pd.read_csv(project.folder / "data" / f"{name}.csv")
                table.head(300 if name == "medications" else 20_000).rename_axis(f"{name[:-1]}_id").to_csv(
                    project.folder / f"{name}-{version}.csv"
                )
        for version in (0, 1):
            export(version)
            duration = through_cli(project, "ingest").seconds
            expected[version] = snapshot(project)
        done = 0
        for attempt in range(3 * int(count)):
            export(attempt % 2)
            client = subprocess.Popen(
                [sys.executable, "-m", "wardgraph", "-q", "-C", project.folder, "ingest"],
                stdout=subprocess.DEVNULL,
            )
            started = time.perf_counter()
            with suppress(subprocess.TimeoutExpired):
                client.wait(rng.uniform(0.1, 1) * duration)
                duration = time.perf_counter() - started
            if running := client.poll() is None:
                if rng.random() < 0.5:
                    server_of(project).kill()
                    time.sleep(0.5)
                client.kill()
            client.wait()
            through_cli(project, "ingest")
            done += running
            equal += running and snapshot(project) == expected[attempt % 2]
            if done == int(count):
                break
    print(f"{equal} of {done} killed ingests ended in the undisturbed graph")


if __name__ == "__main__":
    {job.__name__: job for job in (physionet, growth, stream, kills)}[sys.argv[1]](*sys.argv[2:])
