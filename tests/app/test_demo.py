"""The demo, from an empty folder and on its own server, and the docs held against it."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from projects import rows

import wardgraph
from wardgraph.cli import main
from wardgraph.project_file import ProjectFile, read_project_file

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ONLY_LOOPBACK = """
import os, sys
def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = details[1][0] if event == "socket.connect" else details[0]
        if host != "127.0.0.1":
            print("left loopback for", host, file=sys.stderr)
            os._exit(70)
sys.addaudithook(watch)
from wardgraph.cli import main
sys.exit(main())
"""


def snippets(language):
    return [
        code
        for page in PAGES
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


@pytest.fixture(scope="module")
def demo(tmp_path_factory, address, encoder):
    """`address` and `encoder` have done the downloads."""
    encoder.encode(["download"])
    folder = tmp_path_factory.mktemp("demo") / "ward"
    result = subprocess.run(
        [sys.executable, "-c", ONLY_LOOPBACK, "demo", folder], capture_output=True, text=True
    )
    with wardgraph.open(folder) as project:
        try:
            assert result.returncode == 0, result.stderr
            yield project, result
        finally:
            project.stop()


def test_it_shows_a_cohort_and_scores_and_stays_on_loopback(demo):
    project, result = demo
    assert all(
        words in result.stdout for words in ("synthetic", "Cohort `kidney`", "probability", "Try next")
    )
    assert "synthetic-0" not in result.stderr and "Warning" not in result.stderr
    assert project.metrics("death").set_index("model").auroc["default"] > 0.7
    own = re.compile(r"(ASSESSMENT|IMPRESSION|PAST MEDICAL HISTORY):[^.\n]*(kidney|renal|AKI|CKD)")
    notes = rows(project, "MATCH (p)-[:HAS_NOTE]->(n {type: 'admission'}) RETURN p.id, n.text")
    assert set(project.cohort("kidney").patient_id) == {
        patient for patient, text in notes if own.search(text)
    }


def test_a_saved_model_stays_on_loopback_too(demo):
    """Here the model is loaded before the encoder, unlike in a first run."""
    command = [sys.executable, "-c", ONLY_LOOPBACK, "-C", demo[0].folder, "explain", "death", "stay-0001"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_path_reaches_across_the_ontology(demo):
    assert demo[0].query("path_between", concept="pneumonia", other="heart attack").steps[0] > 6


def test_a_second_run_changes_nothing(demo):
    project, _ = demo

    def state():
        files = [path for name in ("models", "reports") for path in (project.folder / name).rglob("*")]
        return (
            rows(project, "SHOW DATABASE neo4j YIELD lastCommittedTxn"),
            rows(project, "RETURN COUNT { () }, COUNT { ()-->() }"),
            [path.stat().st_mtime_ns for path in files],
        )

    before = state()
    assert project.run().empty
    assert state() == before


def test_the_graph_is_as_documented(demo):
    text = "".join(
        (ROOT / "docs" / f"{name}.md").read_text() for name in ("graph", "knowledge", "outcomes", "cohorts")
    )
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", text))))
    used = rows(
        demo[0],
        "MATCH (n) WHERE NOT n:Meta UNWIND labels(n) + keys(n) AS name RETURN DISTINCT name "
        "UNION MATCH ()-[r]->() UNWIND [type(r)] + keys(r) AS name RETURN DISTINCT name",
    )
    assert len(used) > 50
    assert not {name for (name,) in used} - documented


def test_the_snippets_in_the_docs_run(demo, monkeypatch):
    project, result = demo
    monkeypatch.chdir(project.folder)
    for code in snippets("python"):
        exec(code, {})
    for query in snippets("cypher"):
        assert len(project.query(query)), query
    commands = [
        shlex.split(line)[1:]
        for code in snippets("sh")
        for line in code.splitlines()
        if line.startswith("wardgraph query")
    ]
    suggested = [
        shlex.split(line, comments=True)[3:]
        for line in result.stdout.splitlines()
        if " -C " in line and "db stop" not in line
    ]
    assert commands and suggested
    assert [main(words) for words in commands + suggested] == [0] * len(commands + suggested)


def test_the_settings_in_the_docs_and_examples_are_valid():
    for code in snippets("toml"):
        ProjectFile.model_validate(tomllib.loads(code))
    examples = [read_project_file(path.parent) for path in ROOT.glob("examples/*/wardgraph.toml")]
    assert examples and all(example.records for example in examples)
