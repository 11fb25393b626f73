"""A model's file: named arrays and a header in JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from wardgraph.support.errors import InputError
from wardgraph.support.files import replacing
from wardgraph.support.formats import FORMAT, check_format

Arrays = dict[str, np.ndarray]


def save_model(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    with replacing(path) as part:
        save_file(
            {name: np.asarray(array, order="C") for name, array in arrays.items()},
            part,
            {"header": json.dumps(header | {"format": FORMAT})},
        )


def read_header(path: Path) -> dict[str, Any]:
    """Empty if there is no model."""
    if not path.exists():
        return {}
    try:
        with safe_open(path, "numpy") as file:
            header = dict(json.loads(file.metadata()["header"]))
    except SafetensorError:
        raise InputError(f"The model {path} is damaged. Run `wardgraph train` for it.") from None
    check_format(f"The model {path}", header.get("format", 1))
    return header


def read_arrays(path: Path) -> Arrays:
    return load_file(path)


def trained_header(path: Path, name: str) -> dict[str, Any]:
    if header := read_header(path):
        return header
    raise InputError(f"{name} has not been trained. Run `wardgraph train {name}`.")
