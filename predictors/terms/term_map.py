"""Terms in two dimensions, with the silhouette score of their groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class TermMap(NamedTuple):
    terms: list[str]
    groups: list[str]
    points: np.ndarray
    silhouette: float | None  # in the full space; none unless there are two groups and more terms than groups


def map_terms(terms: Sequence[str], groups: Sequence[str], vectors: np.ndarray) -> TermMap:
    """By principal components."""
    from sklearn.metrics import silhouette_score

    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    silhouette = float(silhouette_score(vectors, groups)) if 1 < len(set(groups)) < len(terms) else None
    return TermMap(list(terms), list(groups), centred @ axes, silhouette)
