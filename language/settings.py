"""The `[mentions]` section of the project file."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from wardgraph.graph.types import Kind
from wardgraph.support.settings import ProjectPath, Settings

SemanticType = Annotated[str, StringConstraints(pattern=r"^(T\d{3}|\d+)$")]  # SNOMED packs use numbers

CONDITIONS = ("Disease", "Phenotype")
USUAL_KINDS = (*CONDITIONS, "Drug", "Procedure")


class MentionSettings(Settings):
    extractors: tuple[Literal["medcat", "llm"], ...] = Field(default=("medcat",), min_length=1)
    pack: ProjectPath | None = None  # a MedCAT model pack, used in place of the graph's vocabulary
    kinds: tuple[Kind, ...] = ()  # with neither this nor semantic_types, the usual kinds
    semantic_types: tuple[SemanticType, ...] = ()
    threshold: float | None = Field(
        default=None, ge=0, le=1
    )  # a cosine; calibrated for the encoder when unset
    corrections: ProjectPath | None = None
    llm_rounds: int = Field(default=5, ge=1, le=20)  # the most; they end when one finds nothing new

    @field_validator("kinds")
    @classmethod
    def _no_groups(cls, kinds: tuple[Kind, ...]) -> tuple[Kind, ...]:
        if "DiseaseGroup" in kinds:
            raise ValueError("PrimeKG's groups mix different diseases and are never extracted; use Disease")
        return kinds
