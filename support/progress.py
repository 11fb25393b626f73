"""Progress on standard error. Labels and logs hold counts and names of sources, never patient data."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

log = logging.getLogger("wardgraph")
SECONDS_BETWEEN_LINES = 20
_showing = threading.Lock()


@contextmanager
def progress(
    label: str, total: int | None = None, *, if_long: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances a bar or, without a terminal, logs a line now and then.

    A step within another shows nothing. With `if_long`, nor does a step that ends within a second.
    """
    if not _showing.acquire(blocking=False):
        yield lambda _: None
        return
    started = logged = time.monotonic()
    done = 0

    def in_log(steps: int) -> None:
        nonlocal done, logged
        done += steps
        if total and 0 < done < total and (now := time.monotonic()) - logged >= SECONDS_BETWEEN_LINES:
            logged, left = now, (now - started) * (total - done) / done
            words = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
            log.info("%s: %s of %s, about %s left", label, f"{done:,}", f"{total:,}", words)

    with ExitStack() as stack:
        stack.callback(_showing.release)
        if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            task = stack.enter_context(bar).add_task(label, total=total)
            yield lambda steps: bar.advance(task, steps)
        else:
            yield in_log
    if (seconds := time.monotonic() - started) > 1 or not if_long:
        log.info("%s%s in %.1f s", label, f": {total:,}" if total else "", seconds)
