import pytest
from projects import write_files

from wardgraph.support import digests

FILES = {
    "rules/main.py": '''"""Reads."""

from wardgraph.support.progress import log
from wardgraph.rules.helper import LIMIT


def read(text):
    """Short texts only."""
    return text.split("#")[:LIMIT], shipped("words.toml")  # why
''',
    "rules/helper.py": 'LIMIT = 3\nQUERY = f"""\n    SELECT 1\n"""\n',
    "rules/unused.py": "A = 1\n",
    "rules/lists/words.toml": "# Words.\nwords = 'a b'\n",
    "other/plumbing.py": "log = 1\n",
}


@pytest.fixture
def digest(tmp_path_factory, monkeypatch):
    def of(old="", new=""):
        root = tmp_path_factory.mktemp("package")
        write_files(root, {name.replace(old, new): text.replace(old, new) for name, text in FILES.items()})
        monkeypatch.setattr(digests, "files", lambda _: root)
        return digests.code_digest.__wrapped__("wardgraph.rules.main")

    return of


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# why", "# the reason"),
        ("Short texts", "Brief texts"),
        ("Reads.", "Splits."),
        ("# Words.", "# Terms."),
        ("helper", "aid"),
        ("A = 1", "A = 2"),
        ("log = 1", "log = 2"),
    ],
)
def test_remarks_moves_and_unrelated_code_change_no_digest(digest, old, new):
    assert digest(old, new) == digest()


@pytest.mark.parametrize(
    ("old", "new"), [("LIMIT = 3", "LIMIT = 4"), ("SELECT 1", "SELECT 2"), ('"#"', '"#x"'), ("a b", "a c")]
)
def test_what_decides_a_result_does(digest, old, new):
    assert digest(old, new) != digest()
