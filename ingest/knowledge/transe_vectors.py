"""Trains TransE on the ledger's curated edges, which hold no patient, and stores it on the nodes."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wardgraph.graph.artefacts import Artefact
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import set_meta
from wardgraph.ingest.knowledge.merge import merged
from wardgraph.ingest.knowledge.settings import TransESettings
from wardgraph.ingest.knowledge.tables import registered
from wardgraph.ingest.knowledge.term_vectors import Fitted, sync_term_vectors
from wardgraph.ingest.knowledge.vectors import sync_vectors
from wardgraph.ingest.knowledge.write import content_digest
from wardgraph.ingest.ledger import Ledger
from wardgraph.support.caches import cache_entry
from wardgraph.support.digests import code_digest, fingerprint
from wardgraph.support.files import private_folder, replacing
from wardgraph.support.progress import log, progress
from wardgraph.support.sql import Database

EQUIVALENCES = ("SAME_AS", "TWIN_OF")
TEST_TRIPLES = 500
MOST_EPOCHS, FEWEST_EPOCHS, STEPS = 50, 10, 50_000_000  # unless `epochs` is set
_FILE = "transe.npz"


class Triples(NamedTuple):
    ids: list[str]
    relations: list[str]
    rows: np.ndarray  # head, relation and tail, as places in those lists

    def split(self, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        from wardgraph.embeddings.transe.model import hold_out

        return hold_out(
            self.rows, [row for row, name in enumerate(self.relations) if name in EQUIVALENCES], size, seed
        )


def sync_transe(
    ledger: Ledger, graph: Graph, folder: Path, cache: Path, settings: TransESettings
) -> dict[str, int]:
    """Trains only for edges and settings that no project with this `cache` has had. Terms follow."""
    file, artefact = folder / _FILE, Artefact(graph, "knowledge/transe", settings.model_dump_json())
    counts = {}
    if not (artefact.is_current() and file.exists()):
        artefact.discard()
        counts["concept vectors"] = _sync_concepts(ledger, graph, file, cache, settings)
        artefact.record()
    counts |= sync_term_vectors(graph, lambda: read_fitted(folder))
    return {name: count for name, count in counts.items() if count}


def read_triples(db: Database) -> Triples:
    """The merged edges in a fixed order. One without a direction counts both ways."""
    db.execute("""
        CREATE OR REPLACE TEMP TABLE triples AS
        SELECT head, type, tail FROM merged_edges
        UNION SELECT tail, type, head FROM merged_edges WHERE NOT directed
    """)
    linked = """
        SELECT place, id, row_number() OVER (ORDER BY place) - 1 AS number FROM merged_places
        WHERE place IN (SELECT head FROM triples UNION SELECT tail FROM triples)
    """
    types = "SELECT type, row_number() OVER (ORDER BY type) - 1 AS number FROM triples GROUP BY type"
    columns = db.execute(f"""
        WITH linked AS ({linked})
        SELECT a.number::INT AS head, types.number::INT AS relation, b.number::INT AS tail
        FROM triples JOIN ({types}) types USING (type)
        JOIN linked a ON a.place = triples.head JOIN linked b ON b.place = triples.tail ORDER BY ALL
    """).fetchnumpy()
    ids = [id for _, id, _ in db.execute(f"{linked} ORDER BY place").fetchall()]
    relations = [name for name, _ in db.execute(f"{types} ORDER BY type").fetchall()]
    db.execute("DROP TABLE triples")
    return Triples(ids, relations, np.stack(list(columns.values()), axis=1))


def _sync_concepts(ledger: Ledger, graph: Graph, file: Path, cache: Path, settings: TransESettings) -> int:
    import pyarrow as pa

    inputs = f"{content_digest(ledger, 'concept_edges')} {settings.model_dump_json()}"
    if not file.exists() or _load(file)["inputs"] != inputs:
        version = fingerprint(inputs, code_digest(__name__, "wardgraph.embeddings.transe.model"))
        shared = cache_entry(cache, "transe", version) / _FILE
        if not shared.exists():
            with merged(ledger.db, edges=True):
                triples = read_triples(ledger.db)
            # PyKEEN makes folders in the user's home when it is imported.
            os.environ.setdefault("PYKEEN_HOME", str(private_folder(file.parent / "pykeen")))
            with replacing(shared) as partial:
                np.savez(partial, inputs=inputs, **_fit(triples, settings))
        # The project keeps a copy, so that clearing the cache moves no vector under its models.
        with replacing(file) as partial:
            shutil.copyfile(shared, partial)
    model = _load(file)
    version, ids = str(model["version"]), json.loads(model["ids"].tobytes())
    with registered(
        ledger.db, "trained", pa.table({"id": pa.array(ids, pa.string()), "input": np.arange(len(ids))})
    ):
        written = sync_vectors(
            ledger, graph, "transe", version, "FROM trained", model["entities"].__getitem__
        )
    scores = json.loads(str(model["scores"]))
    set_meta(
        graph,
        transe_version=version,
        **{f"transe_{name}": scores.get(name) for name in ("mrr", "hits_at_10", "test_edges")},
    )
    return written


def _fit(triples: Triples, settings: TransESettings) -> dict[str, Any]:
    entities = relations = np.zeros((0, settings.dimensions), np.float32)
    scores: dict[str, float] = {}
    if size := len(triples.rows):
        from wardgraph.embeddings.transe import model as transe

        training, test = triples.split(min(TEST_TRIPLES, size // 100), settings.seed)
        model = transe.new_model(len(triples.ids), len(triples.relations), settings.dimensions, settings.seed)
        epochs = settings.epochs or min(max(STEPS // size, FEWEST_EPOCHS), MOST_EPOCHS)
        with progress("Training TransE, epochs", epochs) as advance:
            transe.train(model, training, epochs, settings.seed, advance)
        entities, relations = transe.weights(model)
        if scores := transe.evaluate(model, test, triples.rows):
            scores["test_edges"] = len(test)
            log.info(
                "TransE: filtered MRR %(mrr).2f, Hits@10 %(hits_at_10).2f on %(test_edges)d held-out edges",
                scores,
            )
    ids = json.dumps(triples.ids).encode()
    return {
        "version": hashlib.sha256(ids + entities.tobytes() + str(entities.shape).encode()).hexdigest()[:16],
        "ids": np.frombuffer(ids, np.uint8),
        "entities": entities,
        "relation_names": np.array(triples.relations, str),
        "relations": relations,
        "scores": json.dumps(scores),
    }


def _load(file: Path) -> dict[str, np.ndarray]:
    with np.load(file) as arrays:
        return dict(arrays)


def read_fitted(folder: Path) -> Fitted:
    model = _load(folder / _FILE)
    is_a = model["relations"][model["relation_names"] == "IS_A"].sum(axis=0)
    return json.loads(model["ids"].tobytes()), model["entities"], is_a
