"""Keeps one vector property of the concepts, and its index, in step with a query over the ledger."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from wardgraph.graph.connection import Graph
from wardgraph.ingest.ledger import Ledger
from wardgraph.support.batches import batches
from wardgraph.support.progress import progress

VECTORS_A_BATCH = 1_000
VECTORS_A_PART = 5_000  # a killed run keeps its finished parts


def sync_vectors(
    ledger: Ledger, graph: Graph, property: str, space: str, wanted: str, make: Callable[[list[Any]], Any]
) -> int:
    """`wanted` has the columns id and input. `make` turns inputs into rows of vectors, in the named `space`.

    Returns the number of concepts whose vector was written or removed.
    """
    db = ledger.db
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE vector_inputs AS
        SELECT id AS key, input, md5_number_lower(? || input::TEXT) AS digest FROM ({wanted})""",
        [space],
    )
    total = ledger.value("SELECT count(*) FROM vector_inputs")
    with ledger.transaction():
        change = ledger.plan(property, "SELECT key, digest FROM vector_inputs")
    if change:
        ledger.begin_writing(graph)
        # Building anew is quicker than replacing most entries, and an index holds vectors of one length.
        if change.to_write * 2 >= total:
            graph.write(f"vectors.drop_{property}_index")
        gone = ledger.stream(f"SELECT key FROM {change.table} WHERE digest IS NULL", VECTORS_A_PART)
        graph.write_batches("vectors.remove_concept_vectors", gone, property=property)
        ledger.finish(change, "digest IS NULL")
        pending = f"SELECT key, input FROM vector_inputs SEMI JOIN {change.table} USING (key) ORDER BY key"
        db.execute(f"CREATE OR REPLACE TEMP TABLE vector_inputs AS {pending}")
        parts = [
            f"FROM vector_inputs WHERE rowid >= {first} AND rowid < {first + VECTORS_A_PART}"
            for first in range(0, change.to_write, VECTORS_A_PART)
        ]

        def made(rows: list[Any]) -> Iterator[tuple[str, list[float]]]:
            vectors = make([each for _, each in rows])
            return ((key, vector.tolist()) for (key, _), vector in zip(rows, vectors, strict=True))

        inputs = (db.execute(f"SELECT key, input {part}").fetchall() for part in parts)
        # The next part is made while this one is written.
        with progress(f"Writing {property}", change.to_write) as advance, ThreadPoolExecutor(1) as pool:
            for part, rows in zip(parts, pool.map(made, inputs, buffersize=1), strict=True):
                some = batches(rows, VECTORS_A_BATCH)
                graph.write_batches("vectors.write_concept_vectors", some, advance=advance, property=property)
                ledger.finish(change, f"key IN (SELECT key {part})")
    db.execute("DROP TABLE vector_inputs")
    if total:
        # Neo4j fills a new index in the background. No step of a run reads it, so none waits.
        graph.write(f"vectors.create_{property}_index")
    return change.to_write + change.gone
