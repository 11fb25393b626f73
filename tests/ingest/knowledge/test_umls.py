"""UMLS files in the published layout. Their content is made up."""

import pytest
from knowledge_builders import obo, primekg, umls
from merged_sources import concepts_from_files

from wardgraph.ingest import ledger
from wardgraph.ingest.knowledge import rrf
from wardgraph.support.errors import InputError

ATTACK, DISEASE, ASPIRIN, PAIN, MOUSE, GONE = (f"C000000{number}" for number in range(1, 7))


def both_ways(head, labels, names, tail, **row):
    """The second concept of a row is the subject of its relation."""
    (label, inverse_label), (name, inverse_name) = labels.split(), names.split(" ")
    return [
        {"CUI2": head, "REL": label, "RELA": name, "CUI1": tail, **row},
        {"CUI2": tail, "REL": inverse_label, "RELA": inverse_name, "CUI1": head, **row},
    ]


TABLES = {
    "MRCONSO": [
        {"CUI": ATTACK, "STR": 'Heart "attack', "CODE": "D009203"},
        {"CUI": ATTACK, "STR": "Myocardial infarction", "TS": "P", "SAB": "SNOMEDCT_US", "CODE": "22298006"},
        {"CUI": ATTACK, "STR": "Infarto", "TS": "P", "LAT": "SPA", "SAB": "MSHSPA"},
        {"CUI": ATTACK, "STR": "Coronary, NOS", "SUPPRESS": "O", "CODE": "D1"},
        {"CUI": DISEASE, "STR": "NA", "CODE": "NOCODE"},
        {"CUI": ASPIRIN, "STR": "Aspirin", "SAB": "SNOMEDCT_US", "CODE": "1"},
        {"CUI": ASPIRIN, "STR": "Acetylsalicylic acid", "SAB": "DRUGBANK", "CODE": "DB00945"},
        {"CUI": PAIN, "STR": "Chest pain", "SAB": "HPO", "CODE": "HP:0100749"},
        {"CUI": MOUSE, "STR": "Mouse"},
    ],
    "MRSTY": [
        {"CUI": cui, "TUI": type}
        for cui, type in [
            (ATTACK, "T047"),
            (DISEASE, "T047"),
            (ASPIRIN, "T109"),
            (ASPIRIN, "T121"),
            (PAIN, "T184"),
            (MOUSE, "T015"),
        ]
    ],
    "MRDEF": [
        {"CUI": ATTACK, "SAB": "CSP", "DEF": "A lesser definition."},
        {"CUI": ATTACK, "DEF": '<p>Death of <a href="x">muscle</a> &amp;\rscar, flow <5 or >9.</p>'},
        {"CUI": DISEASE, "SAB": "MSHSPA", "DEF": "Una enfermedad."},
    ],
    "MRREL": [
        *both_ways(ATTACK, "CHD PAR", "isa inverse_isa", DISEASE),
        *both_ways(ATTACK, "CHD PAR", "isa inverse_isa", DISEASE, SAB="SNOMEDCT_US", DIR="N"),
        *both_ways(PAIN, "CHD PAR", " ", DISEASE),
        *both_ways(ASPIRIN, "RO RO", "may_treat may_be_treated_by", ATTACK, SAB="SNOMEDCT_US"),
        *both_ways(PAIN, "RO RO", "due_to cause_of", ATTACK),
        *both_ways(ATTACK, "RO RO", "occurs_after occurs_before", PAIN),
        *both_ways(ATTACK, "RO RO", "focus_of has_focus", PAIN),
        *both_ways(PAIN, "RQ RQ", "clinically_similar clinically_similar", DISEASE),
        *both_ways(ATTACK, "SY SY", "same_as same_as", DISEASE),
        *both_ways(ATTACK, "RO RO", "has_phenotype phenotype_of", ASPIRIN),
        *both_ways(ATTACK, "SY SY", "isa inverse_isa", ATTACK),
        *both_ways(ATTACK, "SIB SIB", "sib_in_isa sib_in_isa", PAIN),
        *both_ways(ASPIRIN, "RO RO", " ", PAIN),
        *both_ways(ASPIRIN, "RO RO", "may_prevent may_be_prevented_by", PAIN, SUPPRESS="O"),
        *both_ways(MOUSE, "RO RO", "cause_of due_to", PAIN),
    ],
    "MRCUI": [{"CUI1": GONE, "REL": "SY", "CUI2": DISEASE}],
}


