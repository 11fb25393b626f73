"""Loading a synthetic kg.csv of PrimeKG's full size, against pandas and batched UNWIND MERGE.

python benchmarks/knowledge.py [SCALE ...]

Each loader gets a new server. Vectors are left out. Ours also writes the ledger and a full-text index.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import seconds
from knowledge_files import write_primekg
from knowledge_server import counts, project
from stock import in_batches

from wardgraph.ingest.knowledge.load import sync_knowledge
from wardgraph.ingest.knowledge.settings import KnowledgeSource

BATCH = 10_000


def baseline(path, driver, threads):
    """With the uniqueness constraint in place, and each edge's mirror image dropped."""
    rows = pd.read_csv(path, dtype={"x_id": str, "y_id": str})
    nodes = rows.drop_duplicates("x_index")[["x_index", "x_id", "x_type", "x_name", "x_source"]]
    merge_nodes = """MERGE (n:Concept {id: row[0]})
        SET n.code = row[1], n.kind = row[2], n.name = row[3], n.source = row[4]"""
    in_batches(driver, merge_nodes, nodes.to_numpy().tolist(), BATCH)
    once = rows[rows.x_index < rows.y_index]
    for (relation, label), edges in once.groupby(["relation", "display_relation"]):
        merge_edges = f"""MATCH (a:Concept {{id: row[0]}}), (b:Concept {{id: row[1]}})
            MERGE (a)-[r:`{relation} {label}`]->(b) SET r.source = 'primekg'"""
        in_batches(driver, merge_edges, edges[["x_index", "y_index"]].to_numpy().tolist(), BATCH, threads)


def main(scale):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kg.csv")
        nodes, edges = write_primekg(path, scale)
        print(f"Synthetic kg.csv: {nodes:,} nodes, {2 * edges:,} rows, {path.stat().st_size / 1e6:,.0f} MB")
        sources = [KnowledgeSource(format="primekg", path=path)]

        def checked(label, driver, load, *arguments):
            taken = seconds(load, *arguments)
            assert counts(driver) == (nodes, edges)
            print(f"{label}: {taken:.1f} s", flush=True)
            return taken

        with project() as (ledger, graph, driver, cache):
            driver.execute_query(
                "UNWIND range(1, 1000) AS n CREATE (:Patient {key: n})-[:HAD_STAY]->(:Stay {key: n})"
            )
            ours = checked(
                "wardgraph, beside patients", driver, sync_knowledge, ledger, graph, sources, cache
            )
            checked("wardgraph, nothing new", driver, sync_knowledge, ledger, graph, sources, cache)
        for threads in (1, 2):
            with project() as (_, _, driver, _):
                plain = checked(
                    f"pandas and UNWIND MERGE, {threads} writing", driver, baseline, path, driver, threads
                )
            print(f"  {plain / ours:.1f} times ours")


if __name__ == "__main__":
    for scale in map(float, sys.argv[1:] or (0.02, 1)):
        main(scale)
