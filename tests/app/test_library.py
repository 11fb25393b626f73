import re

import neo4j
import pytest
from browser import rendered
from projects import KNOWLEDGE, RECORDS, WARD, table

from wardgraph import BusyError, InputError
from wardgraph.library import library

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture(scope="module")
def project(new_project, cypher):
    more = table(
        "note_id,patient_id,time,text",
        [
            [
                "n3",
                "p3",
                "2024-05-01 10:00",
                f"History of renal failure. Now pneumonia and tenosynovitis. {MARKUP}",
            ]
        ],
    )
    project = new_project(WARD | {"notes_2.csv": more}, KNOWLEDGE + RECORDS)
    project.ingest()
    cypher(
        "MATCH (kidney:Concept {name: 'acute kidney failure'}), (asthma:Concept {name: 'asthma'}), "
        "(e:Entity {text: 'pneumonia'}) "
        "CREATE (kidney)<-[:CONTRAINDICATED_FOR {source: 'test'}]-(:Concept:Drug {id: 'X:1', name: "
        "'metformin'}), "
        "(asthma)<-[:CONTRAINDICATED_FOR {source: 'test'}]-(:Concept:Drug {id: 'X:2', name: 'propranolol'}), "
        "(kidney)-[:IS_A {source: 'llm'}]->(asthma), "
        "(e)-[:IS_A {source: 'llm', model: 'm', probability: 0.6}]->(:Category {name: 'infection'})"
    )
    cypher("CALL db.awaitIndexes(60)")
    return project


def column(project, query, name, **parameters):
    return project.query(query, **parameters)[name].tolist()


def test_patients_with_a_condition_by_status_and_date(project):
    found = project.query("patients_with", condition="renal failure")
    assert found[["patient_id", "status", "evidence"]].values.tolist() == [
        ["007", "present", "Has acute kidney failure, and denies asthma."],
        ["p3", "historical", "History of renal failure."],
    ]
    for parameters, expected in [
        ({"status": "family"}, ["p2"]),
        ({"since": "2024-05-01"}, ["p3"]),
        ({"until": "2024-01-13"}, ["007"]),
        ({"condition": "MONDO:0005015"}, ["007"]),
    ]:
        assert (
            column(project, "patients_with", "patient_id", **{"condition": "kidney failure"} | parameters)
            == expected
        )


def test_queries_about_one_patient(project):
    assert column(project, "timeline", "what", patient="p2") == ["hospital stay", "note n2", "drug"]
    assert set(column(project, "paths", "disease", patient="007")) == {
        "acute kidney failure",
        "type 2 diabetes mellitus",
        "hypotension",
    }
    assert [str(path) for path in column(project, "paths", "path", patient="p2")] == [
        "(p2)-[HAS_NOTE]->(n2)-[MENTIONS]->(pneumonia)-[REFERS_TO]->(pneumonia)"
    ]
    assert project.query("similar_patients", patient="p2")[["patient_id", "shared"]].values.tolist() == [
        ["p3", ["pneumonia"]]
    ]
    assert column(project, "contraindications", "drug", patient="007") == ["metformin"]


def test_queries_about_concepts_and_terms(project):
    assert dict(project.query("comorbidities", condition="kidney failure")[["disease", "share"]].values) == {
        "type 2 diabetes mellitus": 0.5,
        "pneumonia": 0.5,
    }
    assert column(project, "path_between", "steps", concept="acute kidney failure", other="asthma") == [3]
    assert column(project, "nearest_by_text", "name", concept="kidney failure", limit=1) == [
        "acute kidney failure"
    ]
    assert column(project, "nearest_by_text", "name", concept="germs in the lungs", limit=1) == ["pneumonia"]
    assert len(project.query("nearest_by_transe", concept="kidney failure", limit=3)) == 3
    assert "tenosynovitis" in column(project, "unlinked_terms", "term")
    assert column(project, "llm_edges", "category") == ["infection"]


