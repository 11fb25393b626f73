"""The `[classifiers.NAME]` section of the project file."""

from typing import Literal

from pydantic import Field

from wardgraph.predictors.terms.settings import NetworkSettings
from wardgraph.support.settings import ProjectPath


class ClassifierSettings(NetworkSettings):
    labels: ProjectPath
    model: Literal["ensemble", "centroids"] = "ensemble"  # ensemble: the centroids and the whole text
    folds: int = Field(5, ge=2, le=20)
