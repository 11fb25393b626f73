"""Text to unit vectors: the settings, and the choice of a runtime."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, Protocol, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from wardgraph.support.settings import Settings

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
UNQUANTISED, QUANTISED = f"{DEFAULT_MODEL}:auto", f"{DEFAULT_MODEL}:int8"  # its identities by default


class EncoderSettings(Settings):
    """The `[encoder]` section."""

    model: str = Field(default=DEFAULT_MODEL, min_length=1)  # a name, folder or .gguf file
    precision: Literal["auto", "float32", "int8"] = "auto"

    @field_validator("model")
    @classmethod
    def _locate(cls, model: str, info: ValidationInfo) -> str:
        path = Path((info.context or {}).get("folder", ""), Path(model).expanduser())
        is_path = path.exists() or model.endswith(".gguf") or model.startswith((".", "~"))
        return str(path.absolute()) if is_path else model

    @model_validator(mode="after")
    def _can_be_quantised(self) -> Self:
        if self.precision == "int8" and self.model != DEFAULT_MODEL:
            raise ValueError('precision = "int8" is only for the default model')
        return self


class Encoder(Protocol):
    @property
    def identity(self) -> str:
        """Names the vectors' space. Loads no model."""

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row of length 1 for each text."""


def make_encoder(settings: EncoderSettings, in_use: Collection[str] = ()) -> Encoder:
    """`in_use` are the identities of the vectors that a project has already, which `auto` keeps to."""
    from wardgraph.embeddings.text.gguf import GgufEncoder
    from wardgraph.embeddings.text.onnx import OnnxEncoder
    from wardgraph.embeddings.text.sentence import SentenceEncoder

    if settings.model != DEFAULT_MODEL:
        return (GgufEncoder if settings.model.endswith(".gguf") else SentenceEncoder)(settings)
    if settings.precision == "auto" and (QUANTISED in in_use or not (UNQUANTISED in in_use or has_gpu())):
        settings = EncoderSettings(precision="int8")
    return OnnxEncoder(settings)


def has_gpu() -> bool:
    """Asking PyTorch would take seconds."""
    return shutil.which("nvidia-smi") is not None


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
