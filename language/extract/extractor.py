"""What every extractor gives back."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from wardgraph.graph.types import Term
from wardgraph.support.errors import InputError


class Span(NamedTuple):
    start: int
    end: int
    term: Term
    is_drug: bool = False


class Extractor(Protocol):
    def __call__(self, text: str) -> list[Span]:
        """Spans that do not overlap. Raises AnswerError where this one note could not be read."""


class OwnExtractor(Protocol):
    """A user's extractor. A new `identity` makes the next ingest read every note again."""

    @property
    def identity(self) -> str: ...

    def __call__(self, text: str) -> Iterable[tuple[int, int]]:
        """The start and end of each term."""


def spans_from(own: OwnExtractor, text: str) -> list[Span]:
    places = [(int(start), int(end)) for start, end in own(text)]
    if not all(0 <= start < end <= len(text) and text[start:end].strip() for start, end in places):
        raise InputError(
            f"The extractor {own.identity} gave a span that is blank or outside its note. Mend it."
        )
    return [Span(start, end, Term.of(text[start:end])) for start, end in places]
