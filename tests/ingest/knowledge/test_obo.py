import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from knowledge_builders import obo
from merged_sources import concepts_from_files

from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.support.errors import InputError


def read(*sources):
    return {concept.id: concept for concept in concepts_from_files(sources)}


def test_reads_the_official_layout_of_mondo(tmp_path):
    source = obo(
        tmp_path / "mondo.obo",
        'MONDO:0005002; name: COPD \\{stable\\} {source="x"} ! a comment; alt_id: MONDO:0000009; '
        'synonym: "COLD" EXACT ABBREVIATION [PMID:1]; synonym: "cold" EXACT []; '
        'synonym: "lung trouble" BROAD []; '
        'synonym: "old \\"name\\"!" EXACT DEPRECATED []; synonym: "unscoped" []; '
        'xref: UMLS_CUI:C0024117; xref: UMLS:CN201; xref: SCTID:13645005 "a description"; xref: ICD9CM:496; '
        'xref: SNOMEDCT_US_2020_09_01:1 {source="MONDO:equivalentTo"}; xref: https://example.org/page; '
        'is_a: MONDO:0000001 {source="DOID:1"} ! disease; is_a: HP:0000001',
        "MONDO:0000001; name: disease",
        "HP:0000001; name: imported from HPO\n\n[Typedef]\nid: MONDO:part_of\nname: part of",
        "MONDO:0021125; name: disease characteristic",
        "MONDO:0021136; name: rare; is_a: MONDO:0021125",
        header="ontology: mondo",
    )
    concepts = read(source)
    assert {id: concept.kind for id, concept in concepts.items()} == {
        "MONDO:0000001": "Disease",
        "MONDO:0005002": "Disease",
        "MONDO:0021125": "Other",
        "MONDO:0021136": "Other",
    }
    copd = concepts["MONDO:0005002"]
    assert (copd.name, copd.synonyms, copd.parents) == ("COPD {stable}", ["COLD", "cold"], ["MONDO:0000001"])
    assert copd.related_synonyms == ["lung trouble", 'old "name"!', "unscoped"]
    assert copd.xrefs == [
        "ICD9:496",
        "MEDGEN:CN201",
        "MONDO:0000009",
        "SNOMEDCT:1",
        "SNOMEDCT:13645005",
        "UMLS:C0024117",
    ]


@settings(max_examples=5)
@given(
    st.lists(
        st.text(st.sampled_from('ab é"\\![]{}:\n\t'), min_size=1).map("x{}x".format), min_size=20, max_size=20
    )
)
def test_escaped_text_is_read_back(tmp_path_factory, texts):
    escapes = str.maketrans({"\n": "\\n", "\t": "\\t"} | {mark: "\\" + mark for mark in '"\\!{'})
    escaped = [text.translate(escapes) for text in texts]
    terms = [f'X:{n:02}; name: {text} ! c; synonym: "s{text}" EXACT []' for n, text in enumerate(escaped)]
    concepts = read(obo(tmp_path_factory.mktemp("obo") / "x.obo", *terms)).values()
    assert [(concept.name, concept.synonyms) for concept in concepts] == [
        (text, [f"s{text}"]) for text in texts
    ]


def test_an_unknown_ontology_takes_the_kind_that_is_given(tmp_path):
    assert read(obo(tmp_path / "a.obo", "X:1; name: a"))["X:1"].kind == "Other"
    assert read(obo(tmp_path / "a.obo", "X:1; name: a", kind="Procedure"))["X:1"].kind == "Procedure"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obo", b"<html>Not found</html>", "yields no concepts"),
        ("a.obo", b"[Term]\nid: X:1\nname: \xff", "cannot be read"),
        ("a.obo.gz", gzip.compress(b"[Term]\nid: X:1\n" * 99, mtime=0)[:-12], "cannot be read"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(KnowledgeSource(format="obo", path=tmp_path / name))


def test_hpo_keeps_modifiers_apart_from_phenotypes(shared_data):
    concepts = read(KnowledgeSource(format="obo", path=shared_data / "ontologies" / "hp.obo.gz"))
    assert len(concepts) == 19_484 - 450  # its terms, less the obsolete ones
    kinds = {concept.name: concept.kind for concept in concepts.values()}
    assert kinds["Sepsis"] == "Phenotype"
    assert {kinds[name] for name in ("Severe", "Autosomal dominant inheritance", "Frequent", "All")} == {
        "Other"
    }
    assert "SNOMEDCT:204962002" in concepts["HP:0000003"].xrefs
