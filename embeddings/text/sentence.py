"""Any model of sentence-transformers, on a processor or a GPU."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from wardgraph.embeddings.text.chunks import Chunk, chunks
from wardgraph.embeddings.text.pooling import PoolingEncoder, in_even_batches
from wardgraph.support.errors import InputError, UnreachableError


class SentenceEncoder(PoolingEncoder):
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

        if self._model.device.type == "cpu":
            return in_even_batches(pieces, 2048, partial(one_a_core, self._batch))
        return in_even_batches(pieces, 32768, partial(map, self._batch))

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
