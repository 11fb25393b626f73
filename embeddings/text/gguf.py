"""A GGUF model as an encoder, through llama.cpp."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from wardgraph.embeddings.llm.llama import count_tokens, open_gguf
from wardgraph.embeddings.text.chunks import Chunk, chunks
from wardgraph.embeddings.text.pooling import PoolingEncoder

_CONTEXT = 512


class GgufEncoder(PoolingEncoder):
    @cached_property
    def _model(self) -> Any:
        size = _CONTEXT
        return open_gguf(self._path, embedding=True, n_ctx=size, n_batch=size, n_ubatch=size)

    def _chunks(self, texts: list[str]) -> list[Chunk]:
        return chunks(texts, partial(count_tokens, self._model), _CONTEXT)

    def _vectors(self, pieces: list[Chunk]) -> np.ndarray:
        # A model with no pooling of its own, such as a chat model, gives a row for each token.
        rows = (np.array(self._model.embed(piece.text or " "), np.float32, ndmin=2) for piece in pieces)
        return np.stack([row.mean(axis=0) for row in rows])
