"""Extends a fitted TransE to a language model's categories and to terms, moving no concept."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

_EPOCHS = 40
_FEWEST_TRIPLES = 64  # an epoch; a few members are repeated
_BACKGROUND = 2000
_NEGATIVES = 8  # of each kind: rejected by the language model, and drawn at random
_FIRST_RATE = 0.1


def fit_category(
    name: str, members: Sequence[int], rejected: Sequence[int], concepts: np.ndarray, is_a: np.ndarray
) -> np.ndarray:
    """Trains one new vector on the triples (member, IS_A, category), with IS_NOT_A's heads as negatives.

    `members` and `rejected` are rows of `concepts`. With no member, the name alone fixes the vector.
    """
    random = np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]))
    category = _unit(random.standard_normal(len(is_a))).astype(np.float32)
    if not members:
        return category
    from wardgraph.embeddings.transe.step import train_step

    drawn = random.integers(len(concepts), size=_BACKGROUND)
    fixed = concepts[[*members, *rejected, *drawn]]
    first_drawn = len(members) + len(rejected)
    heads = np.resize(np.arange(len(members)), max(len(members), _FEWEST_TRIPLES))
    kinds = [(len(members), first_drawn if rejected else len(fixed)), (first_drawn, len(fixed))]
    for epoch in range(_EPOCHS):
        triples = np.array([(head, 0, len(fixed)) for head in random.permutation(heads)], np.int32)
        negatives = np.hstack([random.integers(*kind, (len(heads), _NEGATIVES), np.int32) for kind in kinds])
        # The step moves every row that it touches, so it gets copies and only the category's row is kept.
        entities = np.vstack([fixed, category])
        rate = _FIRST_RATE * (1 - epoch / _EPOCHS)
        train_step(entities, np.array([is_a], np.float32), triples, negatives, rate)
        category = entities[-1]
    return category


def place(
    edges: Iterable[tuple[str, str]],
    concepts: Mapping[str, np.ndarray],
    categories: Mapping[str, np.ndarray],
    is_a: np.ndarray,
) -> np.ndarray | None:
    """`edges` are (type, target). None if none of them says where the term lies.

    An edge asks for head + relation = tail, so each type of edge gives the mean of tail - relation, and the
    types count equally. REFERS_TO is no translation, and IS_NOT_A points away from where IS_A would lead.
    """
    aims = defaultdict(list)
    for type, target in sorted(edges):
        if type != "REFERS_TO":
            member = _unit(categories[target] - is_a)
            aims[type].append(member if type == "IS_A" else -member)
        elif target in concepts:
            aims[type].append(concepts[target])
    total = sum((np.mean(own, axis=0) for own in aims.values()), np.zeros(len(is_a)))
    return _unit(total) if np.linalg.norm(total) > 1e-6 else None


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
