"""The graph that the sources describe together, as temporary tables. Nothing depends on their order."""

from collections.abc import Iterator
from contextlib import contextmanager

from wardgraph.ingest.ledger import parts
from wardgraph.support.sql import Database

LONGEST_SUCCESSION = 20  # ends a cycle of replacements
TWIN_BY_NAME = "name"  # the `source` of a TWIN_OF edge that no cross-reference backs


@contextmanager
def merged(db: Database, *, edges: bool) -> Iterator[None]:
    merge_concepts(db)
    if edges:
        merge_edges(db)
    yield
    drop_merged(db)


def drop_merged(db: Database) -> None:
    """Frees their memory for the rest of the ingest."""
    for table in ("successors", "concepts", "places", "edges", "bundles"):
        db.execute(f"DROP TABLE IF EXISTS merged_{table}")


def _union(column: str) -> str:
    return f"list_sort(list_distinct(flatten(list({column}))))"


def _best(column: str) -> str:
    return f"arg_min({column}, (replaced, rank, source, {column}))"


def merge_concepts(db: Database) -> None:
    """Makes `merged_successors` (id, current) and `merged_concepts`.

    A retired term gives way to its one replacement. Without one it stays, marked as obsolete, only while
    a source still uses it.
    """
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE merged_successors AS
        WITH RECURSIVE step AS (
            SELECT id, min(replaced_by) AS next FROM knowledge_retired
            GROUP BY id HAVING count(DISTINCT replaced_by) = 1
        ), chain AS (
            SELECT id, next, 1 AS steps FROM step
            UNION ALL
            SELECT chain.id, step.next, steps + 1 FROM chain JOIN step ON step.id = chain.next
            WHERE steps < {LONGEST_SUCCESSION}
        )
        SELECT id, next AS current FROM chain
        WHERE next NOT IN (SELECT id FROM step) AND next IN (SELECT id FROM knowledge_terms)
    """)
    db.execute(f"CREATE OR REPLACE TEMP TABLE merged_concepts AS {_concepts('false')}")
    for part in parts(db, "knowledge_terms", "coalesce(current, id)"):
        db.execute(f"INSERT INTO merged_concepts {_concepts(part)}")


def _concepts(condition: str) -> str:
    return f"""
        WITH claims AS (
            SELECT terms.* REPLACE (coalesce(current, id) AS id), current IS NOT NULL AS replaced
            FROM knowledge_terms terms LEFT JOIN merged_successors USING (id) WHERE {condition}
        ), merged AS (
            SELECT id, coalesce({_best("name")}, id) AS name, {_best("kind")} AS kind,
                {_union("CASE WHEN NOT replaced THEN list_append(synonyms, name) END")} AS exact,
                {_union("CASE WHEN replaced THEN [name] ELSE related_synonyms END")} AS related,
                {_union("xrefs")} AS xrefs, {_union("semantic_types")} AS semantic_types,
                {_best("definition")} FILTER (NOT replaced) AS definition,
                {_best("description")} FILTER (NOT replaced) AS description,
                {_union("[source]")} AS sources
            FROM claims GROUP BY id
        )
        SELECT id, name, kind,
            list_filter(exact, lambda text: text <> name AND NOT starts_with(text, 'obsolete ')) AS synonyms,
            list_filter(related, lambda text: text NOT IN exact AND NOT starts_with(text, 'obsolete '))
                AS related_synonyms,
            list_sort(list_distinct(list_concat(xrefs, former))) AS xrefs, semantic_types, definition,
            description, sources,
            id IN (SELECT id FROM knowledge_retired) OR starts_with(name, 'obsolete ') AS obsolete
        FROM merged
        LEFT JOIN (SELECT current AS id, list(id) AS former FROM merged_successors GROUP BY current)
            USING (id)
    """


def merge_edges(db: Database) -> None:
    """Makes `merged_places`, which numbers the concepts in order of id, and `merged_edges`.

    An edge's head and tail are such numbers. An edge without a direction starts at the lower one.
    """
    _match_concepts(db)
    db.execute("""
        CREATE OR REPLACE TEMP TABLE merged_places AS
        SELECT id, (row_number() OVER (ORDER BY id) - 1)::INT AS place FROM merged_concepts;

        CREATE OR REPLACE TEMP TABLE merged_edges AS
        WITH ends AS (
            FROM merged_places
            UNION ALL
            SELECT old.id, place FROM merged_successors old JOIN merged_places new ON new.id = current
        )
        SELECT source, type, head, tail, bool_or(directed) AS directed FROM (
            SELECT source, type, directed,
                CASE WHEN directed THEN a.place ELSE least(a.place, b.place) END AS head,
                CASE WHEN directed THEN b.place ELSE greatest(a.place, b.place) END AS tail
            FROM (FROM knowledge_edges UNION ALL BY NAME FROM merged_matches) stated
            JOIN ends a ON a.id = stated.head JOIN ends b ON b.id = stated.tail
        ) WHERE head <> tail GROUP BY ALL;

        DROP TABLE merged_matches
    """)


def _one_to_one(pairs: str) -> str:
    """The distinct pairs (a, b) in which each has no other partner in the other's vocabulary."""
    return f"""
        FROM (SELECT DISTINCT a, b FROM {pairs})
        QUALIFY count(*) OVER (PARTITION BY a, split_part(b, ':', 1)) = 1
            AND count(*) OVER (PARTITION BY b, split_part(a, ':', 1)) = 1
    """


