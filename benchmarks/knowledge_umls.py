"""Time and peak memory of loading synthetic UMLS files into Neo4j, at rising sizes. Vectors are left out.

python benchmarks/knowledge_umls.py [MILLIONS OF MRREL ROWS ...]
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil
from knowledge_files import write_umls
from knowledge_server import counts, project

from wardgraph.ingest.knowledge.load import sync_knowledge
from wardgraph.ingest.knowledge.settings import KnowledgeSource


def load(path, millions):
    with project() as (ledger, graph, driver, cache):
        started = time.perf_counter()
        sync_knowledge(ledger, graph, [KnowledgeSource(format="umls", path=path)], cache)
        seconds = time.perf_counter() - started
        concepts, edges = counts(driver)
        server = sum(child.memory_info().rss for child in psutil.Process().children())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (
        f"{millions:g} million rows, {concepts:,} concepts, {edges:,} edges: {seconds:.0f} s "
        f"({seconds / millions:.1f} s a million); peak {peak / 1e9:.2f} GB, "
        f"and Neo4j ends at {server / 1e9:.2f} GB"
    )


def in_new_process(work, *arguments):
    """So that each peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


if __name__ == "__main__":
    for millions in map(float, sys.argv[1:] or (2.5, 5, 10)):
        with tempfile.TemporaryDirectory() as folder:
            in_new_process(write_umls, Path(folder), int(millions * 1e6))
            print(in_new_process(load, Path(folder), millions), flush=True)
