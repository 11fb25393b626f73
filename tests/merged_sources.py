"""Knowledge sources read and merged with no server."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from wardgraph.graph.types import Concept
from wardgraph.ingest.knowledge.merge import merged
from wardgraph.ingest.knowledge.sources import stage_changed, stamp_sources
from wardgraph.ingest.knowledge.tables import adopt_staged, create_tables
from wardgraph.ingest.ledger import Ledger


@contextmanager
def merged_files(sources):
    """The merged tables in a ledger of their own, for work that needs no server."""
    with tempfile.TemporaryDirectory() as folder, closing(Ledger(Path(folder, "ledger.duckdb"))) as ledger:
        create_tables(ledger.db)
        adopt_staged(ledger.db, stage_changed(ledger.db, sources, stamp_sources(sources), Path(folder)))
        with merged(ledger.db, edges=True):
            yield ledger.db


def concepts_from_files(sources):
    """The graph's concepts once the sources are loaded."""
    with merged_files(sources) as db:
        rows = db.execute("""
            WITH links AS (
                SELECT type, head, tail FROM merged_edges
                UNION SELECT type, tail, head FROM merged_edges WHERE type IN ('SAME_AS', 'TWIN_OF')
            ), linked AS (
                SELECT head AS place, list(DISTINCT id ORDER BY id) FILTER (type = 'IS_A') AS parents,
                    list(DISTINCT id ORDER BY id) FILTER (type IN ('SAME_AS', 'TWIN_OF')) AS equivalents
                FROM links JOIN merged_places ON place = tail GROUP BY head
            )
            SELECT id, name, kind, synonyms, related_synonyms, xrefs, semantic_types, coalesce(parents, []),
                coalesce(equivalents, [])
            FROM merged_concepts JOIN merged_places USING (id) LEFT JOIN linked USING (place)
            WHERE NOT obsolete ORDER BY id
        """)
        return [Concept(*row) for row in rows.fetchall()]