def short(edges):
    return [tuple(part.removeprefix("UMLS:") for part in edge) for edge in edges]


def test_relations_are_folded_and_point_the_right_way(knowledge, tmp_path, monkeypatch):
    monkeypatch.setattr(rrf, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(ledger, "_ROWS_A_PART", 3)
    knowledge.sync(umls(tmp_path, TABLES))
    assert short(knowledge.edges()) == [
        (ATTACK, "CAUSES", PAIN),
        (ATTACK, "IS_A", DISEASE),
        (ATTACK, "MAPS_TO", DISEASE),
        (ATTACK, "OCCURS_AFTER", PAIN),
        (ATTACK, "UMLS_HAS_PHENOTYPE", ASPIRIN),
        (DISEASE, "CLINICALLY_SIMILAR", PAIN),
        (ASPIRIN, "TREATS", ATTACK),
        (PAIN, "CHILD_OF", DISEASE),
        (PAIN, "HAS_FOCUS", ATTACK),
    ]
    definitions = {
        id[5:]: node["definition"] for id, node in knowledge.nodes().items() if "definition" in node
    }
    assert definitions == {ATTACK: "Death of muscle & scar, flow <5 or >9."}


def test_names_and_types_reach_the_extractor(tmp_path):
    attack, disease, aspirin, pain = concepts_from_files([umls(tmp_path, TABLES)])
    assert attack[1:7] == (
        "Myocardial infarction",
        "Disease",
        ['Heart "attack'],
        [],
        ["MESH:D009203", "SNOMEDCT:22298006"],
        ["T047"],
    )
    assert (disease.name, disease.xrefs) == ("NA", [f"UMLS:{GONE}"])
    assert (aspirin.kind, aspirin.semantic_types, pain.kind) == ("Drug", ["T109", "T121"], "Phenotype")


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ({"languages": ["spa"]}, ["Infarto"]),
        ({"languages": ["SPA", "ENG"], "semantic_types": ["T047"]}, ["Infarto", "NA"]),
        ({"vocabularies": ["SNOMEDCT_US"]}, ["Myocardial infarction", "Aspirin"]),
        ({"vocabularies": ["MSH"], "semantic_types": "all"}, ['Heart "attack', "NA", "Mouse"]),
    ],
)
def test_concepts_are_chosen(tmp_path, choice, names):
    assert [concept.name for concept in concepts_from_files([umls(tmp_path, TABLES, **choice)])] == names


def test_umls_joins_mondo_hpo_and_primekg(knowledge, tmp_path):
    mondo = obo(
        tmp_path / "mondo.obo",
        f"MONDO:1; name: a; xref: UMLS:{ATTACK}",
        f"MONDO:2; name: b; xref: UMLS:{GONE}",
    )
    hpo = obo(tmp_path / "hp.obo", f"HP:0100749; name: Chest pain; xref: UMLS:{PAIN}")
    knowledge.sync(umls(tmp_path, TABLES), mondo, hpo, primekg(tmp_path))
    assert short(knowledge.edges("SAME_AS")) == [
        ("DRUGBANK:DB00945", "SAME_AS", ASPIRIN),
        ("HP:0100749", "SAME_AS", PAIN),
        ("MONDO:1", "SAME_AS", ATTACK),
        ("MONDO:2", "SAME_AS", DISEASE),
    ]


def test_wrong_files_and_choices_are_refused(tmp_path):
    with pytest.raises(InputError, match="no term of SNOMED "):
        concepts_from_files([umls(tmp_path, TABLES, vocabularies=["MSH", "SNOMED"])])
    source = umls(tmp_path, TABLES)
    (tmp_path / "MRREL.RRF").write_text(
        "#CUI1|AUI1|STYPE1|REL|CUI2|AUI2|RELA|RUI|SAB|SL|SUPPRESS|\n"
    )  # MedGen's
    with pytest.raises(InputError, match="cannot be read as MRREL"):
        concepts_from_files([source])
    (tmp_path / "MRCONSO.RRF").unlink()
    with pytest.raises(InputError, match="holds no MRCONSO"):
        concepts_from_files([source])
