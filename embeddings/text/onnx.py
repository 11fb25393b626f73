"""The default model through ONNX Runtime, which starts in a fraction of PyTorch's time."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from wardgraph.embeddings.text.chunks import Chunk, chunks
from wardgraph.embeddings.text.encoder import has_gpu
from wardgraph.embeddings.text.pooling import PoolingEncoder, in_even_batches
from wardgraph.embeddings.text.sentence import SentenceEncoder
from wardgraph.support.errors import UnreachableError
from wardgraph.support.progress import log

_EXPORT = "Xenova/all-MiniLM-L6-v2"  # the same weights, as ONNX files
_MOST_TOKENS = 256
_CHARACTERS_FOR_A_GPU = 20_000  # fewer would not repay PyTorch's start


class _Model(NamedTuple):
    session: Any
    tokenizer: Any


class OnnxEncoder(PoolingEncoder):
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        suits_gpu = not self._is_quantised and sum(map(len, texts)) > _CHARACTERS_FOR_A_GPU and has_gpu()
        return self._pytorch.encode(texts) if suits_gpu or not self._model else super().encode(texts)

    @property
    def _is_quantised(self) -> bool:
        return self._settings.precision == "int8"

    @cached_property
    def _pytorch(self) -> SentenceEncoder:
        return SentenceEncoder(self._settings)

    @cached_property
    def _model(self) -> Any:
        """None on a machine with no network that has only the weights for PyTorch."""
        # ONNX Runtime reports to its maker unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        try:
            weights = _file("onnx/model_quantized.onnx" if self._is_quantised else "onnx/model.onnx")
            tokenizer = Tokenizer.from_file(_file("tokenizer.json"))
        except OSError as error:
            if self._is_quantised:
                raise UnreachableError(
                    f"The encoder {_EXPORT} cannot be downloaded. Check the network, "
                    "or set `model` in [encoder] to a folder that holds a model."
                ) from error
            log.info("%s cannot be downloaded, so PyTorch runs the encoder, which starts slowly", _EXPORT)
            return None
        onnxruntime.disable_telemetry_events()  # for a program that had imported it already
        tokenizer.no_padding()
        tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each core gets a batch of its own
        return _Model(onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"]), tokenizer)

    def _count(self, texts: list[str]) -> list[int]:
        return list(map(len, self._model.tokenizer.encode_batch_fast(texts)))

    def _chunks(self, texts: list[str]) -> list[Chunk]:
        return chunks(texts, self._count, _MOST_TOKENS)

    def _vectors(self, pieces: list[Chunk]) -> np.ndarray:
        # The quantised model scales a whole batch alike, so a text's vector would depend on its neighbours.
        tokens = 1 if self._is_quantised else 512
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            return in_even_batches(pieces, tokens, partial(pool.map, self._batch, buffersize=256))

    def _batch(self, texts: list[str]) -> np.ndarray:
        ids = np.array([self._model.tokenizer.encode(text).ids for text in texts], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._model.session.run(None, inputs)[0].mean(axis=1)


def _file(name: str) -> str:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    constants.HF_HUB_DISABLE_TELEMETRY = True
    kept = try_to_load_from_cache(_EXPORT, name)
    return kept if isinstance(kept, str) else hf_hub_download(_EXPORT, name)
