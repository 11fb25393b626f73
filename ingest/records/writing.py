"""Sends the difference between the records' projection and the graph."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import UNKNOWN_TIME, Term
from wardgraph.ingest.ledger import Change, Ledger, parts
from wardgraph.support.batches import batches, by_size
from wardgraph.support.progress import progress

Advance = Callable[[int], None]
VALUES_PER_BATCH = 60_000
_NODES = {
    "patients": "{id: id, key: key, namespace: namespace, sex: sex}",
    "stays": "{id: id, key: key, namespace: namespace, records: records, kind: kind, clock: clock, start: "
    'start, "end": "end", whole_days: whole_days, age: age, died: died, transferred: transferred}, patient',
    "notes": "{id: id, key: key, namespace: namespace, records: records, type: type, time: time, known_at: "
    "known, text: text}, patient, stay",
    "earlier_notes": "{id: id, key: key, stay: stay, type: type, time: time, known_at: known, "
    "replaced_at: replaced_at, text: text}, patient",
}
_FACT_KEY = "json_array(type, of_stay, owner)::TEXT"
_NUMBERS, _WORDS, _EARLIER = range(3)  # the forms of a series


def _each(field: str, unknown: object) -> str:
    """SQL for one field of every occurrence, or NULL if none has it."""
    fields = f"list_transform(occurrences, lambda one: one.{field})"
    return f"CASE WHEN list_count({fields}) > 0 THEN [coalesce(own, {unknown!r}) FOR own IN {fields}] END"


# By statement, the edges from the occurrences in `own`. Spellings of one term are one edge.
_EDGES = {
    "write_findings": """
        SELECT * EXCLUDE (occurrences), [one.time FOR one IN occurrences], [one.value FOR one IN occurrences]
            FROM (
            SELECT of_stay, owner, node, variable,
                unnest(min({known_at: known_at, time: time, value: value, z: z})),
                list_sort(list({time: time, value: value})) AS occurrences
            FROM own WHERE type = 'HAS_FINDING' AND replaced_at IS NULL
                GROUP BY of_stay, owner, node, variable)""",
    "write_facts": f"""
        SELECT * EXCLUDE (occurrences), len(occurrences),
            nullif([one.time FOR one IN occurrences IF one.time IS NOT NULL], []),
            {_each("known_at", UNKNOWN_TIME)}, {_each("until", UNKNOWN_TIME)},
            {_each("dose", "")}, {_each("route", "")}, {_each("code", "")}
        FROM (
            SELECT of_stay, owner, node, type, min(known_at), min(time), list_sort(list(
                {{time: time, known_at: known_at, until: "end", dose: dose, route: route, code: code}}
            )) AS occurrences
            FROM own WHERE type <> 'HAS_FINDING' AND replaced_at IS NULL GROUP BY ALL)""",
    "write_earlier_facts": """
        SELECT DISTINCT of_stay, owner, node, type, variable, known_at, replaced_at, time, value, z
        FROM own WHERE replaced_at IS NOT NULL""",
}


class _Entity(NamedTuple):
    text: str
    sense: str
    node: str


def plan_records(ledger: Ledger) -> dict[str, Change]:
    """In the order of writing. The facts of one owner and type are one item."""
    wanted = {
        kind: f"SELECT key, digest(row({row})) AS digest FROM want_{kind}" for kind, row in _NODES.items()
    }
    wanted["wards"] = "SELECT key, digest(part_of) AS digest FROM want_stays WHERE part_of IS NOT NULL"
    wanted["series"] = "SELECT key, digest FROM want_series"
    wanted["facts"] = f"""
        SELECT {_FACT_KEY} AS key,
            digest(sum(md5_number_lower(concat_ws(chr(31), text, sense, variable, sums)))) AS digest
        FROM (
            SELECT type, of_stay, owner, text, sense, variable, sum(checksum(time, known_at, z, CASE
                WHEN type = 'GIVEN' OR replaced_at IS NOT NULL
                    THEN json_array(replaced_at, "end", dose, route, code)
                END) + residue(value::BIT::BIGINT)) AS sums
            FROM want_facts GROUP BY ALL)
        GROUP BY type, of_stay, owner"""
    return {kind: ledger.plan(kind, sql) for kind, sql in wanted.items()}


def write_records(ledger: Ledger, graph: Graph, changes: dict[str, Change]) -> None:
    writers = {"wards": _write_wards, "series": _write_series, "facts": _write_facts}
    # Removals come first and run from the leaves up, so that nothing is left without its owner.
    for kind, change in reversed(changes.items()):
        doomed = "digest IS NULL" if kind in _NODES else "stale"
        keys = ledger.stream(f"SELECT key FROM {change.table} WHERE {doomed} ORDER BY key", 2000)
        read = json.loads if kind in ("series", "facts") else str
        graph.write_batches(f"records.remove_{kind}", ([read(key) for (key,) in batch] for batch in keys))
    for kind, change in changes.items():
        if change.to_write:
            with progress(f"Writing {kind}", change.to_write) as advance:
                writers.get(kind, _write_nodes)(ledger, graph, change, advance)
        ledger.finish(change)


def write_digests(ledger: Ledger, graph: Graph) -> None:
    """Gives each patient a digest of all that the graph holds of them, so predictors can tell who changed."""
    owners = f"""
        SELECT 'patients' AS kind, key, key AS patient FROM want_patients
        UNION ALL SELECT unnest(['stays', 'wards']), key, patient FROM want_stays
        UNION ALL SELECT unnest(['notes', 'mentions']), key, patient FROM want_notes
        UNION ALL SELECT unnest(['earlier_notes', 'mentions']), key, patient FROM want_earlier_notes
        UNION ALL SELECT 'series', key, namespace || ':' || patient_id FROM want_series
        UNION ALL SELECT 'facts', {_FACT_KEY}, coalesce(patient, owner)
            FROM (SELECT DISTINCT type, of_stay, owner FROM want_facts)
            LEFT JOIN want_stays ON want_stays.key = CASE WHEN of_stay THEN owner END"""
    change = ledger.plan(
        "patient_digests",
        f"""SELECT patient AS key, digest(sum(md5_number_lower(concat(kind, key, written.digest)))) AS digest
        FROM written JOIN ({owners}) USING (kind, key) GROUP BY patient""",
    )
    if change.to_write:
        ledger.begin_writing(graph)
        rows = ledger.stream(f"SELECT key, digest::TEXT FROM {change.table} WHERE digest IS NOT NULL", 5000)
        graph.write_batches("records.write_digests", rows)
    ledger.finish(change)


def to_write(change: Change) -> str:
    return f"(SELECT key FROM {change.table} WHERE digest IS NOT NULL)"


def _write_nodes(ledger: Ledger, graph: Graph, change: Change, advance: Advance) -> None:
    rows = ledger.stream(
        f"SELECT {_NODES[change.kind]} FROM want_{change.kind} WHERE key IN {to_write(change)}", 200
    )
    sized = by_size(chain.from_iterable(rows), lambda row: 1000 + len(row[0].get("text", "")), 4_000_000)
    graph.write_batches(f"records.write_{change.kind}", sized, advance=advance)


def _write_wards(ledger: Ledger, graph: Graph, change: Change, advance: Advance) -> None:
    rows = ledger.stream(f"SELECT key, part_of FROM want_stays WHERE key IN {to_write(change)}", 5000)
    graph.write_batches("records.write_wards", rows, advance=advance)


def _write_series(ledger: Ledger, graph: Graph, change: Change, advance: Advance) -> None:
    ledger.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE numbered AS
        SELECT row_number() OVER (ORDER BY form, owner, variable, unit) - 1 AS number, *
        FROM want_series WHERE key IN {to_write(change)}
    """)

    def by_owner(form: int) -> Iterator[list[Any]]:
        for chunk in _series(ledger, form):
            yield [(*owner, [row[2:] for row in rows]) for owner, rows in groupby(chunk, itemgetter(0, 1))]
            advance(len(chunk))

    statements = {_NUMBERS: "write_series", _WORDS: "write_text_series", _EARLIER: "write_earlier_series"}
    for (form,) in ledger.db.execute("SELECT DISTINCT form FROM numbered").fetchall():
        graph.write_batches(f"records.{statements[form]}", by_owner(form))


