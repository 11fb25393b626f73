"""One synthetic ward, from files to explained scores.

Death follows from the family of a stay's disease. The source `new` has only diseases that `ward` never
saw, and no name shows its family.
"""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import projects
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from wardgraph import analyses
from wardgraph.pages.explanation import write_explanation
from wardgraph.predictors.context import Measurements
from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.outcomes import ablation
from wardgraph.predictors.outcomes import outcome as outcomes
from wardgraph.predictors.outcomes.evidence import weigh
from wardgraph.predictors.outcomes.outcome import _loaded, drop_other_outcomes
from wardgraph.predictors.outcomes.training import read_split
from wardgraph.predictors.stays import DAY, HOUR
from wardgraph.predictors.storage import read_arrays
from wardgraph.support.errors import InputError

START = datetime(2024, 1, 1, tzinfo=UTC)
RESCORE = "MATCH (p:Prediction) REMOVE p.stamp"  # after an edit that no ingest made
SEEN, UNSEEN = range(20), range(20, 40)
SETTINGS = """
[[knowledge]]
format = "obo"
path = "data/families.obo"
[outcomes.death]
label = "mortality"
hours = 24
train_on = ["ward"]
test_on = ["new"]
""" + "".join(
    f'[[records]]\nname = "{name}"\nformat = "tables"\npath = "data/{name}"\n'
    for name in ("ward", "new", "other")
)


def disease(number):
    random = np.random.default_rng(number)
    return (
        "".join(random.choice(list("bdfgklmnprstvz")) + random.choice(list("aeiou")) for _ in range(4))
        + "sis"
    )


def ontology():
    terms = [(1, "disease", None), (10, "grave disorder", 1), (11, "slight disorder", 1)]
    terms += [(100 + number, disease(number), 10 + number % 2) for number in (*SEEN, *UNSEEN)]
    return "format-version: 1.2\nontology: mondo\n" + "".join(
        f"\n[Term]\nid: MONDO:{id:07}\nname: {name}\n" + (f"is_a: MONDO:{parent:07}\n" if parent else "")
        for id, name, parent in terms
    )


def source(name, count, diseases, variable="heart_rate"):
    random = np.random.default_rng(count)
    stays, notes, values = [], [], []
    for index in range(count):
        id, start, number = f"{name}-stay-{index}", START + timedelta(days=index), diseases[index % 20]
        patient, died = f"{name}-patient-{index}", number % 2 == 0
        stays.append((id, patient, start, start + timedelta(days=3), 40 + random.integers(40), int(died)))
        text = f"Seen in <b>bay</b> four. Has {disease(number)}. Slept well."
        notes.append((f"{id}-1", patient, id, start + timedelta(hours=2), "progress", text))
        notes.append((f"{id}-2", patient, id, start, "discharge summary", "Died." if died else "Went home."))
        for hour in (1, 9, 20, 40):
            for own in (variable, f"{variable} at rest"):
                values.append((id, start + timedelta(hours=hour), own, random.integers(60, 100)))
    if name == "ward":
        text = f"Denies {disease(0)}. Mother had {disease(2)}. Has {disease(1)}."
        notes.append(("denial", "denier", "denial", START, "progress", text))
        stays += [
            ("denial", "denier", START, "", 50, ""),
            ("empty", "blank", START, "", "", ""),
            ("unbegun", "vague", "", START, 50, 0),
            ("short", "brief", START, START + timedelta(hours=5), 50, 1),
            ("fresh", "newcomer", datetime.now(UTC) - timedelta(hours=1), "", 50, ""),
        ]
    return {
        f"{name}/stays.csv": projects.table("stay_id,patient_id,start,end,age,died", stays),
        f"{name}/notes.csv": projects.table("note_id,patient_id,stay_id,time,type,text", notes),
        f"{name}/observations.csv": projects.table("stay_id,time,variable,value", values),
    }


