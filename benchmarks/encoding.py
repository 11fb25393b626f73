"""Texts a second against sentence-transformers' defaults, and the cosine between the two.

python benchmarks/encoding.py
"""

import random
import tempfile
from pathlib import Path

import numpy as np
from harness import timed
from mentions_data import concepts_of, mtsamples
from sentence_transformers import SentenceTransformer

from wardgraph.embeddings.text.cache import CachedEncoder
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder

ROUNDS = 3


def compare(label, texts, encoder, reference):
    times, cosines = [], []
    for first in range(ROUNDS):
        ours, vectors = timed(encoder.encode, texts[first::ROUNDS])
        stock, expected = timed(reference.encode, texts[first::ROUNDS])
        times.append((ours, stock))
        cosines.append((vectors * expected).sum(axis=1).min())
    ours, stock = np.array(times).T
    print(
        f"{len(texts):,} {label}: {len(texts) / ours.sum():,.0f} a second "
        f"against {len(texts) / stock.sum():,.0f}; "
        f"{stock.sum() / ours.sum():.1f}x "
        f"({min(stock / ours):.1f} to {max(stock / ours):.1f} over {ROUNDS} parts); "
        f"lowest cosine {min(cosines):.4f}"
    )


class Constant:
    """Stands in for a model, so that the cache alone is timed."""

    identity = "constant"

    def encode(self, texts):
        return np.ones((len(texts), 384), np.float32)


def measure_cache():
    texts = [f"text {number}" for number in range(200_000)]
    with tempfile.TemporaryDirectory() as folder:
        encode = CachedEncoder(Constant(), Path(folder)).encode
        write, read, one = (timed(encode, part)[0] for part in (texts, texts, texts[:1]))
    print(
        f"Cache of {len(texts):,} vectors: write {write:.1f} s, read {read:.1f} s, "
        f"read one {one * 1000:.1f} ms"
    )


if __name__ == "__main__":
    encoder, reference = make_encoder(EncoderSettings()), SentenceTransformer(EncoderSettings().model)
    names = sorted({name for concept in concepts_of("mondo") for name in (concept.name, *concept.synonyms)})
    # The reference cuts a text at 256 tokens, so only shorter ones can be compared.
    passages = [note[:600] for note in mtsamples()]
    passages = [text for text in passages if len(reference.tokenizer.tokenize(text)) < 250][:600]
    for model in (encoder, reference):
        model.encode(names[:200])
    compare("Mondo names", random.Random(0).sample(names, 12_000), encoder, reference)
    compare("MTSamples passages", passages, encoder, reference)
    measure_cache()
