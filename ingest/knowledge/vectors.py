"""Keeps one vector property of the concepts, and its index, in step with a query over the ledger."""

from collections.abc import Callable
from typing import Any

from wardgraph.graph.connection import Graph
from wardgraph.ingest.ledger import Ledger
from wardgraph.support.progress import progress

VECTORS_A_BATCH = 1_000
VECTORS_A_PART = 20_000  # a killed run keeps its finished parts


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
        with progress(f"Writing {property}", change.to_write) as advance:
            for first in range(0, change.to_write, VECTORS_A_PART):
                part = f"FROM vector_inputs WHERE rowid >= {first} AND rowid < {first + VECTORS_A_PART}"
                ids, inputs = zip(*db.execute(f"SELECT key, input {part}").fetchall(), strict=True)
                vectors = make(list(inputs))
                rows = (
                    list(
                        zip(
                            ids[at : at + VECTORS_A_BATCH],
                            vectors[at : at + VECTORS_A_BATCH].tolist(),
                            strict=True,
                        )
                    )
                    for at in range(0, len(ids), VECTORS_A_BATCH)
                )
                graph.write_batches("vectors.write_concept_vectors", rows, advance=advance, property=property)
                ledger.finish(change, f"key IN (SELECT key {part})")
    db.execute("DROP TABLE vector_inputs")
    if total:
        # Neo4j fills a new index in the background. No step of a run reads it, so none waits.
        graph.write(f"vectors.create_{property}_index")
    return change.to_write + change.gone
