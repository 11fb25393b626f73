import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from projects import ONTOLOGY, WARD, write_files

DOCKER = Path(__file__).parents[2] / "docker"


def test_compose_has_no_default_password_and_publishes_on_loopback():
    if (
        not shutil.which("docker")
        or subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    ):
        pytest.skip("docker compose is not installed")
    command = ["docker", "compose", "-f", DOCKER / "compose.yaml", "config", "--format", "json"]
    environment = os.environ | {"SOURCES": "/srv", "NEO4J_PASSWORD": ""}
    assert (
        "choose a password" in subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    )
    services = json.loads(
        subprocess.check_output(command, env=environment | {"NEO4J_PASSWORD": "chosen-one"})
    )["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == [
        "127.0.0.1"
    ]


@pytest.mark.parametrize(("password", "code"), [("long enough", 0), ("short", 2), ("with/a/slash", 2)])
def test_compose_refuses_a_password_that_the_image_cannot_take(password, code):
    check = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]["password-check"]["entrypoint"]
    command = [word.replace("$$", "$") for word in check]
    assert subprocess.run(command, env=os.environ | {"PASSWORD": password}).returncode == code


def test_the_schedule_runs_the_project_on_a_separate_server(tmp_path, address, empty_database, cypher):
    empty_database()
    settings = (
        (DOCKER / "wardgraph.toml")
        .read_text()
        .replace("bolt://neo4j:7687", address.uri)
        .replace("/sources/", "")
    )
    ontology = ONTOLOGY.replace("renal failure", "renal insufficiency")
    write_files(tmp_path, {"wardgraph.toml": settings, "kg/hp.obo": ontology})
    write_files(tmp_path / "data", WARD)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "NEO4J_PASSWORD": address.password, "RUN_EVERY": "0"}
    with subprocess.Popen(
        [DOCKER / "schedule.sh"],
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as schedule:
        second_run = next(
            line for line in schedule.stderr if "Nothing has changed" in line or "ended with" in line
        )
        os.killpg(schedule.pid, signal.SIGKILL)
    assert "Nothing has changed" in second_run
    assert cypher("MATCH (p)-[:IN_COHORT]->() RETURN p.id AS id") == [{"id": "007"}]
