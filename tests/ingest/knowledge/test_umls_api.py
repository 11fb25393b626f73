"""Against a loopback server that follows the UMLS REST API's documentation. Its content is made up."""

import json
import logging
import re
from itertools import pairwise
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from merged_sources import concepts_from_files

from wardgraph.ingest.knowledge import umls_api, umls_client
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.support.errors import InputError, UnreachableError

KEY = "made-up-key"
# Answers name their own host. Nothing may be sent there, and this address has none.
CONTENT = "/rest/content/2026AA"
CONCEPTS = {
    "C0000001": ("T037", "Fracture of carpal bone", "Broken wrist", "Carpal | fracture"),
    "C0000002": ("T037", "Fracture of left wrist"),
    "C0000003": ("T121", "Morphine"),
    "C0000004": ("T015", "Mouse"),
    "C0000005": ("T037", "Fracture"),
}
# As in the documentation's sample, the label says what the asked concept is to the related one.
RELATIONS = {
    "C0000001": [
        ("PAR", "inverse_isa", "source/SNOMEDCT_US/2"),
        ("RO", "may_be_treated_by", "AUI/A3"),
        ("RO", "due_to", "CUI/C0000004"),
        ("SIB", "", "CUI/C0000005"),
        ("RO", "due_to", "source/SNOMEDCT_US/9"),
    ],
    "C0000002": [("CHD", "isa", "source/SNOMEDCT_US/1"), ("CHD", "isa", "source/SNOMEDCT_US/5")],
}


def result(path):
    if atom := re.fullmatch(r"AUI/A([1-5])|source/SNOMEDCT_US/([1-5])/atoms/preferred", path):
        return {"classType": "Atom", "concept": f"{CONTENT}/CUI/C000000{atom[1] or atom[2]}"}
    _, cui, part, *_ = [*path.split("/"), ""]
    if cui not in CONCEPTS:
        return None
    type, *names = CONCEPTS[cui]
    return {
        "": {
            "ui": cui,
            "name": names[0],
            "semanticTypes": [{"uri": f"/rest/semantic-network/2026AA/TUI/{type}"}],
        },
        "atoms": [
            {"name": name, "rootSource": "SNOMEDCT_US", "code": f"{CONTENT}/source/SNOMEDCT_US/{cui[-1]}"}
            for name in reversed(names)
        ],
        "definitions": [{"rootSource": "MSH", "value": "A break\nin a bone."}] if type == "T037" else None,
        "relations": [
            {
                "relationLabel": label,
                "additionalRelationLabel": name,
                "relatedId": f"{CONTENT}/{other}",
                "rootSource": "MSH",
            }
            for label, name, other in RELATIONS.get(cui, ())
        ],
    }[part]


@pytest.fixture
def api(serve, monkeypatch):
    """Time passes only when the client sleeps."""
    api = SimpleNamespace(requests=[], times=[], failures=[], now=0.0)

    def answer(request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        api.requests.append(request.path)
        api.times.append(api.now)
        if query.get("apiKey") != KEY:
            return 401, {}, b""
        if api.failures:
            return api.failures.pop(), {"Retry-After": 7}, b""
        if not (found := result(url.path.removeprefix("/rest/content/current/"))):
            return 404, {}, b'{"name": "NotFoundError"}'
        size, number, pages = int(query.get("pageSize", 25)), int(query.get("pageNumber", 1)), 1
        if isinstance(found, list):
            found, pages = found[(number - 1) * size :][:size], -(-len(found) // size)
        return (
            200,
            {},
            json.dumps(
                {"pageSize": size, "pageNumber": number, "pageCount": pages, "result": found}
            ).encode(),
        )

    clock = SimpleNamespace(
        monotonic=lambda: api.now, sleep=lambda seconds: setattr(api, "now", api.now + seconds)
    )
    monkeypatch.setattr(umls_client, "time", clock)
    monkeypatch.setattr(umls_client, "PAGE_SIZE", 2)
    monkeypatch.setenv("UMLS_API_KEY", KEY)
    entry = {"format": "umls-api", "url": f"{serve(answer)}/rest", "concepts": ["UMLS:C0000001"]}
    api.source = lambda **choices: KnowledgeSource(**entry | choices)
    return api


def test_loads_a_neighbourhood_and_asks_nothing_twice(knowledge, api, caplog):
    caplog.set_level(logging.INFO)
    knowledge.sync(api.source())
    near = [("UMLS:C0000002", "IS_A", "UMLS:C0000001"), ("UMLS:C0000003", "TREATS", "UMLS:C0000001")]
    assert knowledge.edges() == near
    fracture = knowledge.nodes()["UMLS:C0000001"]
    assert [fracture[name] for name in ("name", "synonyms", "xrefs", "definition")] == [
        "Fracture of carpal bone",
        ["Broken wrist", "Carpal fracture"],
        ["SNOMEDCT:1"],
        "A break in a bone.",
    ]
    knowledge.sync(api.source(hops=2))
    assert knowledge.edges() == sorted([*near, ("UMLS:C0000002", "IS_A", "UMLS:C0000005")])
    assert len(api.requests) == len(set(api.requests))
    sent = {name for request in api.requests for name, _ in parse_qsl(urlsplit(request).query)}
    assert sent == {"apiKey", "language", "pageSize", "pageNumber"}
    assert KEY not in caplog.text
    assert not any(
        KEY.encode() in file.read_bytes() for file in knowledge.folder.rglob("*") if file.is_file()
    )


def test_keeps_to_the_rate_and_waits_when_told_to(api):
    api.failures = [429]
    assert len(concepts_from_files([api.source()])) == 3
    gaps = [later - earlier for earlier, later in pairwise(api.times)]
    assert gaps[0] >= 7
    assert min(gaps) >= 1 / 20


def test_failures_name_the_cause_and_not_the_key(api, monkeypatch):
    def refused(kind, message, **choices):
        with pytest.raises(kind, match=message) as failure:
            concepts_from_files([api.source(**choices)])
        assert KEY not in str(failure.value)

    refused(InputError, "no concept C0000099", concepts=["C0000099"])
    api.failures = [503] * umls_client.ATTEMPTS
    refused(UnreachableError, "status 503")
    monkeypatch.setattr(umls_api, "MOST_CONCEPTS", 2)
    refused(InputError, "over 2 concepts")
    monkeypatch.setenv("UMLS_API_KEY", f"not-{KEY}")
    refused(InputError, "refused the key")
    monkeypatch.delenv("UMLS_API_KEY")
    refused(InputError, "Set UMLS_API_KEY")
