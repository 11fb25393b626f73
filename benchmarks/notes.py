"""Each feature that reads notes, on few and on many. python benchmarks/notes.py

Both sides start with Mondo in the graph, and with their vocabulary and the concepts' vectors on disk.
"""

import shutil
from contextlib import closing

import pandas as pd
from harness import (
    KEPT,
    TABLES,
    in_rounds,
    obo_entry,
    scratch_project,
    show,
    stock,
    through_cli,
    through_python,
    with_knowledge,
)
from mentions_data import bc5cdr, mtsamples

from wardgraph.cohorts.cohort import drop_other_cohorts
from wardgraph.graph.connection import Graph

KIDNEY_FAILURE = "MONDO:0001106"
COHORTS = "[cohorts.kidney]\ninclude = ['kidney failure']\n"
MODELS = KEPT / "stock-notes"


def compare(project, job, words, call, script, reset=lambda: None):
    """Neither side finds the other's work, or vectors of its own from an earlier job."""

    def afresh(run, *arguments):
        reset()
        shutil.rmtree(project.folder / ".wardgraph" / "cache" / "patients", ignore_errors=True)
        return run(project, *arguments)

    theirs = in_rounds(lambda _: afresh(stock, *script))
    show(
        job,
        python=afresh(through_python, call),
        cli=in_rounds(lambda _: afresh(through_cli, *words)),
        stock=theirs,
    )


def measure(project, texts, terms):
    path = project.folder / "data" / "notes.csv"
    path.parent.mkdir()

    def empty():
        stock(project, "notes", "clear", MODELS)
        path.write_text("note_id,patient_id,text\n")
        project.ingest()
        project.withdraw("ward")
        table.to_csv(path, index=False)

    table = pd.DataFrame({"note_id": range(len(texts)), "patient_id": range(len(texts)), "text": texts})
    size = f"{len(texts):,} notes"
    compare(project, f"ingest, {size}", ["ingest"], "ingest()", ["notes", "ingest", MODELS, path], empty)
    compare(
        project,
        f"annotate, {size}",
        ["annotate", path],
        f"annotate({str(path)!r})",
        ["notes", "annotate", MODELS, path],
    )
    compare(
        project,
        f"link, {len(terms):,} terms",
        ["link", *terms],
        f"link({terms!r})",
        ["notes", "link", MODELS, *terms],
    )

    def forget_cohorts():
        shutil.rmtree(project.folder / "models")
        with closing(Graph(project.start())) as graph:
            drop_other_cohorts(graph, [])

    script = ["queries", "cohort", KIDNEY_FAILURE]
    compare(
        project, f"a new cohort, {size}", ["cohort", "kidney"], "cohort('kidney')", script, forget_cohorts
    )
    compare(
        project,
        f"query, {size}",
        ["query", "patients_with", "--param", "condition=kidney failure"],
        "query('patients_with', condition='kidney failure')",
        ["queries", "query", KIDNEY_FAILURE],
    )


if __name__ == "__main__":
    notes = mtsamples()
    names = sorted({a.text[gold.start : gold.end].strip("- ") for a in bc5cdr("dev") for gold in a.diseases})
    for count, terms in ((20, names[::150]), (len(notes), names)):
        with scratch_project(TABLES + COHORTS, with_knowledge(obo_entry("mondo"))) as project:
            if not (MODELS / "concepts.npz").exists():
                stock(project, "notes", "prepare", MODELS)
            measure(project, notes[:count], terms)
