import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from knowledge_builders import Knowledge

from wardgraph.ingest.ledger import Ledger


@pytest.fixture
def start_over(graph, cypher, tmp_path):
    """A function that gives a new ledger and a graph with no concepts."""
    ledgers = []

    def start():
        cypher("MATCH (n) WHERE NOT n:Meta DETACH DELETE n")
        cypher("MATCH (n:Meta) SET n = n {.name, .project, .format}")
        folder = tmp_path / uuid.uuid4().hex
        ledgers.append(Ledger(folder / "ledger.duckdb"))
        ledgers[-1].pair_with(graph)
        return Knowledge(ledgers[-1], graph, cypher, folder)

    yield start
    for ledger in ledgers:
        ledger.close()


@pytest.fixture
def knowledge(start_over):
    return start_over()


@pytest.fixture
def serve():
    """A function that serves `answer(request)` on loopback and returns the address.

    The answer is a status, headers and a body.
    """
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
