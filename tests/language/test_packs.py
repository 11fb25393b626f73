import shutil

import pytest

from wardgraph.graph.types import Term
from wardgraph.support.errors import InputError

NOTE = "Née Roy.\r\nShe has kidney failure, and no fever today."


@pytest.fixture
def pack(shared_data, tmp_path):
    return shutil.copy(shared_data / "medcat-pack" / "toy_pack.zip", tmp_path)


def test_a_packs_cuis_link_by_cross_reference_and_get_a_status(annotator_with, pack, tmp_path):
    annotator = annotator_with(pack=pack)
    (mentions,) = annotator.extract([NOTE])
    assert [(NOTE[m.start : m.end], m.term.sense, m.status) for m in mentions] == [
        ("kidney failure", "MEDCAT:C01", "present"),
        ("fever", "MEDCAT:C03", "absent"),
    ]
    assert annotator.link([Term("kf", mentions[0].term.sense)])[0].concept_id == "MONDO:3"
    assert [path.name for path in tmp_path.iterdir()] == ["toy_pack.zip"]


def test_offsets_hold_through_a_long_note(annotator_with, pack):
    note = (NOTE + " ") * 500
    (mentions,) = annotator_with(pack=pack).extract([note])
    assert [note[m.start : m.end] for m in mentions] == ["kidney failure", "fever"] * 500


def test_kinds_and_site_terms_apply_to_a_pack(annotator_with, read, pack, tmp_path):
    (tmp_path / "site.csv").write_text("term,concept\nthe shakes,Fever\n")
    annotator = annotator_with(pack=pack, kinds=["Phenotype"], corrections=tmp_path / "site.csv")
    assert read(annotator, NOTE + " Has the shakes.") == [("fever", "Fever"), ("the shakes", "Fever")]


def test_a_umls_pack_is_filtered_by_semantic_type(annotator_with, tmp_path):
    import pandas as pd

    from wardgraph.language.extract.medcat_parts import CAT

    # isort: split
    from medcat.config import Config
    from medcat.model_creation.cdb_maker import CDBMaker
    from medcat.vocab import Vocab

    config = Config()
    config.general.nlp.provider = "regex"
    rows = [
        ("C0035078", "renal shutdown", "T047"),
        ("C0015967", "fever", "T184"),
        ("C0030705", "patient", "T101"),
    ]
    table = pd.DataFrame(rows, columns=["cui", "name", "type_ids"]).assign(name_status="P")
    folder = CAT(CDBMaker(config).prepare_csvs([table]), Vocab()).save_model_pack(
        str(tmp_path), make_archive=False
    )

    def senses(**settings):
        (mentions,) = annotator_with(pack=folder, **settings).extract(
            ["The patient has renal shutdown and fever now"]
        )
        return [mention.term.sense for mention in mentions]

    assert senses() == ["UMLS:C0035078", "UMLS:C0015967"]
    assert senses(semantic_types=["T101"]) == ["UMLS:C0030705"]


@pytest.mark.parametrize("name", ["missing.zip", "text.zip", "."])
def test_a_bad_pack_is_named(annotator_with, tmp_path, name):
    (tmp_path / "text.zip").write_text("not a zip")
    with pytest.raises(InputError, match=tmp_path.name):
        annotator_with(pack=tmp_path / name).extract([NOTE])
