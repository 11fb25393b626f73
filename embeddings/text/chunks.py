"""Splits text into pieces that fit a model, with nothing dropped."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

TokenCounter = Callable[[list[str]], list[int]]


class Chunk(NamedTuple):
    owner: int  # the index of the text that it is part of
    text: str
    tokens: int


def chunks(texts: Sequence[str], count: TokenCounter, limit: float) -> list[Chunk]:
    """Pieces of at most `limit` tokens, in order. A text's pieces join to give the text."""
    found = []
    for owner, (text, tokens) in enumerate(zip(texts, count(list(texts)), strict=True)):
        if tokens <= limit or len(text) < 2:
            found.append(Chunk(owner, text, tokens))
        else:
            # Tokens are not spread evenly, so aim below the limit and count again.
            pieces = _cut(text, min(len(text), math.ceil(1.1 * tokens / limit)))
            found += [piece._replace(owner=owner) for piece in chunks(pieces, count, limit)]
    return found


def _cut(text: str, parts: int) -> list[str]:
    """Nearly equal parts that end at a line, a sentence or a word where one is near."""
    reach = len(text) // parts // 8
    cuts = [0]
    for part in range(1, parts):
        aim = len(text) * part // parts
        breaks = (text.rfind(mark, aim - reach, aim + reach) for mark in ("\n", ". ", " "))
        cuts.append(next((place + 1 for place in breaks if place >= 0), aim))
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]
