"""One look for an effect, wherever an explanation shows it."""

from wardgraph.reports.markup import Markup, tag

RAISES, LOWERS = "#c9372c", "#1f6fb2"
_LEAST_FULL_SHADE = 0.01  # so that a page of negligible effects stays pale


def colour(effect: float) -> str:
    return RAISES if effect > 0 else LOWERS


def shade(effect: float, largest: float) -> str:
    """A colour that deepens with the effect, and on which dark text stays readable."""
    return f"{colour(effect)}{round(150 * abs(effect) / max(largest, _LEAST_FULL_SHADE)):02x}"


def is_visible(effect: float) -> bool:
    return bool(round(100 * effect, 1))


def points(effect: float) -> str:
    return f"{100 * effect:+.1f}" if is_visible(effect) else "0.0"


def coloured_points(effect: float) -> Markup:
    return tag("b", points(effect), style=f"color: {colour(effect)}" if is_visible(effect) else "")