def _series(ledger: Ledger, form: int) -> Iterator[list[tuple[Any, ...]]]:
    """Cuts one sorted stream of values into series: a sort can spill to disk, and an aggregate of lists
    cannot.
    """
    import numpy as np

    names = ledger.db.sql(
        "SELECT of_stay, owner_key, variable, nullif(unit, ''), name FROM numbered ORDER BY number"
    ).to_arrow_table()
    signs = ["", "<", "<=", ">", ">="]
    value = "words" if form == _WORDS else "value"
    more = (
        "replaced_at"
        if form == _EARLIER
        else f"(list_position({signs}, coalesce(comparator, '')) - 1)::TINYINT"
    )
    stream = ledger.db.sql(f"""
        SELECT number::INT, time, known_at, {value}, {more}
        FROM want_values JOIN numbered USING (owner, variable, unit, form) WHERE form = {form} ORDER BY ALL
    """).to_arrow_reader(VALUES_PER_BATCH)

    def cut(columns: list[Any]) -> list[tuple[Any, ...]]:
        starts = [0, *(np.flatnonzero(np.diff(columns[0])) + 1).tolist(), len(columns[0])]
        own = names.slice(int(columns[0][0]), len(starts) - 1)
        heads = zip(*(column.to_pylist() for column in own.columns), strict=True)
        times, known, values = (column.tolist() for column in columns[1:4])
        marks = columns[4] if form == _EARLIER else np.array(signs)[columns[4]]
        marked = np.logical_or.reduceat(columns[4] != 0, starts[:-1]).tolist()
        return [
            (
                *head,
                times[a:b],
                None if known[a:b] == times[a:b] else known[a:b],
                values[a:b],
                marks[a:b].tolist() if has_marks else None,
            )
            for head, (a, b), has_marks in zip(heads, pairwise(starts), marked, strict=True)
        ]

    rest = None
    for batch in stream:
        columns = [column.to_numpy(zero_copy_only=False) for column in batch.columns]
        if rest:
            columns = [np.concatenate(pair) for pair in zip(rest, columns, strict=True)]
        whole = int(np.searchsorted(columns[0], columns[0][-1]))
        rest = [column[whole:] for column in columns]
        if whole:
            yield cut([column[:whole] for column in columns])
    if rest:
        yield cut(rest)


