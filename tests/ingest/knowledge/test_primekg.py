"""PrimeKG's layouts, and the ways in which its files mislead."""

import csv
import runpy
from collections import Counter
from pathlib import Path

import pytest
from knowledge_builders import LINKS, NODES, obo, primekg, write_table
from merged_sources import concepts_from_files

from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.support.errors import InputError

ASPIRIN, GOUT, GROUP = "DRUGBANK:DB00945", "MONDO:0005393", "PRIMEKG:1200_1134"
FEATURES = "node_index,mondo_id,mondo_name,mondo_definition,umls_description,mayo_symptoms"


def test_each_edge_is_stored_once_and_the_right_way_round(knowledge, tmp_path):
    knowledge.sync(primekg(tmp_path))
    assert knowledge.edges() == [
        ("DRUGBANK:DB00682", "INTERACTS_WITH", ASPIRIN),
        (ASPIRIN, "CONTRAINDICATED_FOR", GOUT),
        (ASPIRIN, "HAS_ENZYME", "NCBIGENE:4979"),
        (ASPIRIN, "HAS_TARGET", "NCBIGENE:4979"),
        (ASPIRIN, "INDICATED_FOR", GOUT),
        (ASPIRIN, "OFF_LABEL_FOR", GROUP),
        ("MONDO:0004979", "HAS_PHENOTYPE", "HP:0004979"),
        ("MONDO:0004979", "PARENT_OR_CHILD", GOUT),
        ("MONDO:0004979", "TWIN_OF", "HP:0002099"),
        (GOUT, "LACKS_PHENOTYPE", "HP:0002099"),
    ]


def test_neither_ids_nor_names_are_taken_for_keys(knowledge, tmp_path):
    knowledge.sync(primekg(tmp_path))
    assert {id: (node["name"], *node["labels"] - {"Concept"}) for id, node in knowledge.nodes().items()} == {
        ASPIRIN: ("aspirin", "Drug"),
        "DRUGBANK:DB00682": ("warfarin", "Drug"),
        "MONDO:0004979": ("asthma", "Disease"),
        GOUT: ("gout, tophaceous", "Disease"),
        GROUP: ("hypertension", "DiseaseGroup"),
        "HP:0002099": ("Asthma", "Phenotype"),
        "HP:0004979": ("Wheezing", "Phenotype"),
        "NCBIGENE:4979": ("PTGS1", "Gene"),
    }


