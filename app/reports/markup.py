"""Pages that load nothing and run nothing. A plain string is escaped wherever it is put."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import pandas as pd

from wardgraph.graph.files import replacing

MOST_ROWS = 500
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b05b8e", "#b87f00", "#3d8fbf", "#5b3f99", "#8c2d19")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
body { max-width: 1040px; margin: 1.5em auto 4em; padding: 0 1em; color: #1c2530; background: #fff;
  font: 14px/1.5 system-ui, sans-serif; print-color-adjust: exact; }
h1 { font-size: 1.7em; margin: .1em 0 .3em; overflow-wrap: anywhere; }
h2 { font-size: 1.25em; margin: 1.5em 0 .4em; border-bottom: 1px solid #d8dee5; }
h3 { font-size: 1em; margin: 1em 0 .2em; } p { margin: .4em 0; } td p { margin: 0 0 .3em; }
.notice { color: #7a4b00; background: #fff4dd; padding: .15em .7em; border-radius: 4px; width: fit-content; }
.table { overflow-x: auto; } table { border-collapse: collapse; margin: .5em 0; }
th, td { padding: .25em .9em .25em .3em; border-bottom: 1px solid #e6eaef; text-align: left;
  vertical-align: top; font-variant-numeric: tabular-nums; }
th, small, .hint { color: #55626e; } th, .hint, figcaption { font-size: 12px; }
td > small, td > span > small { white-space: nowrap; }
mark { background: #ffe9a8; color: inherit; border-radius: 3px; }
.row { display: flex; flex-wrap: wrap; gap: .6em 20px; align-items: start; }
.figures { gap: .6em 3em; margin: .8em 0; } .figures b { display: block; font-size: 2em; line-height: 1.2; }
figure { margin: 0; max-width: min-content; } figure svg { max-width: none; }
figure h3 { margin-top: .4em; font-size: 13px; overflow-wrap: anywhere; } .whole { white-space: nowrap; }
svg { display: block; max-width: 100%; height: auto; font-size: 11px; fill: #1c2530; }
.grid { stroke: #e6eaef; } .tick { fill: #55626e; font-size: 10px; }
.middle { text-anchor: middle; } .end { text-anchor: end; }
.key span { margin-right: 1.2em; display: inline-block; }
details { border: 1px solid #d8dee5; border-radius: 6px; padding: .3em .8em; margin: .4em 0; }
summary { cursor: pointer; color: #55626e; font-size: 12px; }
.note { white-space: pre-wrap; overflow-wrap: anywhere; margin: .2em 0; }
.note mark { background: none; padding: 0 2px; border-bottom: 1px dotted #55626e; }
.note s { color: #66737f; } sup { font-size: 10px; line-height: 0; margin: 0 2px; color: #3b4754; }
sup.status { background: #e6eaef; border-radius: 3px; padding: 0 3px; }
"""


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, *content: object, **attributes: object) -> Markup:
    """In an attribute's name, `_` stands for `-`, and is dropped at the end: `class_`, `stroke_width`."""
    inner = "".join(part if isinstance(part, Markup) else escape(str(part)) for part in content)
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    return Markup(f"<{name}{pairs}>{inner}</{name}>")


def table(header: Sequence[object], rows: Iterable[Sequence[object]], total: int = 0) -> Markup:
    """`total` is the number of rows, if only the first are given."""
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    shown = tag("table", tag("tr", *(tag("th", name) for name in header)), *body)
    rest = tag("small", f"The first {len(body):,} of {total:,}.") if total > len(body) else ""
    return tag("div", shown, rest, class_="table") if body else tag("p", "None.")


def frame_table(frame: pd.DataFrame) -> Markup:
    header = [name.replace("_", " ") for name in frame.columns]
    return table(header, frame.head(MOST_ROWS).itertuples(index=False), len(frame))


def interval(value: float, low: float, high: float) -> Markup:
    return tag("span", f"{value:.3f} ", tag("small", f"({low:.3f} to {high:.3f})"))


def share(part: int, whole: int) -> Markup:
    return (
        tag("span", f"{part / whole:.1%} ", tag("small", f"({part:,} of {whole:,})")) if whole else Markup()
    )


def hint(*content: object) -> Markup:
    return tag("p", *content, class_="hint")


def row(*parts: Markup) -> Markup:
    return tag("div", *parts, class_="row")


def headline(*figures: tuple[object, str]) -> Markup:
    """Large figures, each over its meaning."""
    parts = (tag("div", tag("b", value), tag("small", meaning)) for value, meaning in figures)
    return tag("div", *parts, class_="row figures")


def key(colours: dict[str, str]) -> Markup:
    entries = (tag("span", tag("b", "\u25cf ", style=f"color: {own}"), name) for name, own in colours.items())
    return tag("p", *entries, class_="key hint")


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "\u2026"


def write_page(path: Path, title: str, *parts: Markup) -> None:
    notice = tag("p", "For research, not for clinical decisions.", class_="notice")
    body = tag("body", tag("h1", title), notice, *parts)
    with replacing(path) as file:
        file.write_text(
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            f"{tag('title', title)}<style>{_STYLE}</style>{body}</html>\n",
            encoding="utf-8",
        )
