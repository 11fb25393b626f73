"""TransE's training step, compiled: stochastic gradient descent that touches only the rows in use.

It runs on one thread, so that a seed fixes the result.
"""

import numpy as np
from numba import njit

MARGIN = 0.4
# A relation is in far more triples than an entity, so it takes smaller steps.
RELATION_SHARE = 0.02


@njit(fastmath=True, inline="always")
def _distance(a: np.ndarray, b: np.ndarray) -> np.float32:
    squares = np.float32(1e-12)
    for i in range(len(a)):
        squares += (a[i] - b[i]) * (a[i] - b[i])
    return np.sqrt(squares)


@njit(fastmath=True, inline="always")
def _normalise(row: np.ndarray) -> None:
    squares = np.float32(1e-12)
    for i in range(len(row)):
        squares += row[i] * row[i]
    scale = np.float32(1) / np.sqrt(squares)
    for i in range(len(row)):
        row[i] *= scale


@njit(fastmath=True, cache=True, nogil=True)
def train_step(
    entities: np.ndarray, relations: np.ndarray, triples: np.ndarray, negatives: np.ndarray, rate: float
) -> None:
    """Descends the margin loss of each triple in turn, against the best of its row of `negatives`.

    The negative replaces the head of an odd row and the tail of an even one.
    """
    aim = np.empty(entities.shape[1], np.float32)
    for row in range(len(triples)):
        # Both cases read: kept + way * relation is to be near `true`, and far from the negative.
        way = np.float32(-1 if row & 1 else 1)
        kept = entities[triples[row, 2 if row & 1 else 0]]
        answer = triples[row, 0 if row & 1 else 2]
        true, relation = entities[answer], relations[triples[row, 1]]
        for i in range(len(aim)):
            aim[i] = kept[i] + way * relation[i]
        near, far, hardest = _distance(aim, true), np.float32(1e9), 0
        for candidate in negatives[row]:
            distance = _distance(aim, entities[candidate])
            if distance < far and candidate != answer:
                far, hardest = distance, candidate
        if far - near >= MARGIN:
            continue
        negative = entities[hardest]
        pulling, pushing = np.float32(rate / near), np.float32(rate / far)
        for i in range(len(aim)):
            pull, push = pulling * (aim[i] - true[i]), pushing * (aim[i] - negative[i])
            kept[i] += push - pull
            relation[i] += way * np.float32(RELATION_SHARE) * (push - pull)
            true[i] += pull
            negative[i] -= push
        _normalise(kept)
        _normalise(true)
        _normalise(negative)