@pytest.fixture(scope="module")
def project(new_project):
    files = source("ward", 140, SEEN) | source("new", 60, UNSEEN) | source("other", 3, SEEN, "gloop")
    project = new_project(files | {"families.obo": ontology()}, SETTINGS)
    project.run()
    return project


@pytest.fixture(scope="module")
def outcome(project):
    return analyses.outcome(project._space, "death")


@pytest.fixture(scope="module")
def study(outcome):
    split = read_split(outcome._graph, outcome._settings)
    reader = ContextReader(outcome._graph)
    train, test = (reader.read([case[:2] for case in part]) for part in (split.train, split.test))
    predictor = _loaded(outcome._model, outcome.header()["version"])
    return ablation.Ablation(split, train, test, predictor, outcome.embedders())


def probabilities(study, contexts):
    return study.predictor.probabilities(contexts, study.embedders)["default"]


def test_every_model_generalises_to_unseen_siblings_through_the_graph(project):
    figures = project.metrics("death").set_index("model")
    assert list(figures.index) == ["default", "network", "trees", "logistic"]
    assert (figures.auroc > 0.9).all()


def test_without_the_graph_no_model_can_and_the_lift_says_so(study):
    without, lift = study._lift()
    assert without["auroc"] < 0.75
    assert lift["auroc_low"] > 0.1


def test_ablation_trains_every_variant_and_the_report_shows_it(study, outcome, encoder, tmp_path):
    from wardgraph.pages.outcome import write_report

    brief = replace(study.predictor, recipe=replace(study.predictor.recipe, rounds=1))
    narrow = SimpleNamespace(identity="narrow", encode=lambda texts: encoder.encode(texts)[:, :100])
    result = replace(study, predictor=brief).run({"narrow": narrow})
    assert len({row["brier"] for row in result["variants"]}) >= 10
    compared = {row["model"].removeprefix("encoder: ") for row in result["encoders"]}
    assert compared == {"the project's", "word counts", "narrow"}
    assert result["sparsity"][0]["auroc"] > result["sparsity"][-1]["auroc"]
    assert result["concepts"][0][1] in ("grave disorder", "slight disorder")
    ablated = SimpleNamespace(name="death", header=lambda: outcome.header() | {"ablation": result})
    write_report(tmp_path / "page.html", ablated)
    page = (tmp_path / "page.html").read_text()
    assert all(words in page for words in ("Did the graph help? Yes", "MAG", "tensor", "80% of test data"))


def test_predict_gives_a_score_or_a_reason_and_stores_the_scores(project):
    table = project.predict("death").set_index("stay_id")
    assert (table.probability.isna() == table.reason.notna()).all()
    assert table.reason["fresh"] == "has not reached the prediction time"
    assert table.reason["short"] == "ended before the prediction time"
    assert table.reason["unbegun"] == "has no start"
    assert "lacks" in table.reason["other-stay-0"]
    assert 0 < table.probability["empty"] < 1
    assert set(table.index[table.trained_on.fillna(False)]) == {f"ward-stay-{n}" for n in range(140)}
    stored = "MATCH (s:Stay)-->(p:Prediction) WHERE p.model_version IS NOT NULL RETURN s.id, p.probability"
    assert dict(projects.rows(project, stored)) == pytest.approx(
        table.probability.dropna().to_dict(), abs=1e-5
    )
    assert set(project.predict("death", open_only=True).stay_id) == {"denial", "empty", "fresh"}


def test_as_of_shows_the_ward_as_it_stood(project):
    table = project.predict("death", open_only=True, as_of=START + timedelta(days=1, hours=3))
    reasons = table[table.records == "ward"].set_index("stay_id").reason.to_dict()
    assert reasons == dict.fromkeys(["ward-stay-0", "denial", "empty"]) | {
        "ward-stay-1": "has not reached the prediction time"
    }


def test_a_source_without_the_inputs_is_refused(project):
    with pytest.raises(InputError, match="'other' lacks 2 of the model's 3 inputs"):
        project.predict("death", stays=["other-stay-0"])


