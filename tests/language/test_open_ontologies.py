"""The cases of the two papers, in other words, over the real Mondo and HPO."""

import pytest
from merged_sources import concepts_from_files

from wardgraph.graph.types import Term
from wardgraph.ingest.knowledge.settings import KnowledgeSource


@pytest.fixture(scope="module")
def concepts(shared_data):
    files = [shared_data / "ontologies" / name for name in ("mondo.obo.gz", "hp.obo.gz")]
    return concepts_from_files([KnowledgeSource(format="obo", path=path) for path in files])


@pytest.fixture(scope="module")
def real(annotator_with, concepts):
    return annotator_with(lambda: concepts)


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        (
            "71 yo with ckd , dm2 , cad s/p cabg , atrial fibrillation and pvd . renal failure got worse . "
            "concern for sepsis from her osteomyelitis .",
            [
                ("chronic kidney disease", "present"),
                ("type 2 diabetes mellitus", "present"),
                ("coronary artery disorder", "present"),
                ("atrial fibrillation", "present"),
                ("peripheral vascular disease", "present"),
                ("kidney failure", "present"),
                ("sepsis", "possible"),
                ("osteomyelitis", "present"),
            ],
        ),
        (
            "On arrival she had tachycardia and fatigue with cardiovascular strain, and statins were begun.",
            [
                ("tachycardia", "present"),
                ("fatigue", "present"),
                ("cardiovascular strain", "present"),
                ("statins", "present"),
            ],
        ),
        (
            "Sent on from another ED; bioplar, PTSD.",
            [("bipolar disorder", "present"), ("post-traumatic stress disorder", "present")],
        ),
        (
            "Known HCV cirrhosis, now c/b ascites.",
            [
                ("hepatitis c virus infection", "present"),
                ("cirrhosis of liver", "present"),
                ("ascites", "present"),
            ],
        ),
        (
            "More abd distension and discomfort.",
            [("abdominal distention", "present"), ("discomfort", "present")],
        ),
        ("Old rice gave him food poisoning.", [("food poisoning", "present")]),
        ("She is having chemotherapy for liver cancer.", [("liver cancer", "present")]),
        ("Cold hands; the disease is stable; sterile drapes over the subcutaneous tissue.", []),
    ],
)
def test_worked_cases(real, note, expected):
    (mentions,) = real.extract([note])
    # Only names are compared, so that the test need not encode the ontologies.
    links = [real._linker._without_vectors(mention.term) for mention in mentions]
    names = [
        getattr(link, "concept_name", None) or mention.term.text
        for link, mention in zip(links, mentions, strict=True)
    ]
    assert [(name.lower(), mention.status) for name, mention in zip(names, mentions, strict=True)] == expected


def test_a_code_of_many_rare_diseases_names_none_of_them(real):
    rare, common = real.link([Term("759.89", "ICD9:759.89"), Term("428.0", "ICD9:428.0")])
    assert not rare.linked
    assert common.concept_name == "congestive heart failure"


def test_the_threshold_is_calibrated_on_held_out_synonyms(annotator_with, concepts):
    signs = [concept for concept in concepts if concept.kind == "Phenotype"][:400]
    annotator = annotator_with(lambda: signs)
    near, far = annotator.link(
        [Term("frequently recurring urinary tract infections"), Term("parking ticket")]
    )
    threshold = annotator._linker._index._thresholds[True]
    assert 0.6 < threshold < 0.99 and threshold != 0.9
    assert (near.concept_name, near.method, near.linked) == (
        "Recurrent urinary tract infections",
        "vector",
        True,
    )
    assert not far.linked
