"""The history of commands that change a project.

It is a file, so that it also shows runs that reached no database.
"""

import json
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wardgraph.support.errors import UnreachableError, WardgraphError
from wardgraph.support.files import replacing

KEPT_RUNS = 500


class Run:
    def __init__(self, command: str) -> None:
        self.command = command
        self.started = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.counts: dict[str, dict[str, int]] = {}
        self.timings: dict[str, float] = {}
        self.sources: list[dict[str, Any]] | None = None
        self.unreachable: UnreachableError | None = None  # an LLM that the run went on without
        self._clock = time.monotonic()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._clock, 2)

    @contextmanager
    def step(self, name: str) -> Iterator[dict[str, int]]:
        """Yields the step's counts, to be filled in."""
        began = self.seconds
        yield self.counts.setdefault(name, {})
        self.timings[name] = round(self.seconds - began, 2)

    def changes(self) -> list[tuple[str, str, int]]:
        return [(step, item, count) for step, counts in self.counts.items() for item, count in counts.items()]


def read_runs(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@contextmanager
def recorded(path: Path, command: str) -> Iterator[Run]:
    """Needs the project's lock. A run that is killed stays `unfinished`."""
    run, earlier = Run(command), deque(read_runs(path), KEPT_RUNS - 1)

    def save(result: str) -> None:
        sources = run.sources if run.sources is not None or not earlier else earlier[-1]["sources"]
        entry = {"started": run.started, "command": command, "result": result, "seconds": run.seconds}
        entry |= {"changes": run.changes(), "timings": run.timings, "sources": sources}
        with replacing(path) as file:
            file.write_text("".join(f"{json.dumps(line)}\n" for line in [*earlier, entry]))

    save("unfinished")
    try:
        yield run
    except Exception as error:
        with suppress(OSError):  # a full disk is already being reported
            save(f"failed: {error if isinstance(error, WardgraphError) else type(error).__name__}")
        raise
    save("ok")
