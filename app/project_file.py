"""`wardgraph.toml`: reading it, and saying what is wrong with it."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator

from wardgraph.cohorts.settings import CohortSettings
from wardgraph.embeddings.llm.client import LlmSettings
from wardgraph.embeddings.text.encoder import EncoderSettings
from wardgraph.graph.server.local import Address
from wardgraph.ingest.knowledge.settings import KnowledgeSource, TransESettings
from wardgraph.ingest.records.settings import FindingSettings, RecordsSource
from wardgraph.language.settings import MentionSettings
from wardgraph.predictors.classifiers.settings import ClassifierSettings
from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.support.cluster import ClusterSettings
from wardgraph.support.errors import InputError
from wardgraph.support.settings import Settings

FILE_NAME = "wardgraph.toml"
Name = Annotated[str, Field(pattern=r"^\w[\w-]*$", max_length=80)]  # it names files too


class DatabaseSettings(Settings):
    uri: str | None = None  # none: the project's own server
    user: str = "neo4j"
    password: str | None = Field(None, repr=False)
    password_env: str = "NEO4J_PASSWORD"
    name: str = "neo4j"
    memory_gb: float | None = Field(None, ge=1)

    def address(self) -> Address:
        assert self.uri
        password = self.password or os.environ.get(self.password_env)
        if not password:
            raise InputError(
                f"The server at {self.uri} needs a password. Put it in the variable {self.password_env}."
            )
        return Address(self.uri, self.user, password)

    @model_validator(mode="after")
    def _keys_fit_server(self) -> Self:
        for key in sorted(self.model_fields_set - {"uri"}):
            if bool(self.uri) == (key == "memory_gb"):
                raise ValueError(f"`{key}` applies only {'without' if self.uri else 'with'} `uri`")
        return self


class ProjectFile(Settings):
    knowledge: tuple[KnowledgeSource, ...] = ()
    records: tuple[RecordsSource, ...] = ()
    outcomes: dict[Name, OutcomeSettings] = Field(default_factory=dict)
    cohorts: dict[Name, CohortSettings] = Field(default_factory=dict)
    classifiers: dict[Name, ClassifierSettings] = Field(default_factory=dict)
    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    llm: LlmSettings | None = None
    cluster: ClusterSettings | None = None
    mentions: MentionSettings = Field(default_factory=MentionSettings)
    findings: FindingSettings = Field(default_factory=FindingSettings)
    transe: TransESettings = Field(default_factory=TransESettings)

    @property
    def time_zones(self) -> dict[str, str]:
        """The time zone of each namespace."""
        return {source.space: source.time_zone for source in self.records}

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        sources = [source.name for source in self.records]
        for names in (
            sources,
            [name.casefold() for name in (*self.outcomes, *self.cohorts, *self.classifiers)],
        ):
            for name in names:
                if names.count(name) > 1:
                    raise ValueError(f"the name '{name}' is used twice")
        return self


def read_project_file(folder: Path) -> ProjectFile:
    path = folder / FILE_NAME
    try:
        return ProjectFile.model_validate(
            tomllib.loads(path.read_text(encoding="utf-8-sig")), context={"folder": folder}
        )
    except FileNotFoundError, NotADirectoryError:
        raise InputError(
            f"{folder} has no {FILE_NAME}. Run `wardgraph init`, or name the project with -C."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Mend that place.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from None


def read_cohort(keys: dict[str, Any], folder: Path) -> CohortSettings:
    try:
        return ProjectFile.model_validate({"cohorts": {"given": keys}}, context={"folder": folder}).cohorts[
            "given"
        ]
    except ValidationError as error:
        raise InputError(
            f"The cohort's definition: {_explain(error).replace('cohorts.given.', '')}"
        ) from None


def _explain(error: ValidationError) -> str:
    # A misspelt key also shows as a missing one.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(
        "."
    )
    if fault["type"] == "extra_forbidden":
        keys = list(_section(fault["loc"][:-1]).model_fields)
        near = difflib.get_close_matches(str(fault["loc"][-1]), keys, 1)
        return f"unknown key {place}. " + (
            f"Did you mean {near[0]}?" if near else f"Use one of {', '.join(keys)}."
        )
    if fault["type"] == "missing":
        return f"{place} is missing. Add it."
    if fault["type"] == "tuple_type" and len(fault["loc"]) == 1:
        return f"write [[{place}]] with double brackets, once for each source."
    return f"{place}{': ' if place else ''}{fault['msg'].removeprefix('Value error, ')}. Correct it."


def _section(place: tuple[str | int, ...]) -> type[BaseModel]:
    if not place:
        return ProjectFile
    annotation = ProjectFile.model_fields[str(place[0])].annotation
    parts: list[Any] = [annotation, *get_args(annotation)]
    return next(part for part in parts if hasattr(part, "model_fields"))
