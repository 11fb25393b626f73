import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from wardgraph.embeddings.text.cache import CachedEncoder
from wardgraph.support.errors import InputError


class Recording:
    """Its vector for a text is the text's length and the identity's."""

    def __init__(self, identity="a"):
        self.identity, self.seen = identity, []

    def encode(self, texts):
        self.seen += texts
        return np.array([[len(text), len(self.identity)] for text in texts], np.float32)


def test_only_new_text_is_encoded(tmp_path):
    CachedEncoder(Recording(), tmp_path).encode(["gout", "fever"])
    inner = Recording()
    vectors = CachedEncoder(inner, tmp_path).encode(["fever", "cholera", "gout", "cholera"])
    assert inner.seen == ["cholera"]
    assert vectors[:, 0].tolist() == [5, 7, 4, 7]
    assert vectors.flags.writeable
    assert CachedEncoder(inner, tmp_path).encode([]).shape == (0, 2)


def test_another_encoder_starts_afresh_and_the_file_is_private(tmp_path):
    CachedEncoder(Recording("a"), tmp_path).encode(["cholera"])
    assert CachedEncoder(Recording("bb"), tmp_path).encode(["cholera"]).tolist() == [[7, 2]]
    (file,) = tmp_path.iterdir()
    assert b"cholera" not in file.read_bytes()
    assert not file.stat().st_mode & 0o077


def test_the_folder_may_be_wiped(tmp_path):
    cached = CachedEncoder(inner := Recording(), tmp_path / "vectors")
    cached.encode(["gout"])
    shutil.rmtree(tmp_path / "vectors")
    cached.encode(["gout"])
    assert inner.seen == ["gout", "gout"]


def test_writers_may_overlap(tmp_path):
    texts = ["x" * length for length in range(1, 900)]
    with ThreadPoolExecutor(4) as pool:
        for vectors in pool.map(lambda _: CachedEncoder(Recording(), tmp_path).encode(texts), range(4)):
            assert vectors[:, 0].tolist() == list(range(1, 900))


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(tmp_path):
    CachedEncoder(Recording(), tmp_path).encode(["gout"])
    (file,) = tmp_path.iterdir()
    killed = (
        "import os, sqlite3, sys; file = sqlite3.connect(sys.argv[1]); file.execute('DELETE FROM item');"
        "file.execute('INSERT INTO item VALUES (1, zeroblob(9000000))'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, file]).returncode == 9
    assert CachedEncoder(inner := Recording(), tmp_path).encode(["gout"]).tolist() == [[4, 1]]
    assert not inner.seen


def test_a_damaged_file_is_named(tmp_path):
    CachedEncoder(Recording(), tmp_path).encode(["gout"])
    next(tmp_path.iterdir()).write_bytes(b"x" * 4096)
    with pytest.raises(InputError, match="delete it"):
        CachedEncoder(Recording(), tmp_path).encode(["gout"])
