import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardgraph.language.layout import Layout

PLAIN = "FAMILY HISTORY:\nAnemia\n\nFINDINGS:\nNo fever\nHemothorax on the left"
MARKED = {
    "html": "<div><b>FAMILY HISTORY:</b><br>Anemia<br><br>FINDINGS:</div><p>No&nbsp;fever</p>"
    "<p>Hemothorax on the left",
    "rtf": r"{\rtf1{\fonttbl{\f0 Anemia;}}FAMILY HISTORY:\par Anemia\par\par FINDINGS:\par "
    r"\b No\b0  fever\line Hemothorax on the left}",
    "hl7": PLAIN.replace("\n", "\\.br\\"),
    "excel": PLAIN.replace("\n", "_x000D_"),
    "escaped": PLAIN.replace("\n", "\\n"),
    "flattened": PLAIN.replace("\n", "  "),
}


@pytest.mark.parametrize("note", [PLAIN, *MARKED.values()], ids=["plain", *MARKED])
def test_markup_changes_no_status_and_offsets_count_in_the_stored_text(annotator, note):
    (mentions,) = annotator.extract([note])
    assert [(note[each.start : each.end], each.status) for each in mentions] == [
        ("Anemia", "family"),
        ("fever", "absent"),
        ("Hemothorax", "present"),
    ]


def test_signs_and_double_blanks_in_plain_text_are_left_alone():
    for note in (
        "Na <130 and K >5, R&D aware.",
        "Denies fever.  Denies  chills,  Gout.",
        "C:\\notes\nread",
    ):
        assert Layout(note).text == note


@given(st.lists(st.sampled_from(["<p>", "&amp;", "\\.br\\", "  ", "{\\rtf1 ", "\\par ", "}", "<", "A", " "])))
def test_a_word_of_the_plain_text_leads_back_to_itself(pieces):
    note = "".join(pieces) + " zq"
    layout = Layout(note)
    start, end = layout.in_note(len(layout.text) - 2, len(layout.text))
    assert note[start:end] == "zq"