def test_a_stay_scores_the_same_alone_as_in_a_batch(study):
    whole = study.test[0]
    odd = [whole, whole.without_texts(), whole.without_series(), whole.without_series().without_texts()]
    together = probabilities(study, [*odd, *study.train])[:4]
    assert [probabilities(study, [one])[0] for one in odd] == pytest.approx(together, abs=1e-6)
    assert len(set(together)) == 4


def test_denied_and_family_conditions_are_not_the_patients(project):
    concepts = set(project.subgraph("death", "denial").concept_ids)
    assert {"MONDO:0000101", "MONDO:0000011"} <= concepts
    assert not {"MONDO:0000100", "MONDO:0000102", "MONDO:0000010"} & concepts


def test_no_discharge_summary_reaches_an_early_prediction(study):
    assert {text.type for context in study.train for text in context.texts} == {"progress"}


ADD_FACTS = """
MATCH (patient)-[:HAD_STAY]->(stay:Stay {id: 'new-stay-1'}), (entity:Entity {text: $disease})
WITH patient, stay, entity, stay.start + $happened AS time, stay.start + $known AS known_at
FOREACH (_ IN [kind IN $kinds WHERE kind = 'note'] |
  CREATE (patient)-[:HAS_NOTE]->(note:Note:Added {text: $disease, time: time, known_at: known_at}),
    (note)-[:DURING]->(stay), (note)-[:MENTIONS {start: 0, end: 5, status: 'present'}]->(entity))
FOREACH (_ IN [kind IN $kinds WHERE kind = 'value'] |
  CREATE (stay)-[:HAS_SERIES]->(:Series:Added {
    variable: 'heart_rate', unit: $unit, times: [time], known_at: [known_at], values: [190.0]}))
FOREACH (type IN [kind IN $kinds WHERE kind IN ['HAS_FINDING', 'HAS_CODE', 'GIVEN']] |
  CREATE (stay)-[:$(type) {
    added: true, variable: CASE type WHEN 'HAS_FINDING' THEN 'heart_rate' END,
    value: 190.0, z: 9.0, time: time, known_at: known_at}]->(entity))
"""
KINDS = ["note", "value", "HAS_FINDING", "HAS_CODE", "GIVEN"]


@pytest.fixture(scope="module")
def score_with(project, study, cypher):
    """Scores one stay with facts added, at seconds from its start, and with another end and outcome."""
    unit = dict(study.predictor.preparation.variables)["heart_rate"]
    ending = "MATCH (s:Stay {id: 'new-stay-1'}) SET s.end = s.start + $length, s.died = $died"

    def score(kinds, happened=0, known=0, length=3 * DAY, died=False):
        cypher(ADD_FACTS, kinds=list(kinds), happened=happened, known=known, disease=disease(0), unit=unit)
        cypher(ending, length=length, died=died)
        cypher(RESCORE)
        try:
            return project.predict("death", stays=["new-stay-1"]).probability[0]
        finally:
            cypher("MATCH (n:Added) DETACH DELETE n")
            cypher("MATCH (:Stay)-[r {added: true}]->() DELETE r")
            cypher(ending, length=3 * DAY, died=False)

    yield score
    score([])


@settings(max_examples=12)
@given(
    kinds=st.sets(st.sampled_from(KINDS), min_size=2),
    known=st.integers(DAY + 1, 9 * DAY),
    delay=st.integers(0, 3 * DAY),
    length=st.integers(DAY + 1, 90 * DAY),
    died=st.booleans(),
)
def test_nothing_known_later_changes_a_score(score_with, kinds, known, delay, length, died):
    assert score_with(kinds, known - delay, known, length, died) == score_with([])


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_fact_known_on_the_hour_does(score_with, kind):
    assert score_with([kind], 23 * HOUR, DAY) != score_with([])


