"""What was known of a stay at its prediction time. Hours count from the start of the stay."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

Variable = tuple[str, str]  # name and unit

# How a path leaves its concept: 0 to an equivalent, 1 to 4 levels up, or to a phenotype or indication.
RELATED = 5


@dataclass(frozen=True, eq=False)
class Node:
    id: str
    name: str
    text_vector: np.ndarray | None
    transe: np.ndarray | None


class Path(NamedTuple):
    end: Node
    relation: int
    steps: list[list[str]]  # each edge's type, and the name of the concept that it reaches


@dataclass(frozen=True, eq=False)
class Retrieved:
    """A concept with its text and its bounded neighbourhood. Stays share one object."""

    node: Node
    passage: str
    paths: tuple[Path, ...]


class Text(NamedTuple):
    """A note, or the wording of a code or drug, with the concepts that it gives the patient."""

    hour: float
    text: str
    type: str
    mentions: tuple[tuple[int, int, Retrieved], ...]  # each with its start and end
    # Of every mention in a note, denied ones too. Only read for a page: no model sees them.
    statuses: tuple[tuple[int, int, str], ...] | None = None

    @property
    def concepts(self) -> list[Retrieved]:
        return [concept for *_, concept in self.mentions]


class Finding(NamedTuple):
    hour: float
    text: str
    variable: str
    value: float
    z: float
    concept: Retrieved | None


class Measurements(NamedTuple):
    """Three arrays of one length. `variable` holds positions in `variables`."""

    variables: list[Variable]
    variable: np.ndarray
    hour: np.ndarray
    value: np.ndarray

    def where(self, kept: np.ndarray) -> Measurements:
        return Measurements(self.variables, self.variable[kept], self.hour[kept], self.value[kept])


@dataclass(frozen=True, eq=False)
class Context:
    hours: float  # at the prediction time
    age: float | None
    sex: str | None
    hours_in_hospital_before: float
    earlier_stays: int
    measurements: Measurements
    findings: list[Finding]
    texts: list[Text]  # in order of time

    def concepts(self) -> list[Retrieved]:
        """Each concept once: those of findings, then those of texts, newest first."""
        found = [finding.concept for finding in self.findings if finding.concept]
        return list(dict.fromkeys(found + [one for text in self.texts[::-1] for one in text.concepts]))

    def without_series(self) -> Context:
        return replace(self, measurements=self.measurements.where(np.zeros(0, int)), findings=[])

    def without_texts(self) -> Context:
        return replace(self, texts=[])

    def without_knowledge(self) -> Context:
        return replace(self, findings=[], texts=[text._replace(mentions=()) for text in self.texts])
