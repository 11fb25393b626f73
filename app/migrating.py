"""Migrations of an outcome's model. The file is replaced whole, so a kill leaves the old one or the new."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wardgraph.predictors.storage import Arrays, read_arrays, read_header, save_model
from wardgraph.support.formats import due


def migrate_model(path: Path) -> None:
    header = read_header(path)
    if header and (steps := due("The model", header.get("format", 1), _MIGRATIONS)):
        arrays = {name: array.copy() for name, array in read_arrays(path).items()}
        for _, migrate in steps:
            migrate(header, arrays)
        save_model(path, header, arrays)


def _to_format_2(header: dict[str, Any], arrays: Arrays) -> None:
    """Follows the variables that now have a listed name and unit. The model goes on seeing only its own
    variables, although the readers now bring more.
    """
    from wardgraph.ingest.records.variables import newly_listed
    from wardgraph.predictors.outcomes.series import SUM, SUMMARIES

    description = json.loads(arrays["predictor/description"].tobytes())
    variables = description["lists"][0]
    values, summaries = arrays["preparation/value_knots"], arrays["preparation/summary_knots"]
    for place, (name, unit) in enumerate(variables):
        if new := newly_listed(name, unit or None, float(np.median(values[place]))):
            for knots in (values[place], summaries[place * SUMMARIES + SUM]) if new.factor != 1 else ():
                # Through the digits, so that a knot still equals the value that it came from.
                knots[:] = np.round(knots.astype(str).astype(float) * new.factor + new.shift, 6)
            for entry in [variables[place], *(one for one in header["inputs"] if one[:2] == [name, unit])]:
                entry[:2] = new.variable, new.unit
    arrays["predictor/description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    header["variables"] = sorted({name for name, _ in variables})
    if "curves" not in header:
        header |= {"curves": {}, "confusion": [[0, 0], [0, 0]]}
        header["remarks"] = [
            "This model was saved without its curves and counts. Train it again to add them."
        ]


_MIGRATIONS: dict[int, Callable[[dict[str, Any], Arrays], None]] = {2: _to_format_2}
