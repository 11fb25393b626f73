"""A project's own Neo4j server: a separate process on loopback that outlives the command that started it."""

import json
import secrets
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from filelock import FileLock

from wardgraph.graph.server.java import start_java, tethered
from wardgraph.support.errors import UnreachableError
from wardgraph.support.files import private_folder, replacing
from wardgraph.support.progress import log

START_SECONDS = 600  # recovery after a kill replays the transaction log
STOP_SECONDS = 120
LOOPBACK = "127.0.0.1"
_SERVER = "org.neo4j.server.CommunityEntryPoint"
FIXED_CONFIGURATION = {
    "server.default_listen_address": LOOPBACK,
    "server.https.enabled": "false",
    "dbms.usage_report.enabled": "false",
    "client.allow_telemetry": "false",
    "server.bolt.telemetry.enabled": "false",
    # LOAD CSV works even in a read-only transaction.
    "dbms.security.allow_csv_import_from_file_urls": "false",
    "internal.dbms.cypher_ip_blocklist": "0.0.0.0/0,::/0",
    "db.tx_log.preallocate": "false",
    "db.tx_log.rotation.retention_policy": "keep_none",
    "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
}


class Address(NamedTuple):
    uri: str
    user: str
    password: str


class LocalServer:
    def __init__(self, home: Path, memory_gb: float | None = None, lifetime: ExitStack | None = None) -> None:
        """With `lifetime`, the server ends when that does, and with this process."""
        self.home = home.resolve()
        self._memory_gb = memory_gb
        self._lifetime = lifetime
        self._state_file = self.home / "server.json"

    def process(self) -> psutil.Process | None:
        """The running server.

        Its command line is checked, since process ids are reused and folders are copied.
        """
        with suppress(KeyError, psutil.Error):
            process = psutil.Process(self._state()["pid"])
            if _home_of(process.cmdline()) == self.home:
                return process
        return None

    def start(self) -> Address:
        """Starts the server unless it is running, and waits until it takes connections."""
        with self._locked():
            deadline = time.monotonic() + START_SECONDS
            launches = 0
            while not self._ready():
                if not self.process():
                    # A second launch covers a port that was taken between choosing and binding it.
                    if launches == 2:
                        raise self._failure("stopped while starting")
                    launches += 1
                    self._launch()
                if time.monotonic() > deadline:
                    raise self._failure(f"did not start within {START_SECONDS} s")
                time.sleep(0.1)
        state = self._state()
        return Address(f"bolt://{LOOPBACK}:{state['port']}", "neo4j", state["password"])

    def stop(self) -> None:
        with self._locked():
            self._stop()

    def browser(self) -> str:
        """Turns the web server on, for good, and returns Neo4j Browser's address."""
        if "web_port" not in self._state():
            self.stop()
            self._save(self._state() | {"web_port": 0})
        uri = self.start().uri
        return (
            f"http://{LOOPBACK}:{self._state()['web_port']}/browser/?dbms={uri.replace('://', '://neo4j@')}"
        )

    def dump(self, folder: Path) -> None:
        """Writes `neo4j.dump` into the folder. Community dumps only a stopped, cleanly closed database."""
        self.start()
        self.stop()
        self._administer("database", "dump", "neo4j", f"--to-path={folder}")

    def load(self, folder: Path) -> None:
        """Fills a server that has never run from the folder's `neo4j.dump`."""
        self._administer("database", "load", "neo4j", f"--from-path={folder}")

    @contextmanager
    def successor(self, home: Path) -> Iterator[LocalServer]:
        """An empty server with this one's password, in which to prepare data for `adopt`."""
        shutil.rmtree(home, ignore_errors=True)
        with self._locked():
            self._set_password(None)
        with ExitStack() as lifetime:
            successor = LocalServer(private_folder(home), self._memory_gb, lifetime)
            successor._set_password(self._state()["password"])
            yield successor

    def adopt(self, home: Path) -> None:
        """Takes a stopped successor's data in place of its own. It can be repeated after a kill."""
        with self._locked():
            self._stop()
            if (home / "data").exists():
                (home / "data").rename(self.home / "new-data")
            self._finish_adopting()
        shutil.rmtree(home)

    def _finish_adopting(self) -> None:
        if (self.home / "new-data").exists():
            for old in filter(Path.exists, (self.home / "data", self.home / "logs")):
                shutil.rmtree(old)
            (self.home / "new-data").rename(self.home / "data")

    def _locked(self) -> FileLock:
        return FileLock(private_folder(self.home) / "start.lock", mode=0o600)

    def _stop(self) -> None:
        self._kill_if_moved()
        with suppress(psutil.NoSuchProcess):
            if process := self.process():
                process.terminate()
                _await_end(process)

    def _kill_if_moved(self) -> None:
        """A server whose folder was moved under it holds this one's files, under paths that are gone.

        A clean stop would write to those paths. What it committed is in the transaction log.
        """
        with suppress(KeyError, psutil.Error):
            process = psutil.Process(self._state()["pid"])
            home = _home_of(process.cmdline())
            if home and home != self.home and (Path(process.cwd()) == self.home or not home.exists()):
                log.info("Stopping the Neo4j that ran before the project's folder was moved")
                process.kill()
                _await_end(process)

    def _set_password(self, password: str | None) -> None:
        if "password" not in (state := self._state()):
            state["password"] = password or secrets.token_hex(16)
            self._write_configuration(_free_port(0))
            self._administer("dbms", "set-initial-password", state["password"])
            self._save(state)

    def _administer(self, *arguments: str) -> None:
        # In a file, because any user of the machine can read a command line.
        with replacing(self.home / "arguments") as file:
            quoted = (json.dumps(argument, ensure_ascii=False) for argument in arguments)
            file.write_text(" ".join(["org.neo4j.cli.AdminTool", *quoted]), encoding="utf-8")
        with tethered(start_java(self.home, "-XX:TieredStopAtLevel=1", "@arguments")) as tool:
            failed = tool.wait()
        (self.home / "arguments").unlink()
        if failed:
            raise self._failure(f"failed at `{' '.join(arguments[:2])}`")

    def _ready(self) -> bool:
        """It must be this server that listens: a copy of the project has the same port and password."""
        state = self._state()
        with suppress(psutil.Error):
            if process := self.process():
                bound = {
                    link.laddr.port
                    for link in process.net_connections("tcp")
                    if link.status == psutil.CONN_LISTEN
                }
                return {state["port"], state.get("web_port", state["port"])} <= bound
        return False

    def _launch(self) -> None:
        log.info("Starting Neo4j")
        self._kill_if_moved()
        # A server whose starter was killed before it could note the process id.
        for process in psutil.process_iter(["cmdline"]):
            if _home_of(process.info["cmdline"] or []) == self.home:
                self._save(self._state() | {"pid": process.pid})
                return
        self._finish_adopting()
        self._set_password(None)
        state = self._state()
        state["port"] = _free_port(state.get("port", 0))
        if "web_port" in state:
            state["web_port"] = _free_port(state["web_port"])
        self._write_configuration(state["port"], state.get("web_port"))
        self._save(state)
        heap = f"-Xmx{int(self._memory_mb() * 0.5)}m"
        directories = [f"--home-dir={self.home}", f"--config-dir={self.home / 'conf'}"]
        server = start_java(self.home, heap, _SERVER, *directories)
        if self._lifetime:
            self._lifetime.enter_context(tethered(server))
        self._save(state | {"pid": server.pid})
        # Popen can return before the kernel shows the new command line.
        while server.poll() is None and not self.process():
            time.sleep(0.01)

    def _memory_mb(self) -> float:
        """Heap and page cache together: a fifth of the machine, which leaves room for training."""
        return 1024 * (self._memory_gb or min(max(psutil.virtual_memory().total / 2**30 / 5, 1.5), 48))

    def _write_configuration(self, port: int, web_port: int | None = None) -> None:
        settings = FIXED_CONFIGURATION | {
            "server.bolt.listen_address": f"{LOOPBACK}:{port}",
            "server.bolt.advertised_address": f"{LOOPBACK}:{port}",
            "server.http.enabled": str(bool(web_port)).lower(),
            "server.http.listen_address": f"{LOOPBACK}:{web_port or 0}",
            "server.http.advertised_address": f"{LOOPBACK}:{web_port or 0}",
            # Browser would load scripts and fonts from outside hosts.
            "dbms.security.http_static_content_security_policy_header": (
                f"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: ws://{LOOPBACK}:{port}"
            ),
            "server.memory.pagecache.size": f"{int(self._memory_mb() * 0.5)}m",
        }
        with replacing(self.home / "conf" / "neo4j.conf") as file:
            file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def _state(self) -> dict[str, Any]:
        return json.loads(self._state_file.read_text()) if self._state_file.exists() else {}

    def _save(self, state: dict[str, Any]) -> None:
        with replacing(self._state_file) as file:
            file.write_text(json.dumps(state))

    def _failure(self, what: str) -> UnreachableError:
        return UnreachableError(
            f"Neo4j {what}. Check free disk and memory; its log is {self.home / 'console.log'}."
        )


def _home_of(command: list[str]) -> Path | None:
    return Path(command[-2].removeprefix("--home-dir=")) if command[-3:-2] == [_SERVER] else None


def _await_end(process: psutil.Process) -> None:
    """The ports and file locks are free only once the last thread has gone."""
    deadline = time.monotonic() + STOP_SECONDS
    while process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1):
        if time.monotonic() > deadline:
            process.kill()
        time.sleep(0.05)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _free_port(preferred: int) -> int:
    """The last port where it is still free, so that saved connections keep working."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return preferred if preferred and not _listening(preferred) else int(probe.getsockname()[1])
