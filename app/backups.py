"""A backup is one tar file: the database's dump, the ledger, the models and the forgotten patients."""

import json
import shutil
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from wardgraph.folder import keep_private
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import check_owner, read_meta
from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.records.forgetting import extend_list, read_list
from wardgraph.support.errors import InputError
from wardgraph.support.files import private_folder, replacing
from wardgraph.support.formats import FORMAT, check_format
from wardgraph.workspace import Workspace


def back_up(space: Workspace, target: Path | None) -> Path:
    """Of a server that the project file names, only the project's own files are saved; the ledger can refill
    it.
    """
    folder = space.folder
    target = target or keep_private(folder.root / "backups") / f"{datetime.now(UTC):%Y%m%d-%H%M%S}.tar"
    if target.exists():
        raise InputError(f"{target} exists already. Name a new file.")
    with space.ledger() as ledger:
        ledger.db.execute("CHECKPOINT")
    with tempfile.TemporaryDirectory(dir=private_folder(folder.scratch)) as name:
        parts = Path(name)
        (parts / "backup.json").write_text(json.dumps({"format": FORMAT}))
        if not space.settings.database.uri:
            space.close()
            space.server.dump(parts)
        own = [
            folder.ledger,
            folder.identity_file,
            folder.forgotten,
            folder.runs,
            folder.models,
            folder.root / "wardgraph.toml",
        ]
        with replacing(target) as file, tarfile.open(file, "w") as archive:
            for path in filter(Path.exists, [*parts.iterdir(), *own]):
                archive.add(path, path.name)
    return target


def restore(space: Workspace, source: Path) -> None:
    """Replaces the project's data. Until the backup is unpacked and loaded beside it, nothing changes.

    Patients forgotten since the backup stay listed, for the caller to remove.
    """
    folder = space.folder
    with tempfile.TemporaryDirectory(dir=private_folder(folder.scratch)) as name:
        parts = private_folder(Path(name, "parts"))
        try:
            with tarfile.open(source) as archive:
                archive.extractall(parts, filter="data")
            check_format("The backup", json.loads((parts / "backup.json").read_text())["format"])
            identity = (parts / folder.identity_file.name).read_text()
        except tarfile.TarError, FileNotFoundError, IsADirectoryError, EOFError:
            raise InputError(
                f"{source} is not a complete wardgraph backup. Name a file from `wardgraph db backup`."
            ) from None
        if folder.ledger.exists() and identity != folder.identity():
            raise InputError(
                f"{source} is another project's backup. Restore it in a new folder with its wardgraph.toml."
            )
        if space.settings.database.uri:
            _check_named_server(space, parts / folder.ledger.name, identity)
        if listed := read_list(parts / folder.forgotten.name):
            extend_list(folder.forgotten, listed)
        if not space.settings.database.uri:
            with space.server.successor(parts / "server") as server:
                if (parts / "neo4j.dump").exists():
                    server.load(parts)
        (parts / "neo4j.dump").unlink(missing_ok=True)
        private_folder(parts / folder.models.name).chmod(0o700)
        shutil.rmtree(folder.restoring, ignore_errors=True)
        parts.rename(folder.restoring)


def put_in_place(space: Workspace) -> None:
    """Moves what `restore` has prepared. Each command that writes calls it, so a kill only delays it."""
    folder, parts = space.folder, space.folder.restoring
    space.close()
    if (parts / "server").exists():
        space.server.adopt(parts / "server")
    for derived in (folder.results, folder.reports):
        shutil.rmtree(derived, ignore_errors=True)
    if (parts / folder.ledger.name).exists():
        folder.ledger.with_name(f"{folder.ledger.name}.wal").unlink(missing_ok=True)
    if (parts / folder.models.name).exists():
        shutil.rmtree(folder.models, ignore_errors=True)
    for path in (folder.ledger, folder.identity_file, folder.runs, folder.models):
        if (parts / path.name).exists():
            (parts / path.name).replace(path)


def _check_named_server(space: Workspace, ledger_file: Path, identity: str) -> None:
    """Its graph is not replaced, so it must be one that the backup's ledger can bring up to date."""
    database = space.settings.database
    with closing(Graph(database.address(), database.name)) as graph, closing(Ledger(ledger_file)) as ledger:
        meta = read_meta(graph)
        check_owner(meta, identity)
        ledger.check_covers(meta)
