"""Tests share one real Neo4j server, emptied for each test or module that asks for it."""

import logging
import os
from pathlib import Path

import neo4j
import projects
import pytest
from hypothesis import settings
from wards import DISEASES, PHENOTYPES, Ward, ontology

import wardgraph
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import prepare
from wardgraph.graph.server.local import LocalServer
from wardgraph.support.garbage import collect_seldom

# Two processes share the cores, and a server that lives for seconds never repays Java's optimising compiler.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
os.environ["OMP_NUM_THREADS"] = "1"
collect_seldom()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Tests that start a server of their own, or load a large model, are marked by hand."""
    for item in items:
        if {"address", "shared_data", "smollm"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def own_logger():
    """The command line's `main` sets the logger up for its process, which tests share."""
    yield
    log = logging.getLogger("wardgraph")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("WARDGRAPH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the open data sets are not in ../shared/data or $WARDGRAPH_DATA")
    return folder


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("neo4j"), memory_gb=2)
    yield server.start()
    server.stop()


@pytest.fixture(scope="session")
def cypher(address):
    """Runs any statement on the shared server and returns its rows as dictionaries."""
    with neo4j.GraphDatabase.driver(
        address.uri, auth=address[1:], notifications_min_severity="OFF"
    ) as driver:

        def run(text, /, **parameters):
            with driver.session(database="neo4j") as session:
                return session.run(text, parameters).data()

        yield run


@pytest.fixture(scope="session")
def empty_database(cypher):
    """A function that deletes every node."""
    return lambda: cypher("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS")


@pytest.fixture
def graph(address, empty_database):
    """An empty graph with its constraints."""
    empty_database()
    graph = Graph(address)
    prepare(graph, "tests")
    yield graph
    graph.close()


@pytest.fixture(scope="session")
def encoder():
    """The default encoder, loaded once."""
    return make_encoder(EncoderSettings())


@pytest.fixture(scope="session")
def new_project(tmp_path_factory, address, empty_database, encoder):
    """A function that empties the shared server and opens a new project on it. Files go under data/."""
    opened = []

    def make(files=None, settings=projects.RECORDS):
        while opened:
            opened.pop().close()
        empty_database()
        folder = tmp_path_factory.mktemp("project")
        database = f'\n[database]\nuri = "{address.uri}"\npassword = "{address.password}"\n'
        projects.write_files(folder, {"wardgraph.toml": settings + database, "mondo.obo": projects.ONTOLOGY})
        projects.write_files(folder / "data", files or {})
        opened.append(wardgraph.open(folder, encoder=encoder, wait=0))
        return opened[-1]

    yield make
    for project in opened:
        project.close()


@pytest.fixture(scope="session")
def smollm(tmp_path_factory):
    """The path of SmolLM2-135M-Instruct as a GGUF file."""
    pytest.importorskip("llama_cpp", reason="the extra `llm` is not installed")
    pytest.importorskip("gguf", reason="the gguf package, which converts the test models, is not installed")
    import gguf_models

    return gguf_models.smollm(tmp_path_factory.mktemp("gguf") / "smollm.gguf")


@pytest.fixture(scope="module")
def new_ward(new_project, encoder):
    made = []

    def make(files, records=""):
        sources = "".join(
            f'[[knowledge]]\nformat = "obo"\npath = "data/{name}.obo"\n' for name in ("mondo", "hp")
        )
        knowledge = {
            "mondo.obo": ontology("mondo", "MONDO", DISEASES),
            "hp.obo": ontology("hp", "HP", PHENOTYPES),
        }
        made.append(Ward(new_project(files | knowledge, sources + projects.RECORDS + records), encoder))
        made[-1].project.ingest()
        return made[-1]

    yield make
    for ward in made:
        ward.project.close()


@pytest.fixture
def cache(address, tmp_path, monkeypatch):
    """An empty shared cache. Other tests use the user's, whose entries are named by their content."""
    monkeypatch.setenv("WARDGRAPH_CACHE", str(tmp_path))
    return tmp_path
