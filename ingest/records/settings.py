"""The `[[records]]` and `[findings]` sections of the project file."""

from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from wardgraph.support.settings import ProjectPath, Settings

Name = Annotated[str, Field(pattern=r"^[\w][\w .-]*$")]
TableName = Literal["patients", "stays", "notes", "observations", "codes", "procedures", "medications"]


class RecordsSource(Settings):
    name: Name
    format: Literal["tables", "mimic3", "mimic4", "eicu", "physionet2012", "meds"]
    path: ProjectPath
    namespace: Name | None = None
    unrelated_to: tuple[Name, ...] = ()  # withdrawn namespaces whose forgotten ids are other patients here
    outcomes: ProjectPath | None = None
    notes: ProjectPath | None = None
    files: dict[TableName, str | list[str]] = Field(default_factory=dict)
    columns: dict[str, str] = Field(default_factory=dict)
    variables: dict[str, str] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    systems: dict[Literal["codes", "procedures", "medications"], str] = Field(default_factory=dict)
    updated_at: Literal["edit-time", "load-time"] | None = None
    time_zone: str = "UTC"
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    offsets: Literal["seconds", "minutes", "hours", "days"] | None = None
    bin_minutes: int = Field(default=0, ge=0)
    encoding: str | None = None
    max_rejected: float = Field(default=0.05, ge=0, le=1)

    @property
    def space(self) -> str:
        return self.namespace or self.name

    @property
    def places(self) -> list[Path]:
        """The files and folders that it names."""
        return [path for path in (self.path, self.outcomes, self.notes) if path]

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if zone != "UTC" and zone not in available_timezones():
            raise ValueError("not a time zone such as Europe/Madrid")
        return zone

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError("not an encoding such as cp1252") from None
        return encoding

    @model_validator(mode="after")
    def _keys_fit_format(self) -> Self:
        for key, format in {
            "outcomes": "physionet2012",
            "notes": "mimic4",
            "files": "tables",
            "systems": "tables",
            "columns": "tables",
            "offsets": "tables",
        }.items():
            if getattr(self, key) and self.format != format:
                raise ValueError(f'`{key}` applies only to format = "{format}"')
        return self


class FindingSettings(Settings):
    z: float = Field(default=2.0, gt=0, lt=1000)
    ranges: ProjectPath | None = None
