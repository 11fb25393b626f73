"""The tokenizer, NER and linker that MedCAT runs over the graph's vocabulary."""

import os
from functools import cached_property
from typing import Any

# Only this exact word stops MedCAT from asking a server about new versions as it is imported.
os.environ["MEDCAT_DISABLE_VERSION_CHECK"] = "true"

from medcat.cat import CAT
from medcat.cdb import CDB
from medcat.components.types import (
    AbstractEntityProvidingComponent,
    CoreComponentType,
    register_core_component,
)
from medcat.config import Config
from medcat.config.config import ModelMeta
from medcat.tokenizing.regex_impl.tokenizer import Document, Entity, RegexTokenizer
from medcat.tokenizing.tokenizers import register_tokenizer
from medcat.utils.envsnapshot import Environment

from wardgraph.language.extract.names import NameFinder
from wardgraph.language.reading import TOKEN
from wardgraph.language.sentences import sentences

__all__ = ["CAT", "CDB", "UNKNOWN", "new_config"]

_NAME = "wardgraph"
UNKNOWN = "unknown condition"  # the CUI of a condition that the vocabulary lacks


class Note(Document):
    """Holds none of MedCAT's token objects, which cost more than the search for names and are not needed."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.matches = list(TOKEN.finditer(text))
        self.sentences = sentences(text)

    def __len__(self) -> int:
        return len(self.matches)


class NoteTokenizer(RegexTokenizer):
    def __call__(self, text: str) -> Note:
        return Note(text)


class _Component(AbstractEntityProvidingComponent):
    name = _NAME

    def __init__(self, cdb: CDB) -> None:
        super().__init__()
        self.cdb = cdb

    @classmethod
    def create_new_component(
        cls, cnf: Any, tokenizer: Any, cdb: CDB, vocab: Any, model_load_path: Any
    ) -> Any:
        return cls(cdb)


class Ner(_Component):
    def get_type(self) -> CoreComponentType:
        return CoreComponentType.ner

    @cached_property
    def _finder(self) -> NameFinder:
        return NameFinder(self.cdb.name2info, self.cdb.token_counts)

    def predict_entities(self, doc: Note, ents: None = None) -> list[Entity]:
        entities = []
        for found in self._finder.find(doc.text, doc.matches, {start for start, _ in doc.sentences}):
            start, end = doc.matches[found.first].start(), doc.matches[found.last].end()
            entity = Entity(doc, doc.text[start:end], found.first, found.last + 1, start, end)
            entity.detected_name = found.meaning
            entity.link_candidates = (
                list(self.cdb.name2info[found.key]["per_cui_status"]) if found.key else [UNKNOWN]
            )
            entities.append(entity)
        return entities


class Linker(_Component):
    """Keeps a name's best concept that passes MedCAT's filters. Candidates come ranked."""

    def get_type(self) -> CoreComponentType:
        return CoreComponentType.linking

    def predict_entities(self, doc: Note, ents: list[Entity]) -> list[Entity]:
        passes = self.cdb.config.components.linking.filters.check_filters
        for entity in ents:
            entity.cui = next(filter(passes, entity.link_candidates), "")
        return [entity for entity in ents if entity.cui]


register_tokenizer(_NAME, NoteTokenizer.create_new_tokenizer)
register_core_component(CoreComponentType.ner, _NAME, Ner.create_new_component)
register_core_component(CoreComponentType.linking, _NAME, Linker.create_new_component)


def new_config() -> Config:
    # This model is never saved, and MedCAT would spend half a second listing the installed packages.
    nothing = Environment(dependencies={}, transitive_deps={}, os="", cpu_arcitecture="", python_version="")
    config = Config(meta=ModelMeta(saved_environ=nothing))
    config.general.nlp.provider = _NAME
    config.components.comp_order = ["ner", "linking"]
    config.components.ner.comp_name = config.components.linking.comp_name = _NAME
    return config
