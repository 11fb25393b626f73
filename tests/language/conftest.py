"""A small graph of invented ids, and the real encoder."""

import pytest

from wardgraph.embeddings.text.cache import CachedEncoder
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.graph.types import Concept
from wardgraph.language.annotator import Annotator
from wardgraph.language.settings import MentionSettings


def concept(curie, name, *synonyms, kind=None, xrefs=(), types=(), parents=(), equivalents=()):
    kind = kind or {"MONDO": "Disease", "HP": "Phenotype", "DRUGBANK": "Drug"}[curie.split(":")[0]]
    return Concept(curie, name, kind, [*synonyms], [], [*xrefs], [*types], [*parents], [*equivalents])


CONCEPTS = [
    concept("MONDO:1", "disease", "condition", "other disease"),
    concept(
        "MONDO:2", "chronic obstructive pulmonary disease", "COLD", "cold", "chronic obstructive lung disease"
    ),
    concept("MONDO:3", "kidney failure", xrefs=["UMLS:C0035078", "MEDCAT:C01"], types=["T047"]),
    concept("MONDO:4", "breast cancer"),
    concept("MONDO:5", "ovarian cancer"),
    concept("MONDO:6", "diabetes mellitus", xrefs=["ICD9:250"]),
    concept("MONDO:7", "type 2 diabetes mellitus", xrefs=["ICD10CM:E11"], parents=["MONDO:6"]),
    concept("MONDO:8", "coronary artery disorder"),
    concept("MONDO:9", "cold agglutinin disease", "CAD"),
    concept("MONDO:10", "hypotensive disorder", equivalents=["HP:1"]),
    concept("MONDO:11", "heart failure", xrefs=["ICD9:428.0"]),
    concept("MONDO:12", "rare heart failure of infants", xrefs=["ICD9:428.0"], parents=["MONDO:11"]),
    concept("MONDO:13", "Alport syndrome", xrefs=["ICD9:759.89"]),
    concept("MONDO:14", "Noonan syndrome", xrefs=["ICD9:759.89", "ICD9:272.8"]),
    concept("MONDO:15", "cataract"),
    concept("MONDO:16", "cataract 2", parents=["MONDO:15"]),
    concept("MONDO:17", "hypophysitis", "pituitary", "inflammation of the pituitary"),
    concept("MONDO:18", "depressive disorder", "depression"),
    concept("MONDO:19", "Sjögren syndrome"),
    concept("MONDO:20", "migraine without aura"),
    concept("MONDO:21", "kidney disorder"),
    concept("MONDO:22", "congenital nystagmus", "nystagmus", equivalents=["HP:8"]),
    concept("MONDO:23", "mitochondrial encephalomyopathy with stroke-like episodes", "MELAS"),
    concept("MONDO:24", "pulmonary embolism"),
    concept("HP:1", "Hypotension", "Low blood pressure", equivalents=["MONDO:10"]),
    concept("HP:2", "Fever", "FEVER", xrefs=["MEDCAT:C03"], types=["T184"]),
    concept("HP:3", "Cough"),
    concept("HP:4", "Chest pain"),
    concept("HP:5", "Anemia"),
    concept("HP:6", "Hyperkalemia"),
    concept("HP:7", "Allergy"),
    concept("HP:8", "Nystagmus", equivalents=["MONDO:22"]),
    concept("HP:10", "Hemothorax"),
    concept("HP:0012823", "Clinical modifier"),
    concept("HP:9", "Paroxysmal", parents=["HP:0012823"]),
    concept("DRUGBANK:1", "Metoprolol"),
    concept("DRUGBANK:2", "Warfarin"),
    concept("DRUGBANK:3", "Potassium"),
    concept("DRUGBANK:4", "Potassium chloride"),
    concept("DRUGBANK:5", "Hydralazine"),
    concept("PRIMEKG:1", "gout", kind="DiseaseGroup"),
    concept("UBERON:1", "femur", kind="Anatomy", types=["T023"]),
]


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return CachedEncoder(make_encoder(EncoderSettings()), tmp_path_factory.mktemp("vectors"))


@pytest.fixture(scope="session")
def annotator_with(encoder, tmp_path_factory):
    def make(concepts=lambda: CONCEPTS, folder=None, llm=None, version="1", **settings):
        folder = folder or tmp_path_factory.mktemp("project")
        return Annotator(
            MentionSettings(**settings),
            llm=llm,
            concepts=concepts,
            knowledge_version=version,
            knowledge_encoder=encoder,
            patient_encoder=encoder,
            knowledge_cache=folder / "knowledge",
            patient_cache=folder / "patients",
        )

    return make


@pytest.fixture(scope="session")
def annotator(annotator_with):
    return annotator_with()


@pytest.fixture(scope="session")
def read():
    """A note's mentions, as their words and their concepts' names."""

    def read(annotator, text):
        (mentions,) = annotator.extract([text])
        links = annotator.link([mention.term for mention in mentions])
        return [
            (text[mention.start : mention.end], link.concept_name if link.linked else None)
            for mention, link in zip(mentions, links, strict=True)
        ]

    return read
