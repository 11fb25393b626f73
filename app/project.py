"""The Python API. Each command of the CLI is a method here, and tables are DataFrames."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from wardgraph import analyses, runs
from wardgraph.graph.schema import read_meta
from wardgraph.graph.server.local import Address, LocalServer
from wardgraph.library import bind, written_out
from wardgraph.project_file import read_cohort
from wardgraph.results import plain
from wardgraph.support.errors import BusyError, InputError
from wardgraph.support.progress import log
from wardgraph.workspace import Workspace

if TYPE_CHECKING:
    from torch_geometric.data import Data

    from wardgraph.embeddings.text.encoder import Encoder
    from wardgraph.language.extract.extractor import OwnExtractor
    from wardgraph.predictors.outcomes.estimator import Estimator
    from wardgraph.predictors.outcomes.outcome import Outcome

_INGEST_STEPS = ("knowledge", "records", "linking")


class Project:
    """Open one with `wardgraph.open`. Closing it drops the connection and leaves the server running."""

    def __init__(
        self, folder: Path, *, encoder: Encoder | None, extractor: OwnExtractor | None, wait: float
    ) -> None:
        self._space = Workspace(folder, encoder, extractor, wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._space.close()

    @property
    def folder(self) -> Path:
        return self._space.folder.root

    def run(self) -> pd.DataFrame:
        """Ingests, then renews the cohorts, scores and reports that are out of date. Returns what changed."""
        from wardgraph.ingesting import ingest

        with self._recorded("run") as run:
            ingest(self._space, run)
            analyses.refresh_all(self._space, run)
        return _changes(run)

    def ingest(self, *, dry_run: bool = False) -> pd.DataFrame:
        """Brings the graph up to date with the sources. Returns what changed, or would change."""
        from wardgraph.ingesting import ingest, preview

        if dry_run:
            with self._restored():
                preview(self._space, run := runs.Run("ingest"))
        else:
            with self._recorded("ingest") as run:
                ingest(self._space, run)
        return _changes(run)

    def train(self, name: str, *, ablate: bool = False) -> pd.DataFrame:
        """Trains anew and returns the held-out metrics."""
        with self._settled():
            analysis = analyses.named(self._space, name)
            analysis.train(ablate=ablate)
            analyses.write_report(self._space, analysis)
            return analysis.summary()

    def metrics(self, name: str) -> pd.DataFrame:
        """The held-out metrics of an outcome's or a classifier's saved model."""
        return analyses.named(self._space, name, cohorts=False).summary()

    def predict(
        self,
        name: str,
        *,
        open_only: bool = False,
        as_of: datetime | str | None = None,
        stays: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Scores with the saved model. `as_of` without an offset is in the time zone of the first records."""
        with self._settled():
            if name not in self._space.settings.classifiers:
                return analyses.outcome(self._space, name).predict(
                    open_only=open_only,
                    as_of=self._moment(as_of),
                    stays=[stays] if isinstance(stays, str) else stays,
                )
            if open_only or as_of or stays is not None:
                raise InputError(
                    f"'{name}' classifies patients, so it has no stays or times. "
                    "Leave out --open and --as-of."
                )
            classifier = analyses.classifier(self._space, name)
            predictions = classifier.predict()
            analyses.write_report(self._space, classifier)
            return predictions

    def explain(self, name: str, stay_id: str) -> Path:
        """Writes a page with the evidence behind one score."""
        with self._settled():
            return analyses.explain(self._space, name, str(stay_id))

    def subgraph(self, name: str, stay_id: str) -> Data:
        """A stay's concepts and their neighbours at an outcome's prediction time, for torch-geometric."""
        with self._settled():
            return analyses.outcome(self._space, name).subgraph(str(stay_id))

    def predictor(self, name: str) -> Estimator:
        """A new, unfitted predictor of the outcome, with `fit` and `predict_proba`."""
        from wardgraph.predictors.outcomes.estimator import Estimator

        @contextmanager
        def outcome() -> Iterator[Outcome]:
            with self._settled():
                yield analyses.outcome(self._space, name)

        analyses.outcome(self._space, name)
        return Estimator(outcome)

    def cohort(self, name: str | dict[str, Any]) -> pd.DataFrame:
        """The members with their evidence. A saved cohort that is out of date is refreshed first.

        A dictionary with the keys of a `[cohorts.NAME]` section is evaluated, and nothing is stored.
        """
        if isinstance(name, dict):
            settings = read_cohort(name, self.folder)
            with self._unchanged():
                return analyses.unsaved_cohort(self._space, settings)
        if not self._is_behind() and _is_finished(read_meta(self._space.graph())):
            cohort = analyses.cohort(self._space, name)
            if cohort.is_current():
                return cohort.members()
        with self._settled():
            cohort = analyses.cohort(self._space, name)
            cohort.refresh()
            analyses.drop_stale_report(self._space, cohort)
            return cohort.members()

    def report(self, name: str) -> Path:
        """Brings a cohort, classifier or outcome up to date, and returns its page."""
        with self._settled():
            analysis = analyses.named(self._space, name)
            analysis.refresh()
            analyses.write_report(self._space, analysis)
            return self._space.folder.report(name)

    def judgements(self, category: str | None = None) -> pd.DataFrame:
        """The LLM's answers, for review."""
        from wardgraph.ingest.judge import edges

        return pd.DataFrame(edges.for_review(self._space.graph(), category), columns=edges.REVIEW_COLUMNS)

    def overrule(self, category: str, term: str, belongs: bool) -> None:
        """Replaces the LLM's answer about one term. Cohorts follow when they are next run or read."""
        from wardgraph.ingest.judge import edges

        with self._settled(), self._space.ledger() as ledger:
            edges.overrule(ledger, self._space.graph(), category, term, belongs)

    def withdraw_judgements(self, model: str) -> None:
        """Deletes all that one LLM wrote."""
        from wardgraph.ingest.judge import edges

        with self._settled(), self._space.ledger() as ledger:
            edges.withdraw(ledger, self._space.graph(), model)

    def annotate(self, notes: str | Path | pd.DataFrame) -> pd.DataFrame:
        """The mentions in a table with `text` and, optionally, `note_id`. Nothing goes into the graph."""
        from wardgraph.annotating import annotate

        return annotate(self._space, notes)

    def link(self, terms: str | Iterable[str]) -> pd.DataFrame:
        """Each term's best concept, and whether it clears the threshold."""
        from wardgraph.annotating import link

        return link(self._space, [terms] if isinstance(terms, str) else list(terms))

    def query(
        self, query: str, /, parameters: dict[str, Any] | None = None, *, timeout: float = 60, **named: Any
    ) -> pd.DataFrame:
        """Runs Cypher, or a library query by name, read-only."""
        with self.stream(query, (parameters or {}) | named, timeout=timeout) as (columns, rows):
            return pd.DataFrame(rows, columns=columns)

    @contextmanager
    def stream(
        self, query: str, parameters: dict[str, Any], *, timeout: float = 60
    ) -> Iterator[tuple[list[str], Iterator[list[Any]]]]:
        """As `query`, for results too large to hold: yields the column names and the rows as they arrive."""
        with self._space.graph().query(*bind(self._space, query, parameters), timeout) as (columns, records):
            yield columns, ([plain(value) for value in record] for record in records)

    def cypher(self, name: str, parameters: dict[str, Any]) -> str:
        """A library query with its parameters, to paste into Neo4j Browser."""
        return written_out(*bind(self._space, name, parameters))

    def draw(self, query: str, parameters: dict[str, Any], page: str | Path, *, timeout: float = 60) -> Path:
        """Writes the nodes and paths that a query returns as an interactive page."""
        from wardgraph.pages.drawing import write_drawing

        with self._space.graph().query(*bind(self._space, query, parameters), timeout) as (_, records):
            write_drawing(Path(page).absolute(), records)
        return Path(page)

    def vectors(
        self, of: Literal["concepts", "entities"] = "concepts", space: Literal["text", "transe"] = "transe"
    ) -> tuple[list[str], np.ndarray]:
        """Concept ids or entity keys, and a row of float32 for each. Those without a vector are left out."""
        if of not in ("concepts", "entities") or space not in ("text", "transe"):
            raise InputError(
                f"There are no {space} vectors of {of}. Ask for text or transe, of concepts or entities."
            )
        keys, vectors = [], list[Any]()
        for key, stored in self._space.graph().each(f"export.{of}_{space}"):
            keys.append(key)
            vectors.append(stored if isinstance(stored, str) else np.array(stored, np.float32))
        if (of, space) == ("entities", "text"):
            return keys, self._space.encoder.encode(vectors)
        return keys, np.array(vectors, np.float32)

    def forget(self, patient: str, *others: str) -> pd.DataFrame:
        """Removes patients with all that was derived from them, and keeps them out of later ingests."""
        return self._remove("forget", patients=[str(each) for each in (patient, *others)])

    def withdraw(self, records: str) -> pd.DataFrame:
        """Removes a source's records. Take its entry out of the project file first."""
        if any(source.name == records for source in self._space.settings.records):
            log.warning("The project file still lists '%s', so the next ingest reads it anew", records)
        return self._remove("withdraw", source=records)

    def status(self) -> dict[str, pd.DataFrame]:
        """The tables `graph`, `sources` and `runs`. Starts no server."""
        from wardgraph.status import status

        return status(self._space)

    def start(self) -> Address:
        """Starts the project's server. Returns its uri, user and password, for any Neo4j client."""
        self._space.graph()
        return self._space.address()

    def stop(self) -> None:
        with self._own_server() as server:
            server.stop()

    def browser(self) -> str:
        """Serves Neo4j Browser from the project's server, restarting it the first time, and returns the
        page's address.
        """
        with self._own_server() as server:
            return server.browser()

    def backup(self, path: str | Path | None = None) -> Path:
        from wardgraph.backups import back_up

        with self._space.locked():
            self._catch_up()
            return back_up(self._space, Path(path).absolute() if path else None)

    def restore(self, path: str | Path) -> pd.DataFrame:
        from wardgraph.backups import restore

        with self._space.locked():
            restore(self._space, Path(path))
            return self._remove("restore")

    @contextmanager
    def _own_server(self) -> Iterator[LocalServer]:
        if self._space.settings.database.uri:
            raise InputError(
                "The project file names its server under [database]. Operate that server where it runs."
            )
        with self._space.locked():
            self.close()
            yield self._space.server

    def _remove(self, command: str, **what: Any) -> pd.DataFrame:
        from wardgraph.ingesting import remove

        with self._recorded(command) as run:
            remove(self._space, run, **what)
        return _changes(run)

    @contextmanager
    def _recorded(self, command: str) -> Iterator[runs.Run]:
        with self._restored(), runs.recorded(self._space.folder.runs, command) as run:
            yield run
            if any(run.counts.get(step) for step in _INGEST_STEPS):
                changes = json.dumps(run.changes())
                self._space.graph().write(
                    "records.write_run",
                    command=command,
                    started=run.started,
                    seconds=run.seconds,
                    changes=changes,
                )
            if run.unreachable:
                raise run.unreachable

    @contextmanager
    def _restored(self) -> Iterator[None]:
        with self._space.locked():
            if self._space.folder.restoring.exists():
                from wardgraph.backups import put_in_place

                put_in_place(self._space)
            yield

    def _is_behind(self) -> bool:
        """Whether an upgrade, or a restore or `forget` that was stopped, has left something to do."""
        return self._space.folder.restoring.exists() or (
            "knowledge_version" in read_meta(self._space.graph()) and not self._space.upkeep().is_current()
        )

    def _catch_up(self) -> None:
        if self._is_behind():
            self._remove("catch up")

    @contextmanager
    def _settled(self) -> Iterator[None]:
        with self._space.locked():
            self._catch_up()
            if not _is_finished(read_meta(self._space.graph())):
                raise InputError("The graph has no finished ingest. Run `wardgraph ingest` first.")
            yield

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """For reading without the lock. Fails if an ingest wrote meanwhile."""
        if self._is_behind() or not _is_finished(meta := read_meta(self._space.graph())):
            with self._settled():
                meta = read_meta(self._space.graph())
        yield
        if read_meta(self._space.graph())["revision"] != meta["revision"]:
            raise BusyError("An ingest changed the graph while it was being read. Try again.")

    def _moment(self, given: datetime | str | None) -> datetime | None:
        from zoneinfo import ZoneInfo

        try:
            moment = datetime.fromisoformat(given) if isinstance(given, str) else given
        except ValueError:
            raise InputError(f"'{given}' is not a time. Write it like 2025-03-31T08:00.") from None
        if moment is None or moment.tzinfo:
            return moment
        records = self._space.settings.records
        return moment.replace(tzinfo=ZoneInfo(records[0].time_zone) if records else UTC)


def _is_finished(meta: dict[str, Any]) -> bool:
    return "knowledge_version" in meta and not meta.get("unfinished")


def _changes(run: runs.Run) -> pd.DataFrame:
    return pd.DataFrame(run.changes(), columns=["step", "item", "count"])
