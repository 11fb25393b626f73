import numpy as np
import projects
import pytest

from wardgraph.predictors.terms.network import Shape, SubtypeNetwork, Vectors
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
        network = SubtypeNetwork(Shape.of(known, 2), NetworkSettings(**settings))
        network.fit(known, np.eye(2)[classes[:200]], exclusive=True)
        return (network.logits(unseen).argmax(axis=1) == classes[200:]).mean()

    assert accuracy() > 0.9
    assert (accuracy(graph=False) > 0.7) == (source == "text")
