"""Reduced text and TransE vectors into an FFNN with attention (Holmes and Shimizu 2025, section 3.6)."""

import math
from typing import NamedTuple, Self

import autograd.numpy as ag
import numpy as np

from wardgraph.embeddings.autoencoder import fit_autoencoder, reduce
from wardgraph.embeddings.descent import (
    Values,
    Weights,
    binary_loss,
    descend,
    dropout,
    linear,
    log_softmax,
    new_layer,
    relu,
)
from wardgraph.embeddings.text.encoder import unit_rows
from wardgraph.predictors.terms.settings import NetworkSettings

_WIDTH = 64
_HIDDEN = 128
_HEADS = 4
_AUTOENCODER_EPOCHS, _EPOCHS = 30, 20
_TERMS_SEEN = 20_000  # in all epochs: a user waits for a cohort, and more gained nothing on CodiEsp
_ROWS_AT_ONCE = 4096
_GRAPH_WEIGHT = 0.15
_SUREST = 0.9  # against overfitting, and so that a term's score ranks below what the ontology states


class Vectors(NamedTuple):
    """Arrays of rows, groups and dimensions. A term has one group, and a patient one for each kind of term.

    What is missing is zero.
    """

    text: np.ndarray
    graph: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Vectors:
        return Vectors(self.text[rows], self.graph[rows])


def _scaled(vectors: np.ndarray) -> np.ndarray:
    """So that an element's variance is about one, whatever the encoder."""
    rows, groups, width = vectors.shape
    return unit_rows(vectors.reshape(rows * groups, width)).reshape(vectors.shape) * width**0.5


def _attended(weights: Weights, parts: Values) -> Values:
    rows, count, _ = parts.shape
    query, key, value = (
        ag.swapaxes(ag.reshape(each, (rows, count, _HEADS, -1)), 1, 2)
        for each in ag.split(linear(weights, "attention.in_proj_", parts), 3, axis=2)
    )
    shares = ag.exp(log_softmax(query @ ag.swapaxes(key, 2, 3) * (_HEADS / _WIDTH) ** 0.5))
    return linear(weights, "attention.out_proj.", ag.reshape(ag.swapaxes(shares @ value, 1, 2), parts.shape))


def _forward(
    weights: Weights, text: np.ndarray, graph: np.ndarray, random: np.random.Generator | None
) -> Values:
    """`text` is already reduced. Training hides whole vectors, as new terms and patients often lack one."""
    parts = [linear(weights, "text.", dropout(dropout(text, 0.15, random, whole=True), 0.3, random))]
    if "graph.weight" in weights:
        parts.append(linear(weights, "graph.", _GRAPH_WEIGHT * dropout(graph, 0.5, random, whole=True)))
    joined = ag.concatenate(parts, axis=1) + weights["places"]
    if "attention.in_proj_weight" in weights:
        joined = joined + _attended(weights, joined)
    hidden = linear(weights, "feedforward.2.", dropout(ag.reshape(joined, (len(text), -1)), 0.3, random))
    return linear(weights, "feedforward.4.", relu(hidden))


def _new_layers(
    text: np.ndarray, graph: np.ndarray, classes: int, settings: NetworkSettings, random: np.random.Generator
) -> Weights:
    weights, parts = new_layer("text", text.shape[2], _WIDTH, random), text.shape[1]
    if settings.graph and graph.shape[2]:
        weights, parts = weights | new_layer("graph", graph.shape[2], _WIDTH, random), 2 * parts
    if settings.attention:
        projection = new_layer("attention.in_proj", _WIDTH, 3 * _WIDTH, random)
        weights |= {name.replace("proj.", "proj_"): own for name, own in projection.items()}
        weights |= new_layer("attention.out_proj", _WIDTH, _WIDTH, random)
    weights["places"] = 0.1 * random.standard_normal((parts, _WIDTH), np.float32)
    weights |= new_layer("feedforward.2", parts * _WIDTH, _HIDDEN, random)
    return weights | new_layer("feedforward.4", _HIDDEN, classes, random)


class SubtypeNetwork(NamedTuple):
    """Attention runs over the groups' text and graph vectors, so each is read in the light of the rest."""

    weights: Weights

    @classmethod
    def fit(
        cls, vectors: Vectors, targets: np.ndarray, settings: NetworkSettings, *, exclusive: bool
    ) -> Self:
        """`targets` has a 0 or 1 for each class. Patients' classes are exclusive, and terms' are not."""
        random, (count, classes) = np.random.default_rng(0), targets.shape
        most_epochs = _AUTOENCODER_EPOCHS if exclusive else math.ceil(_TERMS_SEEN / count)
        wanted, present = targets.astype(np.float32), vectors.text.any(axis=2)
        sizes = np.maximum(present.sum(axis=0, dtype=np.float32), 1)[:, None]
        network = cls({"centre": _scaled(vectors.text).sum(axis=0) / sizes})
        if settings.autoencoder:
            known = network._centred(vectors.text)[present]
            # One group says less of a patient's class than a term of its own, so it is guided less.
            guidance, epochs = 0.1 if exclusive else 1.0, min(most_epochs, _AUTOENCODER_EPOCHS)
            fitted = fit_autoencoder(known, wanted[present.nonzero()[0]], guidance, epochs, random)
            spread = reduce(fitted, known).std() if len(known) > 1 else 1
            network.weights.update(fitted, spread=np.array(spread, np.float32))
        text, graph = network.reduced(vectors.text), _scaled(vectors.graph)
        softened = _SUREST * wanted + ((1 - _SUREST) / classes if exclusive else 0)

        def loss(weights: Weights, rows: np.ndarray) -> Values:
            logits = _forward(weights, text[rows], graph[rows], random)
            if exclusive:
                return -ag.sum(softened[rows] * log_softmax(logits)) / len(rows)
            return binary_loss(logits, softened[rows])

        layers = _new_layers(text, graph, classes, settings, random)
        descend(layers, loss, count, min(most_epochs, _EPOCHS), random)
        return cls(network.weights | layers)

    @property
    def graph_width(self) -> int:
        return self.weights["graph.weight"].shape[1] if "graph.weight" in self.weights else 0

    def _centred(self, text: np.ndarray) -> np.ndarray:
        return (_scaled(text) - self.weights["centre"]) * text.any(axis=2, keepdims=True)

    def reduced(self, text: np.ndarray) -> np.ndarray:
        """A group with many terms weighs more than one with few."""
        reduced, sizes = self._centred(text), np.linalg.norm(text, axis=2, keepdims=True)
        if "autoencoder.guide.weight" in self.weights:
            reduced = reduce(self.weights, reduced) / self.weights["spread"]
        return np.sqrt(sizes / np.maximum(sizes.mean(axis=1, keepdims=True), 1e-9)) * reduced

    def logits(self, vectors: Vectors) -> np.ndarray:
        parts = (
            vectors.take(slice(at, at + _ROWS_AT_ONCE)) for at in range(0, len(vectors.text), _ROWS_AT_ONCE)
        )
        return np.concatenate(
            [_forward(self.weights, self.reduced(part.text), _scaled(part.graph), None) for part in parts]
        )
