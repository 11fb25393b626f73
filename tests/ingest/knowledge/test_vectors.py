"""Text and TransE vectors on the nodes, with the real encoder and PyKEEN."""

import numpy as np
import pytest
from knowledge_builders import obo

from wardgraph.embeddings.transe import model as transe
from wardgraph.ingest.knowledge.settings import TransESettings
from wardgraph.ingest.knowledge.text_vectors import sync_text_vectors
from wardgraph.ingest.knowledge.transe_vectors import sync_transe

TERMS = [
    'HP:1; name: Myocardial infarction; synonym: "Heart attack" EXACT []; is_a: HP:3',
    'HP:2; name: Pyrexia; def: "Body temperature is too high." []; is_a: HP:3',
    'HP:3; name: Finding; def: "Anything that a doctor observes." []',
    "HP:4; name: Fracture",
]


class Watched:
    """The real encoder, cut to fewer dimensions if asked, noting what it is given."""

    def __init__(self, encoder, dimensions=None):
        self.identity, self.texts = f"{encoder.identity} {dimensions}", []
        self._encoder, self._dimensions = encoder, dimensions

    def encode(self, texts):
        self.texts += texts
        return self._encoder.encode(texts)[:, : self._dimensions]


def text_vectors(knowledge, encoder):
    return sync_text_vectors(knowledge.ledger, knowledge.graph, encoder)


def transe_vectors(knowledge, **settings):
    return sync_transe(
        knowledge.ledger,
        knowledge.graph,
        knowledge.folder / "transe",
        knowledge.folder / "cache",
        TransESettings(**settings),
    )


def nearest(knowledge, index, vector):
    knowledge.cypher("CALL db.awaitIndexes()")
    query = "CALL db.index.vector.queryNodes($index, 10, $vector) YIELD node RETURN node.id AS id"
    return knowledge.cypher(query, index=index, vector=list(map(float, vector)))[0]["id"]


def entities(knowledge):
    return {row["e"]["key"]: row["e"].get("transe") for row in knowledge.cypher("MATCH (e:Entity) RETURN e")}


def add_entity(knowledge, key, concept):
    knowledge.cypher(
        """MATCH (concept:Concept {id: $concept})
        CREATE (:Patient)-[:HAS_NOTE]->(:Note)-[:MENTIONS]->(:Entity {key: $key})-[:REFERS_TO]->(concept)""",
        key=key,
        concept=concept,
    )


def test_names_synonyms_and_long_text_are_found_from_cypher(knowledge, encoder, tmp_path):
    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS, encode_descriptions=True))
    assert text_vectors(knowledge, encoder) == {"text vectors": 4, "description vectors": 2}
    assert knowledge.meta()["encoder"] == encoder.identity
    attack, broken, hot = encoder.encode(["heart attack", "broken bone", "raised body temperature"])
    assert [nearest(knowledge, "concept_text", vector) for vector in (attack, broken)] == ["HP:1", "HP:4"]
    assert nearest(knowledge, "concept_description", hot) == "HP:2"
    words = """CALL db.index.fulltext.queryNodes('concept_words', 'attack OR temperature')
        YIELD node RETURN node.id AS id"""
    assert {row["id"] for row in knowledge.cypher(words)} == {"HP:1", "HP:2"}

    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS))
    assert text_vectors(knowledge, encoder) == {"description vectors": 2}
    assert not any("description_vector" in node for node in knowledge.nodes().values())


def test_only_new_text_is_encoded_until_the_encoder_changes(knowledge, encoder, tmp_path):
    watched = Watched(encoder)
    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS))
    text_vectors(knowledge, watched)
    watched.texts.clear()
    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS[:3], "HP:4; name: Broken bone"))
    assert text_vectors(knowledge, watched) == {"text vectors": 1}
    assert text_vectors(knowledge, watched) == {}
    assert watched.texts == ["broken bone"]
    shorter = Watched(encoder, 32)
    assert text_vectors(knowledge, shorter) == {"text vectors": 4}
    assert nearest(knowledge, "concept_text", shorter.encode(["pyrexia"])[0]) == "HP:2"


