"""`link`, a query and a cohort's phrase find the concept that the graph holds for the same words."""

import pytest
from projects import RECORDS, rows, table

from wardgraph.support.errors import InputError

MONDO = """format-version: 1.2
ontology: mondo

[Term]
id: MONDO:1
name: cerebral infarction

[Term]
id: MONDO:2
name: cerebral artery occlusion
xref: ICD9:434.91

[Term]
id: MONDO:3
name: anemia

[Term]
id: MONDO:4
name: poisoning
"""
HPO = "format-version: 1.2\nontology: hp\n\n[Term]\nid: HP:1\nname: Anemia\n"
DRUGS = "format-version: 1.2\nontology: drugs\n\n" + "".join(
    f"[Term]\nid: DRUGBANK:{number}\nname: {name}\n\n"
    for number, name in enumerate(["Metoprolol", "Furosemide", "Potassium chloride", "Lithium"])
)
ORDERS = ["metoprolol tartrate 12.5 mg PO BID", "Furosemide 80 IV", "potassium chloride ER tablet"]
SETTINGS = "".join(
    f'[[knowledge]]\nformat = "obo"\npath = "data/{name}.obo"\n{more}\n'
    for name, more in [("mondo", ""), ("hp", ""), ("drugs", 'kind = "Drug"')]
)


@pytest.fixture(scope="module")
def project(new_project):
    files = {
        "codes.csv": "patient_id,code,description\np1,ICD9:43491,Cerebral infarction\n",
        "medications.csv": table("patient_id,drug", [("p1", order) for order in ORDERS]),
    }
    project = new_project(files | {"mondo.obo": MONDO, "hp.obo": HPO, "drugs.obo": DRUGS}, SETTINGS + RECORDS)
    project.ingest()
    return project


def test_an_order_links_as_it_does_in_a_table(project):
    held = dict(rows(project, "MATCH (e:Entity {sense: 'drug'})-[:REFERS_TO]->(c) RETURN e.text, c.id"))
    assert list(project.link(ORDERS).concept_id) == [held[order.lower()] for order in ORDERS]
    assert "DRUGBANK:3" not in set(project.link(["lithium toxicity 2", "lithium allergy"]).concept_id)


def test_a_phrase_never_drops_a_dose_in_silence(project):
    with pytest.raises(InputError, match="Did you mean Furosemide"):
        project.cohort({"include": ["furosemide 40 mg"]})


@pytest.mark.parametrize("code", ["434.91", "ICD9:434.91", "icd-9:43491"])
def test_a_code_means_what_the_graph_holds(project, code):
    assert rows(project, "MATCH ()-[:HAS_CODE]->()-[:REFERS_TO]->(c) RETURN c.id") == [("MONDO:1",)]
    assert project.link(code).concept_id[0] == "MONDO:1"
    assert list(project.query("patients_with", condition=code).patient_id) == ["p1"]
    assert list(project.cohort({"include": [code]}).patient_id) == ["p1"]


def test_a_phrase_means_the_same_in_any_spelling(project):
    resolver = project._space.resolver()
    assert resolver.concepts("anaemias").keys() == resolver.concepts("anemia").keys() == {"MONDO:3", "HP:1"}
