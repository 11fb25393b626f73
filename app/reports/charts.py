"""Plots as inline SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wardgraph.reports.markup import COLOURS, Markup, shortened, tag

GREY = "#9aa7b4"
_ROW = 20


def svg(name: str, width: float, height: float, *parts: Markup) -> Markup:
    box = f"0 0 {width} {height}"
    return tag("svg", *parts, width=width, height=height, viewBox=box, role="img", aria_label=name)


def ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers from `low` to `high`."""
    size = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(size * one for one in (1, 2, 5, 10) if (high - low) / (size * one) <= most + 1e-9)
    return [step * n for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


@dataclass(frozen=True)
class Axes:
    """Turns values into marks. `across` and `up` are the values at the edges."""

    across: tuple[float, float] = (0, 1)
    up: tuple[float, float] = (0, 1)
    width: int = 272
    height: int = 272
    left: int = 48

    def place(self, x: float, y: float) -> tuple[float, float]:
        (x0, x1), (y0, y1) = self.across, self.up
        return (
            round(self.left + (x - x0) / (x1 - x0) * self.width, 1),
            round(6 + (y1 - y) / (y1 - y0) * self.height, 1),
        )

    def line(self, points: Iterable[Sequence[float]], colour: str, **style: object) -> Markup:
        path = " ".join("{:g},{:g}".format(*self.place(*point)) for point in points)
        return tag("polyline", points=path, fill="none", stroke=colour, **style)

    def dot(
        self, x: float, y: float, colour: str, meaning: str, radius: float = 3, **style: object
    ) -> Markup:
        across, up = self.place(x, y)
        return tag("circle", tag("title", meaning), cx=across, cy=up, r=radius, fill=colour, **style)

    def band(self, low: float, high: float, **style: object) -> Markup:
        (left, top), (_, bottom) = self.place(self.across[0], high), self.place(self.across[0], low)
        return tag("rect", x=left, y=top, width=self.width, height=round(bottom - top, 1), **style)

    def draw(self, name: str, *marks: Markup, titles: tuple[str, str] | None = None) -> Markup:
        (left, bottom), (right, top) = (self.place(self.across[end], self.up[end]) for end in (0, 1))
        frame = []
        for value in ticks(*self.across, 5):
            x = self.place(value, 0)[0]
            frame.append(tag("line", x1=x, x2=x, y1=top, y2=bottom, class_="grid"))
            frame.append(tag("text", f"{value:g}", x=x, y=bottom + 13, class_="tick middle"))
        for value in ticks(*self.up, 5):
            y = self.place(0, value)[1]
            frame.append(tag("line", x1=left, x2=right, y1=y, y2=y, class_="grid"))
            frame.append(tag("text", f"{value:g}", x=left - 5, y=y + 3, class_="tick end"))
        if titles:
            turned = f"translate(11 {(top + bottom) / 2}) rotate(-90)"
            frame.append(tag("text", titles[0], x=(left + right) / 2, y=bottom + 30, class_="middle"))
            frame.append(tag("text", titles[1], transform=turned, class_="middle"))
        return svg(name, right + 10, bottom + (36 if titles else 16), *frame, *marks)


def figure(title: object, plot: Markup, *caption: object) -> Markup:
    return tag("figure", tag("h3", title), plot, tag("figcaption", *caption, class_="hint"))


class Bar(NamedTuple):
    name: str
    value: float
    shown: str
    colour: str = COLOURS[0]


def bar_chart(name: str, bars: Sequence[Bar], names_width: int = 320, width: int = 420) -> Markup:
    """Negative values run to the left."""
    low, high = min(0, *(bar.value for bar in bars)), max(0, *(bar.value for bar in bars))
    scale = width / (high - low or 1)
    zero = round(names_width + 52 - low * scale, 1)
    parts = [tag("line", x1=zero, x2=zero, y1=0, y2=_ROW * len(bars), stroke=GREY)]
    for number, bar in enumerate(bars):
        y, length = _ROW * number, round(abs(bar.value) * scale, 1)
        start = round(zero - length, 1) if bar.value < 0 else zero
        parts += [
            _row_name(bar.name, names_width, y),
            tag("text", bar.shown, x=names_width + 46, y=y + 14, class_="end", font_weight=600),
            tag("rect", x=start, y=y + 4, width=length, height=_ROW - 7, rx=2, fill=bar.colour),
        ]
    return svg(name, names_width + width + 56, _ROW * len(bars), *parts)


def interval_chart(name: str, estimates: dict[str, Sequence[float]]) -> Markup:
    """A row for each value from 0 to 1, with the two ends of its interval."""
    rows = len(estimates)
    axes = Axes(up=(rows, 0), width=420, height=_ROW * rows, left=250)
    parts = []
    for value in ticks(0, 1, 5):
        x, y = axes.place(value, rows)
        parts.append(tag("line", x1=x, x2=x, y1=0, y2=y, class_="grid"))
        parts.append(tag("text", f"{value:g}", x=x, y=y + 13, class_="tick middle"))
    for number, (label, (value, low, high)) in enumerate(estimates.items()):
        parts += [
            _row_name(label, axes.left - 10, 6 + _ROW * number),
            axes.line([(low, number + 0.5), (high, number + 0.5)], COLOURS[0], stroke_width=1.5),
            axes.dot(value, number + 0.5, COLOURS[0], f"{value:.3f} ({low:.3f} to {high:.3f})", 4),
        ]
    parts.append(tag("text", name, x=axes.place(0.5, 0)[0], y=axes.height + 36, class_="middle"))
    return svg(name, axes.left + axes.width + 10, axes.height + 42, *parts)


def _row_name(name: str, end: int, y: int) -> Markup:
    whole = tag("title", shortened(name, 500))
    return tag("text", shortened(name, end * 2 // 13), whole, x=end, y=y + 14, class_="end")
