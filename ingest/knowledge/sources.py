"""Reads the knowledge sources that changed into the staging area."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.ingest.knowledge.tables import Staging
from wardgraph.support.digests import code_digest, fingerprint, stamp
from wardgraph.support.errors import InputError
from wardgraph.support.progress import progress
from wardgraph.support.sql import Database


def _reader(source: KnowledgeSource) -> ModuleType:
    """A module with `files(source)` and `read(source, staging)`, which returns the release if it is known."""
    return import_module(f"{__package__}.{source.format.replace('-', '_')}")


def stamp_sources(sources: Sequence[KnowledgeSource]) -> dict[str, str]:
    """By source, a text that changes with its files and its settings."""
    stamps = {}
    for source in sources:
        if source.label in stamps:
            raise InputError(
                f"Two [[knowledge]] entries are called {source.label}. Give each its own `name`."
            )
        if source.path and not source.path.exists():
            raise InputError(
                f"{source.path} does not exist. Correct `path` under [[knowledge]], or remove the entry."
            )
        reader = _reader(source)
        stamps[source.label] = fingerprint(
            code_digest(reader.__name__, "language.curies", "language.semantic_types"),
            source.model_dump_json(exclude={"path"}),
            stamp(reader.files(source)),
        )
    return stamps


def stage_changed(
    db: Database, sources: Sequence[KnowledgeSource], stamps: dict[str, str], cache: Path
) -> list[str]:
    """Returns the names of the sources that needed no reading."""
    known = dict(db.execute("SELECT source, stamp FROM knowledge_sources").fetchall())
    unchanged = [name for name in stamps if known.get(name) == stamps[name]]
    for source in sources:
        if source.label in unchanged:
            continue
        staging = Staging(db, source.label, cache)
        with progress(f"Reading {source.label}"):
            release = _reader(source).read(source, staging)
        if not staging.count("terms"):
            raise InputError(
                f"{source.path or source.label} yields no concepts as {source.format}. "
                "Check the entry's path, format and choices, or remove it to withdraw the source."
            )
        staging.add(
            "sources",
            "SELECT ? AS stamp, ? AS release, ? AS encode_descriptions",
            [stamps[source.label], release, source.encode_descriptions],
        )
    return unchanged
