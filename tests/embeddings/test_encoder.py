import shutil
import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardgraph.embeddings.text.chunks import chunks
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.support.errors import InputError

TEXTS = ["fever", "", "Sjögren syndrome", "She fell on the stairs and broke a wrist.", "cough", "😀"]


@pytest.fixture(scope="module")
def encoder():
    return make_encoder(EncoderSettings())


@pytest.fixture(scope="module")
def reference():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EncoderSettings().model)


def test_unit_rows_that_agree_with_sentence_transformers(encoder, reference):
    vectors = encoder.encode(TEXTS)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (vectors * reference.encode(TEXTS)).sum(axis=1).min() > 0.99
    assert encoder.encode([]).shape == (0, 384)
    assert encoder.encode(["\ud800"]).shape == (1, 384)


def test_a_vector_hardly_depends_on_its_batch(encoder):
    alone = np.concatenate([encoder.encode([text]) for text in TEXTS])
    assert (alone * encoder.encode(TEXTS)).sum(axis=1).min() > 0.9995


def test_the_end_of_a_long_text_counts(encoder):
    start = "The ward was quiet that night. " * 100
    texts = ["kidney failure", start + "Kidney failure. " * 150, start + "Broken ankle. " * 150]
    query, kidney, ankle = encoder.encode(texts)
    assert kidney @ query > ankle @ query + 0.05
    assert np.linalg.norm(kidney) == pytest.approx(1, abs=1e-5)


def test_a_downloaded_model_opens_no_connection(reference, monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    assert make_encoder(EncoderSettings()).encode(["fever"]).shape == (1, 384)
    assert not attempts


def test_a_folder_is_found_from_the_project_and_known_by_its_content(encoder, reference, tmp_path):
    def in_project(name):
        return make_encoder(EncoderSettings.model_validate({"model": name}, context={"folder": tmp_path}))

    reference.save(str(tmp_path / "model"), create_model_card=False)
    assert in_project("model").encode(["fever"])[0] @ encoder.encode(["fever"])[0] > 0.999
    shutil.copytree(tmp_path / "model", tmp_path / "copy")
    assert in_project("copy").identity == in_project("model").identity
    with (tmp_path / "copy" / "model.safetensors").open("r+b") as weights:
        weights.seek(-4, 2)
        weights.write(b"1234")
    assert in_project("copy").identity != in_project("model").identity
    with pytest.raises(InputError, match="no model"):
        _ = in_project("./missing").identity
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no usable model"):
        in_project("empty").encode(["fever"])


@given(st.lists(st.text("ab .\né😀", max_size=200), max_size=4), st.integers(4, 50))
def test_chunks_fit_and_drop_nothing(texts, limit):
    pieces = chunks(texts, lambda parts: [len(part.encode()) for part in parts], limit)
    assert all(piece.tokens == len(piece.text.encode()) <= limit for piece in pieces)
    assert ["".join(piece.text for piece in pieces if piece.owner == n) for n in range(len(texts))] == texts
    assert {piece.owner for piece in pieces} == set(range(len(texts)))
