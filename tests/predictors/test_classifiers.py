import random

import projects
import pytest

from wardgraph.predictors.classifiers.body import body_terms
from wardgraph.support.errors import InputError

WORDS = {
    "bones": (
        ["Hip fracture", "Rib fracture", "Wrist fracture"],
        ["femur", "tibia", "knee"],
        ["Arthroscopy", "Fixation"],
    ),
    "kidneys": (
        ["Uremia", "Hematuria", "Renal failure"],
        ["bladder", "ureter", "prostate"],
        ["Cystoscopy", "Nephrectomy"],
    ),
}


def synthetic_notes(count):
    draw = random.Random(0)
    for number in range(count):
        label = list(WORDS)[number % 2]
        condition, part, procedure = map(draw.choice, WORDS[label])
        yield (
            f"patient{number}",
            label,
            f"{condition}. Dr Zebedee examined the {part} on day {number}. {procedure} is planned.",
        )


NOTES = list(synthetic_notes(30))
SECTION = '[classifiers.unit]\nlabels = "labels.csv"\nfolds = 2\n'


@pytest.fixture(scope="module")
def ward(new_ward):
    notes = [(patient, text) for patient, _, text in NOTES] + [("blank", "Nothing to add.")]
    return new_ward({"notes.csv": projects.table("patient_id,text", notes)})


def label(ward, count=24):
    """As typed: some later rows spell their label in capitals."""
    rows = [(id, name.upper() if at % 5 == 4 else name) for at, (id, name, _) in enumerate(NOTES[:count])]
    ward.write("labels.csv", "patient_id,label", rows)


@pytest.mark.parametrize("model", ["ensemble", "centroids"])
def test_a_classifier_is_measured_and_then_labels_every_patient(ward, model):
    label(ward)
    project = ward.define(SECTION + f'model = "{model}"')
    with pytest.raises(InputError, match="wardgraph train unit"):
        project.predict("unit")
    metrics = project.train("unit").set_index(["model", "metric"])
    assert metrics.value[model, "accuracy"] > 0.9
    predicted = project.predict("unit").set_index("patient_id")
    assert [predicted.label[patient] for patient, *_ in NOTES[24:]] == [row[1] for row in NOTES[24:]]
    assert 0.5 <= predicted.probability["blank"] < predicted.probability["patient24"] <= 1
    saved = (ward.folder / "models" / "unit" / "classifier.safetensors").read_bytes().lower()
    assert not any(word in saved for word in (b"zebedee", b"patient1", b"femur"))
    assert "kidneys" in ward.report("unit")


def test_labels_that_mean_nothing_score_near_chance(ward):
    ward.write(
        "labels.csv", "patient_id,label", [(row[0], number // 2 % 2) for number, row in enumerate(NOTES)]
    )
    metrics = ward.define(SECTION).train("unit", ablate=True).query("metric == 'accuracy'")
    assert "centroids, no attention" in set(metrics.model)
    assert metrics.value.max() < 0.8


def test_new_records_are_classified_by_the_same_model(ward):
    label(ward)
    project = ward.define(SECTION)
    project.run()
    assert project.run().empty
    ward.write(
        "data/notes.csv", "patient_id,text", [("late", "Ankle fracture. The fibula needs arthrodesis.")]
    )
    counts = projects.counts(project.run())
    assert counts["patients classified"] == 32
    assert "models trained" not in counts
    assert project.predict("unit").set_index("patient_id").label["late"] == "bones"


@pytest.mark.parametrize(
    ("count", "message"), [(0, "0 different labels"), (1, "1 different labels"), (3, "fewer than 2")]
)
def test_too_few_labels_are_refused(ward, count, message):
    label(ward, count)
    with pytest.raises(InputError, match=message):
        ward.define(SECTION).train("unit")


def test_body_parts_and_procedures_need_no_vocabulary():
    assert body_terms(
        "Two colonoscopies, a gram of X-rays; the Rotator  Cuff, kidneys, anatomy and arthrodesis"
    ) == [
        ("procedure", "colonoscopy"),
        ("procedure", "x-ray"),
        ("body_part", "rotator cuff"),
        ("body_part", "kidney"),
        ("procedure", "arthrodesis"),
    ]
