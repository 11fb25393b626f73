"""Gives each core a torch job of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch


def one_a_core[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Threads that share one small operation wait for each other, which is slow beside a busy Neo4j."""
    cores = torch.get_num_threads()
    # With few jobs, a spare thread keeps a core from idling while the last one runs.
    threads = cores + (len(items) < 4 * cores and cores > 1)
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return list(pool.map(work, items))
    finally:
        torch.set_num_threads(cores)