def test_every_layout_gives_the_same_graph(knowledge, tmp_path):
    odd = 'a "b",\nc {xref="Orphanet:284448"}'
    nodes = NODES | {odd: ("17", "disease", "MONDO")}
    links = [*LINKS, ("indication", "indication", "aspirin", odd)]
    knowledge.sync(primekg(tmp_path / "first", nodes, links))
    assert knowledge.nodes()["MONDO:0000017"]["name"] == odd
    dataverse = {"delimiter": "\t", "doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_NONNUMERIC}
    layouts = [{"split": True}, {"delimiter": "\t"}, {"split": True, "suffix": ".tab", **dataverse}]
    for number, layout in enumerate(layouts):
        assert knowledge.sync(primekg(tmp_path / str(number), nodes, links, **layout)) == {}
    assert knowledge.sync(KnowledgeSource(format="primekg", path=tmp_path / "first" / "kg.csv")) == {}


def test_a_group_never_takes_a_subtypes_definition(knowledge, tmp_path):
    rows = [
        (4, 1200, "secondary hypertension", "Has a known cause.", "", "Headache."),
        (4, 1134, "portal hypertension", "In the portal vein.", "", ""),
    ]
    write_table(tmp_path / "disease_features.csv", FEATURES, rows)
    knowledge.sync(primekg(tmp_path))
    nodes = knowledge.nodes()
    assert not {"definition", "description"} & set(nodes[GROUP])
    assert nodes["MONDO:0001134"]["definition"] == "In the portal vein."
    assert knowledge.edges("IN_GROUP") == [
        ("MONDO:0001134", "IN_GROUP", GROUP),
        ("MONDO:0001200", "IN_GROUP", GROUP),
    ]

    write_table(
        tmp_path / "disease_features.csv", FEATURES, [rows[0], (4, 1134, "Hypertension", "High.", "", "")]
    )
    knowledge.sync(primekg(tmp_path))
    assert knowledge.nodes()[GROUP]["definition"] == "High."


def test_text_is_gathered_column_by_column(knowledge, tmp_path):
    rows = [
        (3, 5393, "gout", "Crystals.", umls, mayo) for umls in ("A.", "B.") for mayo in ("Pain,\nheat.", "")
    ]
    rows += [(2, 4979, "asthma", "", "", "Wheeze.")]
    write_table(tmp_path / "disease_features.tab", FEATURES, rows, delimiter="\t")
    drugs = [(0, "Eases pain.", "The molecular weight is 180."), (1, "", "")]
    write_table(tmp_path / "drug_features.csv", "node_index,description,molecular_weight", drugs)
    knowledge.sync(primekg(tmp_path))
    texts = {id: (node.get("definition"), node.get("description")) for id, node in knowledge.nodes().items()}
    assert texts[GOUT] == ("Crystals.", "A.\nB.\nPain,\nheat.")
    assert texts["MONDO:0004979"] == (None, "Wheeze.")
    assert texts[ASPIRIN] == ("Eases pain.", "The molecular weight is 180.")
    assert texts["DRUGBANK:DB00682"] == (None, None)


def test_the_ontologies_supply_what_primekg_lacks(knowledge, tmp_path):
    mondo = obo(
        tmp_path / "mondo.obo",
        'MONDO:0005393; name: gout; synonym: "podagra" EXACT []; xref: UMLS:C0018099; is_a: MONDO:0004979',
    )
    hpo = obo(
        tmp_path / "hp.obo", "HP:0000118; name: Phenotypic abnormality", "HP:0004979; name: Adult onset"
    )
    knowledge.sync(primekg(tmp_path), mondo, hpo)
    nodes = knowledge.nodes()
    gout = [nodes[GOUT][name] for name in ("name", "synonyms", "xrefs", "sources")]
    assert gout == ["gout", ["gout, tophaceous", "podagra"], ["UMLS:C0018099"], ["mondo", "primekg"]]
    assert nodes["HP:0004979"]["labels"] == {"Concept", "Other"}
    assert knowledge.edges("IS_A", sources=True) == [(GOUT, "IS_A", "MONDO:0004979", "mondo")]


def test_a_name_that_says_obsolete_is_not_offered_for_linking(tmp_path):
    source = primekg(tmp_path, NODES | {"obsolete flux": ("3", "disease", "MONDO")}, split=True)
    assert len(concepts_from_files([source])) == len(NODES)


@pytest.mark.parametrize(
    ("file", "row", "message"),
    [
        ("edges.csv", "indication,indication,0", "line 22: fewer cells"),
        ("edges.csv", "indication,indication,0,99", "not among the nodes"),
        ("edges.csv", "cures,cures,0,2", "unknown relation cures"),
        ("nodes.csv", "0,DB1,drug,other,DrugBank", "several nodes with the index 0"),
        ("nodes.csv", "99,1,planet,Mars,MONDO", "type planet"),
    ],
)
def test_a_damaged_release_is_refused(tmp_path, file, row, message):
    source = primekg(tmp_path, split=True)
    with (tmp_path / file).open("a", newline="") as table:
        table.write(row + "\r\n")
    with pytest.raises(InputError, match=message):
        concepts_from_files([source])


def test_all_node_types_and_relations_reconcile_with_the_file(knowledge, tmp_path):
    generator = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "knowledge_files.py"))
    node_count, edge_count = generator["write_primekg"](tmp_path / "kg.csv", scale=0.0005)
    with (tmp_path / "kg.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (len({row["relation"] for row in rows}), len({row["x_type"] for row in rows})) == (30, 10)
    knowledge.sync(KnowledgeSource(format="primekg", path=tmp_path))
    nodes, edges = knowledge.nodes(), knowledge.edges()
    assert (len(nodes), len(edges), 2 * len(set(edges))) == (node_count, edge_count, len(rows))
    kinds = {id: node["kind"].removesuffix("Group") for id, node in nodes.items()}
    shapes = Counter(f"{kinds[head]} {type} {kinds[tail]}" for head, type, tail in edges)
    assert len(shapes) == 33  # drug_protein has four roles
    in_file = Counter(row["relation"] for row in rows)
    for shape, relation in {
        "Gene EXPRESSED_IN Anatomy": "anatomy_protein_present",
        "Gene NOT_EXPRESSED_IN Anatomy": "anatomy_protein_absent",
        "Drug HAS_SIDE_EFFECT Phenotype": "drug_effect",
        "Exposure LINKED_TO Disease": "exposure_disease",
        "Pathway PARENT_OR_CHILD Pathway": "pathway_pathway",
    }.items():
        assert 2 * shapes[shape] == in_file[relation]


def test_the_extract_reconciles_with_its_files(knowledge, shared_data, tmp_path):
    # Without its folder's table of text, so that the groups' members add no nodes.
    for name in ("nodes.csv.gz", "edges.csv.gz"):
        (tmp_path / name).symlink_to(shared_data / "primekg" / name)
    concepts = concepts_from_files([KnowledgeSource(format="primekg", path=tmp_path)])
    twins = sum(len(concept.equivalents) for concept in concepts) // 2
    counts = knowledge.sync(KnowledgeSource(format="primekg", path=tmp_path), dry_run=True)
    assert counts == {"concepts written": 40_258, "knowledge edges written": 484_356 // 2 + twins}
    assert sum(concept.kind == "DiseaseGroup" for concept in concepts) == 1_267 - 1  # one is called obsolete
