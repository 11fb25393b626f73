"""Small knowledge files in the makers' layouts, and a project that loads them."""

import csv

from wardgraph.graph.schema import read_meta
from wardgraph.graph.types import Concept
from wardgraph.ingest.knowledge import rrf
from wardgraph.ingest.knowledge.load import sync_knowledge
from wardgraph.ingest.knowledge.settings import KnowledgeSource

NODES = {
    "aspirin": ("DB00945", "drug", "DrugBank"),
    "warfarin": ("DB00682", "drug", "DrugBank"),
    "asthma (disease)": ("4979", "disease", "MONDO"),
    "gout, tophaceous": ("5393", "disease", "MONDO"),
    "hypertension": ("1200_1134", "disease", "MONDO_grouped"),
    "Asthma": ("2099", "effect/phenotype", "HPO"),
    "Wheezing": ("4979", "effect/phenotype", "HPO"),
    "PTGS1": ("4979", "gene/protein", "NCBI"),
}
LINKS = [
    ("indication", "indication", "gout, tophaceous", "aspirin"),
    ("contraindication", "contraindication", "aspirin", "gout, tophaceous"),
    ("off-label use", "off-label use", "aspirin", "hypertension"),
    ("drug_drug", "synergistic interaction", "aspirin", "warfarin"),
    ("drug_protein", "target", "aspirin", "PTGS1"),
    ("drug_protein", "target", "aspirin", "PTGS1"),
    ("drug_protein", "enzyme", "aspirin", "PTGS1"),
    ("disease_disease", "parent-child", "gout, tophaceous", "asthma (disease)"),
    ("disease_phenotype_positive", "phenotype present", "Wheezing", "asthma (disease)"),
    ("disease_phenotype_negative", "phenotype absent", "gout, tophaceous", "Asthma"),
]


def write_table(path, header, rows, **dialect):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header.split(","), *rows])


def primekg(folder, nodes=NODES, links=LINKS, split=False, suffix=".csv", **dialect):
    """Each link is written in both directions, as kg or as nodes and edges."""
    rows = {
        name: (index, id, type, name, source)
        for index, (name, (id, type, source)) in enumerate(nodes.items())
    }
    both = [
        (relation, label, rows[x], rows[y]) for relation, label, a, b in links for x, y in ((a, b), (b, a))
    ]
    if split:
        header = "node_index,node_id,node_type,node_name,node_source"
        write_table(folder / f"nodes{suffix}", header, rows.values(), **dialect)
        edges = [(relation, label, x[0], y[0]) for relation, label, x, y in both]
        write_table(folder / f"edges{suffix}", "relation,display_relation,x_index,y_index", edges, **dialect)
    else:
        ends = ",".join(f"{end}_{name}" for end in "xy" for name in ("index", "id", "type", "name", "source"))
        full = [(relation, label, *x, *y) for relation, label, x, y in both]
        write_table(folder / f"kg{suffix}", f"relation,display_relation,{ends}", full, **dialect)
    return KnowledgeSource(format="primekg", path=folder)


def obo(path, *terms, header="", **settings):
    """A term is its lines, joined by `; `."""
    stanzas = "".join("\n[Term]\nid: " + term.replace("; ", "\n") + "\n" for term in terms)
    path.write_text(f"format-version: 1.2\n{header}\n{stanzas}", encoding="utf-8")
    return KnowledgeSource(format="obo", path=path, **settings)


def umls(folder, tables, **settings):
    """`tables` holds, for each RRF file, rows as dictionaries."""
    folder.mkdir(exist_ok=True)
    usual = {"LAT": "ENG", "TS": "S", "STT": "PF", "ISPREF": "Y", "SAB": "MSH", "SUPPRESS": "N"}
    for name, rows in tables.items():
        columns = rrf.COLUMNS[name].split()
        lines = ("".join((usual | row).get(column, "") + "|" for column in columns) + "\n" for row in rows)
        (folder / f"{name}.RRF").write_bytes("".join(lines).encode())
    return KnowledgeSource(format="umls", path=folder, **settings)


class Knowledge:
    def __init__(self, ledger, graph, cypher, folder):
        self.ledger, self.graph, self.cypher, self.folder = ledger, graph, cypher, folder

    def sync(self, *sources, **options):
        return sync_knowledge(self.ledger, self.graph, sources, self.folder / "cache", **options)

    def concepts(self):
        return [Concept(*row) for row in self.graph.read("knowledge.concepts")]

    def meta(self):
        return read_meta(self.graph)

    def nodes(self):
        rows = self.cypher("MATCH (n:Concept) RETURN n, labels(n) AS labels")
        return {row["n"]["id"]: row["n"] | {"labels": set(row["labels"])} for row in rows}

    def edges(self, *types, sources=False):
        rows = self.cypher(
            "MATCH (a:Concept)-[r]->(b:Concept) RETURN [a.id, type(r), b.id, r.source] AS edge"
        )
        edges = [tuple(row["edge"][: 3 + sources]) for row in rows]
        return sorted(edge for edge in edges if not types or edge[1] in types)

    def everything(self):
        return self.nodes(), self.edges(sources=True), self.meta()["knowledge_version"]