def test_a_concept_that_left_and_returned_gets_its_vectors_again(knowledge, encoder, tmp_path):
    source = obo(tmp_path / "hp.obo", *TERMS)
    states = []
    for _ in range(2):
        knowledge.sync()
        knowledge.sync(source)
        text_vectors(knowledge, encoder)
        transe_vectors(knowledge)
        states.append(knowledge.nodes())
    assert states[0] == states[1]
    assert {"text_vector", "transe"} <= set(states[1]["HP:1"])


def test_transe_is_retrained_only_when_edges_or_settings_change(knowledge, tmp_path, monkeypatch):
    assert (knowledge.sync(), transe_vectors(knowledge)) == ({}, {})
    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS))
    assert transe_vectors(knowledge) == {"concept vectors": 3}  # one has no edge
    versions = {knowledge.meta()["transe_version"]}
    assert nearest(knowledge, "concept_transe", knowledge.nodes()["HP:2"]["transe"]) == "HP:2"
    with monkeypatch.context() as patch:
        patch.delattr(transe, "train")
        knowledge.sync(obo(tmp_path / "hp.obo", *TERMS[:3], "HP:4; name: Renamed"))
        assert transe_vectors(knowledge) == {}
    add_entity(knowledge, "fever", "HP:2")
    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS[1:3], "HP:1; name: a", "HP:4; name: b; is_a: HP:3"))
    assert transe_vectors(knowledge) == {"concept vectors": 4, "entity vectors": 1}
    assert "transe" not in knowledge.nodes()["HP:1"]
    versions.add(knowledge.meta()["transe_version"])
    transe_vectors(knowledge, dimensions=8)
    assert entities(knowledge)["fever"] == pytest.approx(knowledge.nodes()["HP:2"]["transe"], abs=1e-6)
    assert len(versions | {knowledge.meta()["transe_version"]}) == 3


def test_patients_move_no_concept_and_their_order_does_not_matter(start_over, tmp_path):
    source = obo(tmp_path / "hp.obo", *TERMS)
    early = start_over()
    early.sync(source)
    add_entity(early, "secret fever", "HP:2")
    add_entity(early, "mi", "HP:1")
    transe_vectors(early)
    expected = early.nodes(), entities(early), early.meta()["transe_version"]
    assert not any(b"secret" in file.read_bytes() for file in early.folder.rglob("*") if file.is_file())

    late = start_over()
    late.sync(source)
    transe_vectors(late)
    for key, concept in [("mi", "HP:1"), ("secret fever", "HP:2")]:
        add_entity(late, key, concept)
        assert transe_vectors(late) == {"entity vectors": 1}
    assert (late.nodes(), entities(late), late.meta()["transe_version"]) == expected


def test_an_entity_follows_its_own_edges_only(knowledge, tmp_path):
    knowledge.sync(obo(tmp_path / "hp.obo", *TERMS))
    for key, concept in [("fever", "HP:2"), ("mi", "HP:1"), ("break", "HP:4")]:
        add_entity(knowledge, key, concept)
    transe_vectors(knowledge)
    before = entities(knowledge)
    assert before["break"] is None

    def answer(keys, type, source):
        knowledge.cypher(
            """MERGE (category:Category {name: 'infection'}) WITH category
            MATCH (e:Entity) WHERE e.key IN $keys
            CREATE (e)-[:$($type) {source: $source}]->(category)""",
            keys=keys,
            type=type,
            source=source,
        )
        fitted = {"category vectors": 1} if source == "llm" else {}
        assert transe_vectors(knowledge) == fitted | {"entity vectors": len(keys)}
        return entities(knowledge)

    judged = answer(["fever", "break"], "IS_A", "llm")
    assert judged["mi"] == before["mi"]
    assert np.dot(judged["fever"], judged["break"]) > np.dot(before["fever"], judged["break"])
    reviewed = answer(["break"], "IS_NOT_A", "review")
    assert np.dot(reviewed["break"], judged["break"]) == pytest.approx(-1)
    assert reviewed["fever"] == judged["fever"]
    knowledge.cypher("MATCH (category:Category) DETACH DELETE category")
    knowledge.cypher("MATCH (:Entity {key: 'mi'})-[link]->() DELETE link")
    transe_vectors(knowledge)
    assert entities(knowledge) == before | {"mi": None}
    assert transe_vectors(knowledge) == {}
