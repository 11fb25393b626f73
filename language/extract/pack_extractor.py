"""A user's own MedCAT model pack. Its CUIs become the terms' senses, and link by cross-reference."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wardgraph.embeddings.text.chunks import chunks
from wardgraph.graph.types import Term
from wardgraph.language.curies import CUI
from wardgraph.language.extract.extractor import Span
from wardgraph.language.extract.medcat_parts import CAT
from wardgraph.language.semantic_types import SEMANTIC_TYPES
from wardgraph.language.settings import USUAL_KINDS, MentionSettings
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.support.errors import InputError

_CHARACTERS_AT_ONCE = 10_000  # MedCAT's own components take quadratic time


class _NoAddon:
    """Status comes from our own rules, so MetaCAT models are left unloaded. MedCAT takes no empty list."""

    addon_type = "none"


def _curie(cui: str) -> str:
    if CUI.fullmatch(cui):
        return f"UMLS:{cui}"
    return cui if ":" in cui else f"{'SNOMEDCT' if cui.isdigit() else 'MEDCAT'}:{cui}"


def unpacked(pack: Path, cache: Path) -> Path:
    """MedCAT would unpack a zip beside itself, where it may not be allowed to write."""
    if pack.is_dir():
        return pack
    if not (cache / "pack").exists():
        with _explained(pack), tempfile.TemporaryDirectory(dir=cache) as part:
            shutil.unpack_archive(pack, Path(part, "pack"), "zip")
            Path(part, "pack").rename(cache / "pack")
    return cache / "pack"


def _load(folder: Path, pack: Path) -> Any:
    with _explained(pack):
        general: dict[str, object] = {"usage_monitor": {"enabled": False}}
        # Without its own spaCy model to load, MedCAT would download one.
        if not (find_spec("spacy") and any(folder.glob("*/config.cfg"))):
            if (folder / "cdb.dat").exists():
                raise InputError(f"{pack} is a MedCAT 1 pack, which needs spaCy; install medcat[spacy].")
            general["nlp"] = {"provider": "regex"}
        return CAT.load_model_pack(
            str(folder), config_dict={"general": general}, keep_addons_of_types=[_NoAddon]
        )


@contextmanager
def _explained(pack: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, EOFError, ImportError) as error:
        raise InputError(
            f"{pack} cannot be loaded as a MedCAT model pack ({error}); check `pack`."
        ) from error


class PackExtractor:
    def __init__(self, folder: Path, vocabulary: Vocabulary, settings: MentionSettings) -> None:
        pack = settings.pack or folder
        self._cat = _load(folder, pack)
        self._vocabulary = vocabulary
        self._settings = settings
        if settings.semantic_types and not any(info["type_ids"] for info in self._cat.cdb.cui2info.values()):
            raise InputError(f"{pack} has no semantic types; use `kinds` in [mentions].")

    def __call__(self, text: str) -> list[Span]:
        spans = []
        offset = 0
        for piece in chunks([text], lambda texts: list(map(len, texts)), _CHARACTERS_AT_ONCE):
            for entity in self._cat(piece.text).linked_ents:
                if self._is_wanted(entity.cui):
                    start, end = offset + entity.base.start_char_index, offset + entity.base.end_char_index
                    spans.append(
                        Span(
                            start,
                            end,
                            Term.of(text[start:end], _curie(entity.cui)),
                            "Drug" in self._kinds(entity.cui),
                        )
                    )
            offset += len(piece.text)
        return spans

    def _kinds(self, cui: str) -> set[str]:
        """By its UMLS semantic types, or else by the graph's concepts that cite it."""
        types = self._cat.cdb.cui2info[cui]["type_ids"]
        if any(name.startswith("T") for name in types):
            return {kind for kind, own in SEMANTIC_TYPES.items() if types.intersection(own.split())} or {
                "Other"
            }
        return {self._vocabulary.kinds[concept] for concept in self._vocabulary.codes.get(_curie(cui), [])}

    def _is_wanted(self, cui: str) -> bool:
        types, kinds = self._settings.semantic_types, self._kinds(cui)
        if types and self._cat.cdb.cui2info[cui]["type_ids"].isdisjoint(types):
            return False
        if self._settings.kinds:
            return not kinds.isdisjoint(self._settings.kinds)
        return bool(types) or not kinds or not kinds.isdisjoint(USUAL_KINDS)
