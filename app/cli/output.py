"""Prints tables as aligned text, CSV or JSON, a row at a time."""

import csv
import json
import math
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

_FORMULA = re.compile(r"[=+@\t\r-](?![\d.]*$)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_MEASURED_ROWS = 1000


def print_frame(frame: Any, format: str) -> None:
    print_rows(list(frame.columns), frame_rows(frame), format)


def frame_rows(frame: Any) -> Iterator[Sequence[Any]]:
    rows: Iterator[Sequence[Any]] = (
        frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    )
    return rows


def print_rows(columns: list[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    if format == "json":
        sys.stdout.write("[")
        for number, row in enumerate(rows):
            sys.stdout.write(("," if number else "") + "\n" + _json(dict(zip(columns, row, strict=True))))
        sys.stdout.write("\n]\n")
    elif format == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(
            [_csv_cell(cell) for cell in row] for row in chain([columns], rows)
        )
    else:
        _print_aligned(columns, rows)


def _json(value: Any) -> str:
    if isinstance(value, dict):
        value = {
            key: None if isinstance(cell, float) and not math.isfinite(cell) else cell
            for key, cell in value.items()
        }
    return json.dumps(
        value,
        ensure_ascii=False,
        default=lambda other: other.isoformat() if hasattr(other, "isoformat") else str(other),
    )


def _flat(cell: Any) -> Any:
    """A path, which is a kind of list, prints itself."""
    return _json(cell) if type(cell) in (list, dict) else str(cell) if isinstance(cell, list) else cell


def _csv_cell(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else _flat(cell)


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}".rstrip("0").rstrip(".") if abs(cell) >= 0.001 else f"{cell:.2g}"
    return "" if cell is None else _CONTROL.sub(" ", str(_flat(cell)))


def _print_aligned(columns: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """The first rows set the widths. Only on a terminal are the widest columns cut to fit."""
    lines = ([_shown(cell) for cell in row] for row in rows)
    head = [columns, *islice(lines, _MEASURED_ROWS)]
    widths = [min(max(map(len, cells)), 200) for cells in zip(*head, strict=True)]
    cut = sys.stdout.isatty()
    while cut and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns and max(widths) > 12:
        widths[widths.index(max(widths))] -= 1
    for line in chain(head, lines):
        cells = (
            f"{cell[: width - 1]}…" if cut and len(cell) > width else cell.ljust(width)
            for cell, width in zip(line, widths, strict=True)
        )
        print("  ".join(cells).rstrip())
