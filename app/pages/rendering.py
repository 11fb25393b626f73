"""Renders the templates. Every value is escaped, so users' text stays text."""

import math
from dataclasses import dataclass
from pathlib import Path

import jinja2

from wardgraph.support.files import replacing

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b05b8e", "#b87f00", "#3d8fbf", "#5b3f99", "#8c2d19")
_RAISES, _LOWERS = "#c9372c", "#1f6fb2"
_LEAST_FULL_SHADE = 0.01  # so that a page of negligible effects stays pale
_TICKS = 5


@dataclass(frozen=True)
class Axes:
    """Turns values into pixels. `across` and `up` are the values at the edges."""

    across: tuple[float, float] = (0, 1)
    up: tuple[float, float] = (0, 1)
    width: int = 272
    height: int = 272
    left: int = 48
    top: int = 6

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    def x(self, value: float) -> float:
        return round(self.left + (value - self.across[0]) / (self.across[1] - self.across[0]) * self.width, 1)

    def y(self, value: float) -> float:
        return round(self.top + (self.up[1] - value) / (self.up[1] - self.up[0]) * self.height, 1)


def _ticks(ends: tuple[float, float]) -> list[float]:
    low, high = ends
    size = 10.0 ** math.floor(math.log10((high - low) / _TICKS))
    step = next(size * one for one in (1, 2, 5, 10) if (high - low) / (size * one) <= _TICKS + 1e-9)
    return [step * n for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _colour(effect: float) -> str:
    return _RAISES if effect > 0 else _LOWERS


def _shade(effect: float, largest: float) -> str:
    """A colour that deepens with the effect, and on which dark text stays readable."""
    return f"{_colour(effect)}{round(150 * abs(effect) / max(largest, _LEAST_FULL_SHADE)):02x}"


def _is_visible(effect: float) -> bool:
    return bool(round(100 * effect, 1))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(Axes=Axes, COLOURS=COLOURS, GREY="#9aa7b4", INK="#1c2530", zip=zip)
_TEMPLATES.filters.update(
    thousands="{:,}".format,
    fixed="{:.3f}".format,
    percent="{:.1%}".format,
    short=lambda text, length: text if len(text) <= length else text[: length - 1] + "\u2026",
    points=lambda effect: f"{100 * effect:+.1f}" if _is_visible(effect) else "0.0",
    is_visible=_is_visible,
    colour=_colour,
    shade=_shade,
    ticks=_ticks,
)


def write_page(path: Path, template: str, **values: object) -> None:
    with replacing(path) as file:
        file.write_text(_TEMPLATES.get_template(template).render(values), encoding="utf-8")
