"""Python's cycle collector rescans every vocabulary and imported library while batches of rows are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_A_COLLECTION = 200_000


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)


@contextmanager
def seldom_collected() -> Iterator[None]:
    """For work in the user's own process, whose setting returns afterwards."""
    before = gc.get_threshold()
    collect_seldom()
    try:
        yield
    finally:
        gc.set_threshold(*before)