@pytest.mark.parametrize(
    ("query", "parameters", "message"),
    [
        ("timelines", {}, "has no query"),
        ("timeline", {}, "takes the parameters patient"),
        ("timeline", {"patient": "7"}, "No patient has that id"),
        ("patients_with", {"condition": "asthma", "status": "denied"}, "status takes"),
        ("patients_with", {"condition": "asthma", "since": "May"}, "2025-03-31"),
        ("patients_with", {"condition": "teapot"}, "matches no concept"),
    ],
)
def test_mistakes_are_named(project, query, parameters, message):
    with pytest.raises(InputError, match=message):
        project.query(query, parameters)


def test_a_query_that_an_ingest_overtakes_begins_again(project, monkeypatch):
    """Neo4j's error is scripted, since the race is rare."""

    class Outdated(neo4j.exceptions.TransientError):
        code = "Neo.TransientError.Transaction.Outdated"

    fetch, failures = neo4j.Result.fetch, [Outdated()] * 2

    def overtaken(result, count):
        if failures:
            raise failures.pop()
        return fetch(result, count)

    monkeypatch.setattr(neo4j.Result, "fetch", overtaken)
    assert column(project, "UNWIND range(1, 2500) AS n RETURN n", "n") == list(range(1, 2501))
    failures += [Outdated()] * 5
    with pytest.raises(BusyError, match="An ingest changed"):
        project.query("RETURN 1")


def test_no_query_scans_a_label_that_an_index_covers(project, address):
    def operators(plan):
        return {plan["operatorType"].partition("@")[0]}.union(*map(operators, plan.get("children", [])))

    given = {"patient": "007", "condition": ["a"], "concept": ["a"], "other": ["b"]}
    with neo4j.GraphDatabase.driver(address.uri, auth=address[1:]) as driver:
        plans = {
            name: operators(
                driver.execute_query(f"EXPLAIN {query.cypher}", query.defaults | given).summary.plan
            )
            for name, query in library().items()
        }
    scanning = {
        name
        for name, used in plans.items()
        if any(re.search("(Label|AllNodes|Type).*Scan", one) for one in used)
    }
    assert scanning == {
        "paths",
        "unlinked_terms",
        "llm_edges",
    }  # these ask for all patients, entities or categories


@pytest.mark.parametrize("name", library())
def test_a_shown_query_is_one_statement_with_the_same_rows(project, name):
    given = {"condition": "renal failure", "concept": "asthma", "other": "pneumonia"}
    given["patient"] = "p2" if name == "similar_patients" else "007"
    parameters = {key: given[key] for key in library()[name].required}
    expected = project.query(name, parameters)
    assert len(expected) and project.query(project.cypher(name, parameters)).equals(expected)


def test_a_shown_value_stays_a_value(project):
    value = {"a`b": ['"}) DETACH DELETE n // $v \\u0022 \\ \n \U0001f600', 5, 1e-07, None]}
    shown = project.cypher("RETURN $v AS v, '$v' AS text", {"v": value})
    assert project.query(shown).values.tolist() == [[value, "$v"]]


def test_vectors_come_as_arrays(project):
    ids, vectors = project.vectors("concepts", "text")
    closest = (vectors @ vectors[ids.index("MONDO:0001106")]).argsort()[-2]
    assert ids[closest] == "MONDO:0002492"
    ids, concepts = project.vectors()
    keys, entities = project.vectors("entities")
    assert entities[keys.index("asthma")] == pytest.approx(concepts[ids.index("MONDO:0004979")], abs=1e-5)
    assert project.vectors("entities", "text")[1].shape[1] == vectors.shape[1]


def test_a_drawn_result_keeps_note_text_as_text(project, tmp_path):
    page = rendered(project.draw("paths", {"patient": "p3"}, tmp_path / "paths.html"))
    assert page.count("<circle") == 6 and ">kidney failure</text>" in page
    assert "<title>wardgraph query</title>" in page and "<img" not in page
    with pytest.raises(InputError, match="no nodes or paths"):
        project.draw("RETURN 1", {}, tmp_path / "none.html")
