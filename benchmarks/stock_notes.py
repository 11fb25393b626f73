"""Stock MedCAT, sentence-transformers and batched UNWIND: a baseline of notes.py. It gives no status.

Arguments: a job, a folder for the models, then a CSV of notes (`ingest`, `annotate`) or terms (`link`).
`prepare` saves MedCAT's model and the concepts' vectors, and `clear` empties the graph; neither is timed.
"""

import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from stock import connect, in_batches

os.environ["MEDCAT_DISABLE_VERSION_CHECK"] = "true"
NOTES_A_TASK = 50


def encode(texts):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", local_files_only=True)
    return model.encode(texts, normalize_embeddings=True)


def prepare(folder):
    from mentions import stock_medcat
    from mentions_data import concepts_of

    concepts = concepts_of("mondo")
    folder.mkdir(parents=True, exist_ok=True)
    stock_medcat(concepts).save_model_pack(
        str(folder), "pack", make_archive=False, add_hash_to_pack_name=False
    )
    vectors = encode([concept.name for concept in concepts])
    np.savez(folder / "concepts.npz", ids=[concept.id for concept in concepts], vectors=vectors)


def clear(_):
    with connect() as driver:
        driver.execute_query("MATCH (node:Patient|Note|Entity) DETACH DELETE node")


def load(folder):
    from medcat.cat import CAT

    global cat
    cat = CAT.load_model_pack(str(folder / "pack"))


def entities(text):
    return list(cat.get_entities(text)["entities"].values())


def mentions_in(folder, notes):
    # MedCAT's own `n_process` fails to import beside transformers 5.
    processes = None if len(notes) > NOTES_A_TASK else 1
    with multiprocessing.Pool(processes, initializer=load, initargs=(folder,)) as pool:
        found = pool.map(entities, notes.text, NOTES_A_TASK)
    return pd.DataFrame(
        {"note": note, "term": entity["source_value"].lower(), "start": entity["start"], "end": entity["end"]}
        for note, own in zip(notes.note_id, found, strict=True)
        for entity in own
    )


def links_of(folder, terms):
    concepts = np.load(folder / "concepts.npz")
    scores = encode(terms) @ concepts["vectors"].T
    return pd.DataFrame(
        {"term": terms, "id": concepts["ids"][scores.argmax(axis=1)], "score": scores.max(axis=1)}
    )


def link(folder, *terms):
    links_of(folder, list(terms)).to_csv(sys.stdout)


def annotate(folder, path):
    mentions = mentions_in(folder, pd.read_csv(path, dtype=str))
    mentions.merge(links_of(folder, list(set(mentions.term)))).to_csv(sys.stdout)


def ingest(folder, path):
    notes = pd.read_csv(path, dtype=str)
    mentions = mentions_in(folder, notes)
    statements = [
        (
            "MERGE (p:Patient {key: row.patient_id}) MERGE (n:Note {key: row.note_id}) "
            "SET n.text = row.text MERGE (p)-[:HAS_NOTE]->(n)",
            notes,
        ),
        (
            "MERGE (e:Entity {key: row.term}) WITH e, row WHERE row.score > 0.7 "
            "MATCH (c:Concept {id: row.id}) MERGE (e)-[r:REFERS_TO]->(c) SET r.score = row.score",
            links_of(folder, list(set(mentions.term))),
        ),
        (
            "MATCH (n:Note {key: row.note}), (e:Entity {key: row.term}) "
            "CREATE (n)-[:MENTIONS {start: row.start, end: row.end}]->(e)",
            mentions,
        ),
    ]
    with connect() as driver:
        for query, table in statements:
            in_batches(driver, query, table.to_dict("records"), 2000)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (prepare, clear, link, annotate, ingest)}
    jobs[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
