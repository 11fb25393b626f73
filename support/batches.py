"""Rows in batches."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice


def batches[Row](rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, size)):
        yield batch


def by_size[Row](rows: Iterable[Row], size: Callable[[Row], int], limit: int) -> Iterator[list[Row]]:
    """Batches of about `limit`, where rows differ widely in size."""
    batch, total = [], 0
    for row in rows:
        batch.append(row)
        total += size(row)
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
