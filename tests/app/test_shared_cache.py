"""What projects share through the user's cache, and what they keep to themselves."""

import pytest
from projects import KNOWLEDGE, RECORDS, WARD, holding, rows

from wardgraph.embeddings.text.onnx import OnnxEncoder
from wardgraph.graph.schema import set_meta
from wardgraph.ingest.knowledge import transe_vectors
from wardgraph.support.errors import BusyError

VECTORS = "MATCH (c:Concept) RETURN c.id, c.text_vector, c.transe ORDER BY c.id"


def test_a_second_project_encodes_and_trains_nothing(new_project, cache, monkeypatch):
    first = new_project({}, KNOWLEDGE)
    first.ingest()
    expected = rows(first, VECTORS)
    monkeypatch.delattr(OnnxEncoder, "_batch")
    monkeypatch.delattr(transe_vectors, "_fit")
    second = new_project({}, KNOWLEDGE)
    second.ingest()
    assert rows(second, VECTORS) == expected


def test_patients_and_corrections_leave_the_cache_as_it_was(new_project, cache):
    def contents():
        return {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()}

    empty = new_project({}, KNOWLEDGE)
    empty.ingest()
    empty.link("sluggish kidneys")
    before = contents()
    files = WARD | {"notes_2.csv": "patient_id,text\np2,Has quuxitis and a wobble.\n"}
    files["fixes.csv"] = "term,concept\nwobble,ignore\n"
    more = '[mentions]\ncorrections = "data/fixes.csv"\n[cohorts.own]\ninclude = ["pneumonia", "quuxitis"]\n'
    project = new_project(files, KNOWLEDGE + RECORDS + more)
    project.run()
    assert ".wardgraph" in holding(project.folder, "quuxitis")
    assert before and contents() == before


def test_half_loaded_knowledge_is_never_shared(new_project, cache):
    project = new_project({}, KNOWLEDGE)
    project.ingest()
    set_meta(project._space.graph(), knowledge_unfinished=True)
    with pytest.raises(BusyError, match="half loaded"):
        project.link("pneumonia")
    assert not list(cache.glob("vocabulary-*/*"))
