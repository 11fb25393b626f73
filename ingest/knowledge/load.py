"""Brings the graph's concepts and curated edges up to date with the listed sources."""

from collections.abc import Sequence
from pathlib import Path

from wardgraph.graph.artefacts import Artefact
from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import set_meta
from wardgraph.ingest.knowledge import write
from wardgraph.ingest.knowledge.merge import drop_merged, merge_concepts, merge_edges
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.ingest.knowledge.sources import stage_changed, stamp_sources
from wardgraph.ingest.knowledge.tables import adopt_staged, create_tables, drop_staged
from wardgraph.ingest.ledger import Ledger
from wardgraph.support.digests import code_digest


def sync_knowledge(
    ledger: Ledger, graph: Graph, sources: Sequence[KnowledgeSource], cache: Path, *, dry_run: bool = False
) -> dict[str, int]:
    """Returns counts of what changed, or would change. A source that is no longer listed is withdrawn."""
    stamps = stamp_sources(sources)
    artefact = Artefact(graph, "knowledge", stamps, code_digest(__name__))
    if artefact.is_current():
        return {}
    create_tables(ledger.db)
    try:
        unchanged = stage_changed(ledger.db, sources, stamps, cache)
        if not dry_run:
            artefact.discard()
        with ledger.transaction(keep=not dry_run):
            adopt_staged(ledger.db, unchanged)
            merge_concepts(ledger.db)
            merge_edges(ledger.db)
            concepts, edges = write.plan(ledger)
            counts = write.count_changes(ledger, concepts, edges)
        drop_staged(ledger.db)
        if dry_run:
            return counts
        if counts:
            ledger.begin_writing(graph)
            set_meta(graph, knowledge_unfinished=True)
            write.write(ledger, graph, concepts, edges)
    finally:
        drop_staged(ledger.db)
        drop_merged(ledger.db)
    graph.write("knowledge.create_text_index")
    graph.read("knowledge.await_text_index")
    releases = ledger.db.execute("SELECT concat_ws(' ', source, release) FROM knowledge_sources ORDER BY ALL")
    set_meta(
        graph,
        knowledge_unfinished=None,
        knowledge_sources=[text for (text,) in releases.fetchall()],
        knowledge_version=write.content_digest(ledger, "concept", "concept_edges"),
    )
    artefact.record()
    return counts
