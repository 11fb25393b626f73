"""The `[[knowledge]]` entries and the `[transe]` section of the project file."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from wardgraph.graph.types import Kind
from wardgraph.support.settings import ProjectPath, Settings

Cui = Annotated[str, StringConstraints(pattern=r"^(UMLS:)?C[0-9]{7}$")]
SemanticType = Annotated[str, StringConstraints(pattern=r"^T[0-9]{3}$")]
Abbreviation = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]+$", to_upper=True)]

_UMLS_CHOICES = {"languages", "vocabularies", "semantic_types"}
_OWN_KEYS = {
    "obo": {"path", "kind"},
    "primekg": {"path"},
    "umls": {"path", *_UMLS_CHOICES},
    "umls-api": {"concepts", "hops", "release", "url", *_UMLS_CHOICES},
}


class KnowledgeSource(Settings):
    format: Literal["obo", "primekg", "umls", "umls-api"]
    path: ProjectPath | None = None
    name: str | None = Field(None, min_length=1)
    encode_descriptions: bool = False
    kind: Kind | None = None  # of an ontology's terms
    languages: tuple[Abbreviation, ...] = Field(("ENG",), min_length=1)
    vocabularies: tuple[Abbreviation, ...] = ()  # none: all
    semantic_types: tuple[SemanticType, ...] | Literal["clinical", "all"] = "clinical"
    concepts: tuple[Cui, ...] = ()
    hops: int = Field(1, ge=0, le=2)
    release: str = Field("current", pattern=r"^(current|[0-9]{4}A[A-D])$")
    url: str = Field("https://uts-ws.nlm.nih.gov/rest", pattern=r"^(https://|http://127\.0\.0\.1[:/])")

    @property
    def label(self) -> str:
        """The `source` of its edges."""
        if self.name:
            return self.name
        return self.location.name.partition(".")[0] if self.format == "obo" else self.format

    @property
    def location(self) -> ProjectPath:
        assert self.path, "only umls-api has no path"
        return self.path

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        needed = "concepts" if self.format == "umls-api" else "path"
        if not getattr(self, needed):
            raise ValueError(f'format = "{self.format}" needs `{needed}`')
        others = set().union(*_OWN_KEYS.values()) - _OWN_KEYS[self.format]
        fields = type(self).model_fields
        if foreign := sorted(key for key in others if getattr(self, key) != fields[key].default):
            raise ValueError(f'format = "{self.format}" takes no `{foreign[0]}`')
        if self.label == "llm":
            raise ValueError('the name "llm" marks the edges that a language model made; choose another')
        return self


class TransESettings(Settings):
    dimensions: int = Field(64, ge=2, le=4096)
    epochs: int | None = Field(None, ge=1)  # none: chosen by the number of edges
    seed: int = Field(0, ge=0, lt=2**32)
