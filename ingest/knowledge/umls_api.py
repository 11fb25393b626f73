"""Reads the neighbourhood of chosen concepts from the UMLS REST API. Only ids and the user's key are sent.

The answers are written as RRF files, so that they take the same path as a licensed release.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from wardgraph.ingest.knowledge import rrf, umls
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.ingest.knowledge.tables import Staging
from wardgraph.ingest.knowledge.umls_schema import HIERARCHY, NO_EDGE
from wardgraph.support.errors import InputError

if TYPE_CHECKING:
    from wardgraph.ingest.knowledge.umls_client import UmlsClient

MOST_CONCEPTS = 10_000  # about an hour of requests
Rows = defaultdict[str, list[dict[str, str]]]


def files(source: KnowledgeSource) -> list[Path]:
    return []


def read(source: KnowledgeSource, staging: Staging) -> None:
    from wardgraph.ingest.knowledge.umls_client import UmlsClient

    with UmlsClient(source.url, source.release, staging.cache) as client:
        rows = _neighbourhood(client, source)
    with tempfile.TemporaryDirectory() as folder:
        for name, columns in rrf.COLUMNS.items():
            with Path(folder, f"{name}.RRF").open("w", encoding="utf-8") as file:
                for row in rows[name]:
                    fields = ({"SUPPRESS": "N", **row}.get(column) or "" for column in columns.split())
                    print(
                        *(" ".join(field.replace("|", " ").split()) for field in fields),
                        "",
                        sep="|",
                        file=file,
                    )
        umls.read_folder(Path(folder), source, staging)


def _neighbourhood(client: UmlsClient, source: KnowledgeSource) -> Rows:
    rows: Rows = defaultdict(list)
    seen = {cui.removeprefix("UMLS:") for cui in source.concepts}
    ring = set(seen)
    for distance in range(source.hops + 1):
        beyond = set()
        for cui in sorted(ring):
            described = _describe(client, source, cui, rows)
            if not (described or distance):
                raise InputError(
                    f"UMLS {source.release} has no concept {cui} of the chosen semantic types. "
                    'Correct `concepts`, or set semantic_types = "all".'
                )
            if described and distance < source.hops:
                beyond |= _relate(client, source, cui, rows)
            if len(seen | beyond) > MOST_CONCEPTS:
                raise InputError(
                    f"The neighbourhood has over {MOST_CONCEPTS:,} concepts. Lower `hops`, "
                    "choose `vocabularies`, "
                    'or use the UMLS files with format = "umls".'
                )
        ring = beyond - seen
        seen |= ring
    return rows


def _describe(client: UmlsClient, source: KnowledgeSource, cui: str, rows: Rows) -> bool:
    """False if the concept is unknown or of no chosen type."""
    concept = client.one(f"CUI/{cui}")
    types = [_last(type["uri"]) for type in concept.get("semanticTypes", ())]
    if not set(types).intersection(umls.chosen_types(source) or types):
        return False
    rows["MRSTY"] += [{"CUI": cui, "TUI": type} for type in types]
    for language in source.languages:
        rows["MRCONSO"] += [
            {
                "CUI": cui,
                "LAT": language,
                "TS": "P" if atom["name"] == concept["name"] else "S",
                "SAB": atom["rootSource"],
                "CODE": _last(atom["code"]),
                "STR": atom["name"],
            }
            for atom in client.all(f"CUI/{cui}/atoms", language=language)
        ]
    if concept.get("definitions") != "NONE":
        definitions = client.all(f"CUI/{cui}/definitions")
        rows["MRDEF"] += [{"CUI": cui, "SAB": one["rootSource"], "DEF": one["value"]} for one in definitions]
    return True


def _relate(client: UmlsClient, source: KnowledgeSource, cui: str, rows: Rows) -> set[str]:
    """Returns the related concepts."""
    related = set()
    for relation in client.all(f"CUI/{cui}/relations", sabs=",".join(source.vocabularies)):
        label, name = relation["relationLabel"], relation.get("additionalRelationLabel") or ""
        is_edge = label not in NO_EDGE and (name or label in HIERARCHY)
        if is_edge and (other := _concept_at(client, relation["relatedId"])):
            related.add(other)
            # The API says what the asked concept is to the other, and MRREL what the second is to the first.
            rows["MRREL"].append(
                {"CUI1": other, "REL": label, "CUI2": cui, "RELA": name, "SAB": relation["rootSource"]}
            )
    return related


def _concept_at(client: UmlsClient, address: str) -> str | None:
    """A relation leads to a concept, an atom or a code. The address's own host is never asked."""
    path = address.partition("/content/")[2].partition("/")[2]
    if path.startswith("CUI/"):
        return _last(path)
    if not path.startswith(("AUI/", "source/")):
        return None
    atom = client.one(path if path.startswith("AUI/") else f"{path}/atoms/preferred")
    return _last(atom["concept"]) if atom else None


def _last(address: str) -> str:
    return address.rpartition("/")[2]
