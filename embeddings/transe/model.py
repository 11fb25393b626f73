"""TransE (Bordes and colleagues 2013). PyKEEN is the model and the evaluator; the training step is ours."""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wardgraph.embeddings.transe.step import train_step

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script")
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import TransE
    from pykeen.triples import KGInfo

# PyKEEN's evaluator would warn, on a processor, about a search for batch sizes that is not in use.
logging.getLogger("torch_max_mem").setLevel(logging.ERROR)

FIRST_RATE = 0.15
NEGATIVES = 16  # drawn for each triple; a single one is nearly always too easy to learn from
TRIPLES_A_STEP = 65_536


def hold_out(
    triples: np.ndarray, equivalences: Sequence[int], size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Splits rows of (head, relation, tail) into training triples and a test sample of at most `size`.

    No training triple joins the ends of a test triple, in either direction, by any relation, or through
    ends that the `equivalences` relations make the same. Every entity keeps a training triple.
    """
    heads, relations, tails = triples.T
    count = int(max(heads.max(), tails.max())) + 1
    same = np.isin(relations, equivalences)
    links = coo_array((np.ones(same.sum()), (heads[same], tails[same])), shape=(count, count))
    group = connected_components(links, directed=False)[1].astype(np.int64)
    pairs = np.minimum(group[heads], group[tails]) * count + np.maximum(group[heads], group[tails])
    sample = np.random.default_rng(seed).choice(len(triples), min(size, len(triples)), replace=False)
    sample = sample[group[heads[sample]] != group[tails[sample]]]
    kept = triples[~np.isin(pairs, pairs[sample])]
    trained = np.bincount(kept[:, [0, 2]].ravel(), minlength=count) > 0
    stranding = pairs[~(trained[heads] & trained[tails])]
    sample = sample[~np.isin(pairs[sample], stranding) & np.isin(relations[sample], kept[:, 1])]
    return triples[~np.isin(pairs, pairs[sample])], triples[sample]


class _RankingTransE(TransE):
    """The same scores against all entities, without a copy of the entity table for each query."""

    def score_t(self, hr_batch: torch.Tensor, **_: Any) -> torch.Tensor:
        entities, relations = map(torch.from_numpy, weights(self))
        return -torch.cdist(entities[hr_batch[:, 0]] + relations[hr_batch[:, 1]], entities)

    def score_h(self, rt_batch: torch.Tensor, **_: Any) -> torch.Tensor:
        entities, relations = map(torch.from_numpy, weights(self))
        return -torch.cdist(entities[rt_batch[:, 1]] - relations[rt_batch[:, 0]], entities)


def new_model(entities: int, relations: int, dimensions: int, seed: int) -> Any:
    graph = KGInfo(entities, relations, create_inverse_triples=False)
    return _RankingTransE(
        triples_factory=graph, embedding_dim=dimensions, scoring_fct_norm=2, random_seed=seed
    )


def weights(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """The entities' and the relations' vectors, sharing the model's memory."""
    entities, relations = (
        next(part[0].parameters()).detach().numpy()
        for part in (model.entity_representations, model.relation_representations)
    )
    return entities, relations


def train(
    model: Any, triples: np.ndarray, epochs: int, seed: int, advance: Callable[[int], None] = lambda _: None
) -> None:
    entities, relations = weights(model)
    random = np.random.default_rng(seed)
    triples = np.ascontiguousarray(triples, np.int32)
    for epoch in range(epochs):
        order = random.permutation(len(triples))
        for first in range(0, len(order), TRIPLES_A_STEP):
            some = triples.take(order[first : first + TRIPLES_A_STEP], axis=0)
            negatives = random.integers(len(entities), size=(len(some), NEGATIVES), dtype=np.int32)
            rate = FIRST_RATE * (1 - (epoch + first / len(order)) / epochs)
            train_step(entities, relations, some, negatives, rate)
        advance(1)


def evaluate(model: Any, test: np.ndarray, known: np.ndarray) -> dict[str, float]:
    """Filtered ranks of heads and tails among all entities. `known` holds every true triple."""
    if not len(test):
        return {}
    # Only the triples that share an end with the sample can be filtered out.
    near = known[np.isin(known[:, 0], test[:, 0]) | np.isin(known[:, 2], test[:, 2])]
    results = RankBasedEvaluator(filtered=True).evaluate(
        model,
        torch.as_tensor(test, dtype=torch.long),
        additional_filter_triples=torch.as_tensor(near, dtype=torch.long),
        batch_size=32,
        use_tqdm=False,
    )
    return {"mrr": results.get_metric("mrr"), "hits_at_10": results.get_metric("hits@10")}
