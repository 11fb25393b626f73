"""Reads an ontology in OBO format: Mondo, HPO, the Disease Ontology and their like."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from wardgraph.ingest.knowledge.opening import opened
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.ingest.knowledge.tables import Staging
from wardgraph.language.curies import normal_curie

Stanza = defaultdict[str, list[str]]
RANK = 0
EQUIVALENT = 'source="MONDO:equivalentTo"'
KINDS = {
    "MONDO": "Disease",
    "DOID": "Disease",
    "HP": "Phenotype",
    "SYMP": "Phenotype",
    "UBERON": "Anatomy",
    "MAXO": "Procedure",
    "biological_process": "BiologicalProcess",
    "molecular_function": "MolecularFunction",
    "cellular_component": "CellularComponent",
}
PHENOTYPIC_ABNORMALITY = "HP:0000118"
DISEASE_CHARACTERISTIC = "MONDO:0021125"

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"([^\[{!]*)')
_BEFORE_COMMENT = re.compile(r"(?:[^\\\s]|\\.|\s(?!!\s|\{\w[\w:]*=))*")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "W": " "}
_DISTRUSTED_SYNONYM = re.compile("obsolete|deprecated|dubious|ambiguous|exclude", re.IGNORECASE)


def files(source: KnowledgeSource) -> list[Path]:
    return [source.location]


def read(source: KnowledgeSource, staging: Staging) -> str | None:
    """Returns the release that the file names."""
    path = source.location
    header, terms = _own_terms(path)
    live = {id: stanza for id, stanza in terms.items() if _text(stanza, "is_obsolete") != "true"}
    parents = {id: _ids(stanza["is_a"]) for id, stanza in live.items()}
    qualified = any(EQUIVALENT in xref for stanza in live.values() for xref in stanza["xref"])
    not_conditions = _not_conditions(parents)
    rows = []
    for id, stanza in live.items():
        usual = KINDS.get(id.partition(":")[0]) or KINDS.get(_text(stanza, "namespace") or "", "Other")
        kind = "Other" if id in not_conditions else source.kind or usual
        rows.append(_term(id, stanza, qualified) | {"kind": kind})
    retired = [
        {"id": id, "replaced_by": successor}
        for id, stanza in terms.items()
        if id not in live
        for successor in [*_ids(stanza["replaced_by"]), None]
    ]
    retired += [
        {"id": former, "replaced_by": id}
        for id, stanza in live.items()
        for former in _ids(stanza["alt_id"])
        if former not in live and not (former in terms and terms[former]["replaced_by"])
    ]
    staging.add_rows("terms", rows)
    staging.add_rows("retired", retired)
    staging.add_rows(
        "edges",
        [
            {"type": "IS_A", "head": id, "tail": parent, "directed": True}
            for id, own in parents.items()
            for parent in own
        ],
    )
    return _text(header, "data-version")


def _own_terms(path: Path) -> tuple[Stanza, dict[str, Stanza]]:
    """The header, and the terms without those that the file imports from other ontologies."""
    with opened(path) as file, TextIOWrapper(file, encoding="utf-8-sig") as lines:
        (_, header), *stanzas = _stanzas(lines)
    terms: dict[str, Stanza] = {}
    for title, stanza in stanzas:
        if title == "[Term]" and (ids := _ids(stanza["id"])):
            # The format lets several stanzas describe one term.
            term = terms.setdefault(ids[0], defaultdict(list))
            for tag, values in stanza.items():
                term[tag] += values
    prefix = re.split("[./]", _text(header, "ontology") or "")[0].upper() + ":"
    return header, {id: stanza for id, stanza in terms.items() if id.startswith(prefix)} or terms


def _stanzas(lines: Iterable[str]) -> Iterator[tuple[str, Stanza]]:
    title = ""
    stanza: Stanza = defaultdict(list)
    for line in lines:
        if line.startswith("["):
            yield title, stanza
            title, stanza = line.strip(), defaultdict(list)
        else:
            tag, _, value = line.partition(":")
            if value := value.strip():
                stanza[tag.strip()].append(value)
    yield title, stanza


def _term(id: str, stanza: Stanza, qualified: bool) -> dict[str, Any]:
    """In a `qualified` file, only marked cross-references are equivalences."""
    exact: list[str] = []
    related: list[str] = []
    for text, tags in _quoted(stanza["synonym"]):
        trusted = tags.split()[:1] == ["EXACT"] and not _DISTRUSTED_SYNONYM.search(tags)
        (exact if trusted else related).append(text)
    xrefs = _ids(stanza["xref"])
    return {
        "rank": RANK,
        "id": id,
        "name": _text(stanza, "name"),
        "synonyms": exact,
        "related_synonyms": related,
        "xrefs": xrefs,
        "equivalents": _ids(xref for xref in stanza["xref"] if EQUIVALENT in xref) if qualified else xrefs,
        "definition": next((text for text, _ in _quoted(stanza["def"])), None),
    }


def _not_conditions(parents: dict[str, list[str]]) -> set[str]:
    """Modifiers, modes of inheritance and frequencies, which nobody has in the way that they have a fever."""
    children = defaultdict(list)
    for child, own in parents.items():
        for parent in own:
            children[parent].append(child)

    def below(root: str) -> set[str]:
        found, edge = set(), {root}
        while edge:
            found |= edge
            edge = {child for id in edge for child in children[id]} - found
        return found

    hpo = {id for id in parents if id.startswith("HP:")} if PHENOTYPIC_ABNORMALITY in parents else set()
    return (hpo - below(PHENOTYPIC_ABNORMALITY)) | below(DISEASE_CHARACTERISTIC)


def _ids(values: Iterable[str]) -> list[str]:
    return [curie for value in values if (curie := normal_curie(_unescaped(value.split()[0])))]


def _text(stanza: Stanza, tag: str) -> str | None:
    match = _BEFORE_COMMENT.match(stanza[tag][0]) if stanza[tag] else None
    return _unescaped(match[0].strip()) if match else None


def _quoted(values: list[str]) -> list[tuple[str, str]]:
    """Each value's text, and the scope and type that follow it."""
    matches = filter(None, map(_QUOTED.match, values))
    return [(text, match[2]) for match in matches if (text := _unescaped(match[1]).strip())]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text) if "\\" in text else text