def _write_facts(ledger: Ledger, graph: Graph, change: Change, advance: Advance) -> None:
    ledger.db.execute(f"""
        CREATE OR REPLACE TEMP VIEW changed_facts AS FROM want_facts SEMI JOIN (
            SELECT key ->> 0 AS type, (key ->> 1)::BOOLEAN AS of_stay, key ->> 2 AS owner
                FROM {to_write(change)})
        USING (type, of_stay, owner)
    """)
    spellings = ledger.db.execute("SELECT DISTINCT text, sense FROM changed_facts").fetchall()
    nodes = write_entities(graph, (Term.of(*spelling) for spelling in spellings))
    ledger.register(
        "entities", [_Entity(text, sense, nodes[Term.of(text, sense)]) for text, sense in spellings]
    )

    conditions = parts(ledger.db, "changed_facts", "owner")
    for part in conditions:
        own = f"FROM changed_facts JOIN entities USING (text, sense) WHERE {part}"
        for statement, edges in _EDGES.items():
            rows = chain.from_iterable(ledger.stream(f"WITH own AS ({own}) {edges} ORDER BY 1, 2", 5000))
            owners = (
                (*owner, [row[2:] for row in group]) for owner, group in groupby(rows, itemgetter(0, 1))
            )
            graph.write_batches(f"records.{statement}", by_size(owners, lambda row: len(row[2]), 5000))
        advance(change.to_write // len(conditions))


def write_entities(graph: Graph, terms: Iterable[Term]) -> dict[Term, str]:
    """Makes sure that each term has its node, and returns the nodes' element ids, which hold while the lock
    does.
    """
    nodes = {}
    for batch in batches(set(terms), 5000):
        for index, node in graph.write("records.write_entities", rows=[(term.key, *term) for term in batch]):
            nodes[batch[index]] = node
    return nodes
