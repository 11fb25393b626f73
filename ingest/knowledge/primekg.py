"""Reads PrimeKG from `kg`, or from `nodes` and `edges`, with the two tables of text if present."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from wardgraph.ingest.knowledge import primekg_schema as schema
from wardgraph.ingest.knowledge.opening import opened
from wardgraph.ingest.knowledge.settings import KnowledgeSource
from wardgraph.ingest.knowledge.tables import Staging
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log
from wardgraph.support.sql import Database
from wardgraph.support.tables import Table, malformed_rows, scan

RANK = 2
SUFFIXES = [suffix + packed for suffix in (".csv", ".tab", ".tsv") for packed in ("", ".gz")]
NODE_COLUMNS = ("index", "id", "type", "name", "source")
EDGE_COLUMNS = ("relation", "display_relation", "x_index", "y_index")
_BACKSLASHED = {b'"': b'""', b"n": b"\n", b"t": b"\t", b"r": b"\r", b"\\": b"\\"}
_WORK_TABLES = ("node_rows", "edge_rows", "text_rows", "nodes", "members", "texts", "relations")


def files(source: KnowledgeSource) -> list[Path]:
    return list(_find(source.location).values())


def read(source: KnowledgeSource, staging: Staging) -> None:
    db, found = staging.db, _find(source.location)
    _read_rows(db, found)
    _identify_nodes(db, found.get("nodes") or found["kg"])
    _stage_terms(staging, found)
    _stage_edges(staging, found.get("edges") or found["kg"])
    for table in _WORK_TABLES:
        db.execute(f"DROP TABLE IF EXISTS temp.primekg_{table}")


def _find(path: Path) -> dict[str, Path]:
    folder = path if path.is_dir() else path.parent
    found = {
        name: file
        for name in ("kg", "nodes", "edges", "disease_features", "drug_features")
        for suffix in reversed(SUFFIXES)
        if (file := folder / f"{name}{suffix}").is_file()
    }
    if path != folder and path not in (found.get("nodes"), found.get("edges")):
        found["kg"] = path
    elif "nodes" in found and "edges" in found:
        return {name: file for name, file in found.items() if name != "kg"}
    if "kg" not in found:
        raise InputError(f"{folder} holds neither kg.csv nor nodes and edges. Run `wardgraph fetch primekg`.")
    return {name: file for name, file in found.items() if name not in ("nodes", "edges")}


def _load(
    db: Database, path: Path, name: str, required: Sequence[str], query: Callable[[Table], str]
) -> None:
    """Fills a work table. A file with a bad row is refused: a part of PrimeKG would pass for the whole."""

    def use(table: Table) -> None:
        table.require(*required)
        db.execute(f"CREATE OR REPLACE TEMP TABLE primekg_{name} AS {query(table)}")

    with tempfile.TemporaryDirectory() as folder:
        scan(db, _with_doubled_quotes(path, Path(folder)), required, use)
    for line, reason, _ in malformed_rows(db):
        raise InputError(f"{path}, line {line}: {reason}. Download the file again.")


def _with_doubled_quotes(path: Path, scratch: Path) -> Path:
    """The file itself or, for one of Dataverse's tab files that escape with a backslash, a copy."""
    with opened(path) as file:
        if b"\t" not in file.readline() or not any(b'\\"' in line for line in file):
            return path
        file.seek(0)
        copy = scratch / path.name.removesuffix(".gz")
        with copy.open("wb") as target:
            for line in file:
                target.write(re.sub(rb"\\(.)", lambda match: _BACKSLASHED.get(match[1], match[0]), line))
    return copy


