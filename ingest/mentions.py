"""Writes the mentions of notes, and links entities to concepts."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, tee
from typing import Any

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import Mention, Term
from wardgraph.ingest.ledger import Change, Ledger
from wardgraph.ingest.records.writing import to_write, write_entities
from wardgraph.language.annotator import Annotator, note_batches
from wardgraph.support.batches import batches
from wardgraph.support.progress import log, progress
from wardgraph.support.sql import literal

_NOTES = "(SELECT key, text FROM want_notes UNION ALL SELECT key, text FROM want_earlier_notes)"


def plan_mentions(ledger: Ledger, annotator: Annotator) -> Change:
    digest = f"md5_number_lower({literal(annotator.extractor_version)} || text)"
    return ledger.plan("mentions", f"SELECT key, {digest} AS digest FROM {_NOTES}")


def write_mentions(ledger: Ledger, graph: Graph, change: Change, annotator: Annotator) -> int:
    """Returns the number of notes that the extractor failed on.

    They stay in doubt, so the next ingest tries again.
    """
    failed: list[str] = []
    nodes: dict[Term, str] = {}

    def rows(batch: list[Any], found: list[list[Mention] | None]) -> list[Any]:
        by_text = dict(zip(_texts(batch), found, strict=True))
        terms = {mention.term for mentions in found for mention in mentions or ()}
        nodes.update(write_entities(graph, {term for term in terms if term not in nodes}))
        failed.extend(key for key, text in batch if by_text[text] is None)
        return [
            (key, *_row(mentions, nodes)) for key, text in batch if (mentions := by_text[text]) is not None
        ]

    if change.to_write:
        mine = f"FROM {_NOTES} WHERE key IN {to_write(change)}"
        characters = ledger.value(f"SELECT sum(strlen(text)) {mine}")
        notes = chain.from_iterable(ledger.stream(f"SELECT key, text {mine}", 100))
        sent, kept = tee(note_batches(notes, lambda note: len(note[1])))
        with (
            progress("Finding terms in notes", change.to_write) as advance,
            closing(annotator.extract_batches(map(_texts, sent), characters)) as found,
        ):
            graph.write_batches(
                "records.write_mentions", map(rows, kept, found, strict=True), advance=advance
            )
    if failed:
        log.warning("The extractor failed on %d notes; the next ingest tries them again", len(failed))
        ledger.db.execute(f"DELETE FROM {change.table} WHERE key IN (SELECT unnest(?))", [failed])
    ledger.finish(change)
    return len(failed)


def _texts(notes: list[Any]) -> list[str]:
    return list(dict.fromkeys(text for _, text in notes))


def _row(mentions: list[Mention], nodes: dict[Term, str]) -> tuple[str, list[Any]]:
    """With a digest on the note, a new vocabulary rewrites only notes where it finds something else."""
    digest = hashlib.sha256(repr([tuple(mention) for mention in mentions]).encode()).hexdigest()[:16]
    return digest, [
        (nodes[m.term], m.start, m.end, m.status, m.extractor, m.sentence_start, m.sentence_end)
        for m in mentions
    ]


def link_entities(ledger: Ledger, graph: Graph, annotator: Annotator) -> int:
    """Links each entity that the present linker has not seen.

    An edge that would come out the same is left alone.
    """
    linker = annotator.linker_version
    terms = [Term(*row) for row in graph.read("records.unlinked_entities", linker=linker)]

    def linked() -> Iterator[list[Any]]:
        for batch in batches(terms, 2000):
            yield [
                (term.key, link.concept_id if link.linked else None, round(link.score, 4), link.method)
                for term, link in zip(batch, annotator.link(batch), strict=True)
            ]

    if terms:
        ledger.begin_writing(graph)
        with progress("Linking entities", len(terms)) as advance:
            graph.write_batches("records.write_links", linked(), advance=advance, linker=linker)
    return len(terms)
