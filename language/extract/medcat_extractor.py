"""The default extractor: MedCAT, with a concept database made from the graph."""

from wardgraph.graph.types import Term
from wardgraph.language.extract.extractor import Span
from wardgraph.language.extract.medcat_parts import CAT, CDB, UNKNOWN, new_config
from wardgraph.language.senses import CONDITIONS_ABBREVIATED
from wardgraph.language.settings import CONDITIONS, USUAL_KINDS, MentionSettings
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.language.words import listed_phrases
from wardgraph.support.errors import InputError

_DRUG_CLASS = "drug class"
_UNLISTED = {
    UNKNOWN: listed_phrases("common_conditions") | CONDITIONS_ABBREVIATED,
    _DRUG_CLASS: listed_phrases("drug_classes"),
}


class MedcatExtractor:
    def __init__(self, vocabulary: Vocabulary, settings: MentionSettings) -> None:
        config = new_config()
        config.components.linking.filters.cuis = _wanted(vocabulary, settings)
        cdb = CDB(config)
        # A short acronym has many meanings, so only a definition or the shipped list vouches for it.
        acronyms = {
            key: found
            for key, found in vocabulary.acronyms.items()
            if len(key) > 4 and len(found) == 1 and key.isalpha()
        }
        # The names of a concept share one record, which keeps a large vocabulary quick to load.
        records = [{"per_cui_status": {curie: "P"}} for curie in vocabulary.ids]
        cdb.name2info = {
            key: records[found[0]]
            if len(found) == 1
            else {"per_cui_status": {vocabulary.ids[concept]: "A" for concept in found}}
            for key, found in (vocabulary.keys | acronyms).items()
        }
        unlisted = {key: {"per_cui_status": {cui: "P"}} for cui, keys in _UNLISTED.items() for key in keys}
        cdb.name2info = unlisted | cdb.name2info
        cdb.token_counts = vocabulary.word_counts
        self._drugs = {_DRUG_CLASS} | {
            curie for curie, kind in zip(vocabulary.ids, vocabulary.kinds, strict=True) if kind == "Drug"
        }
        self._cat = CAT(cdb)

    def __call__(self, text: str) -> list[Span]:
        return [
            Span(
                entity.start_char_index,
                entity.end_char_index,
                Term.of(entity.text, entity.detected_name),
                entity.cui in self._drugs,
            )
            for entity in self._cat(text).linked_ents
        ]


def _wanted(vocabulary: Vocabulary, settings: MentionSettings) -> set[str]:
    types = set(settings.semantic_types)
    if types and vocabulary.ids and not any(vocabulary.semantic_types):
        raise InputError(
            "No concept in the graph has a semantic type; load UMLS, or use `kinds` in [mentions]."
        )
    kinds = set(settings.kinds or (vocabulary.kinds if types else USUAL_KINDS))
    wanted = {
        curie
        for curie, kind, own in zip(vocabulary.ids, vocabulary.kinds, vocabulary.semantic_types, strict=True)
        if kind in kinds and (not types or types.intersection(own))
    }
    if not types:
        wanted.update(
            cui for cui, own in ((UNKNOWN, CONDITIONS), (_DRUG_CLASS, ["Drug"])) if kinds.intersection(own)
        )
    return wanted or {""}  # to MedCAT, an empty filter passes everything
