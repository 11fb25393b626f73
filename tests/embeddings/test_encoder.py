import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardgraph.embeddings.text import encoder as encoders
from wardgraph.embeddings.text import onnx
from wardgraph.embeddings.text.chunks import chunks
from wardgraph.embeddings.text.encoder import QUANTISED, UNQUANTISED, EncoderSettings, make_encoder
from wardgraph.support.errors import InputError, UnreachableError

TEXTS = ["fever", "", "Sjögren syndrome", "She fell on the stairs and broke a wrist.", "cough", "😀"]


@pytest.fixture(scope="module")
def encoder():
    return make_encoder(EncoderSettings())


@pytest.fixture(scope="module")
def reference():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EncoderSettings().model)


@pytest.mark.parametrize(("precision", "cosine"), [("int8", 0.96), ("float32", 0.99999)])
def test_unit_rows_that_agree_with_sentence_transformers(reference, precision, cosine):
    encoder = make_encoder(EncoderSettings(precision=precision))
    vectors = encoder.encode(TEXTS)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (vectors * reference.encode(TEXTS)).sum(axis=1).min() > cosine
    assert encoder.encode([]).shape == (0, 384)
    assert encoder.encode(["\ud800"]).shape == (1, 384)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    assert np.concatenate([encoder.encode([text]) for text in TEXTS]) == pytest.approx(
        encoder.encode(TEXTS), abs=1e-6
    )


@pytest.mark.parametrize(
    ("in_use", "gpu", "expected"),
    [
        ([], False, QUANTISED),
        ([], True, UNQUANTISED),
        ([UNQUANTISED], False, UNQUANTISED),
        ([QUANTISED], True, QUANTISED),
    ],
)
def test_a_project_keeps_the_precision_that_it_began_with(monkeypatch, in_use, gpu, expected):
    monkeypatch.setattr(encoders, "has_gpu", lambda: gpu)
    assert make_encoder(EncoderSettings(), in_use).identity == expected


def test_without_the_onnx_files_pytorch_gives_the_same_vectors_or_the_cause_is_named(reference, monkeypatch):
    monkeypatch.setattr(onnx, "_file", lambda name: Path("/missing", name).read_text())
    assert (
        make_encoder(EncoderSettings(), [UNQUANTISED]).encode(["fever"])[0] @ reference.encode("fever")
        > 0.999
    )
    with pytest.raises(UnreachableError, match="cannot be downloaded"):
        make_encoder(EncoderSettings(precision="int8")).encode(["fever"])


def test_the_runtimes_telemetry_is_off_before_it_is_imported():
    script = """import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
from wardgraph.embeddings.text.encoder import *
make_encoder(EncoderSettings()).encode(["fever"])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"


def test_the_end_of_a_long_text_counts(encoder):
    start = "The ward was quiet that night. " * 100
    texts = ["kidney failure", start + "Kidney failure. " * 150, start + "Broken ankle. " * 150]
    query, kidney, ankle = encoder.encode(texts)
    assert kidney @ query > ankle @ query + 0.05
    assert np.linalg.norm(kidney) == pytest.approx(1, abs=1e-5)


def test_a_downloaded_model_opens_no_connection(encoder, monkeypatch):
    encoder.encode(["download"])
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    assert make_encoder(EncoderSettings()).encode(["fever"]).shape == (1, 384)
    assert not attempts


def test_a_folder_is_found_from_the_project_and_known_by_its_content(reference, tmp_path):
    def in_project(name):
        return make_encoder(EncoderSettings.model_validate({"model": name}, context={"folder": tmp_path}))

    reference.save(str(tmp_path / "model"), create_model_card=False)
    assert in_project("model").encode(["fever"])[0] @ reference.encode("fever") > 0.999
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
