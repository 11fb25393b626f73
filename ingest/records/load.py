"""Brings the graph's patients up to date with the ledger's records."""

import json
from collections.abc import Sequence
from importlib.resources import files

from wardgraph.graph.artefacts import Artefact
from wardgraph.graph.connection import Graph
from wardgraph.ingest.ledger import Ledger
from wardgraph.ingest.mentions import plan_mentions, write_mentions
from wardgraph.ingest.records import history
from wardgraph.ingest.records.ranges import load_ranges, ranges_version
from wardgraph.ingest.records.settings import FindingSettings, RecordsSource
from wardgraph.ingest.records.store import describe_sources
from wardgraph.ingest.records.writing import plan_records, write_digests, write_records
from wardgraph.language.annotator import Annotator
from wardgraph.support.digests import code_digest

_PROJECTION = files(__package__).joinpath("projection.sql").read_text(encoding="utf-8")
_NAMES = {
    "wards": "ICU stays placed",
    "facts": "sets of findings, codes or drugs",
    "mentions": "notes annotated",
}


def sync_records(
    ledger: Ledger,
    graph: Graph,
    sources: Sequence[RecordsSource],
    findings: FindingSettings,
    annotator: Annotator,
    *,
    dry_run: bool = False,
) -> dict[str, int]:
    """Returns counts of what changed. A dry run must be inside a ledger transaction that is rolled back."""
    artefact = Artefact(
        graph,
        "records",
        code_digest(__name__),
        ledger.get("ingest"),
        findings.z,
        [source.name for source in sources if source.updated_at == "load-time"],
        ranges_version(findings.ranges),
        annotator.extractor_version,
    )
    if artefact.is_current():
        return {}
    if not dry_run:
        artefact.discard()
    load_ranges(ledger.db, findings.ranges)
    history.create_views(ledger.db, sources)
    ledger.db.execute(f"SET VARIABLE z = {findings.z}; {_PROJECTION}")
    changes = plan_records(ledger)
    mentions = plan_mentions(ledger, annotator)
    counts = {}
    for kind, change in (changes | {"mentions": mentions}).items():
        counts[_NAMES.get(kind, f"{kind.replace('_', ' ')} written")] = change.to_write
        if kind not in _NAMES:
            counts[f"{kind.replace('_', ' ')} removed"] = change.gone
    for records, kind, reason, rows in ledger.db.execute("FROM waiting ORDER BY ALL").fetchall():
        counts[f"{records}: {kind} waiting, since {reason}"] = rows
    if not dry_run:
        if mentions or any(changes.values()):
            ledger.begin_writing(graph)
        write_records(ledger, graph, changes)
        counts["notes failed"] = write_mentions(ledger, graph, mentions, annotator)
        write_digests(ledger, graph)
        graph.write("records.remove_unused_entities")
        ledger.set("sources", json.dumps(describe_sources(ledger)))
        if not counts["notes failed"]:
            artefact.record()
    return {name: count for name, count in counts.items() if count}
