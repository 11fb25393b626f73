import os
import subprocess
import sys

from wardgraph.graph.types import Term

TERMS = [Term("fever"), Term("weak heart")]


def unreadable():
    raise AssertionError("the graph was read")


def test_a_second_run_does_not_read_the_graph(annotator_with, tmp_path):
    first = annotator_with(folder=tmp_path)
    expected = first.extract(["No fever."]), first.link(TERMS)
    second = annotator_with(unreadable, folder=tmp_path)
    assert (second.extract(["No fever."]), second.link(TERMS)) == expected


def test_versions_load_nothing_and_follow_what_decides_them(annotator_with, tmp_path):
    def versions(**changes):
        annotator = annotator_with(unreadable, folder=tmp_path, **changes)
        return annotator.extractor_version, annotator.linker_version

    usual = versions()
    assert versions() == usual
    assert not set(versions(version="2")) & set(usual)
    assert not set(versions(kinds=["Drug"])) & set(usual)
    assert versions(threshold=0.5)[0] == usual[0] and versions(threshold=0.5)[1] != usual[1]
    assert not list(tmp_path.iterdir())


def test_new_knowledge_drops_only_the_caches_that_have_long_gone_unused(annotator_with, tmp_path):
    def after(version):
        annotator_with(folder=tmp_path, version=version).link(TERMS)
        return set((tmp_path / "knowledge").iterdir())

    first, both = after("1"), after("2")
    assert first < both
    for path in both:
        os.utime(path, (0, 0))
    after("2")
    assert after("3") & both == both - first


def test_the_knowledge_cache_is_private_and_holds_nothing_of_a_note(annotator_with, read, tmp_path):
    assert read(annotator_with(folder=tmp_path), "Has quuxitis.") == [("quuxitis", None)]
    for path in (tmp_path / "knowledge").rglob("*"):
        assert not path.stat().st_mode & 0o077
        assert path.is_dir() or b"quux" not in path.read_bytes()


def test_an_empty_graph_gives_unlinked_entities(annotator_with, read):
    annotator = annotator_with(list)
    assert read(annotator, "Cold, with hepatitis.") == [("hepatitis", None)]
    assert not any(link.linked for link in annotator.link([Term("x", "drug"), Term("1.0", "ICD9:1.0")]))


def test_importing_loads_no_heavy_library():
    check = (
        "import sys, wardgraph.language.annotator, wardgraph.embeddings.text.cache;"
        "print(sorted({'torch', 'medcat', 'llama_cpp', 'sklearn', 'httpx'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"