def test_changing_or_removing_later_values_and_notes_changes_no_score(project, cypher):
    before = project.predict("death").probability
    cypher("""
        MATCH (:Stay {records: 'ward'})-[:HAS_SERIES]->(s)
        SET s.times = s.times[..3], s.known_at = s.known_at[..3], s.values = s.values[..3]""")
    cypher("MATCH (:Stay {records: 'new'})-[:HAS_SERIES]->(s) SET s.values = s.values[..3] + [1.0]")
    cypher("MATCH (n:Note {type: 'discharge summary'}) SET n.text = 'Rewritten.'")
    cypher(RESCORE)
    assert np.allclose(project.predict("death").probability, before, atol=1e-6, equal_nan=True)


def test_top_evidence_moves_a_score_more_than_other_evidence(study):
    for context in study.test[:4]:
        _, whole, evidence, *_ = weigh(context, lambda contexts: probabilities(study, contexts))
        moved = np.abs(whole - probabilities(study, [piece.remove(context) for piece in evidence]))
        assert moved[0] > 2 * moved[1:].mean()
        assert "sis" in (
            evidence[0].subject.node.name if evidence[0].kind == "concept" else evidence[0].subject
        )


def test_the_explanation_shows_span_value_and_path_as_text(project):
    page = project.explain("death", "new-stay-0").read_text()
    assert f">{disease(20)}</mark><sup>+" in page
    assert all(
        words in page for words in ("heart_rate", "grave disorder", "&lt;b&gt;bay", "clinical decisions")
    )
    assert "<b>bay" not in page and "Died." not in page and "://" not in page


def test_a_stay_of_which_nothing_is_known_is_explained_too(project):
    assert project.explain("death", "empty").read_text().count("None were known") == 2


def test_a_long_stay_is_weighed_within_a_budget_and_gets_a_short_page(study, outcome, tmp_path):
    context, stay = study.test[0], study.split.test[0].stay
    note = context.texts[0]._replace(statuses=((*context.texts[0].mentions[0][:2], "present"),))
    filler = "Comfortable overnight. " * 100
    texts = [note._replace(text=f"{note.text} Round {number}. {filler}") for number in range(400)]
    texts[0] = texts[0]._replace(text=texts[0].text + filler * 100)
    hours = np.linspace(0, 24, 50_000, dtype=np.float32)
    values = np.where(np.arange(len(hours)) == 777, 190, 80).astype(np.float32)
    dense = Measurements([("heart_rate", "/min")], np.zeros(len(hours), int), hours, values)
    distinct = set()

    def score(contexts):
        distinct.update(text.text for one in contexts for text in one.texts)
        return np.array([0.1 + 0.5 * bool(one.concepts()) for one in contexts])

    weighing = weigh(replace(context, texts=texts, measurements=dense), score)
    assert sum(map(len, distinct)) < 2 * sum(len(text.text) for text in texts)
    write_explanation(
        tmp_path / "page.html", "death", outcome.header(), stay, weighing, {("heart_rate", "/min"): (60, 100)}
    )
    page = (tmp_path / "page.html").read_text()
    assert len(page) < 100_000 and page.count('class="abnormal"') == 1
    assert all(words in page for words in ("20 of 400 notes", "190 at hour", "understate", "were weighed:"))


def test_a_model_saved_without_curves_is_migrated(project, outcome):
    header, saved, report = (
        outcome.header(),
        outcome._model.read_bytes(),
        project.folder / "reports/death.html",
    )
    before = project.predict("death", stays=["new-stay-0"]).probability[0]
    earlier = {key: value for key, value in header.items() if key not in ("curves", "confusion", "format")}
    save_file(read_arrays(outcome._model), outcome._model, {"header": json.dumps(earlier)})
    _loaded.cache_clear()
    report.unlink()
    try:
        assert projects.counts(project.run()) == {"reports written": 1}
        assert 'aria-label="Calibration"' in report.read_text() and "Train it again" in report.read_text()
        assert project.predict("death", stays=["new-stay-0"]).probability[0] == before
        assert f"<b>{before:.1%}</b>" in project.explain("death", "new-stay-0").read_text()
    finally:
        outcome._model.write_bytes(saved)
        report.unlink()
        project.run()


