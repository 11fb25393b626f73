import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardgraph.graph.types import Term
from wardgraph.support.errors import InputError


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Fevers and coughs.", [("Fevers", "Fever"), ("coughs", "Cough")]),
        ("Pain in the chest.", [("Pain in the chest", "Chest pain")]),
        ("Renal failure, anaemia.", [("Renal failure", "kidney failure"), ("anaemia", "Anemia")]),
        ("She is anemic.", [("anemic", "Anemia")]),
        ("Has diabetes mellitus, type II.", [("diabetes mellitus, type II", "type 2 diabetes mellitus")]),
        ("Sjogren's syndrome", [("Sjogren's syndrome", "Sjögren syndrome")]),
        ("Takes metoprolal and Coumadin.", [("metoprolal", "Metoprolol"), ("Coumadin", "Warfarin")]),
        ("Known CAD.", [("CAD", "coronary artery disorder")]),
        ("MELAS is known.", [("MELAS", "mitochondrial encephalomyopathy with stroke-like episodes")]),
        ("Breast CA", [("Breast CA", "breast cancer")]),
        ("Breast and ovarian cancer.", [("Breast", "breast cancer"), ("ovarian cancer", "ovarian cancer")]),
        ("Cataract 2 years on.", [("Cataract", "cataract")]),
        ("Heparin was begun for PE.", [("PE", "pulmonary embolism")]),
        ("Hyper-kalemia.", [("Hyper-kalemia", "Hyperkalemia")]),
        ("Impaired renal function.", [("Impaired renal function", "kidney disorder")]),
        ("PTSD.", [("PTSD", None)]),
        ("He has blepharitis.", [("blepharitis", None)]),
    ],
)
def test_finds(annotator, read, note, expected):
    assert read(annotator, note) == expected


@pytest.mark.parametrize(
    "note",
    [
        "Cold hands.",
        "COLD HANDS.",
        "The disease, and other diseases.",
        "It is paroxysmal.",
        "ST depression in V5.",
        "The pituitary is normal.",
        "Potassium 4.1.",
        "PE: well.",
        "ALLERGIES: none.",
        "Allergies\nNone",
        "The left hemithorax.",
        "A scan of the chest. Pain was asked about.",
        "Chest\nPain",
        "Gout.",
        "Pre-diabetes.",
        "The femur.",
        "Bipolar cautery was used.",
        "",
    ],
)
def test_finds_nothing(annotator, note):
    assert annotator.extract([note]) == [[]]


def test_a_notes_own_definition_wins_and_stays_in_that_note(annotator):
    rare, other, common = annotator.extract(
        [
            "Cold agglutinin disease (CAD) is known. The CAD flared.",
            "Computer aided design (CAD) made it.",
            "CAD.",
        ]
    )
    assert rare[-1].term == Term("cad", "cold agglutinin disease")
    assert other == []
    assert common[0].term == Term("cad", "coronary artery disease")


def test_a_name_runs_over_a_wrapped_line(annotator, read):
    note = "For the last three days at home she has had a dull chest\r\npain that wakes her."
    assert read(annotator, note) == [("chest\r\npain", "Chest pain")]


def test_every_drug_of_a_list_of_allergens_is_not_taken(annotator):
    (mentions,) = annotator.extract(["Allergic to warfarin, metoprolol and hydralazine, anemia."])
    assert [mention.status for mention in mentions] == ["hypothetical"] * 3 + ["present"]


def test_kinds_and_semantic_types_filter(annotator_with, read):
    note = "Fever, hypotension, kidney failure and blepharitis; warfarin; the femur."

    def found(**settings):
        return [name for _, name in read(annotator_with(**settings), note)]

    assert found(kinds=["Drug", "Anatomy"]) == ["Warfarin", "femur"]
    assert found(semantic_types=["T184", "T023"]) == ["Fever", "femur"]
    assert "Hypotension" in found(kinds=["Phenotype"])


def test_semantic_types_need_a_graph_that_has_them(annotator_with, annotator):
    untyped = [concept._replace(semantic_types=[]) for concept in annotator._concepts()]
    with pytest.raises(InputError, match="UMLS"):
        annotator_with(lambda: untyped, semantic_types=["T047"]).extract(["Fever."])


NOISE = st.lists(
    st.sampled_from(["é", "e\u0301", "İ", "ß", "😀", "\r\n", " ", "\t", "\ud800", "ﬁ", "\0", "."])
).map("".join)


@given(NOISE, NOISE)
def test_offsets_are_exact(annotator, before, after):
    note = f"{before} ; Sjo\u0308gren syndrome ; {after}"
    ((mention,),) = annotator.extract([note])
    assert note[mention.start : mention.end] == "Sjo\u0308gren syndrome"
    assert mention.term.text == "sjögren syndrome"


PIECES = [
    "no",
    "fever",
    "CAD",
    "(",
    ")",
    "(CAD)",
    ",",
    ".",
    ":",
    "\n",
    "-",
    "?",
    "and",
    "mother",
    "chest",
    "pain",
    "2",
    "a",
]
PIECES += ["FAMILY HISTORY", "breast", "ovarian cancer", "resolved", "'s", "_", "type", "\u2028", "\x85"]


@given(st.lists(st.tuples(st.sampled_from(PIECES) | st.text(max_size=3), st.sampled_from(["", " ", " "]))))
def test_any_text_gives_ordered_mentions_within_their_sentences(annotator, pieces):
    note = "".join(word + gap for word, gap in pieces)
    mentions = annotator.extract(["Coronary angiogram done (CAD).", note])[1]
    assert [mentions] == annotator.extract([note])
    end = 0
    for mention in mentions:
        assert end <= mention.start < mention.end <= mention.sentence_end <= len(note)
        assert mention.sentence_start <= mention.start
        assert mention.term.text == Term.of(note[mention.start : mention.end]).text
        end = mention.end


def test_a_long_note_with_no_full_stop_loses_nothing(annotator):
    (mentions,) = annotator.extract(["fever then " * 20_000])
    assert len(mentions) == 20_000
    assert max(mention.sentence_end - mention.sentence_start for mention in mentions) <= 2000
