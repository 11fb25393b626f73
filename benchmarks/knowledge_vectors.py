"""On the usual graph: the recall of the vector indexes, and how well TransE learns a category.

python benchmarks/knowledge_vectors.py
"""

import numpy as np
from harness import USUAL_GRAPH, scratch_project, with_knowledge
from sklearn.metrics import roc_auc_score

from wardgraph.embeddings.transe.terms import fit_category, place
from wardgraph.ingest.knowledge.transe_vectors import read_fitted

QUERIES = 500
ANSWERS = 20  # of each kind, for a category
FAMILIES = """MATCH (parent:Disease)<-[:IS_A*1..2]-(child) WITH parent, collect(DISTINCT child.id) AS members
    WHERE 60 <= size(members) <= 600 RETURN parent.name, members ORDER BY parent.id"""


def with_margin(values):
    return f"{np.mean(values):.4f} ± {1.96 * np.std(values) / len(values) ** 0.5:.4f}"


def recall(project, space, queries):
    """Concepts with one name have one vector, so whatever ties with the exact tenth counts as found."""
    ids, vectors = project.vectors("concepts", space)
    rows = {id: row for row, id in enumerate(ids)}
    nearest = "CALL db.index.vector.queryNodes($index, 210, $vector) YIELD node RETURN node.id AS id LIMIT 10"
    shares = []
    for query, cosines in zip(queries, queries @ vectors.T, strict=True):
        found = project.query(nearest, index=f"concept_{space}", vector=query.tolist()).id
        tenth = np.partition(cosines, -10)[-10]
        shares.append(sum(cosines[rows[id]] >= tenth - 1e-6 for id in found) / 10)
    print(f"{space}: recall of the exact top 10 among {len(ids):,} is {with_margin(shares)}")


def categories(project, random):
    """Mondo's own subtypes stand in for a language model's answers."""
    ids, vectors, is_a = read_fitted(project._space.folder.knowledge_cache / "transe")
    rows = {id: row for row, id in enumerate(ids)}
    diseases = [row for id, row in rows.items() if id.startswith("MONDO:")]
    scores = []
    for name, members in project.query(FAMILIES).values:
        own = random.permutation(sorted(rows[id] for id in members)).tolist()
        others = random.permutation(np.setdiff1d(diseases, own))[:1000].tolist()
        category = fit_category(name, own[:ANSWERS], others[:ANSWERS], vectors, is_a)
        term = place([("IS_A", name)], {}, {name: category}, is_a)
        unseen = own[ANSWERS:] + others[ANSWERS:]
        scores.append(roc_auc_score(np.isin(unseen, own), vectors[unseen] @ term))
    print(
        f"AUROC of unseen members by nearness to a new IS_A term, {len(scores)} categories:",
        with_margin(scores),
    )


if __name__ == "__main__":
    random = np.random.default_rng(0)
    with scratch_project("", with_knowledge(USUAL_GRAPH)) as project:
        scores = project.query("MATCH (m:Meta) RETURN m.transe_mrr, m.transe_hits_at_10, m.transe_test_edges")
        print(
            "TransE: filtered MRR {:.3f}, Hits@10 {:.3f} on {:.0f} held-out edges".format(*scores.values[0])
        )
        # Related synonyms are in no concept's vector.
        related = "MATCH (c:Concept) UNWIND c.related_synonyms AS text RETURN DISTINCT text ORDER BY text"
        texts = random.choice(project.query(related).text, QUERIES, replace=False).tolist()
        recall(project, "text", project._space.knowledge_encoder.encode(texts))
        recall(project, "transe", random.choice(project.vectors()[1], QUERIES, replace=False))
        categories(project, random)
