"""Downloads from a loopback server, which takes the place of every real host."""

import hashlib
from types import SimpleNamespace

import pytest

from wardgraph.ingest import fetch as fetching
from wardgraph.ingest.fetch import fetch
from wardgraph.support.errors import InputError, UnreachableError

CONTENT = bytes(range(256)) * 40


@pytest.fixture
def host(serve, monkeypatch):
    host = SimpleNamespace(files={"mondo.obo": CONTENT}, cut_after=None, headers={}, starts=[])

    def answer(request):
        if not request.path.startswith("/moved/"):
            return 302, {"Location": f"/moved{request.path}"}, b""
        if (content := host.files.get(request.path.removeprefix("/moved/"))) is None:
            return 404, {}, b""
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        start = int(request.headers["Range"][6:-1]) if request.headers["If-Range"] == tag else 0
        host.starts.append(start)
        headers = {"ETag": tag, "Content-Length": len(content) - start} | host.headers
        return 206 if start else 200, headers, content[start:][: host.cut_after]

    base = f"{serve(answer)}/"
    local = {name: source._replace(base=base) for name, source in fetching.SOURCES.items()}
    monkeypatch.setattr(fetching, "SOURCES", local)
    return host


def test_an_interrupted_download_resumes(host, tmp_path):
    host.cut_after = 2000
    with pytest.raises(UnreachableError, match="again to resume"):
        fetch("mondo", tmp_path)
    assert not (tmp_path / "kg" / "mondo.obo").exists()
    path = fetch("mondo", tmp_path)
    assert (path, path.read_bytes()) == (tmp_path / "kg" / "mondo.obo", CONTENT)
    assert list(path.parent.iterdir()) == [path]
    fetch("mondo", tmp_path)
    assert host.starts == [0, 2000, 4000, 6000, 8000, 10_000]


def test_two_releases_are_not_spliced(host, tmp_path):
    host.cut_after = 100
    with pytest.raises(UnreachableError):
        fetch("mondo", tmp_path)
    host.cut_after, host.files["mondo.obo"] = None, CONTENT[::-1]
    assert fetch("mondo", tmp_path).read_bytes() == CONTENT[::-1]


def test_a_demo_is_checked_against_its_list_of_checksums(host, tmp_path):
    listing = f"{hashlib.sha256(CONTENT).hexdigest()} hosp/patients.csv.gz\n".encode()
    host.files = {"SHA256SUMS.txt": listing, "hosp/patients.csv.gz": b"damaged"}
    with pytest.raises(UnreachableError, match="published checksum"):
        fetch("mimic-iv-demo", tmp_path)
    assert not list(tmp_path.rglob("*patients*"))
    host.files["hosp/patients.csv.gz"] = CONTENT
    assert (fetch("mimic-iv-demo", tmp_path) / "hosp" / "patients.csv.gz").read_bytes() == CONTENT


def test_primekg_is_checked_against_its_published_checksums(host, tmp_path):
    host.files = {"6180617?format=original": b"node_index\n"}
    with pytest.raises(UnreachableError, match="published checksum"):
        fetch("primekg", tmp_path)


def test_what_is_not_the_file_is_refused(host, tmp_path):
    with pytest.raises(InputError, match="Choose one of primekg, mondo"):
        fetch("snomed", tmp_path)
    with pytest.raises(UnreachableError, match="status 404"):
        fetch("hpo", tmp_path)
    host.files["SHA256SUMS.txt"] = b"0" * 64 + b" ../outside.csv\n"
    with pytest.raises(UnreachableError, match="no list of checksums"):
        fetch("eicu-demo", tmp_path)
    host.headers = {"Content-Type": "text/html"}
    with pytest.raises(UnreachableError, match="web page"):
        fetch("mondo", tmp_path)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]
