"""The same graph from one process, from several, and from a Dask scheduler with two workers on loopback."""

import itertools
import json
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import psutil
import pytest
from projects import KNOWLEDGE, RECORDS, snapshot, table

import wardgraph
from wardgraph.embeddings.llm.client import LlmSettings, make_llm
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.ingest.judge.questions import question
from wardgraph.language import annotator
from wardgraph.support.cluster import Cluster, ClusterSettings
from wardgraph.support.workers import spread

distributed = pytest.importorskip("distributed", reason="the extra `cluster` is not installed")

SITES = ["gastr", "nephr", "hepat", "col", "myocard", "derma", "arthr", "bronch", "cyst", "phleb", "neur"]
UNLISTED = [site + ending for site, ending in itertools.product(SITES, ["itis", "opathy", "osis"])]
NOTES = {
    "notes.csv": table(
        "patient_id,text",
        [
            (number, f"Has {term}. " + "No asthma. Mother had renal failure. " * 100)
            for number, term in enumerate(UNLISTED * 3)
        ],
    )
}


@contextmanager
def dask(folder, workers, *security, protocol="tcp"):
    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--scheduler-file", folder / "scheduler.json"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (folder / "dask.log").open("a") as log:
            return subprocess.Popen([*command, "--protocol", protocol, *security], stderr=log, cwd=folder)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
    try:
        for _ in range(600):
            if (folder / "scheduler.json").exists() and (text := (folder / "scheduler.json").read_text()):
                break
            time.sleep(0.1)
        yield json.loads(text)["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with dask(folder, 2) as (address, workers), distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, 60)
        yield address, workers, client, folder / "dask.log"


@pytest.fixture(scope="module")
def local_graph(new_project):
    project = new_project(NOTES, KNOWLEDGE + RECORDS)
    project.ingest()
    return snapshot(project)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(annotator, "_CHARACTERS_A_BATCH", 8000)


def test_local_processes_give_the_same_graph(new_project, local_graph, monkeypatch):
    monkeypatch.setattr(annotator, "_CHARACTERS_A_PROCESS", 1000)
    monkeypatch.setattr(annotator.NoteReader, "_mentions", None)  # so that only other processes can read
    project = new_project(NOTES, KNOWLEDGE + RECORDS)
    project.ingest()
    assert snapshot(project) == local_graph
    assert not [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]


def test_workers_answer_as_the_local_llm_does(cluster, smollm):
    questions = [question(term, "inflammation") for term in UNLISTED[:16]]
    settings = LlmSettings(model=smollm)
    with closing(Cluster(ClusterSettings(scheduler=cluster[0]))) as workers:
        here, there = make_llm(settings), make_llm(settings, workers)
        assert there.shares_of_yes(questions) == pytest.approx(here.shares_of_yes(questions), abs=0.005)
        assert there.chat(questions[0], max_tokens=2) == here.chat(questions[0], max_tokens=2)
        assert "_model" not in vars(there._llm)


def test_a_cluster_gives_the_same_graph_though_a_worker_is_killed(
    new_project, local_graph, cluster, cache, monkeypatch
):
    address, workers, client, log = cluster
    project = new_project(NOTES, f"{KNOWLEDGE}{RECORDS}[cluster]\nscheduler = '{address}'\n")
    monkeypatch.setattr(annotator.NoteReader, "_mentions", None)
    done = []
    result = Cluster._result

    def kill_midway(self, future):
        done.append(result(self, future))
        if len(done) == 5:
            workers[0].kill()
        return done[-1]

    monkeypatch.setattr(Cluster, "_result", kill_midway)
    project.ingest()
    assert snapshot(project) == local_graph
    assert workers[0].poll() is not None and len(done) > 20
    assert list(client.run(lambda: "onnxruntime" in __import__("sys").modules).values()) == [True]
    assert "asthma" not in log.read_text()
    project.close()


def test_a_worker_with_another_model_is_refused(cluster):
    encoder = make_encoder(EncoderSettings())
    vars(encoder)["identity"] = "another"
    with (
        closing(Cluster(ClusterSettings(scheduler=cluster[0]))) as workers,
        pytest.raises(wardgraph.InputError, match="another model"),
    ):
        list(spread(encoder, type(encoder).encode, [["fever"]], workers))


def test_tls_works_and_a_scheduler_without_workers_is_named(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl, which makes the certificate, is not installed")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=ward"]
    subprocess.run([*make, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    files = "--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key
    with dask(tmp_path, 0, *files, protocol="tls") as (address, _):
        settings = ClusterSettings(
            scheduler=address, ca=certificate, certificate=certificate, key=key, timeout=2
        )
        with closing(Cluster(settings)) as workers:
            assert workers._client().scheduler.address.startswith("tls://")
            with pytest.raises(wardgraph.UnreachableError, match="has no workers"):
                workers.size()
    with pytest.raises(wardgraph.UnreachableError, match="does not answer"):
        Cluster(settings).size()


def test_a_scheduler_that_dies_with_work_pending_is_named(tmp_path):
    with dask(tmp_path, 0) as (address, _):
        workers = Cluster(ClusterSettings(scheduler=address, timeout=2))
        pending = workers.submit(max, make_encoder(EncoderSettings()), b"")
    with pytest.raises(wardgraph.UnreachableError, match="has gone"):
        pending()


@pytest.mark.parametrize(
    ("scheduler", "complaint"),
    [
        ("tcp://head.example.org:8786", "in the clear"),
        ("tls://head.example.org:8786", "go together"),
        ("head", "look like"),
    ],
)
def test_text_never_crosses_the_network_in_the_clear(tmp_path, scheduler, complaint):
    (tmp_path / "wardgraph.toml").write_text(f"[cluster]\nscheduler = '{scheduler}'\n")
    with pytest.raises(wardgraph.InputError, match=complaint):
        wardgraph.open(tmp_path)
