"""The `[cohorts.NAME]` section of the project file."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from wardgraph.predictors.terms.settings import NetworkSettings
from wardgraph.support.settings import ProjectPath

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w", max_length=200)]
Description = Annotated[tuple[Phrase, ...], Field(max_length=200)]
Phrases = Annotated[tuple[Phrase, ...], Field(max_length=5000)]


class CohortSettings(NetworkSettings):
    include: Description = Field(min_length=1)  # any of these
    require: Description = ()  # and all of these
    without: Description = ()  # and none of these
    ignore: Phrases = ()
    examples: dict[Phrase, Phrases] = Field(default_factory=dict)  # further terms for a phrase above
    labels: ProjectPath | None = None
    possible: bool = False  # whether "possible pneumonia" qualifies
    abnormal_values: bool = False  # whether one abnormal value does
    since: date | None = None  # the first and the last day of evidence
    until: date | None = None
    learn: Literal["unlinked", "all", "off"] = "unlinked"  # the terms that the network may add
    threshold: float = Field(0.6, gt=0, lt=1)
    llm: bool = False  # whether the model in [llm] suggests examples and judges terms
    llm_terms: int = Field(500, ge=1)  # for each phrase, the nearest terms that it is asked about
    llm_prompts: int = Field(1, ge=1, le=3)  # how many wordings of the question vote

    @property
    def phrases(self) -> list[str]:
        return list(dict.fromkeys((*self.include, *self.require, *self.without)))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if stray := sorted(self.examples.keys() - self.phrases):
            raise ValueError(f"`examples` names {stray[0]!r}, which is not in include, require or without")
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`")
        return self
