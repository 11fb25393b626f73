"""What release 0.2.0 stored opens whole. tests/released/make_format_1.py says what the project holds."""

import json
import shutil
import signal
import tarfile
from pathlib import Path

import pytest
from projects import holding, rows, seconds

import wardgraph
from wardgraph.embeddings.text.encoder import UNQUANTISED
from wardgraph.ingest import migrations

pytestmark = pytest.mark.slow
ARCHIVE = Path(__file__).parents[1] / "released" / "format_1.tar.xz"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    with wardgraph.open(folder) as project:
        yield project
        project.stop()


def answers_as_before(project):
    """The LLM's server is gone, so its answers can only be the stored ones."""
    expected = json.loads((project.folder / "expected.json").read_text())
    scores = project.predict("death")
    assert scores[["stay_id", "trained_on"]].values.tolist() == [
        [row[0], row[2]] for row in expected["scores"]
    ]
    assert list(scores.probability) == pytest.approx([row[1] for row in expected["scores"]], abs=0.01)
    assert project.cohort("kidney")[["patient_id", "reason"]].values.tolist() == expected["members"]
    assert project.judgements().fillna("").values.tolist() == expected["judgements"]
    assert [list(row) for row in rows(project, "MATCH (n:Note) RETURN n.text ORDER BY n.text")] == expected[
        "notes"
    ]
    assert rows(project, "MATCH (m:Meta) RETURN m.encoder") == [(UNQUANTISED,)]
    assert holding(project.folder, "wrzesni") == {"data", "backup.tar"}


def test_a_project_opens_whole_even_after_a_migration_was_stopped(project, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrations, "_rename_variables", lambda ledger: signal.raise_signal(signal.SIGINT))
        project.ingest()
    answers_as_before(project)


def test_reading_its_files_again_adds_what_was_dropped_and_doubles_nothing(project):
    assert not project.run()["item"].str.contains("trained").any()
    answers_as_before(project)
    series = "MATCH ({id: 'p1'})-[:HAD_STAY*0..1]->()-->(s:Series) "
    series += "RETURN s.variable, [size(s.values), s.comparators]"
    assert sorted(rows(project, series)) == [
        ("crp", [1, ["<"]]),
        ("hba1c", [1, None]),
        ("heart_rate", [1, None]),
        ("ldl", [1, None]),
    ]
    assert dict(rows(project, "MATCH ()-[f:HAS_CODE|GIVEN]->() RETURN type(f), [f.times, f.doses]")) == {
        "HAS_CODE": [[seconds("2020-03-01"), seconds("2024-03-01")], None],
        "GIVEN": [[seconds("2024-01-04 09:00")], ["5000 units"]],
    }


def test_its_backup_opens_whole_and_brings_nobody_back(project):
    project.restore(project.folder / "backup.tar")
    answers_as_before(project)


def test_answers_and_reviews_outlive_the_database(project):
    project.stop()
    shutil.rmtree(project.folder / ".wardgraph" / "neo4j")
    project.ingest()
    expected = json.loads((project.folder / "expected.json").read_text())
    assert project.judgements().fillna("").values.tolist() == expected["judgements"]
    assert rows(project, "MATCH (m:Meta) RETURN m.encoder") == [(UNQUANTISED,)]
