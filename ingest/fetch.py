"""Downloads the open sources. An interrupted download resumes, and published checksums are checked."""

import hashlib
import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import httpx

from wardgraph.support.errors import InputError, UnreachableError
from wardgraph.support.files import private_folder
from wardgraph.support.progress import log, progress

ATTEMPTS = 3
CHECKSUM_LIST = "SHA256SUMS.txt"


class File(NamedTuple):
    name: str
    address: str  # after the source's base
    checksum: str = ""  # algorithm:hex


class Source(NamedTuple):
    base: str
    path: str  # within the project
    entry: str  # for the project file, without the path
    files: tuple[File, ...] = ()  # none: those in PhysioNet's list of checksums


def _ontology(name: str) -> Source:
    entry = '[[knowledge]]\nformat = "obo"'
    return Source("https://purl.obolibrary.org/obo/", f"kg/{name}", entry, (File(name, name),))


def _demo(name: str, project: str, format: str) -> Source:
    entry = f'[[records]]\nname = "{name}"\nformat = "{format}"'
    return Source(f"https://physionet.org/files/{project}/", f"data/{name}", entry)


SOURCES = {
    "primekg": Source(
        "https://dataverse.harvard.edu/api/access/datafile/",
        "kg/primekg",
        '[[knowledge]]\nformat = "primekg"',
        (
            File("nodes.csv", "6180617?format=original", "md5:7f9ab4109c54049e819ecd14e15a6038"),
            File("edges.csv", "6180616", "md5:5d4d211a22e88544b78fde2735e797bc"),
            File("disease_features.csv", "6180618?format=original"),
            File("drug_features.csv", "6180619?format=original"),
        ),
    ),
    "mondo": _ontology("mondo.obo"),
    "hpo": _ontology("hp.obo"),
    "eicu-demo": _demo("eicu-demo", "eicu-crd-demo/2.0.1", "eicu"),
    "mimic-iii-demo": _demo("mimic-iii-demo", "mimiciii-demo/1.4", "mimic3"),
    "mimic-iv-demo": _demo("mimic-iv-demo", "mimic-iv-demo/2.2", "mimic4"),
    "mimic-iv-demo-meds": _demo("mimic-iv-demo-meds", "mimic-iv-demo-meds/0.0.1", "meds"),
}


def fetch(name: str, folder: Path) -> Path:
    """Downloads into the project `folder`, and returns the path to give in its project file."""
    if name not in SOURCES:
        raise InputError(f"There is no open source called {name}. Choose one of {', '.join(SOURCES)}.")
    source = SOURCES[name]
    path = folder / source.path
    place = path.parent if [file.name for file in source.files] == [path.name] else path
    # With compression in transit, a range would not count the file's own bytes.
    headers = {"Accept-Encoding": "identity", "User-Agent": "wardgraph"}
    with httpx.Client(follow_redirects=True, timeout=60, headers=headers) as client:
        for file in source.files or _listed_files(client, source.base, place):
            _download(client, source.base + file.address, place / file.name, file.checksum)
    log.info('Add this to wardgraph.toml:\n\n%s\npath = "%s"\n', source.entry, source.path)
    return path


def _listed_files(client: httpx.Client, base: str, place: Path) -> list[File]:
    listing = place / CHECKSUM_LIST
    _download(client, base + CHECKSUM_LIST, listing, "")
    files = []
    for line in filter(None, listing.read_text(encoding="utf-8", errors="replace").splitlines()):
        digest, _, name = line.partition(" ")
        name = name.strip()
        if len(digest) != 64 or not (place / name).resolve().is_relative_to(place.resolve()):
            listing.unlink()
            raise UnreachableError(
                f"{base}{CHECKSUM_LIST} is no list of checksums. Download the files with a browser."
            )
        if not PurePosixPath(name).is_relative_to("sqlite"):  # the same tables again
            files.append(File(name, name, f"sha256:{digest}"))
    return files


def _download(client: httpx.Client, url: str, target: Path, checksum: str) -> None:
    """A file that is already there is kept, unless it fails its checksum."""
    if target.exists() and _matches(target, checksum):
        return
    partial = private_folder(target.parent) / f".{target.name}.part"
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _continue(client, url, partial, f"Downloading {target.name}, bytes")
            break
        except httpx.HTTPStatusError as error:
            raise UnreachableError(
                f"{url} answers with status {error.response.status_code}. "
                f"Try later, or save it as {target} yourself."
            ) from None
        except httpx.HTTPError as error:
            if attempt == ATTEMPTS:
                raise UnreachableError(
                    f"{url} cannot be downloaded ({type(error).__name__}). Run the command again to resume."
                ) from None
    _version_file(partial).unlink()
    if not _matches(partial, checksum):
        partial.unlink()
        raise UnreachableError(f"{url} does not match its published checksum. Run the command again.")
    partial.replace(target)


def _continue(client: httpx.Client, url: str, partial: Path, label: str) -> None:
    """Resumes only if the server says that the file is still the same: two releases must not be spliced."""
    noted = _version_file(partial)
    version = noted.read_text() if noted.exists() and partial.exists() else ""
    headers = {"Range": f"bytes={partial.stat().st_size}-", "If-Range": version} if version else {}
    with client.stream("GET", url, headers=headers) as response:
        if version and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink()
            return _continue(client, url, partial, label)
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html") and not url.endswith(".html"):
            raise UnreachableError(
                f"{url} gives a web page instead of the file. Check the network's proxy or login."
            )
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        size = int(response.headers.get("Content-Length", 0)) or None
        with (
            open(partial, "ab" if resumed else "wb", opener=_owner_only) as file,
            progress(label, size) as advance,
        ):
            tag = response.headers.get("ETag", "W/")
            noted.write_text(response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag)
            for chunk in response.iter_bytes():
                advance(file.write(chunk))
    return None


def _version_file(partial: Path) -> Path:
    return partial.with_suffix(".version")


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _matches(path: Path, checksum: str) -> bool:
    if not checksum:
        return True
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as file:
        return (
            hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
            == expected
        )
