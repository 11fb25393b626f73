"""The records that pass between the layers."""

import unicodedata
from typing import Literal, NamedTuple

VECTORS = ("text_vector", "description_vector", "transe")  # the properties that hold one
UNKNOWN_TIME = 253402300799  # the end of 9999, since an array in Neo4j cannot hold null
Kind = Literal[
    "Disease",
    "Phenotype",
    "Drug",
    "Procedure",
    "Anatomy",
    "Gene",
    "Pathway",
    "Exposure",
    "BiologicalProcess",
    "MolecularFunction",
    "CellularComponent",
    "DiseaseGroup",
    "Other",
]
Status = Literal["present", "absent", "possible", "historical", "hypothetical", "family"]
AFFIRMED = ("present", "historical")  # the statuses that give a patient a condition, the stronger first
AFFIRMED_OR_POSSIBLE = (*AFFIRMED, "possible")
DRUG = "drug"  # the sense of an order's text


class Concept(NamedTuple):
    """A current (not obsolete) concept, with what all sources say of it."""

    id: str
    name: str
    kind: str  # the node's second label: Disease, Phenotype, Drug, Procedure, Anatomy, Gene, ...
    synonyms: list[str]  # exact ones
    related_synonyms: list[str]  # broader, narrower or related
    xrefs: list[str]  # CURIEs such as UMLS:C0027051, MESH:D009203, ICD9:410.9, ICD10CM:I21, and retired ids
    semantic_types: list[str]  # UMLS TUIs
    parents: list[str]  # by IS_A
    equivalents: list[str]  # by SAME_AS or TWIN_OF


class Term(NamedTuple):
    """What an Entity node stands for: one normalised text in one sense."""

    text: str
    sense: str = ""  # an abbreviation's expansion, DRUG, or a CURIE (a pack's CUI, a diagnosis code)

    @classmethod
    def of(cls, text: str, sense: str = "") -> Term:
        return cls(" ".join(unicodedata.normalize("NFKC", text).casefold().split()), sense)

    @property
    def kind(self) -> Literal["words", "abbreviation", "drug", "code"]:
        if ":" in self.sense:
            return "code"
        return "drug" if self.sense == DRUG else "abbreviation" if self.sense else "words"

    @property
    def is_icd(self) -> bool:
        return self.kind == "code" and self.sense.startswith("ICD")

    @property
    def wording(self) -> str:
        """An abbreviation is read as its expansion."""
        return self.sense if self.kind == "abbreviation" else self.text

    @property
    def key(self) -> str:
        text = self.text.replace("|", "||")
        return f"{text} | {self.sense}" if self.sense else text


class Mention(NamedTuple):
    """A term at a place in a note. Offsets count code points of the original text."""

    start: int
    end: int
    term: Term
    status: Status
    extractor: str
    sentence_start: int
    sentence_end: int


class Link(NamedTuple):
    """A term's best concept. Only a `linked` one becomes a REFERS_TO edge."""

    concept_id: str | None
    concept_name: str | None
    score: float
    method: str
    linked: bool
