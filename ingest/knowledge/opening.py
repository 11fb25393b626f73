"""Opens a knowledge file, packed with gzip or not."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from wardgraph.support.errors import InputError


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader | gzip.GzipFile]:
    try:
        with gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read: {error}. Check that it is a complete file in UTF-8."
        ) from None
