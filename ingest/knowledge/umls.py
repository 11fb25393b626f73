"""Reads the user's licensed UMLS Metathesaurus files, keeping only the chosen rows of each block."""

import html
import re
from collections.abc import Iterable
from pathlib import Path

from wardgraph.ingest.knowledge import rrf
from wardgraph.ingest.knowledge import umls_schema as schema
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.ingest.knowledge.tables import Staging
from wardgraph.ingest.knowledge.umls_relations import stage_edges
from wardgraph.ingest.ledger import parts
from wardgraph.language.curies import normal_prefix
from wardgraph.language.semantic_types import SEMANTIC_TYPES
from wardgraph.support.errors import InputError
from wardgraph.support.sql import Database, literal

RANK = 1
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(\s+[\w-]+=(\"[^\"]*\"|'[^']*'|[^\s>]+))*\s*/?>")


def files(source: KnowledgeSource) -> list[Path]:
    return list(_find(source.location).values())


def read(source: KnowledgeSource, staging: Staging) -> None:
    read_folder(source.location, source, staging)


def chosen_types(source: KnowledgeSource) -> list[str] | None:
    """None stands for all."""
    if source.semantic_types == "clinical":
        return [type for kind in schema.CLINICAL_KINDS for type in SEMANTIC_TYPES[kind].split()]
    return None if source.semantic_types == "all" else list(source.semantic_types)


def read_folder(folder: Path, source: KnowledgeSource, staging: Staging) -> None:
    db, found = staging.db, _find(folder)
    usable = f"SUPPRESS = 'N' AND {_among('SAB', source.vocabularies)}"
    rrf.load(db, "MRSTY", found["MRSTY"], f"SELECT {_number('CUI')} AS cui, TUI AS type FROM rrf")
    _choose_by_type(db, source)
    rrf.load(
        db,
        "MRCONSO",
        found["MRCONSO"],
        f"""
        SELECT {_number("CUI")} AS cui, SAB AS vocabulary, LAT AS language,
            CASE WHEN {usable} AND {_among("LAT", source.languages)} THEN nullif(trim(STR), '') END AS text,
            CASE WHEN {_among("SAB", schema.CODED_VOCABULARIES)} AND rrf.CODE NOT IN ('', 'NOCODE')
                THEN rrf.CODE END AS own_code,
            (4 * (TS <> 'P')::INT + 2 * (STT <> 'PF')::INT + (ISPREF <> 'Y')::INT)::TINYINT AS preference
        FROM rrf SEMI JOIN umls_chosen ON umls_chosen.cui = {_number("rrf.CUI")}
        WHERE coalesce(text, own_code) IS NOT NULL
            AND ({usable} OR SUPPRESS = 'N' AND {_among("SAB", schema.JOINING_VOCABULARIES)})
        """,
    )
    _check_choices(db, folder, source)
    db.execute("DELETE FROM umls_chosen WHERE cui NOT IN (SELECT cui FROM MRCONSO WHERE text IS NOT NULL)")
    definitions = f"SELECT {_number('CUI')} AS cui, SAB AS vocabulary, DEF AS text FROM rrf WHERE {usable}"
    rrf.load(db, "MRDEF", found.get("MRDEF"), f"FROM ({definitions}) SEMI JOIN umls_chosen USING (cui)")
    _stage_terms(staging, source)
    # A row says what its second concept is to its first.
    rrf.load(
        db,
        "MRREL",
        found.get("MRREL"),
        f"""
        SELECT DISTINCT head, relation, tail FROM (
            SELECT {_number("CUI2")} AS head, coalesce(nullif(lower(RELA), ''), REL) AS relation,
                {_number("CUI1")} AS tail
            FROM rrf WHERE {usable} AND CUI1 <> CUI2 AND NOT {_among("REL", schema.NO_EDGE)}
                AND (RELA <> '' OR {_among("REL", schema.HIERARCHY)})
        ) SEMI JOIN umls_chosen a ON a.cui = head SEMI JOIN umls_chosen b ON b.cui = tail
        """,
    )
    stage_edges(staging)
    merges = f"SELECT CUI1, CUI2 FROM rrf SEMI JOIN umls_chosen ON cui = {_number('CUI2')} WHERE REL = 'SY'"
    rrf.load(db, "MRCUI", found.get("MRCUI"), merges)
    staging.add("retired", "SELECT 'UMLS:' || CUI1 AS id, 'UMLS:' || CUI2 AS replaced_by FROM MRCUI")
    for table in (*rrf.COLUMNS, "umls_chosen"):
        db.execute(f"DROP TABLE IF EXISTS {table}")


def _find(folder: Path) -> dict[str, Path]:
    found = {
        name: file
        for place in (folder / "META", folder)
        for name in rrf.COLUMNS
        for suffix in (".RRF.gz", ".RRF")
        if (file := place / f"{name}{suffix}").is_file()
    }
    for name in ("MRCONSO", "MRSTY"):
        if name not in found:
            raise InputError(
                f"{folder} holds no {name}.RRF. Give the META folder of a UMLS release as `path`."
            )
    return found


def _number(cui: str) -> str:
    return f"try_cast(substr({cui}, 2) AS INT)"


def _list(values: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, values))}]"


