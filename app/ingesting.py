"""The steps of an ingest, in order.

Each is quick when it has nothing to do, and safe to repeat after a kill.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from wardgraph.graph.copying import rewrite_store
from wardgraph.graph.schema import read_meta, set_meta
from wardgraph.ingest.judge.edges import drop_unused, sync_judgements
from wardgraph.ingest.knowledge.load import sync_knowledge
from wardgraph.ingest.knowledge.text_vectors import sync_text_vectors
from wardgraph.ingest.knowledge.transe_vectors import sync_transe
from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.mentions import link_entities
from wardgraph.ingest.records import forgetting, rejects, store
from wardgraph.ingest.records.intake import Intake
from wardgraph.ingest.records.load import sync_records
from wardgraph.runs import Run
from wardgraph.support.digests import fingerprint
from wardgraph.support.progress import log
from wardgraph.workspace import Workspace


def ingest(space: Workspace, run: Run) -> None:
    with space.ledger() as ledger:
        settings = space.settings
        if _has_to_forget(space, ledger):
            _apply_removals(space, ledger, run)
        # Records are read first, so that a bad file fails the run before the long steps.
        with ledger.transaction():
            _read_records(space, ledger, run)
        graph = space.graph()
        with run.step("knowledge") as counts:
            counts |= sync_knowledge(ledger, graph, settings.knowledge, space.folder.knowledge_cache)
        with run.step("text vectors") as counts:
            counts |= sync_text_vectors(ledger, graph, space.knowledge_encoder)
        _write_records(space, ledger, run)
        with run.step("TransE") as counts:
            folder = space.folder.knowledge_cache / "transe"
            counts |= sync_transe(ledger, graph, folder, space.public_cache, settings.transe)
        _finish(space)
        _erase_traces(space, ledger)


def load_knowledge(space: Workspace) -> None:
    with space.ledger() as ledger:
        sync_knowledge(ledger, space.graph(), space.settings.knowledge, space.folder.knowledge_cache)


def preview(space: Workspace, run: Run) -> None:
    with space.ledger() as ledger:
        graph, settings = space.graph(), space.settings
        with ledger.transaction(keep=False):
            _read_records(space, ledger, run)
            with run.step("records") as counts:
                counts |= sync_records(
                    ledger, graph, settings.records, settings.findings, space.annotator(), dry_run=True
                )
        with run.step("knowledge") as counts:
            counts |= sync_knowledge(
                ledger, graph, settings.knowledge, space.folder.knowledge_cache, dry_run=True
            )


def remove(space: Workspace, run: Run, *, patients: Sequence[str] = (), source: str | None = None) -> None:
    """Takes patients or a source out of the ledger and the graph, reading no source file.

    With neither, it does what an upgrade, a restore or a stopped command has left to do.
    """
    with space.ledger() as ledger:
        store.list_as_forgotten(ledger, space.folder.forgotten, patients)
        if source is not None:
            store.withdraw_source(ledger, source)
        _apply_removals(space, ledger, run)


def _apply_removals(space: Workspace, ledger: Ledger, run: Run) -> None:
    meta = read_meta(space.graph())
    if _has_to_forget(space, ledger):
        store.remove_forgotten(ledger, space.folder.forgotten, space.settings.records)
    rejects.write_reports(ledger, space.folder.reports)
    if "knowledge_version" in meta:  # else the graph is still empty
        _write_records(space, ledger, run)
        if not meta.get("unfinished"):
            _finish(space)
    _erase_traces(space, ledger)


def _forgotten(space: Workspace) -> str | None:
    patients = forgetting.patients_of(forgetting.read_list(space.folder.forgotten))
    return fingerprint(patients) if patients else None


def _has_to_forget(space: Workspace, ledger: Ledger) -> bool:
    return _forgotten(space) not in (None, ledger.get("forgotten"))


def _erase_traces(space: Workspace, ledger: Ledger) -> None:
    """Deleted text stays readable in files until they are rewritten. Success is recorded last."""
    folder = space.folder
    is_filled = "knowledge_version" in read_meta(space.graph())
    if _has_to_forget(space, ledger):
        if is_filled:
            drop_unused(ledger, space.graph())
        store.compact(ledger)
        for derived in filter(Path.exists, (folder.patient_cache, folder.results, folder.reports)):
            shutil.rmtree(derived)
        folder.prepare()
        rejects.write_reports(ledger, folder.reports)
        if is_filled and not space.settings.database.uri:
            space.close()
            rewrite_store(space.server)
        if is_filled:
            ledger.set("forgotten", _forgotten(space))
    if is_filled and not space.upkeep().is_current():
        space.upkeep().record()
    shutil.rmtree(folder.restoring, ignore_errors=True)


def _read_records(space: Workspace, ledger: Ledger, run: Run) -> None:
    intake = Intake(ledger, space.folder.forgotten, space.folder.reports)
    with run.step("reading") as counts:
        for report in intake.run(space.settings.records):
            for fate in ("rows", "accepted", "rejected", "skipped"):
                name = f"{report.source}, {report.file}: {fate}"
                if count := getattr(report, fate):
                    counts[name] = counts.get(name, 0) + count
            if report.rejected:
                log.warning(
                    "%s, %s: %d rows rejected; see %s",
                    report.source,
                    report.file,
                    report.rejected,
                    space.folder.reports / rejects.REJECTS,
                )
        if intake.outdated:
            counts["rows of which a later version is known"] = intake.outdated


def _write_records(space: Workspace, ledger: Ledger, run: Run) -> None:
    graph, annotator = space.graph(), space.annotator()
    with run.step("records") as counts:
        counts |= sync_records(ledger, graph, space.settings.records, space.settings.findings, annotator)
    with run.step("linking") as counts:
        if linked := link_entities(ledger, graph, annotator):
            counts["entities"] = linked
    sync_judgements(ledger, graph)
    unused = store.passed_over(ledger)
    described = json.loads(ledger.get("sources") or "[]")
    run.sources = [each | {"passed_over": unused.get(each["records"])} for each in described]
    run.unreachable, annotator.unreachable = annotator.unreachable, None


def _finish(space: Workspace) -> None:
    if read_meta(space.graph()).get("unfinished"):
        set_meta(space.graph(), unfinished=False)
