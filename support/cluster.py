"""The connection to a Dask scheduler, which is an optional extra."""

import pickle
import threading
from collections.abc import Callable
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from wardgraph.support.errors import InputError, UnreachableError, WardgraphError
from wardgraph.support.loopback import is_loopback
from wardgraph.support.settings import ProjectPath, Settings


class ClusterSettings(Settings):
    """The `[cluster]` section."""

    scheduler: str  # such as tls://head.example.org:8786
    ca: ProjectPath | None = None
    certificate: ProjectPath | None = None
    key: ProjectPath | None = None
    timeout: float = Field(default=60, gt=0)  # seconds to wait for the scheduler, and for any worker

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        address, files = urlsplit(self.scheduler), (self.ca, self.certificate, self.key)
        if address.scheme not in ("tcp", "tls") or not address.hostname or not address.port:
            raise ValueError("scheduler must look like tls://head.example.org:8786")
        if address.scheme == "tcp" and not is_loopback(address.hostname):
            raise ValueError(
                f"{address.hostname} is not this machine, and it would be sent patients' text in the clear; "
                "use tls:// with `ca`, `certificate` and `key`"
            )
        if not all(files) if address.scheme == "tls" else any(files):
            raise ValueError("`ca`, `certificate` and `key` go together, and with a tls:// scheduler")
        return self


class Cluster:
    """Connects on first need, so a run with nothing new needs no scheduler."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._connected: Any = None
        self._tools: dict[str, Any] = {}

    def close(self) -> None:
        connected, self._connected, self._tools = self._connected, None, {}
        if connected:
            connected.close()

    def size(self) -> int:
        """The number of workers. Waits for the first."""
        try:
            self._client().wait_for_workers(1, self._settings.timeout)
            return len(self._client().nthreads())
        except (OSError, RuntimeError) as error:
            raise self._unreachable("has no workers, or has gone") from error

    def submit(self, run: Callable[..., bytes], tool: Any, task: bytes) -> Callable[[], bytes]:
        """Starts `run(tool, task)`, and returns a function that waits for its result."""
        client = self._client()
        with self._lock:
            if tool.identity not in self._tools:
                # As a task and not as scattered data, the tool outlives the workers that hold it.
                self._tools[tool.identity] = client.submit(pickle.loads, pickle.dumps(tool), pure=False)
        future = client.submit(run, self._tools[tool.identity], task, pure=False)
        return lambda: self._result(future)

    def _result(self, future: Any) -> bytes:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        while True:
            try:
                return bytes(future.result(timeout=self._settings.timeout))
            except TimeoutError:
                self.size()
            except (CancelledError, OSError) as error:
                raise self._unreachable("has gone") from error
            except KilledWorker:
                raise WardgraphError(
                    "One batch ended several workers in turn. Give each worker more memory, and run again."
                ) from None
            except ImportError as error:
                raise InputError(
                    f"A worker cannot import {error.name}. Install this release of wardgraph on every worker."
                ) from None

    def _client(self) -> Any:
        with self._lock:
            if not self._connected:
                self._connected = self._connect()
            return self._connected

    def _connect(self) -> Any:
        try:
            import dask.config
            from distributed import Client, Security
        except ImportError as error:
            raise InputError("[cluster] needs Dask; install wardgraph[cluster].") from error
        settings = self._settings
        # A vocabulary is large, and is sent once on purpose.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
        files = {
            "tls_ca_file": settings.ca,
            "tls_client_cert": settings.certificate,
            "tls_client_key": settings.key,
        }
        for path in files.values():
            if path and not path.is_file():
                raise InputError(f"{path} does not exist. Correct it under [cluster].")
        security = settings.ca and Security(
            require_encryption=True, **{name: str(path) for name, path in files.items()}
        )
        try:
            return Client(
                settings.scheduler, timeout=settings.timeout, security=security, set_as_default=False
            )
        except OSError as error:
            raise self._unreachable("does not answer, or refused the certificate") from error

    def _unreachable(self, what: str) -> UnreachableError:
        self.close()  # so that the next call connects anew
        return UnreachableError(
            f"The Dask scheduler at {self._settings.scheduler} {what}. "
            "Mend that, or take [cluster] out of the project file, and run again."
        )
