"""An empty graph on a server of its own."""

import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import neo4j

from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import prepare
from wardgraph.graph.server.local import LocalServer
from wardgraph.ingest.ledger import Ledger


@contextmanager
def project():
    """Yields the ledger, the graph, a driver, and a folder."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = LocalServer(folder / "neo4j")
        stack.callback(server.stop)
        address = server.start()
        graph = stack.enter_context(closing(Graph(address)))
        prepare(graph, "benchmark")
        ledger = stack.enter_context(closing(Ledger(folder / "ledger.duckdb")))
        ledger.pair_with(graph)
        driver = neo4j.GraphDatabase.driver(
            address.uri, auth=address[1:], telemetry_disabled=True, initial_retry_delay=0.02
        )
        yield ledger, graph, stack.enter_context(driver), folder


def counts(driver):
    return tuple(driver.execute_query("RETURN COUNT { (:Concept) }, COUNT { (:Concept)-->() }").records[0])
