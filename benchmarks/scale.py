"""The whole job at rising sizes. python benchmarks/scale.py [THOUSANDS OF PATIENTS ...]

Synthetic patients with three notes each, on HPO and a synthetic PrimeKG of full size.
"""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import queries
from harness import (
    KEPT,
    TABLES,
    measured,
    obo_entry,
    primekg_entry,
    scratch_project,
    seconds,
    server_of,
    through_cli,
    with_knowledge,
)
from knowledge_files import write_primekg

DEFINITIONS = (
    "[cohorts.kidney]\ninclude = ['renal insufficiency']\n[outcomes.death]\nlabel = 'mortality'\nhours = 24\n"
)
BUSIEST = """MATCH (entity:Entity) WITH entity ORDER BY COUNT { (entity)<--() } DESC LIMIT 1
    RETURN COUNT { MATCH (entity)<--()<--(patient:Patient) RETURN DISTINCT patient }"""


def knowledge():
    path = KEPT / "kg.csv"
    if not path.exists():
        KEPT.mkdir(exist_ok=True)
        write_primekg(KEPT / "part.csv")
        (KEPT / "part.csv").rename(path)
    return with_knowledge(obo_entry("hp") + primekg_entry(path))


def write_patients(folder, count, first=1):
    call = f"write_patients(Path({str(folder)!r}), {count}, seed={first}, first={first})"
    measured("-c", f"from wardgraph.demo.patients import Path, write_patients; {call}")


def ingest_while_querying(project):
    waits = []
    with ThreadPoolExecutor(1) as pool:
        ingest = pool.submit(through_cli, project, "ingest")
        while not wait([ingest], 2).done:
            waits.append(seconds(project.query, "paths"))
    return (
        f"{ingest.result()}; {len(waits)} queries meanwhile took {1000 * statistics.median(waits):.0f} ms "
        f"in the median and {1000 * max(waits):.0f} ms at most"
    )


def append_patients(project, count, first):
    write_patients(project.folder / "new", count, first)
    for path in (project.folder / "new").iterdir():
        with (project.folder / "data" / path.name).open("a") as file:
            file.write(path.read_text().partition("\n")[2])


def measure(project, count):
    def report(job, figures):
        print(f"{count:,} synthetic patients, {job}: {figures}", flush=True)

    write_patients(project.folder / "data", count)
    report("ingest", ingest_while_querying(project))
    report("patients who share the busiest entity", project.query(BUSIEST, timeout=0).iloc[0, 0])
    report("a new cohort", through_cli(project, "cohort", "kidney"))
    report("training, testing and scoring", through_cli(project, "train", "death"))
    report("a run with nothing new", through_cli(project, "run"))
    append_patients(project, count // 100, count + 1)
    report("ingest of 1% more", through_cli(project, "ingest"))
    report("the cohort and the scores after that", through_cli(project, "run"))
    report("scoring the open stays", through_cli(project, "predict", "death", "--open"))
    queries.measure(project)
    report("Neo4j's memory", f"{server_of(project).memory_info().rss / 1e9:.1f} GB")


if __name__ == "__main__":
    for thousands in map(float, sys.argv[1:] or (10, 100)):
        with scratch_project(TABLES + DEFINITIONS, knowledge()) as project:
            measure(project, int(1000 * thousands))
