"""Reduced text and TransE vectors into an FFNN with attention (Holmes and Shimizu 2025, section 3.6)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from wardgraph.embeddings.autoencoder import LATENT, GuidedAutoencoder
from wardgraph.embeddings.descent import descend, repeatable
from wardgraph.embeddings.text.encoder import unit_rows
from wardgraph.predictors.terms.settings import NetworkSettings

_WIDTH = 64
_HIDDEN = 128
_EPOCHS = 20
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


class Shape(NamedTuple):
    groups: int
    text: int
    graph: int
    classes: int

    @classmethod
    def of(cls, vectors: Vectors, classes: int) -> Shape:
        return cls(vectors.text.shape[1], vectors.text.shape[2], vectors.graph.shape[2], classes)


def _scaled(vectors: np.ndarray) -> torch.Tensor:
    """So that an element's variance is about one, whatever the encoder."""
    rows, groups, width = vectors.shape
    return torch.from_numpy(
        unit_rows(vectors.reshape(rows * groups, width)).reshape(vectors.shape) * width**0.5
    )


class SubtypeNetwork(nn.Module):
    """Attention runs over the groups' text and graph vectors, so each is read in the light of the rest."""

    def __init__(self, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        self.shape = shape
        self.centre: torch.Tensor = nn.Buffer(torch.zeros(shape.groups, shape.text))
        self.spread: torch.Tensor = nn.Buffer(torch.ones(()))
        with repeatable():
            self.autoencoder = GuidedAutoencoder(shape.text, shape.classes) if settings.autoencoder else None
            self.text = nn.Linear(LATENT if settings.autoencoder else shape.text, _WIDTH)
            self.graph = nn.Linear(shape.graph, _WIDTH) if settings.graph and shape.graph else None
            parts = shape.groups * (2 if self.graph else 1)
            self.places = nn.Parameter(0.1 * torch.randn(parts, _WIDTH))
            self.attention = (
                nn.MultiheadAttention(_WIDTH, 4, batch_first=True) if settings.attention else None
            )
            self.feedforward = nn.Sequential(
                nn.Flatten(),
                nn.Dropout(0.3),
                nn.Linear(parts * _WIDTH, _HIDDEN),
                nn.ReLU(),
                nn.Linear(_HIDDEN, shape.classes),
            )

    def forward(self, text: torch.Tensor, graph: torch.Tensor) -> torch.Tensor:
        """`text` is already reduced."""
        parts = [self.text(functional.dropout(self._hiding(text, 0.15), 0.3, self.training))]
        if self.graph:
            parts.append(self.graph(_GRAPH_WEIGHT * self._hiding(graph, 0.5)))
        joined = torch.cat(parts, dim=1) + self.places
        if self.attention:
            joined = joined + self.attention(joined, joined, joined, need_weights=False)[0]
        return self.feedforward(joined)

    def _hiding(self, vectors: torch.Tensor, share: float) -> torch.Tensor:
        """Training hides whole vectors, since new terms and patients often lack one."""
        return functional.dropout1d(vectors, share, self.training)

    def _centred(self, text: np.ndarray) -> torch.Tensor:
        scaled = _scaled(text)
        return (scaled - self.centre) * scaled.any(dim=2, keepdim=True)

    @torch.no_grad()
    def reduced(self, text: np.ndarray) -> torch.Tensor:
        """A group with many terms weighs more than one with few."""
        centred = self._centred(text)
        weights = torch.from_numpy(np.linalg.norm(text, axis=2, keepdims=True))
        weights = (weights / weights.mean(dim=1, keepdim=True).clamp(min=1e-9)).sqrt()
        return weights * (self.autoencoder(centred) / self.spread if self.autoencoder else centred)

    def fit(self, vectors: Vectors, targets: np.ndarray, *, exclusive: bool) -> None:
        """`targets` has a 0 or 1 for each class. Patients' classes are exclusive, and terms' are not."""
        wanted = torch.from_numpy(targets).float()
        softened = _SUREST * wanted + ((1 - _SUREST) / self.shape.classes if exclusive else 0)
        criterion = functional.cross_entropy if exclusive else functional.binary_cross_entropy_with_logits
        present = torch.from_numpy(vectors.text.any(axis=2))
        self.centre = _scaled(vectors.text).sum(dim=0) / present.sum(dim=0).clamp(min=1)[:, None]
        with repeatable():
            if self.autoencoder and present.sum() > 1:
                known = self._centred(vectors.text)[present]
                # One group says less of a patient's class than a term of its own, so it is guided less.
                self.autoencoder.fit(known, wanted[present.nonzero()[:, 0]], 0.1 if exclusive else 1.0)
                self.spread = self.autoencoder(known).detach().std()
            text, graph = self.reduced(vectors.text), _scaled(vectors.graph)

            def loss(rows: torch.Tensor) -> torch.Tensor:
                return criterion(self(text[rows], graph[rows]), softened[rows])

            descend(self, loss, len(text), _EPOCHS)

    @torch.no_grad()
    def logits(self, vectors: Vectors) -> np.ndarray:
        parts = (
            vectors.take(slice(at, at + _ROWS_AT_ONCE)) for at in range(0, len(vectors.text), _ROWS_AT_ONCE)
        )
        return torch.cat([self(self.reduced(part.text), _scaled(part.graph)) for part in parts]).numpy()
