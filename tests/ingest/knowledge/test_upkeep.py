"""Sources that meet, change, leave and are interrupted."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from knowledge_builders import LINKS, obo, primekg
from merged_sources import concepts_from_files
from pydantic import ValidationError

from wardgraph.ingest.knowledge import write
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.support.errors import InputError

EQUIVALENT = '{source="MONDO:equivalentTo"}'


class KilledError(Exception):
    pass


@pytest.fixture
def sources(tmp_path):
    return [
        primekg(tmp_path / "primekg"),
        obo(
            tmp_path / "mondo.obo",
            f"MONDO:0004979; name: asthma; is_a: MONDO:1; xref: DOID:1 {EQUIVALENT}",
            'MONDO:1; name: lung disease; def: "Of the lung." []',
            header="data-version: 2026-01",
        ),
        obo(tmp_path / "doid.obo", "DOID:1; name: bronchial asthma", "MONDO:1; name: a lung disease"),
    ]


def test_order_does_not_matter_and_a_rerun_changes_nothing(start_over, sources):
    together = start_over()
    assert together.sync(*sources) == {"concepts written": 10, "knowledge edges written": 12}
    expected = together.everything()
    assert together.meta()["knowledge_sources"] == ["doid", "mondo 2026-01", "primekg"]
    assert together.concepts() == concepts_from_files(sources)
    assert together.sync(*sources[::-1]) == {}
    sources[1].path.touch()
    assert together.sync(*sources) == {}

    singly = start_over()
    versions = set()
    for first in (2, 1, 0):
        singly.sync(*sources[first:])
        versions.add(singly.meta()["knowledge_version"])
    assert singly.everything() == expected
    assert len(versions) == 3


def test_a_dry_run_counts_and_changes_nothing(knowledge, sources):
    knowledge.sync(*sources[1:])
    before = knowledge.everything()
    foreseen = knowledge.sync(*sources[:2], dry_run=True)
    assert knowledge.everything() == before
    assert knowledge.sync(*sources[1:]) == {}
    assert knowledge.sync(*sources[:2]) == foreseen != {}


def test_withdrawing_a_source_spares_patients_and_other_sources(start_over, sources):
    alone = start_over()
    alone.sync(*sources[1:])
    expected = alone.everything()
    knowledge = start_over()
    knowledge.sync(*sources)
    knowledge.cypher("""
        MATCH (concept:Concept) WHERE concept.name IN ['asthma', 'aspirin']
        CREATE (:Note)-[:MENTIONS]->(:Entity {key: concept.name, linker: 'v1'})-[:REFERS_TO]->(concept)
    """)
    assert knowledge.sync(*sources[1:])["concepts removed"] == 7
    assert knowledge.everything() == expected
    entities = "MATCH (:Note)-->(e) RETURN [e.key, e.linker, COUNT { (e)-->() }] AS row ORDER BY e.key"
    assert [row["row"] for row in knowledge.cypher(entities)] == [["aspirin", None, 0], ["asthma", "v1", 1]]


def test_a_new_release_replaces_only_what_differs(knowledge, sources, tmp_path):
    knowledge.sync(*sources)
    before = set(knowledge.edges())
    primekg(
        tmp_path / "primekg", links=[*LINKS[1:], ("indication", "indication", "warfarin", "gout, tophaceous")]
    )
    assert knowledge.sync(*sources) == {
        "knowledge edges written": 1,
        "concepts with edges replaced or removed": 1,
    }
    assert before ^ set(knowledge.edges()) == {
        (f"DRUGBANK:{drug}", "INDICATED_FOR", "MONDO:0005393") for drug in ("DB00682", "DB00945")
    }


def test_a_source_that_cannot_be_read_replaces_nothing(knowledge, sources):
    knowledge.sync(*sources)
    before = knowledge.everything()
    sources[1].path.write_text("")
    with pytest.raises(InputError, match="yields no concepts"):
        knowledge.sync(*sources)
    sources[1].path.unlink()
    with pytest.raises(InputError, match="does not exist"):
        knowledge.sync(*sources)
    with pytest.raises(InputError, match=r"Two .* are called primekg"):
        knowledge.sync(sources[0], sources[0])
    assert knowledge.everything() == before


def test_an_emptied_graph_is_refilled_from_the_ledger(knowledge, sources):
    knowledge.sync(*sources)
    before = knowledge.everything()
    knowledge.cypher("MATCH (n) DETACH DELETE n")
    knowledge.ledger.pair_with(knowledge.graph)
    knowledge.sync(*sources)
    assert knowledge.everything() == before


def test_a_rerun_after_kills_leaves_one_copy_of_each_edge(knowledge, sources, monkeypatch):
    knowledge.sync(*sources)
    expected = knowledge.everything()
    monkeypatch.setattr(write, "EDGES_A_BATCH", 4)
    real_write = knowledge.graph.write

    def killed(chosen, statement, times):
        """Dies once the server has committed that statement so many times, before the ledger hears of it."""
        done = []

        def mortal_write(name, /, **parameters):
            if done.count(statement) < times:
                result = real_write(name, **parameters)
                done.append(name)
            if done.count(statement) == times:
                raise KilledError
            return result

        with monkeypatch.context() as patch, pytest.raises(KilledError):
            patch.setattr(knowledge.graph, "write", mortal_write)
            knowledge.sync(*chosen)

    @settings(max_examples=4)
    @given(
        st.sets(st.integers(1, 2)),
        st.sampled_from(["knowledge.delete_edges", "knowledge.delete_concepts"]),
        st.sampled_from(
            [("knowledge.create_edges", 2), ("knowledge.create_edges", 1), ("knowledge.write_concepts", 1)]
        ),
    )
    def interrupt(kept, while_withdrawing, while_restoring):
        killed([sources[index] for index in kept], while_withdrawing, 1)
        killed(sources, *while_restoring)
        knowledge.sync(*sources)
        assert knowledge.everything() == expected

    interrupt()


def test_obsolete_terms_follow_their_replacement(knowledge, tmp_path):
    mondo = obo(
        tmp_path / "mondo.obo",
        "MONDO:0005393; name: obsolete gout; is_obsolete: true; replaced_by: MONDO:2",
        "MONDO:2; is_obsolete: true; replaced_by: MONDO:3",
        "MONDO:3; name: gout",
        "MONDO:0004979; is_obsolete: true; replaced_by: MONDO:3; replaced_by: MONDO:4",
        "MONDO:4; name: other; is_a: MONDO:2",
        "MONDO:5; is_obsolete: true; replaced_by: MONDO:6",
        "MONDO:6; is_obsolete: true; replaced_by: MONDO:5",
    )
    knowledge.sync(primekg(tmp_path), mondo)
    diseases = {id: node for id, node in knowledge.nodes().items() if node["kind"] == "Disease"}
    # PrimeKG still uses the term that was split in two, so it stays, but nothing is linked to it.
    assert {id: node.get("obsolete") for id, node in diseases.items()} == {
        "MONDO:3": None,
        "MONDO:4": None,
        "MONDO:0004979": True,
    }
    assert "MONDO:0004979" not in [concept.id for concept in knowledge.concepts()]
    assert diseases["MONDO:3"]["xrefs"] == ["MONDO:0005393", "MONDO:2"]
    assert knowledge.edges("INDICATED_FOR", "IS_A") == [
        ("DRUGBANK:DB00945", "INDICATED_FOR", "MONDO:3"),
        ("MONDO:4", "IS_A", "MONDO:3"),
    ]


def test_only_one_to_one_matches_are_equivalences(knowledge, tmp_path):
    mondo = obo(
        tmp_path / "mondo.obo",
        f"MONDO:1; name: a; xref: DOID:1 {EQUIVALENT}; xref: HP:1",
        f"MONDO:2; name: b; xref: DOID:2 {EQUIVALENT}; xref: UMLS:C0000002 {EQUIVALENT}",
        f"MONDO:3; name: c; xref: DOID:2 {EQUIVALENT}; xref: HP:3",
        "MONDO:4; name: d; xref: DOID:4",
        f"MONDO:5; name: Sepsis; xref: DOID:5 {EQUIVALENT}; xref: DOID:99 {EQUIVALENT}",
    )
    doid = obo(tmp_path / "doid.obo", *(f"DOID:{n}; name: doid {n}" for n in (1, 2, 4, 5)))
    hpo = obo(
        tmp_path / "hp.obo", "HP:1; name: x", "HP:2; name: y; xref: UMLS:C0000002", "HP:3; name: sepsis"
    )
    knowledge.sync(mondo, doid, hpo)
    assert knowledge.edges() == [
        ("DOID:1", "SAME_AS", "MONDO:1"),
        ("MONDO:1", "TWIN_OF", "HP:1"),
        ("MONDO:2", "MAPS_TO", "DOID:2"),
        ("MONDO:2", "TWIN_OF", "HP:2"),
        ("MONDO:3", "MAPS_TO", "DOID:2"),
        ("MONDO:3", "MAPS_TO", "HP:3"),
        ("MONDO:4", "MAPS_TO", "DOID:4"),
        ("MONDO:5", "MAPS_TO", "DOID:5"),
        ("MONDO:5", "TWIN_OF", "HP:3"),
    ]


def test_a_changed_kind_replaces_the_label(knowledge, tmp_path):
    knowledge.sync(obo(tmp_path / "a.obo", 'X:1; name: a; def: "Old." []'))
    knowledge.sync(obo(tmp_path / "a.obo", "X:1; name: a", kind="Drug"))
    node = knowledge.nodes()["X:1"]
    assert (node["labels"], node.get("definition")) == ({"Concept", "Drug"}, None)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"format": "obo"}, "needs `path`"),
        ({"format": "umls-api"}, "needs `concepts`"),
        ({"format": "umls-api", "concepts": ["chest pain"]}, "pattern"),
        ({"format": "obo", "path": "a.obo", "languages": ["SPA"]}, "takes no `languages`"),
        ({"format": "obo", "path": "llm.obo"}, "choose another"),
    ],
)
def test_wrong_entries_are_refused(entry, message):
    with pytest.raises(ValidationError, match=message):
        KnowledgeSource(**entry)
