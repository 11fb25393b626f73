"""What the benchmarks share: the open data, throwaway projects, and commands timed with their peak memory."""

import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil

import wardgraph
from wardgraph.graph.server.local import LocalServer
from wardgraph.support.digests import fingerprint

DATA = Path(os.environ.get("WARDGRAPH_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))  # the tests' helpers serve here too
PRECISION = os.environ.get("WARDGRAPH_PRECISION", "auto")  # the encoder's, for the accuracy benchmarks
KEPT = Path(tempfile.gettempdir(), "wardgraph-benchmarks")


class Measured(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def timed(call, *arguments, **options):
    """The seconds that the call took, and its result."""
    started = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - started, result


def seconds(call, *arguments, **options):
    return timed(call, *arguments, **options)[0]


def median_seconds(call, *arguments):
    """Of five calls, after two that warm the server."""
    return statistics.median([seconds(call, *arguments) for _ in range(7)][2:])


def in_rounds(run):
    """The median of three. `run` is given the round's number."""
    return sorted(map(run, range(3)))[1]


def measured(*words):
    """Runs Python in a process of its own, so that start-up and imports count.

    The memory is the sampled peak of that process and its workers together. Start Neo4j first, or it
    counts as a worker.
    """
    started, peak, ended = time.perf_counter(), 0, threading.Event()
    process = psutil.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)

    def sample():
        nonlocal peak
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children()]))

    threading.Thread(target=sample, daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1])
    ended.set()
    if code:
        raise SystemExit(f"{words[:8]} ended with {code}")
    return Measured(time.perf_counter() - started, peak / 1e9)


def through_cli(project, *words):
    return measured("-m", "wardgraph", "-q", "-C", project.folder, *words)


def through_python(project, call):
    return measured("-c", f"import wardgraph; wardgraph.open({str(project.folder)!r}).{call}")


@contextmanager
def scratch_project(settings, knowledge=None):
    """A project with a new server, already started. It begins as a copy of `knowledge`, if given."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wardgraph.toml")
        if knowledge:
            shutil.copytree(knowledge, folder, dirs_exist_ok=True)
        with path.open("a") as file:
            file.write(f"\n{settings}")
        with wardgraph.open(folder) as project:
            try:
                project.start()
                yield project
            finally:
                project.stop()


def with_knowledge(entries):
    """A stopped project that holds this knowledge, built once for each release and kept for later runs."""
    folder = KEPT / fingerprint(entries, version("wardgraph"))
    if not (folder / "built").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "wardgraph.toml").write_text(entries)
        with wardgraph.open(folder) as project:
            try:
                project.start()
                print(f"Building a graph of knowledge, with vectors: {through_cli(project, 'ingest')}")
                project.link("a term that no concept bears")
                project.query("CALL db.awaitIndexes(3600)", timeout=0)
            finally:
                project.stop()
        (folder / "built").touch()
    return folder


def server_of(project):
    return LocalServer(project.folder / ".wardgraph" / "neo4j").process()


def stock(project, script, *words):
    """Runs the baseline `stock_SCRIPT.py` on the project's server."""
    os.environ["NEO4J_URI"], _, os.environ["NEO4J_PASSWORD"] = project.start()
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    return measured(HERE / f"stock_{script}.py", *words)


def show(job, cli, python, **baselines):
    others = (f"{name} {one}, {one.seconds / cli.seconds:.2f} times ours" for name, one in baselines.items())
    print(f"{job} | CLI {cli} | Python {python} |", " | ".join(others), flush=True)


def records_entry(name, format, path, more=""):
    return f"[[records]]\nname = '{name}'\nformat = '{format}'\npath = '{path}'\n{more}\n"


def physionet_sets(stays=8000):
    """By set, its archive and its outcomes. With fewer stays, an archive holds the first of its set."""
    sets = {}
    for name in "ab":
        archive = whole = DATA / "physionet2012" / f"set-{name}.tar.gz"
        if stays < 8000:
            KEPT.mkdir(exist_ok=True)
            archive = KEPT / f"set-{name}-{stays}.tar.gz"
            with tarfile.open(whole) as source, tarfile.open(archive, "w:gz") as target:
                for member in islice(filter(tarfile.TarInfo.isfile, source), stays // 2):
                    target.addfile(member, source.extractfile(member))
        sets[name] = archive, DATA / "physionet2012" / f"Outcomes-{name}.txt"
    return sets


def physionet_entries(sets):
    return "".join(
        records_entry(name, "physionet2012", archive, f"outcomes = '{outcomes}'")
        for name, (archive, outcomes) in sets.items()
    )


def obo_entry(name):
    return f"[[knowledge]]\nformat = 'obo'\npath = '{DATA / 'ontologies' / name}.obo.gz'\n"


def primekg_entry(path):
    return f"[[knowledge]]\nformat = 'primekg'\npath = '{path}'\n"


TABLES = records_entry("ward", "tables", "data")
USUAL_GRAPH = obo_entry("mondo") + obo_entry("hp") + primekg_entry(DATA / "primekg")
