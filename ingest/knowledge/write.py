"""Sends the difference between the merged sources and the graph."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import VECTORS
from wardgraph.ingest.ledger import Change, Ledger
from wardgraph.support.progress import progress

CONCEPTS_A_BATCH = 5_000
BUNDLES_A_DELETION = 500
EDGES_A_BATCH = 20_000
TAILS_A_TILE = 512


def plan(ledger: Ledger) -> tuple[Change, Change]:
    """Edges are compared in bundles: those of one source and type that start at one concept."""
    ledger.db.execute("""
        CREATE OR REPLACE TEMP TABLE merged_bundles AS
        SELECT concat_ws(chr(31), source, type, a.id) AS key, source, type, head, count(*) AS size,
            bit_xor(b.digest) AS digest
        FROM merged_edges JOIN merged_places a ON a.place = head
        JOIN (SELECT place, md5_number_lower(id) AS digest FROM merged_places) b ON b.place = tail
        GROUP BY source, type, head, a.id
    """)
    concepts = ledger.plan(
        "concept", "SELECT id AS key, md5_number_lower(merged_concepts::TEXT) AS digest FROM merged_concepts"
    )
    # A deleted node takes its vectors with it, even if it returns before they are next compared.
    ledger.db.execute(f"""
        DELETE FROM written WHERE kind IN {VECTORS}
            AND key IN (SELECT key FROM {concepts.table} WHERE digest IS NULL)
    """)
    return concepts, ledger.plan("concept_edges", "SELECT key, digest FROM merged_bundles")


def content_digest(ledger: Ledger, *kinds: str) -> str:
    """Of what the graph holds of those kinds."""
    digests = "SELECT bit_xor(md5_number_lower(concat_ws(' ', key, digest))) FROM written WHERE kind IN ?"
    return f"{ledger.value(digests, [list(kinds)]) or 0:016x}"


def count_changes(ledger: Ledger, concepts: Change, edges: Change) -> dict[str, int]:
    counts = {
        "concepts written": concepts.to_write,
        "concepts removed": concepts.gone,
        "knowledge edges written": ledger.value(
            f"SELECT sum(size) FROM merged_bundles SEMI JOIN {edges.table} USING (key)"
        ),
        "concepts with edges replaced or removed": ledger.value(
            f"SELECT count(DISTINCT split_part(key, chr(31), -1)) FROM {edges.table} WHERE stale"
        ),
    }
    return {name: int(count) for name, count in counts.items() if count}


def write(ledger: Ledger, graph: Graph, concepts: Change, edges: Change) -> None:
    _delete_edges(ledger, graph, edges)
    gone = f"SELECT key FROM {concepts.table} WHERE digest IS NULL"
    graph.write_batches("knowledge.delete_concepts", ledger.stream(gone, CONCEPTS_A_BATCH))
    if concepts.to_write:
        changed = f"""
            SELECT concepts FROM (
                SELECT * REPLACE (nullif(obsolete, false) AS obsolete) FROM merged_concepts
                SEMI JOIN {concepts.table} ON key = id
            ) concepts ORDER BY id
        """
        with progress("Writing concepts", concepts.to_write) as advance:
            graph.write_batches(
                "knowledge.write_concepts", ledger.stream(changed, CONCEPTS_A_BATCH), advance=advance
            )
    ledger.finish(concepts)
    if edges.to_write:
        _create_edges(ledger, graph, edges)
    ledger.finish(edges)


def _delete_edges(ledger: Ledger, graph: Graph, edges: Change) -> None:
    stale = f"""
        SELECT split_part(key, chr(31), -1) AS head, list(split(key, chr(31))[:2]) FROM {edges.table}
        WHERE stale GROUP BY head ORDER BY head
    """
    for rows in ledger.stream(stale, BUNDLES_A_DELETION):
        while graph.write("knowledge.delete_edges", rows=rows, limit=EDGES_A_BATCH)[0][0] == EDGES_A_BATCH:
            pass


def _create_edges(ledger: Ledger, graph: Graph, edges: Change) -> None:
    """CREATE is much quicker than MERGE, and safe: any earlier copy of these bundles was deleted."""
    db = ledger.db
    changed = f"(FROM merged_bundles SEMI JOIN {edges.table} USING (key))"
    ids = db.execute("SELECT id FROM merged_places ORDER BY place").fetchnumpy()["id"]
    kinds = f"""
        SELECT source, type, row_number() OVER (ORDER BY source, type) - 1 AS kind
        FROM {changed} GROUP BY source, type
    """
    names = [(source, type) for source, type, _ in db.execute(f"{kinds} ORDER BY kind").fetchall()]
    with progress("Writing edges", ledger.value(f"SELECT sum(size) FROM {changed}")) as advance:
        # Neo4j's cost grows with the nodes that a transaction touches, so each batch keeps to a few tails.
        kind, head, tail = (
            db.execute(f"""
            SELECT kind::INT, head, tail FROM merged_edges SEMI JOIN {changed} USING (source, type, head)
            JOIN ({kinds}) USING (source, type) ORDER BY kind, tail // {TAILS_A_TILE}, head, tail
        """)
            .fetchnumpy()
            .values()
        )

        def batches() -> Iterator[list[Any]]:
            for first in range(0, len(kind), EDGES_A_BATCH):
                batch = slice(first, first + EDGES_A_BATCH)
                yield _bundled(kind[batch], head[batch], tail[batch], ids, names)
                advance(len(kind[batch]))

        graph.write_batches("knowledge.create_edges", batches())


def _bundled(
    kinds: np.ndarray, heads: np.ndarray, tails: np.ndarray, ids: np.ndarray, names: list[tuple[str, str]]
) -> list[Any]:
    """Each concept is named, and so looked up, once in a batch."""
    used, ends = np.unique(np.concatenate([heads, tails]), return_inverse=True)
    own_heads, own_tails = ends.reshape(2, -1).tolist()
    starts = np.flatnonzero(np.diff(kinds, prepend=-1) | np.diff(heads, prepend=-1)).tolist()
    bundles = [
        [*names[kinds[first]], own_heads[first], own_tails[first:last]]
        for first, last in pairwise([*starts, len(heads)])
    ]
    return [ids[used].tolist(), bundles]
