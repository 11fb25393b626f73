"""Opens a GGUF file with llama-cpp-python, which is an optional extra."""

from pathlib import Path
from typing import Any

from wardgraph.support.errors import InputError


def open_gguf(path: Path, **options: Any) -> Any:
    try:
        from llama_cpp import Llama
    except ImportError as error:
        raise InputError(f"{path.name} needs llama-cpp-python; install wardgraph[llm].") from error
    try:
        return Llama(str(path), n_gpu_layers=-1, seed=0, verbose=False, **options)
    except ValueError as error:
        raise InputError(f"{path} cannot be loaded ({error}); check that it is a whole GGUF file.") from error


def count_tokens(model: Any, texts: list[str]) -> list[int]:
    return [len(model.tokenize(text.encode(errors="replace"))) for text in texts]
