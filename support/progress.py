"""Progress bars on standard error. Labels and logs hold counts and names of sources, never patient data."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("wardgraph")


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. Without a terminal, only a closing line is logged."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    shown = console.is_terminal and log.isEnabledFor(logging.INFO)
    started = time.monotonic()
    with Progress(console=console, transient=True, disable=not shown, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)
    log.info("%s%s in %.1f s", label, f": {total:,}" if total else "", time.monotonic() - started)
