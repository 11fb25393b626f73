"""The user's cache, which all projects share. Nothing that comes from a patient may go there."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from wardgraph.support.files import private_folder

_KEPT_SECONDS = 60 * 86400


def user_cache() -> Path:
    return Path(os.environ.get("WARDGRAPH_CACHE") or user_cache_path("wardgraph")).absolute()


def cache_entry(cache: Path, kind: str, version: str) -> Path:
    """A folder for one version of a thing. Making one drops the versions that have long gone unused."""
    folder = private_folder(cache) / f"{kind}-{version}"
    for other in () if folder.exists() else cache.glob(f"{kind}-*"):
        with suppress(OSError):  # another project may be dropping it too
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(other)
    os.utime(private_folder(folder))
    return folder
