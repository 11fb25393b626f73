"""Hospital records and medical knowledge in one Neo4j graph, with cohorts and outcome prediction."""

from pathlib import Path
from typing import TYPE_CHECKING

from wardgraph.support.errors import BusyError, InputError, UnreachableError, WardgraphError

if TYPE_CHECKING:
    from wardgraph.embeddings.text.encoder import Encoder
    from wardgraph.language.extract.extractor import OwnExtractor
    from wardgraph.project import Project

__all__ = ["BusyError", "InputError", "UnreachableError", "WardgraphError", "open"]


def open(
    folder: str | Path = ".",
    *,
    encoder: Encoder | None = None,
    extractor: OwnExtractor | None = None,
    wait: float = 5,
) -> Project:
    """The project in `folder`.

    `encoder` and `extractor` take the place of the project file's; `wait` is seconds to wait for its lock.
    """
    from wardgraph.project import Project

    return Project(Path(folder), encoder=encoder, extractor=extractor, wait=wait)