def _match_concepts(db: Database) -> None:
    """SAME_AS, TWIN_OF and MAPS_TO. Partners that are not loaded count too: they make a match ambiguous."""
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE merged_matches AS
        WITH live AS (
            SELECT id, kind, lower(name) AS name, split_part(id, ':', 1) AS prefix
            FROM merged_concepts WHERE NOT obsolete
        ), stated AS (
            SELECT source, claims.id AS head, coalesce(current, xref) AS tail,
                coalesce(equivalent, false) AS equivalent,
                least(head, tail) AS a, greatest(head, tail) AS b
            FROM (
                SELECT source, id, xref, xref IN equivalents AS equivalent
                FROM (SELECT source, id, unnest(xrefs) AS xref, equivalents FROM knowledge_terms)
            ) claims LEFT JOIN merged_successors ON merged_successors.id = xref
            WHERE split_part(xref, ':', 1) IN (SELECT prefix FROM live UNION SELECT 'UMLS')
        ), equivalences AS (
            {_one_to_one("stated WHERE equivalent AND split_part(a, ':', 1) <> split_part(b, ':', 1)")}
        ), possible_twins AS (
            SELECT id, kind, name, prefix FROM live
            WHERE kind IN ('Disease', 'Phenotype') AND prefix <> 'UMLS'
        ), twin_evidence AS (
            SELECT 1 AS weakness, source, head AS a, tail AS b FROM stated
            UNION ALL SELECT 1, source, tail, head FROM stated
            UNION ALL SELECT 0, '{TWIN_BY_NAME}', a.id, b.id
            FROM possible_twins a JOIN possible_twins b USING (name)
            UNION ALL SELECT 2, a.source, a.head, b.head
            FROM (FROM stated SEMI JOIN equivalences USING (a, b) WHERE starts_with(tail, 'UMLS:')) a
            JOIN (FROM stated SEMI JOIN equivalences USING (a, b)) b USING (tail)
        ), twin_candidates AS (
            SELECT a, b, min(weakness) AS weakness,
                arg_min(source, (weakness = 0, weakness, source)) AS source
            FROM twin_evidence
            WHERE a IN (SELECT id FROM possible_twins WHERE kind = 'Disease')
                AND b IN (SELECT id FROM possible_twins WHERE kind = 'Phenotype')
            GROUP BY a, b
        ), best_candidates AS (
            FROM twin_candidates
            QUALIFY weakness = min(weakness) OVER (PARTITION BY a, split_part(b, ':', 1))
                AND weakness = min(weakness) OVER (PARTITION BY b, split_part(a, ':', 1))
        ), twins AS (
            FROM best_candidates SEMI JOIN ({_one_to_one("best_candidates")}) USING (a, b)
        ), other AS (
            SELECT source, head, tail, a, b, bool_or(equivalent) AS equivalent FROM stated
            WHERE head IN (SELECT id FROM live) AND tail IN (SELECT id FROM live)
                AND (a, b) NOT IN (SELECT (least(a, b), greatest(a, b)) FROM twins)
            GROUP BY ALL
        )
        SELECT source, 'TWIN_OF' AS type, a AS head, b AS tail, true AS directed FROM twins
        UNION ALL
        SELECT min(source), 'SAME_AS', a, b, false FROM other SEMI JOIN equivalences USING (a, b)
        WHERE equivalent GROUP BY a, b
        UNION ALL
        SELECT source, 'MAPS_TO', head, tail, true FROM other ANTI JOIN equivalences USING (a, b)
    """)
