import pytest

from wardgraph.graph.types import Term
from wardgraph.support.errors import InputError


@pytest.mark.parametrize(
    ("term", "concept", "method"),
    [
        (Term("fever"), "HP:2", "name"),
        (Term("failure of the kidneys"), "MONDO:3", "variant"),
        (Term("mondo:3"), "MONDO:3", "code"),
        (Term("potassium"), "DRUGBANK:3", "name"),
        (Term("copd"), "MONDO:2", "name"),
        (Term("cad"), "MONDO:8", "variant"),
        (Term("cad", "cold agglutinin disease"), "MONDO:9", "name"),
        (Term("hypotension"), "MONDO:10", "name"),
        (Term("low blood pressure"), "MONDO:10", "name"),
        (Term("nystagmus"), "HP:8", "name"),
        (Term("severe drug-induced anemia"), "HP:5", "broader"),
        (Term("nephrotoxicity"), "MONDO:21", "broader"),
        (Term("metoprolol tartrate 25 mg tab", "drug"), "DRUGBANK:1", "name"),
        (Term("potassium chloride (cough) 20 meq", "drug"), "DRUGBANK:4", "name"),
        (Term("potassium warfarin", "drug"), "DRUGBANK:2", "name"),
        (Term("kf", "UMLS:C0035078"), "MONDO:3", "code"),
        (Term("428.0", "ICD9:428.0"), "MONDO:11", "code"),
        (Term("e11.9", "ICD10CM:E11.9"), "MONDO:7", "parent code"),
        (Term("250.00", "ICD9:250.00"), "MONDO:6", "parent code"),
        (Term("type 2 diabetes mellitus without complications", "ICD10CM:E11.9"), "MONDO:7", "name"),
        (Term("anemia, unspecified", "ICD10CM:D64.9"), "HP:5", "name"),
        (Term("alport syndrome", "ICD9:759.89"), "MONDO:13", "code"),
    ],
)
def test_links(annotator, term, concept, method):
    (link,) = annotator.link([term])
    assert (link.concept_id, link.method, link.linked) == (concept, method, True)


@pytest.mark.parametrize(
    "term",
    [
        Term("cold"),
        Term("disease"),
        Term("gout"),
        Term(""),
        Term("12"),
        Term("2 pe tubes"),
        Term("cough syrup", "drug"),
        Term("hydroxyzine", "drug"),
        Term("759.89", "ICD9:759.89"),
        Term("other specified congenital anomalies", "ICD9:759.89"),
        Term("272.8", "ICD9:272.8"),
        Term("family history of breast cancer", "ICD10CM:Z80.3"),
    ],
)
def test_stays_unlinked(annotator, term):
    assert not annotator.link([term])[0].linked


def test_the_score_is_a_true_cosine_and_the_threshold_cuts_it(annotator_with, encoder):
    term = Term("failing kidney function")
    (link,) = annotator_with(threshold=0.5).link([term])
    query, name = encoder.encode([term.text, "kidney failure"])
    assert (link.concept_id, link.method, link.linked) == ("MONDO:3", "vector", True)
    assert link.score == pytest.approx(query @ name, abs=1e-4)
    assert annotator_with(threshold=link.score + 0.001).link([term]) == [link._replace(linked=False)]


@pytest.mark.parametrize(
    ("text", "wrong"),
    [("hypokalemia", "HP:6"), ("type 1 diabetes mellitus", "MONDO:7"), ("embolism", "MONDO:24")],
)
def test_no_threshold_admits_an_opposite_or_a_subtype(annotator_with, text, wrong):
    (link,) = annotator_with(threshold=0).link([Term(text)])
    assert not (link.linked and link.concept_id == wrong)


def test_a_link_does_not_depend_on_the_other_terms(annotator):
    terms = [Term(text) for text in ("weak heart", "sore chest", "fever", "cloudy lens", "weak heart")]
    assert annotator.link(terms) == [annotator.link([term])[0] for term in terms]


def corrections(folder, *rows):
    (folder / "site.csv").write_text("\n".join(["term,concept", *rows]))
    return folder / "site.csv"


def test_corrections_win_over_everything(annotator_with, read, tmp_path):
    rows = [
        "CAD,MONDO:9",
        "the shakes,Fever",
        "cough,ignore",
        "anemia,unlinked",
        "ICD9:428.0,MONDO:3",
        "cold,MONDO:2",
    ]
    annotator = annotator_with(corrections=corrections(tmp_path, *rows, "O/E hot,Fever"))
    assert read(annotator, "CAD, the shakes, a cough, anemia, cold, o/e hot.") == [
        ("CAD", "cold agglutinin disease"),
        ("the shakes", "Fever"),
        ("anemia", None),
        ("cold", "chronic obstructive pulmonary disease"),
        ("o/e hot", "Fever"),
    ]
    assert read(annotator, "Cold agglutinin disease.") == [
        ("Cold agglutinin disease", "cold agglutinin disease")
    ]
    assert annotator.link([Term("heart failure", "ICD9:428.0")])[0].concept_id == "MONDO:3"


def test_a_changed_correction_relinks_and_only_a_new_term_extracts_again(annotator_with, tmp_path):
    def versions(*rows):
        annotator = annotator_with(corrections=corrections(tmp_path, *rows))
        return annotator.extractor_version, annotator.linker_version

    first, repointed, longer = versions("sob,HP:2"), versions("sob,HP:3"), versions("sob,HP:3", "x1,HP:3")
    assert first[0] == repointed[0] != longer[0]
    assert first[1] != repointed[1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [(["sob,MONDO:999"], "no concept"), (["sob,"], "Row 2"), (["sob,HP:2", "SOB,HP:3"], "Row 3")],
)
def test_bad_corrections_are_named(annotator_with, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        annotator_with(corrections=corrections(tmp_path, *rows)).link([Term("fever")])
