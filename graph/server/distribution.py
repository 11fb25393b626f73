"""Neo4j Community's jars, fetched once for all of a user's projects and checked against pinned hashes."""

import csv
import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from wardgraph.support.caches import user_cache
from wardgraph.support.errors import UnreachableError
from wardgraph.support.files import private_folder
from wardgraph.support.progress import progress


def jar_folder() -> Path:
    listing = files(__package__).joinpath("neo4j_jars.csv").read_text(encoding="utf-8")
    cache = user_cache()
    folder = cache / f"neo4j-{hashlib.sha256(listing.encode()).hexdigest()[:12]}"
    if not folder.exists():
        with FileLock(private_folder(cache) / "download.lock"):
            if not folder.exists():
                _download(list(csv.DictReader(listing.splitlines())), folder)
    return folder


def _download(jars: list[dict[str, str]], folder: Path) -> None:
    from jgo.maven import MavenContext

    partial = private_folder(folder.with_suffix(".part"))
    maven = MavenContext(repo_cache=partial / "repository", local_repos=[], timeout=120)

    def fetch(jar: dict[str, str]) -> None:
        name = "-".join(jar[part] for part in ("group", "artifact", "version", "classifier") if jar[part])
        target = partial / f"{name}.jar"
        if not target.exists():
            release = maven.project(jar["group"], jar["artifact"]).at_version(jar["version"])
            content = release.artifact(classifier=jar["classifier"]).resolve()
            if hashlib.sha256(content.read_bytes()).hexdigest() != jar["sha256"]:
                raise RuntimeError(f"{target.name} does not match its SHA-256")
            content.replace(target)

    # Only checked jars survive an interrupted download.
    shutil.rmtree(maven.repo_cache, ignore_errors=True)
    try:
        with progress("Downloading Neo4j, files", len(jars)) as advance, ThreadPoolExecutor(4) as pool:
            for _ in pool.map(fetch, jars):
                advance(1)
    except (OSError, RuntimeError) as error:
        raise UnreachableError(
            f"Neo4j could not be downloaded ({str(error)[:160]}). Check the connection and run again, "
            f"or copy {folder} from a machine that has it."
        ) from error
    shutil.rmtree(maven.repo_cache, ignore_errors=True)
    partial.rename(folder)
