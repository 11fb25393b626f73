"""Turns MRREL's rows, where each relation also appears inverted, into one edge each."""

import re
from difflib import SequenceMatcher

from wardgraph.ingest.knowledge.tables import Staging
from wardgraph.ingest.knowledge.umls_schema import RELATIONS, RESERVED
from wardgraph.support.sql import Database

_NAMED = {relation for _, *pair in RELATIONS for relation in pair}


def stage_edges(staging: Staging) -> None:
    """Reads the table MRREL (head, relation, tail), whose ends are the numbers in CUIs."""
    db = staging.db
    db.execute("CREATE OR REPLACE TEMP TABLE MRREL AS SELECT DISTINCT * FROM MRREL")
    readings = {}
    for type, forward, inverse in (*RELATIONS, *_other_relations(db)):
        readings[inverse] = (type, True, forward != inverse)
        readings[forward] = (type, False, forward != inverse)
    staging.add(
        "edges",
        """
        SELECT type, printf('UMLS:C%07d', a) AS head, printf('UMLS:C%07d', b) AS tail, directed FROM (
            SELECT DISTINCT type, if(inverted, tail, head) AS a, if(inverted, head, tail) AS b, directed
            FROM MRREL JOIN (
                SELECT unnest(?) AS relation, unnest(?) AS type, unnest(?) AS inverted, unnest(?) AS directed
            ) USING (relation)
        )
        """,
        [list(readings), *zip(*readings.values(), strict=True)],
    )


def _other_relations(db: Database) -> list[tuple[str, str, str]]:
    """UMLS has too many to list. A relation's inverse is the one that mirrors most of its rows."""
    other = "(FROM MRREL WHERE relation NOT IN $named)"
    named = {"named": list(_NAMED)}
    sizes = dict(db.execute(f"SELECT relation, count(*) FROM {other} GROUP BY ALL", named).fetchall())
    mirrors = db.execute(
        f"""
        SELECT a.relation, b.relation, count(*)
        FROM {other} a JOIN {other} b ON a.head = b.tail AND a.tail = b.head
        WHERE a.relation <= b.relation GROUP BY ALL
        """,
        named,
    ).fetchall()
    candidates = [
        (2 * shared / (sizes[a] + sizes[b]), SequenceMatcher(None, a, b).ratio(), a, b)
        for a, b, shared in mirrors
        if 2 * shared >= min(sizes[a], sizes[b])
    ]
    unpaired, pairs = set(sizes), []
    for _, _, a, b in sorted(candidates, reverse=True):
        if unpaired >= {a, b}:
            unpaired -= {a, b}
            pairs.append(sorted((a, b), key=_passivity))
    pairs += [[relation, f"inverse of {relation}"] for relation in unpaired]
    return [(_type(forward), forward, inverse) for forward, inverse in pairs]


def _passivity(relation: str) -> tuple[bool, bool, bool, str]:
    return (
        relation.startswith("inverse_"),
        not relation.startswith("has_"),
        relation.endswith(("_by", "_of")),
        relation,
    )


def _type(relation: str) -> str:
    type = re.sub(r"[^A-Z0-9]+", "_", relation.upper())
    return f"UMLS_{type}" if type in RESERVED else type
