"""A site's own synonyms and corrections: a table of `term` and `concept`."""

from pathlib import Path
from typing import NamedTuple

from wardgraph.graph.types import Term
from wardgraph.language.words import exact_key, stems
from wardgraph.support.errors import InputError

UNLINKED = "unlinked"  # the term is an entity with no concept
IGNORED = "ignore"  # the term is no entity


class Corrections(NamedTuple):
    path: Path | None
    terms: list[str]  # as written
    targets: dict[str, str]  # by a term's exact key: a concept's id or name, UNLINKED or IGNORED

    def target(self, term: Term) -> str | None:
        """A row may name the words of the note, their expansion or a code."""
        if not self.targets:
            return None
        return self.targets.get(exact_key(stems(term.text))) or self.targets.get(exact_key(stems(term.sense)))


def read_corrections(path: Path | None) -> Corrections:
    if path is None:
        return Corrections(None, [], {})
    from wardgraph.support.tables import read_table

    table = read_table(path, required=["term", "concept"], optional=[])
    terms = []
    targets: dict[str, str] = {}
    for row, cells in enumerate(zip(table["term"], table["concept"], strict=True), start=2):
        term, concept = (cell.strip() if isinstance(cell, str) else "" for cell in cells)
        if not term and not concept:
            continue
        key = exact_key(stems(term))
        if not key or not concept:
            raise InputError(
                f"Row {row} of {path} lacks a term or a concept; write "
                f"an id, a name, {UNLINKED} or {IGNORED}."
            )
        target = concept.lower() if concept.lower() in (UNLINKED, IGNORED) else concept
        if targets.setdefault(key, target) != target:
            raise InputError(
                f"Row {row} of {path} gives an earlier term another concept; keep one of the two."
            )
        terms.append(term)
    return Corrections(path, terms, targets)