def _read_rows(db: Database, found: dict[str, Path]) -> None:
    """Makes primekg_node_rows, and primekg_edge_rows with one row for an edge and its mirror image."""

    def pair(table: Table) -> list[str]:
        relation, display, x, y = map(table.exact, EDGE_COLUMNS)
        x, y = (f"coalesce(try_cast({end} AS INT), -1)" for end in (x, y))
        role = (
            f"CASE {relation} WHEN 'drug_protein' THEN concat({relation}, ' ', {display}) ELSE {relation} END"
        )
        return [f"{role} AS relation", f"least({x}, {y}) AS x", f"greatest({x}, {y}) AS y"]

    def nodes(table: Table) -> str:
        columns = ", ".join(f"{table.exact(f'node_{name}')} AS {name}" for name in NODE_COLUMNS)
        return f"SELECT DISTINCT {columns} FROM {table.sql}"

    def edges(table: Table) -> str:
        return f"SELECT {', '.join(pair(table))}, count(*) AS rows FROM {table.sql} GROUP BY ALL"

    xs, ys = ([f"{end}_{name}" for name in NODE_COLUMNS] for end in "xy")
    either = ", ".join(f"coalesce(x_{name}, y_{name})" for name in NODE_COLUMNS)

    def both(table: Table) -> str:
        """In one pass over a gigabyte."""
        columns = ", ".join([*pair(table), *(f"{table.exact(name)} AS {name}" for name in xs + ys)])
        return f"""
            SELECT grouping(x) = 0 AS is_edge, relation, x, y, count(*) AS rows,
                CASE WHEN NOT is_edge THEN [{either}] END AS node
            FROM (SELECT {columns} FROM {table.sql})
            GROUP BY GROUPING SETS ((relation, x, y), ({", ".join(xs)}), ({", ".join(ys)}))
        """

    if "kg" in found:
        _load(db, found["kg"], "edge_rows", [*EDGE_COLUMNS[:2], *xs, *ys], both)
        columns = ", ".join(f"node[{place}] AS {name}" for place, name in enumerate(NODE_COLUMNS, 1))
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE primekg_node_rows AS
            SELECT DISTINCT {columns} FROM primekg_edge_rows WHERE NOT is_edge;
            DELETE FROM primekg_edge_rows WHERE NOT is_edge
        """)
    else:
        _load(db, found["nodes"], "node_rows", [f"node_{name}" for name in NODE_COLUMNS], nodes)
        _load(db, found["edges"], "edge_rows", EDGE_COLUMNS, edges)


def _identify_nodes(db: Database, path: Path) -> None:
    db.execute(
        r"""
        CREATE OR REPLACE TEMP TABLE primekg_nodes AS
        SELECT try_cast(index AS INT) AS index, type, source, rows.id AS own_id,
            prefix || ':' || lpad(rows.id, greatest(digits, length(rows.id))::INT, '0') AS id,
            CASE source WHEN 'MONDO_grouped' THEN 'DiseaseGroup' ELSE kind END AS kind,
            regexp_replace(trim(name), ' \(disease\)$', '') AS name
        FROM primekg_node_rows rows
        LEFT JOIN (SELECT unnest(?) AS type, unnest(?) AS kind) USING (type)
        LEFT JOIN (SELECT unnest(?) AS source, unnest(?) AS prefix, unnest(?) AS digits) USING (source)
        """,
        [
            list(schema.KINDS),
            list(schema.KINDS.values()),
            list(schema.PREFIXES),
            *zip(*schema.PREFIXES.values(), strict=True),
        ],
    )
    _refuse(
        db,
        path,
        "SELECT type, source FROM primekg_nodes WHERE id IS NULL OR kind IS NULL OR index IS NULL",
        "a node of type {} from {} that lacks an index, an id or a known type and source",
    )
    _refuse(
        db,
        path,
        "SELECT index FROM primekg_nodes GROUP BY index HAVING count(DISTINCT (id, type)) > 1",
        "several nodes with the index {}",
    )


def _refuse(db: Database, path: Path, query: str, fault: str) -> None:
    for row in db.execute(f"{query} LIMIT 1").fetchall():
        raise InputError(f"{path} has {fault.format(*row)}. Use the unchanged files of one PrimeKG release.")


def _stage_terms(staging: Staging, found: dict[str, Path]) -> None:
    db = staging.db
    db.execute("""
        CREATE OR REPLACE TEMP TABLE primekg_texts (id TEXT, name TEXT, definition TEXT, description TEXT);
        CREATE OR REPLACE TEMP TABLE primekg_members AS
        SELECT id AS group_id, name AS group_name, 'MONDO:' || lpad(unnest(split(own_id, '_')), 7, '0') AS id
        FROM primekg_nodes WHERE kind = 'DiseaseGroup'
    """)
    if path := found.get("disease_features"):
        # Keyed by each row's own term: the rows of a group describe its members.
        key = "'MONDO:' || lpad(regexp_replace(key, '[.]0$', ''), 7, '0')"
        _read_texts(db, path, "mondo_id", key, schema.DISEASE_DEFINITIONS, schema.DISEASE_TEXTS)
    if path := found.get("drug_features"):
        key = "(SELECT min(id) FROM primekg_nodes WHERE index = try_cast(key AS INT) AND kind = 'Drug')"
        _read_texts(db, path, "node_index", key, schema.DRUG_DEFINITIONS, schema.DRUG_TEXTS)
    staging.add(
        "terms",
        f"""
        SELECT {RANK} AS rank, id, nodes.name, kind, definition, description
        FROM primekg_nodes nodes LEFT JOIN primekg_texts USING (id) WHERE kind <> 'DiseaseGroup'
        UNION ALL
        SELECT {RANK}, id, name, 'Disease', definition, description
        FROM primekg_texts SEMI JOIN primekg_members USING (id) WHERE name IS NOT NULL
        UNION ALL
        SELECT {RANK}, group_id, group_name, 'DiseaseGroup', arg_min(definition, members.id),
            arg_min(description, members.id)
        FROM primekg_members members
        LEFT JOIN primekg_texts texts ON texts.id = members.id AND lower(texts.name) = lower(group_name)
        GROUP BY group_id, group_name
        """,
    )
    staging.add(
        "edges",
        "SELECT 'IN_GROUP' AS type, id AS head, group_id AS tail, true AS directed FROM primekg_members",
    )


def _read_texts(
    db: Database, path: Path, key_column: str, id: str, definitions: Sequence[str], columns: Sequence[str]
) -> None:
    """A term has a row for each combination of its texts, so repeats are dropped column by column."""

    def distinct_texts(table: Table) -> str:
        texts = ", ".join(table[column] for column in columns)
        return f"""
            SELECT key, min(name) AS name, text, min(position) AS position FROM (
                SELECT {table[key_column]} AS key, {table["mondo_name"]} AS name, unnest([{texts}]) AS text,
                    unnest(range({len(columns)})) AS position
                FROM {table.sql}
            ) GROUP BY key, text
        """

    _load(db, path, "text_rows", [key_column, definitions[0]], distinct_texts)
    db.execute(rf"""
        INSERT INTO primekg_texts
        SELECT {id}, regexp_replace(name, ' \(disease\)$', ''), CASE WHEN defined THEN texts[1] END,
            nullif(array_to_string(texts[1 + defined::INT:], chr(10)), '')
        FROM (
            SELECT key, min(name) AS name,
                list(text ORDER BY position, text) FILTER (text IS NOT NULL) AS texts,
                bool_or(text IS NOT NULL AND position < {len(definitions)}) AS defined
            FROM primekg_text_rows GROUP BY key
        )
    """)


def _stage_edges(staging: Staging, path: Path) -> None:
    db = staging.db
    relations = dict(schema.RELATIONS)
    stem, start = relations.pop("drug_protein")
    relations |= {f"drug_protein {role}": (stem + role.upper(), start) for role in schema.DRUG_PROTEIN_ROLES}
    db.execute(
        "CREATE OR REPLACE TEMP TABLE primekg_relations AS "
        "SELECT unnest(?) AS relation, unnest(?) AS type, unnest(?) AS start",
        [list(relations), *zip(*relations.values(), strict=True)],
    )
    unknown = "SELECT relation FROM primekg_edge_rows ANTI JOIN primekg_relations USING (relation)"
    _refuse(db, path, unknown, "the unknown relation {}")
    for end in "xy":
        dangling = f"SELECT relation FROM primekg_edge_rows ANTI JOIN primekg_nodes ON index = {end}"
        _refuse(db, path, dangling, "a {} row whose node is not among the nodes")
    edges = staging.add(
        "edges",
        """
        SELECT relations.type, CASE WHEN b.type = start THEN b.id ELSE a.id END AS head,
            CASE WHEN b.type = start THEN a.id ELSE b.id END AS tail,
            start IS NOT NULL AND (a.type = start) <> (b.type = start) AS directed
        FROM primekg_edge_rows JOIN primekg_relations relations USING (relation)
        JOIN primekg_nodes a ON a.index = x JOIN primekg_nodes b ON b.index = y
        """,
    )
    rows, nodes = db.execute(
        "SELECT coalesce(sum(rows), 0), (SELECT count(*) FROM primekg_nodes) FROM primekg_edge_rows"
    ).fetchall()[0]
    log.info("%s: %s", staging.source, f"{nodes:,} nodes, and {edges:,} distinct edges in {rows:,} rows")