def test_models_hold_no_ids_or_note_text(project):
    content = b"".join(file.read_bytes() for file in (project.folder / "models").rglob("*.safetensors"))
    assert b"heart_rate" in content
    assert not [word for word in (b"ward-stay", b"ward-patient", b"Slept", b"slept") if word in content]


def test_a_run_restores_the_report_and_otherwise_loads_no_model(project):
    page = (report := project.folder / "reports" / "death.html").read_text()
    report.unlink()
    script = (
        f"import sys, wardgraph; project = wardgraph.open({str(project.folder)!r});"
        "print(*project.run()['item'], len(project.run()), {'torch', 'lightgbm'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == "reports written 0 set()"
    )
    assert report.read_text() == page


def test_a_new_note_rescores_its_stay_without_retraining(project, outcome, monkeypatch):
    version = outcome.header()["version"]
    before = project.predict("death").set_index("stay_id").probability.dropna()
    with (project.folder / "data/ward/notes.csv").open("a") as file:
        file.write(f"late,blank,empty,{START + timedelta(hours=3)},progress,Has {disease(22)}.\n")
    project.ingest()
    scored, score = [], outcome._probabilities
    monkeypatch.setattr(
        outcome, "_probabilities", lambda header, some: scored.extend(some) or score(header, some)
    )
    assert outcome.refresh() == {"scores changed": 1}
    assert len(scored) == 1
    after = project.predict("death").set_index("stay_id").probability.dropna()
    assert after["empty"] > before["empty"]
    assert after.drop("empty").to_dict() == pytest.approx(before.drop("empty").to_dict(), abs=1e-5)
    assert outcome.header()["version"] == version


def test_a_late_value_renews_its_stored_score_and_only_open_stays_are_read_beside_it(project, monkeypatch):
    stored = "MATCH (s:Stay)-[:HAS_PREDICTION]->(p) RETURN s.id, p.probability"
    before, read, real = dict(projects.rows(project, stored)), set(), outcomes.read_stays
    with (project.folder / "data/new/observations.csv").open("a") as file:
        file.write(f"new-stay-5,{START + timedelta(days=5, hours=23)},heart_rate,190\n")
    project.withdraw("other")  # or all stays are read, to find out why it has no scores
    with projects.reopened(
        project, '[[records]]\nname = "other"\nformat = "tables"\npath = "data/other"\n', ""
    ) as new:
        new.run()
        assert [id for id, score in projects.rows(new, stored) if score != before[id]] == ["new-stay-5"]
        with (project.folder / "data/new/observations.csv").open("a") as file:
            file.write(f"new-stay-6,{START + timedelta(days=6, hours=23)},heart_rate,190\n")
        monkeypatch.setattr(outcomes, "read_stays", lambda graph, ids: read.update(ids) or real(graph, ids))
        assert projects.counts(new.run())["scores changed"] == 1
    assert read == {"new-stay-6", "denial", "empty", "fresh", "short", "unbegun"}


def test_a_model_keeps_its_transe_vectors(study):
    retrained = study.embedders._replace(transe_version="another")
    scores = study.predictor.probabilities(study.train, retrained)["default"]
    assert scores == pytest.approx(probabilities(study, study.train))
    # Vectors from another training lie in another space, so concepts that are new to the model go without.
    now, later = (
        study.predictor.probabilities(study.test, each)["network"] for each in (study.embedders, retrained)
    )
    assert now != pytest.approx(later, abs=1e-4)


def test_a_dropped_outcome_loses_its_predictions(project):
    count = "RETURN COUNT { (:Prediction) }"
    drop_other_outcomes(project._space.graph(), ["death"])
    assert projects.rows(project, count) != [(0,)]
    drop_other_outcomes(project._space.graph(), [])
    assert projects.rows(project, count) == [(0,)]
