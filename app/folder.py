"""Where a project keeps things."""

import uuid
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from wardgraph.support.errors import InputError
from wardgraph.support.files import private_folder, replacing

_IGNORED = (".wardgraph/", "models/", "reports/", "backups/", "data/", "kg/")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.state = root / ".wardgraph"
        self.models = root / "models"
        self.reports = root / "reports"
        self.server = self.state / "neo4j"
        self.ledger = self.state / "ledger.duckdb"
        self.identity_file = self.state / "project-id"
        self.forgotten = self.state / "forgotten.json"
        self.restoring = self.state / "restoring"  # a backup that is being put in place
        self.runs = self.state / "runs.jsonl"
        self.scratch = self.state / "scratch"
        self.knowledge_cache = self.state / "cache" / "knowledge"
        self.patient_cache = self.state / "cache" / "patients"
        self.results = self.state / "cache" / "results"

    def report(self, name: str) -> Path:
        return self.reports / f"{name}.html"

    def prepare(self) -> None:
        for folder in (self.state, self.models, self.reports):
            keep_private(folder)

    def identity(self) -> str:
        if not self.identity_file.exists():
            # A link either makes the whole file or finds that a simultaneous command has.
            draft = self.state / f"project-id-{(identity := uuid.uuid4().hex)}"
            with replacing(draft) as file:
                file.write_text(identity)
            with suppress(FileExistsError):
                self.identity_file.hardlink_to(draft)
            draft.unlink()
        return self.identity_file.read_text()


def keep_private(folder: Path) -> Path:
    """For its owner only, and out of git even in a project that `init` did not make."""
    if not (folder / ".gitignore").exists():
        private_folder(folder).chmod(0o700)
        with replacing(folder / ".gitignore") as file:
            file.write_text("*\n")
    return folder


def init_project(root: Path, project_file: str | None = None) -> Path:
    path = root / "wardgraph.toml"
    if path.exists():
        raise InputError(f"{path} exists already. Edit it, or name another folder.")
    root.mkdir(parents=True, exist_ok=True)
    path.write_text(
        project_file or files("wardgraph").joinpath("template.toml").read_text("utf-8"), encoding="utf-8"
    )
    with (root / ".gitignore").open("a", encoding="utf-8") as ignore:
        ignore.write("\n".join(["", "# Patient data and what is made from it", *_IGNORED, ""]))
    return path
