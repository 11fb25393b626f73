"""A project with its own server, driven through the command line in separate processes."""

import json
import os
import random
import stat
import subprocess
import sys
import time

import httpx
import psutil
import pytest
from projects import RECORDS, WARD, holding, rows, snapshot, write_files

import wardgraph
from wardgraph import backups
from wardgraph.graph.server.local import LocalServer

pytestmark = pytest.mark.slow
MEMORY = "[database]\nmemory_gb = 1\n"


def launch(folder, *words):
    # A project that names no server must not use this one.
    environment = os.environ | {"NEO4J_URI": "bolt://127.0.0.1:1", "NEO4J_PASSWORD": "other"}
    command = [sys.executable, "-m", "wardgraph", "-C", str(folder), "--format", "json", *words]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    )


def server_of(project):
    return LocalServer(project.folder / ".wardgraph" / "neo4j")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "a ward"
    write_files(folder, {"wardgraph.toml": RECORDS + MEMORY})
    write_files(folder / "data", WARD)
    with wardgraph.open(folder) as project:
        yield project
        project.stop()


def test_simultaneous_commands_start_one_private_server(project, address):
    outputs = [process.communicate() for process in [launch(project.folder, "db", "start") for _ in range(3)]]
    assert all(output for output, _ in outputs), outputs
    (uri,) = {json.loads(output)[0]["uri"] for output, _ in outputs}
    assert uri != address.uri
    assert sum("Starting Neo4j" in log for _, log in outputs) == 1
    process = server_of(project).process()
    assert {link.laddr.ip.removeprefix("::ffff:") for link in process.net_connections()} == {"127.0.0.1"}
    assert project.start().password not in " ".join(process.cmdline())
    settings = (
        "SHOW SETTINGS YIELD name, value WHERE name =~ '.*(telemetry|usage_report).*' RETURN DISTINCT value"
    )
    assert rows(project, settings) == [("false",)]
    for name in (".wardgraph", "models", "reports"):
        assert stat.S_IMODE((project.folder / name).stat().st_mode) == 0o700


def test_a_killed_client_or_server_is_recovered_from(project):
    project.ingest()
    expected = snapshot(project)
    for victim in ("client", "server"):
        project.withdraw("ward")
        client = launch(project.folder, "ingest")
        while "Writing patients" not in (line := client.stderr.readline()):
            assert line
        time.sleep(random.Random(victim).random() / 50)
        (client if victim == "client" else server_of(project).process()).kill()
        client.kill()
        client.communicate()
        project.ingest()
        assert snapshot(project) == expected
    assert "unfinished" in project.status()["runs"]["result"].tolist()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="the system cannot limit another process")
@pytest.mark.parametrize("victim", ["client", "server"])
def test_a_full_disk_is_recovered_from(project, victim):
    """A limit on the size of files makes writes fail as on a full disk."""
    project.ingest()
    expected = snapshot(project)
    project.withdraw("ward")
    client = launch(project.folder, "ingest")
    while "Comparing with the ledger" not in (line := client.stderr.readline()):
        assert line
    process = psutil.Process(client.pid) if victim == "client" else server_of(project).process()
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1000, usual[1]))
    _, log = client.communicate()
    print(log)
    assert client.returncode and "Traceback" not in log
    if victim == "server":
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    project.ingest()
    assert snapshot(project) == expected


def test_forgetting_is_final_though_a_restore_is_killed(project):
    write_files(
        project.folder / "data",
        {
            "notes_2.csv": "patient_id,text\np2,Mr Vlastimirov has vlastimitis.\n"
            "He lives at Vlastim Row\n007,Well.\n"
        },
    )
    project.ingest()
    (project.folder / "models" / "kept").write_text("weights")
    backup = project.backup()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert holding(project.folder, "vlastim") >= {".wardgraph", "reports"}
    project.forget("p2")
    assert holding(project.folder, "vlastim") == {"data", "backups"}
    expected = snapshot(project)
    write_files(project.folder / "data", {"notes_3.csv": "patient_id,text\nlater,Well.\n"})
    project.ingest()
    (project.folder / "models" / "kept").unlink()

    client = launch(project.folder, "db", "restore", backup)
    while not (tools := [each for each in psutil.Process(client.pid).children() if each.name() == "java"]):
        assert client.poll() is None
        time.sleep(0.01)
    client.kill()
    client.communicate()
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(tools, 0.5)[1])

    with project._space.locked():  # as if killed once the backup is unpacked and loaded
        backups.restore(project._space, backup)
    (project.folder / "data" / "notes_3.csv").unlink()
    project.ingest()
    assert snapshot(project) == expected
    assert rows(project, "MATCH (p:Patient) RETURN p.id") == [("007",)]
    assert holding(project.folder, "vlastim") == {"data", "backups"}
    assert (project.folder / "models" / "kept").read_text() == "weights"
    with pytest.raises(wardgraph.InputError, match="not a complete wardgraph backup"):
        project.restore(project.folder / "wardgraph.toml")


def test_a_folder_can_be_moved_while_its_server_runs(project):
    project.ingest()
    expected, old = snapshot(project), server_of(project).process()
    project.close()
    folder = project.folder.rename(project.folder.with_name("moved"))
    try:
        with wardgraph.open(folder) as moved:
            assert snapshot(moved) == expected
            moved.stop()
    finally:
        folder.rename(project.folder)
    assert not old.is_running() or old.status() == psutil.STATUS_ZOMBIE


def test_browser_is_served_and_may_load_only_from_the_server(project):
    response = httpx.get(project.browser(), trust_env=False)
    assert "Neo4j Browser" in response.text
    policy = response.headers["content-security-policy"]
    assert policy.startswith("default-src 'self'") and "http" not in policy and "*" not in policy
    process = server_of(project).process()
    project.stop()
    assert not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
