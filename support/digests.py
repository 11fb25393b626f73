"""Short digests of settings, files and our own code, which decide when stored results are out of date."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from wardgraph.support.errors import InputError

_BLOCK = 1 << 16
_BLOCKS = 32
_IMPORT = re.compile(r"^ *from wardgraph\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_LIST = re.compile(r'"([\w-]+\.(?:csv|toml|sql|html))"')
_COMMENT_LINES = re.compile(r"^\s*(?:#|--) .*()", re.MULTILINE)
_STRING = r'"""(?s:.*?)"""' + r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
# Docstrings, comments and imports. Other strings are matched too, so that a `#` in them is passed over.
_REMARKS = re.compile(
    rf'(?:\A|(?<=:\n)) *"""(?s:.*?)"""|#.*|^ *(?:from \S+ )?import (?:\([^)]*\)|.*)|({_STRING})', re.MULTILINE
)


def fingerprint(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


def model_fingerprint(path: Path) -> str:
    """Of content, so a copy keeps it. Files over 2 MB are sampled, since weights run to gigabytes."""
    if not path.exists():
        raise InputError(f"There is no model at {path}; correct the path in the project file.")
    digest = hashlib.blake2b(digest_size=12)
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        relative = file.relative_to(path)
        if not file.is_file() or any(part.startswith(".") for part in relative.parts):
            continue
        size = file.stat().st_size
        digest.update(f"{relative.as_posix()}:{size}".encode())
        with file.open("rb") as stream:
            for start in [*range(0, size, max(_BLOCK, size // _BLOCKS)), max(0, size - _BLOCK)]:
                stream.seek(start)
                digest.update(stream.read(_BLOCK))
    return digest.hexdigest()


def stamp(paths: Iterable[Path]) -> str:
    """Changes when any of the files is written, without reading them."""
    states = [
        (path.name, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in paths
    ]
    return hashlib.sha256(repr(states).encode()).hexdigest()


@cache
def code_digest(*modules: str) -> str:
    """Of these modules, all that they import from their top-level folders, and the lists that they name.

    Imports are followed, so a file that moves stays in the digest. Editing a comment does not change it.
    """
    root = Path(str(files("wardgraph")))
    folders = {name.removeprefix("wardgraph.").partition(".")[0] for name in modules}
    lists = {path.name: path for folder in folders for path in (root / folder).rglob("*.*")}
    texts: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path in texts or not path.exists() or path.relative_to(root).parts[0] not in folders:
            return
        source = path.read_text(encoding="utf-8")
        texts[path] = (_REMARKS if path.suffix == ".py" else _COMMENT_LINES).sub(r"\1", source)
        for module, names in _IMPORT.findall(source):
            for name in (module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))):
                add(root / f"{name.replace('.', '/')}.py")
        for name in lists.keys() & _LIST.findall(source):
            add(lists[name])

    for module in modules:
        add(root / f"{module.removeprefix('wardgraph.').replace('.', '/')}.py")
    return fingerprint(sorted(" ".join(text.split()) for text in texts.values()))
