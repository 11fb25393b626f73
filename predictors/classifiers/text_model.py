"""A linear model of the whole text. Words are hashed, so the model holds none of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from wardgraph.embeddings.text.encoder import Encoder

_BUCKETS = 1 << 19
_OPENING = 500  # characters: a report starts by saying what it is
_OPENING_WEIGHT = 0.6
_FEWEST_PATIENTS = 2  # a word that only one patient has, such as a name, leaves no trace


class Texts(NamedTuple):
    counts: Any  # sparse: the words of each text, then the runs of five letters in its opening
    openings: np.ndarray  # their vectors

    @classmethod
    def of(cls, texts: Sequence[str], encoder: Encoder) -> Self:
        options = {"n_features": _BUCKETS, "alternate_sign": False, "norm": None, "dtype": np.float32}
        openings = [text[:_OPENING] for text in texts]
        words = HashingVectorizer(**options).transform(texts)
        runs = HashingVectorizer(analyzer="char_wb", ngram_range=(5, 5), **options).transform(openings)
        return cls(sparse.hstack([words, runs], format="csr"), encoder.encode(openings))

    def take(self, rows: np.ndarray) -> Texts:
        return Texts(self.counts[rows], self.openings[rows])

    def features(self, columns: np.ndarray, idf: np.ndarray) -> Any:
        kept = self.counts[:, columns]
        kept.data = (1 + np.log(kept.data)) * idf[kept.indices]
        split = int(np.searchsorted(columns, _BUCKETS))
        blocks = (kept[:, :split], 1.0), (kept[:, split:], _OPENING_WEIGHT), (self.openings, _OPENING_WEIGHT)
        scaled = [sparse.csr_matrix(weight * normalize(block)) for block, weight in blocks if block.shape[1]]
        return sparse.hstack(scaled, format="csr")


class TextModel(NamedTuple):
    columns: np.ndarray
    idf: np.ndarray
    weights: np.ndarray  # a column for each class
    bias: np.ndarray

    @classmethod
    def fit(cls, texts: Texts, classes: np.ndarray) -> Self:
        patients = np.bincount(texts.counts.indices, minlength=texts.counts.shape[1])
        columns = np.flatnonzero(patients >= _FEWEST_PATIENTS)
        idf = (1 + np.log((1 + len(classes)) / (1 + patients[columns]))).astype(np.float32)
        svm = LinearSVC(class_weight="balanced", random_state=0).fit(texts.features(columns, idf), classes)
        weights, bias = svm.coef_.T, svm.intercept_
        if len(bias) == 1:
            weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
        return cls(columns, idf, weights.astype(np.float32), bias.astype(np.float32))

    def margins(self, texts: Texts) -> np.ndarray:
        return texts.features(self.columns, self.idf) @ self.weights + self.bias
