import subprocess
import sys

import numpy as np
import projects
import pytest

from wardgraph.predictors.terms.network import SubtypeNetwork, Vectors, _attended
from wardgraph.predictors.terms.settings import NetworkSettings

NOTES = [
    ("n1", "listed", "Lung cancer."),
    ("n2", "unlisted", "Biopsy showed myxosarcoma."),
    ("n3", "other", "Diverticulitis and pneumonia."),
]
CANCER = 'include = ["cancer"]\n'


@pytest.fixture
def ward(new_ward):
    return new_ward({"notes.csv": projects.table("note_id,patient_id,text", NOTES)})


def test_the_network_adds_terms_that_the_ontology_lacks_even_those_that_come_after_training(ward):
    assert ward.members(CANCER, learn="off") == {"listed"}
    members = ward.cohort(CANCER, learn="unlinked")
    assert members[["patient_id", "reason"]].values.tolist() == [
        ["listed", "ontology"],
        ["unlisted", "network"],
    ]
    assert "silhouette" in ward.report().lower()
    (model,) = (ward.folder / "models" / "found").iterdir()
    trained = model.stat().st_mtime_ns

    later = [
        ("n1", "listed", "No lung cancer."),
        *NOTES[1:],
        ("n4", "new", "Leiomyosarcoma."),
        ("n5", "well", "Bursitis."),
    ]
    ward.write("data/notes.csv", "note_id,patient_id,text", later)
    ward.project.run()
    assert set(ward.project.cohort("found").patient_id) == {"unlisted", "new"}
    assert model.stat().st_mtime_ns == trained

    ward.project.forget("unlisted")
    assert set(ward.project.cohort("found").patient_id) == {"new"}
    assert "myxosarcoma" not in ward.report()


def test_reviews_of_some_patients_change_a_guessed_term_for_all(ward):
    more = [(f"m{number}", f"like{number}", "Myxosarcoma.") for number in range(2)]
    ward.write("data/notes.csv", "note_id,patient_id,text", NOTES + more)
    ward.project.ingest()
    ward.write("labels.csv", "patient_id,label", [("like0", 0), ("like1", 0)])
    assert ward.members(CANCER + 'labels = "labels.csv"', learn="unlinked") == {"listed"}
    methods = ["no graph", "no autoencoder", "no attention", "no network", "keyword search"]
    assert all(method in ward.report() for method in methods)


@pytest.mark.parametrize("source", ["text", "graph"])
def test_the_network_reads_both_vectors_and_no_graph_means_none(source):
    random = np.random.default_rng(0)
    classes = random.integers(2, size=400)
    arrays = {name: random.normal(size=(400, 1, 8)).astype(np.float32) for name in Vectors._fields}
    arrays[source][:, 0, 0] = 6 * classes - 3
    known, unseen = Vectors(**arrays).take(slice(200)), Vectors(**arrays).take(slice(200, None))

    def accuracy(**settings):
        network = SubtypeNetwork.fit(
            known, np.eye(2)[classes[:200]], NetworkSettings(**settings), exclusive=True
        )
        return (network.logits(unseen).argmax(axis=1) == classes[200:]).mean()

    assert accuracy() > 0.9
    assert (accuracy(graph=False) > 0.7) == (source == "text")


def test_new_notes_links_and_a_new_cohort_need_no_pytorch(ward):
    ward.define(f"[cohorts.found]\n{CANCER}")
    ward.write("data/notes.csv", "note_id,patient_id,text", [*NOTES, ("n4", "new", "Leiomyosarcoma.")])
    script = """import sys, wardgraph
project = wardgraph.open(sys.argv[1])
project.ingest(), project.link("weak kidneys"), project.annotate(project.folder / "data" / "notes.csv")
print(*project.cohort("found").reason, {"torch", "sklearn"} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", script, ward.folder], text=True)
    assert printed == "ontology network network set()\n"


def test_attention_reads_the_weights_of_earlier_releases_as_pytorch_does():
    import torch

    layer, parts = torch.nn.MultiheadAttention(64, 4, batch_first=True), torch.randn(3, 5, 64)
    weights = {
        f"attention.{name}": torch.nn.init.normal_(own, std=0.1).numpy()
        for name, own in layer.state_dict().items()
    }
    expected = layer(parts, parts, parts)[0].detach().numpy()
    assert _attended(weights, parts.numpy()) == pytest.approx(expected, abs=1e-4)
