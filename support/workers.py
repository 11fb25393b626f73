"""Runs a tool over batches: in this process, in a process for each core, or on a Dask cluster."""

import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import psutil

from wardgraph.support.cluster import Cluster
from wardgraph.support.errors import InputError, WardgraphError
from wardgraph.support.garbage import collect_seldom
from wardgraph.support.portable import Portable

Submit = Callable[[bytes], Callable[[], bytes]]

_BATCHES_AHEAD = 4  # for each worker
_one_task_at_a_time = threading.Lock()  # models are not safe to share between a Dask worker's threads
_own_tool: list[Portable] = []


def spread[Tool, Batch, Result](
    tool: Tool,
    work: Callable[[Tool, Batch], Result],
    batches: Iterable[Batch],
    cluster: Cluster | None = None,
    processes: int = 0,
) -> Generator[Result]:
    """Yields `work(tool, batch)` in order. A tool that is not portable stays in this process."""
    if not isinstance(tool, Portable) or not (cluster or processes):
        yield from (work(tool, batch) for batch in batches)
        return
    pending: deque[Callable[[], bytes]] = deque()
    with _workers(tool, cluster, processes) as (submit, count):
        for batch in batches:
            # As bytes, so that Dask neither searches a note for task names nor shows it in a log.
            pending.append(submit(pickle.dumps((tool.identity, work, batch))))
            if len(pending) > _BATCHES_AHEAD * count:
                yield _opened(pending.popleft()())
        while pending:
            yield _opened(pending.popleft()())


def affordable_processes(bytes_each: int) -> int:
    """One for each core, within a quarter of the free memory."""
    from loky import cpu_count

    return int(min(cpu_count(), psutil.virtual_memory().available // 4 // bytes_each))


@contextmanager
def _workers(tool: Portable, cluster: Cluster | None, processes: int) -> Iterator[tuple[Submit, int]]:
    if cluster:
        yield partial(cluster.submit, _run, tool), cluster.size()
        return
    # Unlike the standard library's pool, loky does not run the user's script again in each process.
    from loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(processes, initializer=_start_process, initargs=(pickle.dumps(tool),))
    try:
        yield lambda task: pool.submit(_run_in_process, task).result, processes
    except BrokenProcessPool:
        raise WardgraphError("A worker process died. Check free memory, and run again.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _start_process(tool: bytes) -> None:
    def end_with(parent: psutil.Process) -> None:
        parent.wait()
        os._exit(1)

    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with, args=(psutil.Process().parent(),), daemon=True).start()
    _own_tool.append(pickle.loads(tool))


def _run_in_process(task: bytes) -> bytes:
    return _run(_own_tool[0], task)


def _run(tool: Portable, task: bytes) -> bytes:
    """An error is returned, not raised: a worker would log it, and it may quote a note."""
    try:
        identity, work, batch = pickle.loads(task)
        with _one_task_at_a_time:
            if tool.identity != identity:
                raise InputError(
                    "A worker has another release of wardgraph, or another model at the same path. "
                    "Make every worker like this machine."
                )
            return pickle.dumps(work(tool, batch))
    except Exception as error:
        return pickle.dumps(error)


def _opened(result: bytes) -> Any:
    outcome = pickle.loads(result)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
