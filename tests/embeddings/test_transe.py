import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from wardgraph.embeddings.text.encoder import unit_rows
from wardgraph.embeddings.transe import model as transe
from wardgraph.embeddings.transe import step
from wardgraph.embeddings.transe.terms import fit_category, place

SIDE = 15
# Each cell of a grid leads to the cell on its right, the cell below it and the cell diagonally below.
GRID = np.array(
    [
        (x * SIDE + y, relation, (x + right) * SIDE + y + down)
        for x in range(SIDE - 1)
        for y in range(SIDE - 1)
        for relation, (right, down) in enumerate([(1, 0), (0, 1), (1, 1)])
    ]
)


def trained(triples, seed=0, epochs=300):
    model = transe.new_model(SIDE * SIDE, 3, 16, seed)
    transe.train(model, triples, epochs, seed)
    return model


def test_training_predicts_edges_that_it_never_saw():
    training, test = transe.hold_out(GRID, [], 40, 0)
    before, after = (transe.evaluate(trained(training, epochs=epochs), test, GRID) for epochs in (0, 300))
    assert before["hits_at_10"] < 0.15
    assert after["hits_at_10"] > 0.8
    assert after["mrr"] > 2 * before["mrr"]


def test_a_seed_fixes_the_vectors():
    first, again, other = (transe.weights(trained(GRID, seed, 5))[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_scores_and_filtered_ranks_are_those_of_pykeens_own_model():
    model = trained(GRID, epochs=20)
    stock = transe.TransE(
        triples_factory=transe.KGInfo(SIDE * SIDE, 3, False), embedding_dim=16, scoring_fct_norm=2
    )
    stock.load_state_dict(model.state_dict())
    known = np.concatenate([GRID, GRID[:, ::-1]])
    test = torch.as_tensor(GRID[::20])
    expected = transe.RankBasedEvaluator().evaluate(
        stock, test, additional_filter_triples=torch.as_tensor(known), batch_size=32, use_tqdm=False
    )
    assert transe.evaluate(model, GRID[::20], known)["mrr"] == pytest.approx(expected.get_metric("mrr"))


@pytest.mark.parametrize("row", [0, 1])
def test_a_step_follows_the_gradient_of_pykeens_loss(row):
    model = transe.new_model(4, 1, 8, 3)
    entities, relations = (part.copy() for part in transe.weights(model))
    entities[2] = entities[1 - row]  # as near as the true answer, so that the loss is not zero
    entities[2, :2] = entities[2, 1::-1]
    transe.weights(model)[0][:] = entities
    false = [0, 0, 2] if row == 0 else [2, 0, 1]
    true_score, false_score = model.score_hrt(torch.tensor([[0, 0, 1], false]))
    torch.relu(step.MARGIN + false_score - true_score).backward()
    gradient = next(model.entity_representations[0].parameters()).grad.numpy()
    expected = entities - 0.1 * gradient
    # A triple whose only stranger is its own answer is passed over, which puts the next on an odd row.
    triples, strangers = (
        np.array([[0, 0, 1]] * (row + 1), np.int32),
        np.array([[1], [2]][1 - row :], np.int32),
    )
    step.train_step(entities, relations, triples, strangers, 0.1)
    assert np.abs(gradient).sum() > 0
    assert entities == pytest.approx(expected / np.linalg.norm(expected, axis=1, keepdims=True), abs=1e-5)


@settings(max_examples=50)
@given(st.integers(0, 1000))
def test_no_training_triple_gives_a_test_triple_away(seed):
    random = np.random.default_rng(seed)
    edges = np.stack(
        [random.integers(40, size=90), random.integers(1, 4, size=90), random.integers(40, size=90)], 1
    )
    twins = np.array([(entity, 0, entity + 20) for entity in range(10)])
    triples = np.concatenate([edges, edges[:30, ::-1], twins])
    training, test = transe.hold_out(triples, [0], 20, seed)

    def pairs(rows):
        return {frozenset(end - 20 if 20 <= end < 30 else end for end in row[::2]) for row in rows.tolist()}

    assert len(test)
    assert not pairs(training) & pairs(test)
    assert pairs(training) | pairs(test) == pairs(triples)
    assert set(training[:, ::2].ravel()) == set(triples[:, ::2].ravel())


def test_terms_gather_by_their_answers():
    is_a = np.full(64, 0.05)
    concepts = dict(zip("abc", np.eye(64), strict=False))
    categories = {"allergy": fit_category("allergy", [], [], np.eye(64), is_a)}
    assert place([("REFERS_TO", "a")], concepts, {}, is_a) == pytest.approx(concepts["a"])
    assert place([("REFERS_TO", "unknown")], concepts, {}, is_a) is None
    yes, also, no = (
        place([("REFERS_TO", concept), (answer, "allergy")], concepts, categories, is_a)
        for concept, answer in zip("abc", ("IS_A", "IS_A", "IS_NOT_A"), strict=True)
    )
    assert yes @ also > 0.25 > -0.25 > yes @ no


def test_a_category_learns_from_its_answers_and_moves_no_concept():
    random = np.random.default_rng(0)
    groups = np.arange(400) % 10
    concepts = unit_rows(random.normal(size=(10, 32))[groups] + random.normal(size=(400, 32))).astype("f4")
    is_a = np.full(32, 0.05, np.float32)
    before = concepts.copy(), is_a.copy()
    category = fit_category("third", [3, 13, 23, 33, 43], [4, 15, 26], concepts, is_a)
    unlinked = place([("IS_A", "third")], {}, {"third": category}, is_a)
    assert (groups[np.argsort(-concepts @ unlinked)[:30]] == 3).mean() > 0.9
    assert np.array_equal(concepts, before[0]) and np.array_equal(is_a, before[1])
