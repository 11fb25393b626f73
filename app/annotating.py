"""`annotate` and `link`: the ingest's extractor and linker, with nothing written to the graph."""

from pathlib import Path

import pandas as pd

from wardgraph.graph.schema import read_meta
from wardgraph.ingest.records.staging import MAX_NOTE_CHARACTERS
from wardgraph.language.annotator import Annotator
from wardgraph.support.errors import InputError, WardgraphError
from wardgraph.support.progress import progress
from wardgraph.support.tables import read_table
from wardgraph.workspace import Workspace


def _annotator(space: Workspace) -> Annotator:
    """Loads the knowledge first in a project that has never been ingested."""
    from wardgraph.ingesting import load_knowledge

    if not space.settings.knowledge and not space.settings.mentions.pack:
        raise InputError(
            "The project has no knowledge to link to. Add a [[knowledge]] entry; see `wardgraph fetch`."
        )
    if "knowledge_version" not in read_meta(space.graph()):
        load_knowledge(space)
    return space.annotator()


def annotate(space: Workspace, notes: str | Path | pd.DataFrame) -> pd.DataFrame:
    table = (
        notes
        if isinstance(notes, pd.DataFrame)
        else read_table(Path(notes), ["text"], ["note_id"], exact=["text"])
    )
    if "text" not in table:
        raise InputError("The notes have no column text. Rename the column that holds it.")
    given = table["note_id"] if "note_id" in table else [None] * len(table)
    ids = [str(row) if pd.isna(note_id) else note_id for row, note_id in enumerate(given, 1)]
    texts = ["" if pd.isna(text) else str(text) for text in table["text"]]
    if max(map(len, texts), default=0) > MAX_NOTE_CHARACTERS:
        raise InputError(f"A note is over {MAX_NOTE_CHARACTERS:,} characters. Split it.")
    annotator = _annotator(space)
    with progress("Finding terms in notes", len(texts)) as advance:
        found = annotator.extract(texts, advance)
    if failed := found.count(None):
        raise annotator.unreachable or WardgraphError(
            f"The extractor failed on {failed} notes. Run again: the other answers are cached."
        )
    terms = list({mention.term for mentions in found for mention in mentions or ()})
    links = {
        term: (link.concept_id, link.concept_name, link.score) if link.linked else (None, None, link.score)
        for term, link in zip(terms, annotator.link(terms), strict=True)
    }
    rows = [
        (
            note_id,
            mention.start,
            mention.end,
            text[mention.start : mention.end],
            mention.status,
            *links[mention.term],
        )
        for note_id, text, mentions in zip(ids, texts, found, strict=True)
        for mention in mentions or ()
    ]
    return pd.DataFrame(
        rows, columns=["note_id", "start", "end", "text", "status", "concept_id", "concept_name", "score"]
    )


def link(space: Workspace, terms: list[str]) -> pd.DataFrame:
    _annotator(space)
    links = space.resolver().link(terms)
    rows = [
        (term, link.concept_id, link.concept_name, link.score, link.linked)
        for term, link in zip(terms, links, strict=True)
    ]
    return pd.DataFrame(rows, columns=["term", "concept_id", "concept_name", "score", "linked"])
