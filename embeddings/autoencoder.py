"""The guided autoencoder of Holmes and Shimizu 2025, section 3.5."""

from itertools import pairwise

import autograd.numpy as ag
import numpy as np

from wardgraph.embeddings.descent import (
    Values,
    Weights,
    average,
    binary_loss,
    descend,
    dropout,
    linear,
    new_layer,
    relu,
)

LATENT = 64
_PLACES = (0, 2, 4)  # saved models number their layers so


def _through(weights: Weights, half: str, values: Values) -> Values:
    for place in _PLACES:
        values = linear(weights, f"autoencoder.{half}.{place}.", relu(values) if place else values)
    return values


def reduce(weights: Weights, vectors: Values) -> Values:
    return _through(weights, "encoder", vectors)


def fit_autoencoder(
    vectors: np.ndarray, targets: np.ndarray, guidance: float, epochs: int, random: np.random.Generator
) -> Weights:
    """`vectors` have elements of about unit variance, and `targets` a 0 or 1 for each class.

    `guidance` weighs the supervised loss against that of reconstruction.
    """
    weights = new_layer("autoencoder.guide", LATENT, targets.shape[1], random)
    widths = (vectors.shape[1], 256, 128, LATENT)
    for half, sizes in (("encoder", widths), ("decoder", widths[::-1])):
        for place, pair in zip(_PLACES, pairwise(sizes), strict=True):
            weights |= new_layer(f"autoencoder.{half}.{place}", *pair, random)

    def loss(weights: Weights, rows: np.ndarray) -> Values:
        latent = reduce(weights, dropout(vectors[rows], 0.2, random))
        supervised = binary_loss(linear(weights, "autoencoder.guide.", latent), targets[rows])
        return (
            average(ag.square(_through(weights, "decoder", latent) - vectors[rows])) + guidance * supervised
        )

    if len(vectors) > 1:
        descend(weights, loss, len(vectors), epochs, random)
    return weights