def _among(column: str, values: Iterable[str] | None) -> str:
    return f"{column} IN ({', '.join(map(literal, values))})" if values else "true"


def _choose_by_type(db: Database, source: KnowledgeSource) -> None:
    kinds = " ".join(
        f"WHEN bool_or({_among('type', types.split())}) THEN '{kind}'"
        for kind, types in SEMANTIC_TYPES.items()
    )
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE umls_chosen AS
        SELECT cui, CASE {kinds} ELSE 'Other' END AS kind FROM MRSTY WHERE cui IS NOT NULL
        GROUP BY cui HAVING bool_or({_among("type", chosen_types(source))})
    """)


def _check_choices(db: Database, folder: Path, source: KnowledgeSource) -> None:
    """A misspelt choice would silently leave a vocabulary out."""
    present = {name for (name,) in db.execute("SELECT DISTINCT vocabulary FROM MRCONSO").fetchall()}
    if source.format == "umls" and (missing := sorted(set(source.vocabularies) - present)):
        raise InputError(
            f"{folder} has no term of {missing[0]} in the chosen languages and semantic types. "
            "Correct `vocabularies`: SNOMED CT is SNOMEDCT_US, and MeSH is MSH."
        )


def _stage_terms(staging: Staging, source: KnowledgeSource) -> None:
    db = staging.db
    prefixes = " ".join(f"WHEN '{name}' THEN '{normal_prefix(name)}:'" for name in schema.CODED_VOCABULARIES)
    # MRDEF has no column for the language, but a translation's name ends in it: MSHSPA.
    language = "coalesce(nullif(regexp_extract(vocabulary, '^(?:MSH|MDR|SCT)(...)$', 1), ''), 'ENG')"
    defining = f"list_position({_list(schema.DEFINING_VOCABULARIES)}, vocabulary)"
    preferred = f"list_position({_list(source.languages)}, language), preference"
    for mine in parts(db, "umls_chosen", "cui"):
        definitions = db.execute(f"""
            SELECT cui, arg_min(text, ({defining}, vocabulary, text))
            FROM MRDEF WHERE {mine} AND {_among(language, source.languages)} GROUP BY cui
        """).fetchall()
        staging.add(
            "terms",
            f"""
            SELECT {RANK} AS rank, printf('UMLS:C%07d', cui) AS id, name, kind, synonyms, xrefs,
                xrefs AS equivalents, semantic_types, definition
            FROM (
                SELECT cui, arg_min(text, ({preferred}, text)) AS name,
                    list_distinct(list(text)) AS synonyms,
                    list_distinct(list(CASE vocabulary {prefixes} END || split_part(own_code, ':', -1)))
                        AS xrefs
                FROM MRCONSO WHERE {mine} GROUP BY cui
            ) JOIN umls_chosen USING (cui)
            JOIN (SELECT cui, list(type) AS semantic_types FROM MRSTY WHERE {mine} GROUP BY cui) USING (cui)
            LEFT JOIN (SELECT unnest(?::INT[]) AS cui, unnest(?::TEXT[]) AS definition) USING (cui)
            """,
            [[cui for cui, _ in definitions], [_plain(text) for _, text in definitions]],
        )


def _plain(text: str) -> str | None:
    return " ".join(html.unescape(_TAG.sub(" ", text)).split()) or None
