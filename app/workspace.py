"""A project's parts, made on first need: settings, server, graph, encoders, annotator, ledger and lock."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from wardgraph.embeddings.text.cache import CachedEncoder, public_vectors
from wardgraph.folder import Folder
from wardgraph.graph.artefacts import Artefact
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import prepare, read_meta
from wardgraph.graph.server.local import Address, LocalServer
from wardgraph.graph.types import Concept
from wardgraph.project_file import read_project_file
from wardgraph.support.caches import user_cache
from wardgraph.support.cluster import Cluster
from wardgraph.support.errors import BusyError, HaltedError, InputError
from wardgraph.support.formats import FORMAT
from wardgraph.support.garbage import seldom_collected
from wardgraph.support.platforms import check_platform
from wardgraph.support.portable import Portable

if TYPE_CHECKING:
    from wardgraph.embeddings.text.encoder import Encoder
    from wardgraph.ingest.ledger import Ledger
    from wardgraph.language.annotator import Annotator
    from wardgraph.language.extract.extractor import OwnExtractor
    from wardgraph.language.resolve import Resolver


class Workspace:
    def __init__(
        self, root: Path, encoder: Encoder | None, extractor: OwnExtractor | None, wait: float
    ) -> None:
        check_platform()
        self.folder = Folder(root.expanduser().resolve())
        self.settings = read_project_file(self.folder.root)
        self.server = LocalServer(self.folder.server, self.settings.database.memory_gb)
        self.cluster = Cluster(self.settings.cluster) if self.settings.cluster else None
        self._given_encoder = encoder
        self._given_extractor = extractor
        self._lock = FileLock(self.folder.state / "lock", timeout=wait, mode=0o600)
        self._connected: tuple[Address, Graph] | None = None
        self._annotator: tuple[object, Annotator] | None = None

    def address(self) -> Address:
        self.folder.prepare()
        return self.settings.database.address() if self.settings.database.uri else self.server.start()

    def graph(self) -> Graph:
        """Starts the project's server, also if it has died since the last call."""
        if self.folder.restoring.exists() and not self._lock.is_locked:
            raise InputError(
                "A restore has not finished. Wait for it or, if it was stopped, run `wardgraph run`."
            )
        address = self.address()
        if not self._connected or self._connected[0] != address:
            self.close()
            graph = Graph(address, self.settings.database.name)
            try:
                # Neo4j refuses the same new constraint from two commands at once, IF NOT EXISTS or not.
                with FileLock(self.folder.state / "schema.lock", mode=0o600):
                    prepare(graph, self.folder.identity())
            except BaseException:
                graph.close()
                raise
            self._connected = address, graph
        return self._connected[1]

    def close(self) -> None:
        if self.cluster:
            self.cluster.close()
        if self._connected:
            self._connected[1].close()
            self._connected = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process dies."""
        self.folder.prepare()
        try:
            self._lock.acquire()
        except Timeout:
            raise BusyError(
                "Another wardgraph command is changing this project. Try later, or give --wait SECONDS."
            ) from None
        try:
            with seldom_collected():
                yield
        finally:
            self._lock.release()

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        from wardgraph.ingest.ledger import Ledger
        from wardgraph.ingest.migrations import prepare_ledger

        with self.locked():
            graph = self._working_graph()
            shutil.rmtree(self.folder.scratch, ignore_errors=True)
            ledger = Ledger(self.folder.ledger)
            try:
                prepare_ledger(ledger, graph)
                ledger.pair_with(graph)
                yield ledger
            finally:
                ledger.close()

    def upkeep(self) -> Artefact:
        """Out of date until the graph has followed the release's format and the forgotten patients."""
        forgotten = self.folder.forgotten
        return Artefact(self.graph(), "upkeep", FORMAT, forgotten.exists() and forgotten.read_text())

    def _working_graph(self) -> Graph:
        """Restarts the project's own server if a full disk has halted it."""
        try:
            read_meta(self.graph())
        except HaltedError:
            if self.settings.database.uri:
                raise
            self.close()
            self.server.stop()
        return self.graph()

    @cached_property
    def _encoder(self) -> Encoder:
        from wardgraph.embeddings.text.encoder import make_encoder

        return self._given_encoder or make_encoder(self.settings.encoder, self._encoders_in_use())

    def _encoders_in_use(self) -> set[str]:
        """Those of the saved models or, without any, of the graph."""
        from wardgraph.embeddings.text.encoder import UNQUANTISED
        from wardgraph.predictors.storage import read_header

        used = set()
        for kind in ("outcome", "classifier"):
            for path in self.folder.models.glob(f"*/{kind}.safetensors"):
                with suppress(InputError):  # `train` must be able to replace a damaged one
                    used.add(read_header(path).get("encoder", UNQUANTISED))
        return used or {read_meta(self.graph()).get("encoder", "")}

    @property
    def public_cache(self) -> Path:
        """The identity of the user's own encoder may mean another model in another project."""
        is_own = self._given_encoder and not isinstance(self._given_encoder, Portable)
        return self.folder.knowledge_cache if is_own else user_cache()

    @cached_property
    def knowledge_encoder(self) -> CachedEncoder:
        """Only for the whole of the knowledge: a choice of concepts could tell what the patients have."""
        return CachedEncoder(self._encoder, public_vectors(self.public_cache, self._encoder), self.cluster)

    @cached_property
    def encoder(self) -> CachedEncoder:
        own = self.folder.patient_cache / "vectors"
        return CachedEncoder(
            self._encoder, own, self.cluster, also=public_vectors(self.public_cache, self._encoder)
        )

    def annotator(self) -> Annotator:
        """For the knowledge that the graph holds now, and the corrections as they stand."""
        from wardgraph.language.annotator import Annotator

        version = read_meta(self.graph()).get("knowledge_version", "")
        corrections = self.settings.mentions.corrections
        state = version, corrections and corrections.exists() and corrections.read_bytes()
        if not self._annotator or self._annotator[0] != state:
            annotator = Annotator(
                self.settings.mentions,
                llm=self.settings.llm,
                concepts=partial(self._concepts, version),
                knowledge_version=version,
                knowledge_encoder=self.knowledge_encoder,
                patient_encoder=self.encoder,
                knowledge_cache=self.public_cache,
                patient_cache=self.folder.patient_cache,
                own=self._given_extractor,
                cluster=self.cluster,
            )
            self._annotator = state, annotator
        return self._annotator[1]

    def _concepts(self, version: str) -> list[Concept]:
        """What is made of them is shared under `version`, so they must be all of that version."""
        concepts = [Concept(*row) for row in self.graph().read("knowledge.concepts")]
        meta = read_meta(self.graph())
        if meta.get("knowledge_unfinished") or meta.get("knowledge_version", "") != version:
            raise BusyError("The knowledge is half loaded. Wait for the ingest, or run `wardgraph ingest`.")
        return concepts

    def resolver(self) -> Resolver:
        from wardgraph.language.resolve import Resolver

        return Resolver(self.graph(), self.annotator())
