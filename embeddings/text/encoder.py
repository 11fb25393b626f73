"""Text to unit vectors, through sentence-transformers or a GGUF model."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from wardgraph.embeddings.llm.llama import count_tokens, open_gguf
from wardgraph.embeddings.text.chunks import Chunk, chunks
from wardgraph.support.digests import model_fingerprint
from wardgraph.support.errors import InputError, UnreachableError
from wardgraph.support.portable import Portable
from wardgraph.support.settings import Settings

_GGUF_CONTEXT = 512


class EncoderSettings(Settings):
    """The `[encoder]` section."""

    model: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2", min_length=1
    )  # a name, folder or .gguf file
    precision: Literal["auto", "float32"] = "auto"  # auto: bfloat16 where the hardware has it

    @field_validator("model")
    @classmethod
    def _locate(cls, model: str, info: ValidationInfo) -> str:
        path = Path((info.context or {}).get("folder", ""), Path(model).expanduser())
        is_path = path.exists() or model.endswith(".gguf") or model.startswith((".", "~"))
        return str(path.absolute()) if is_path else model


class Encoder(Protocol):
    @property
    def identity(self) -> str:
        """Names the vectors' space. Loads no model."""

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row of length 1 for each text."""


def make_encoder(settings: EncoderSettings) -> Encoder:
    return GgufEncoder(settings) if settings.model.endswith(".gguf") else SentenceEncoder(settings)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


class _PoolingEncoder(Portable, ABC):
    """A long text's vector is the mean of its chunks' vectors, weighted by their tokens."""

    def __init__(self, settings: EncoderSettings) -> None:
        self._settings = settings
        self._path = Path(settings.model)

    @cached_property
    def identity(self) -> str:
        name = model_fingerprint(self._path) if self._path.is_absolute() else self._settings.model
        return f"{name}:{self._settings.precision}"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return self.encode([""])[:0]
        # Tokenizers refuse the lone surrogates that badly decoded text can hold.
        pieces = self._chunks([text.encode(errors="replace").decode() for text in texts])
        vectors = unit_rows(self._vectors(pieces))
        if len(pieces) == len(texts):
            return vectors
        weights = np.array([[max(piece.tokens, 1)] for piece in pieces], np.float32)
        firsts = np.searchsorted([piece.owner for piece in pieces], np.arange(len(texts)))
        return unit_rows(np.add.reduceat(vectors * weights, firsts))

    @abstractmethod
    def _chunks(self, texts: list[str]) -> list[Chunk]: ...

    @abstractmethod
    def _vectors(self, pieces: list[Chunk]) -> np.ndarray: ...


class SentenceEncoder(_PoolingEncoder):
    @cached_property
    def _model(self) -> Any:
        import torch
        from huggingface_hub import constants
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        # Or the hub is called even for a model on disk. Its variable is read at import, which may be past.
        constants.HF_HUB_DISABLE_TELEMETRY = True
        disable_progress_bar()
        name = self._settings.model
        try:
            model = SentenceTransformer(name, local_files_only=True)
        except (OSError, ValueError) as error:
            if self._path.is_absolute():
                raise InputError(f"{name} holds no usable model; check `model` in [encoder].") from error
            try:
                model = SentenceTransformer(name)
            except (OSError, ValueError, RuntimeError) as failure:
                raise UnreachableError(
                    f"The encoder {name} cannot be downloaded; check its name and the network, "
                    "or set `model` in [encoder] to a folder that holds it."
                ) from failure
        # A tokenizer cannot be shared between threads. Its method was renamed within our range of versions.
        method = "preprocess" if hasattr(model, "preprocess") else "tokenize"
        setattr(model, method, _one_at_a_time(getattr(model, method)))
        if model.device.type == "cuda":
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bfloat16 = model.device.type == "cpu" and bool(
                torch.cpu.get_capabilities().get("avx512_bf16")
            )
        return model.to(
            torch.bfloat16 if has_bfloat16 and self._settings.precision == "auto" else torch.float32
        )

    def _count(self, texts: list[str]) -> list[int]:
        tokenizer = self._model.tokenizer
        if not callable(tokenizer):  # a static model, which has no limit and no padding
            return [1] * len(texts)
        ids = tokenizer(texts, return_attention_mask=False, return_token_type_ids=False, verbose=False)
        return [len(row) for row in ids["input_ids"]]

    def _chunks(self, texts: list[str]) -> list[Chunk]:
        prompt = self._model.prompts.get(self._model.default_prompt_name)
        reserved = self._count([prompt])[0] if prompt else 0
        return chunks(texts, self._count, (self._model.max_seq_length or float("inf")) - reserved)

    def _vectors(self, pieces: list[Chunk]) -> np.ndarray:
        from wardgraph.support.threads import one_a_core

        # Batches of one length need no padding, which is faster and keeps a vector apart from its batch.
        by_length = defaultdict(list)
        for row, piece in enumerate(pieces):
            by_length[piece.tokens].append(row)
        on_cpu = self._model.device.type == "cpu"
        batches = []
        for length, rows in by_length.items():
            size = max(1, (2048 if on_cpu else 32768) // max(length, 1))
            batches += [
                [pieces[row].text for row in rows[at : at + size]] for at in range(0, len(rows), size)
            ]
        vectors = one_a_core(self._batch, batches) if on_cpu else list(map(self._batch, batches))
        return np.concatenate(vectors)[np.argsort(np.concatenate(list(by_length.values())))]

    def _batch(self, texts: list[str]) -> np.ndarray:
        vectors = self._model.encode(
            texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
        )
        return vectors.float().cpu().numpy()


def _one_at_a_time(function: Callable[..., Any]) -> Callable[..., Any]:
    lock = threading.Lock()

    def locked(*arguments: Any, **options: Any) -> Any:
        with lock:
            return function(*arguments, **options)

    return locked


class GgufEncoder(_PoolingEncoder):
    @cached_property
    def _model(self) -> Any:
        size = _GGUF_CONTEXT
        return open_gguf(self._path, embedding=True, n_ctx=size, n_batch=size, n_ubatch=size)

    def _chunks(self, texts: list[str]) -> list[Chunk]:
        return chunks(texts, partial(count_tokens, self._model), _GGUF_CONTEXT)

    def _vectors(self, pieces: list[Chunk]) -> np.ndarray:
        # A model with no pooling of its own, such as a chat model, gives a row for each token.
        rows = (np.array(self._model.embed(piece.text or " "), np.float32, ndmin=2) for piece in pieces)
        return np.stack([row.mean(axis=0) for row in rows])
