"""Opens pages in headless Chromium."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


# No name or address resolves, so a request is logged and reaches nothing.
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"


class Visit(NamedTuple):
    html: str  # once the page's scripts have run
    requests: list[str]  # that the page made
    console: list[str]  # errors, and whatever the page's policy blocked


def visit(page):
    program = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or pytest.skip("Chromium is not installed")
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        log = Path(profile, "network.json")
        command = [
            program,
            *FLAGS.split(),
            *as_root,
            NO_NETWORK,
            f"--user-data-dir={profile}",
            f"--log-net-log={log}",
            "--enable-logging=stderr",
            "--dump-dom",
            page.as_uri(),
        ]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
        events = [event.get("params", {}) for event in json.loads(log.read_bytes())["events"]]
    # The browser's own requests have no origin; that of a local file is "null".
    requests = {event["url"] for event in events if event.get("initiator") == "null"}
    return Visit(
        done.stdout, sorted(requests), [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    )


def rendered(page):
    """The HTML of a page that asks for nothing and logs no error."""
    html, requests, console = visit(page)
    assert not requests and not console, (requests, console)
    return html
