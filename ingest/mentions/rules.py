"""The shipped code and word lists that each step depends on. A change to one makes that step run again."""

from collections.abc import Iterable
from pathlib import Path

from wardgraph.ingest.mentions.words import shipped

_VOCABULARY = ("vocabulary.py", "settings.py", "words.py", "senses.py", "words.toml", "synonyms.csv")
_LINKING_ONLY = ("linker.py", "similar.py", "codes.py", "codes.csv")


def _all_but(left_out: Iterable[str]) -> list[str]:
    names = {
        file.name for file in Path(__file__).parent.glob("*.*") if file.suffix in (".py", ".toml", ".csv")
    }
    return [shipped(name) for name in sorted(names.difference(left_out))]


def vocabulary_rules() -> list[str]:
    return [shipped(name) for name in _VOCABULARY]


def index_rules() -> list[str]:
    return [shipped("similar.py")]


def extraction_rules() -> list[str]:
    return _all_but(_LINKING_ONLY)


def linking_rules() -> list[str]:
    return _all_but(())
