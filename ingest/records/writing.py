"""Sends the difference between the records' projection and the graph."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import Any

from wardgraph.graph.connection import Graph, batches, by_size
from wardgraph.graph.progress import progress
from wardgraph.graph.types import Term
from wardgraph.ingest.ledger import Change, Ledger

Advance = Callable[[int], None]
VALUES_PER_BATCH = 60_000
_NODES = {
    "patients": "{id: id, key: key, namespace: namespace, sex: sex}",
    "stays": "{id: id, key: key, namespace: namespace, records: records, kind: kind, clock: clock, start: "
    'start, "end": "end", age: age, died: died, transferred: transferred}, patient',
    "notes": "{id: id, key: key, namespace: namespace, records: records, type: type, time: time, known_at: "
    "known_at, text: text}, patient, stay",
}
_FACT_KEY = "json_array(type, of_stay, owner)::TEXT"


def plan_records(ledger: Ledger) -> dict[str, Change]:
    """In the order of writing. The facts of one owner and type are one item."""
    wanted = {kind: f"SELECT key, hash({row}) AS digest FROM want_{kind}" for kind, row in _NODES.items()}
    wanted["wards"] = "SELECT key, hash(part_of) AS digest FROM want_stays WHERE part_of IS NOT NULL"
    wanted["series"] = "SELECT key, digest FROM want_series"
    wanted["facts"] = (
        f"SELECT {_FACT_KEY} AS key, hash(sum(hash(text, sense, known_at, variable, time, value, "
        "z))) AS digest FROM want_facts GROUP BY type, of_stay, owner"
    )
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
        SELECT row_number() OVER (ORDER BY stay, variable, unit) - 1 AS number, stay, stay_key, variable, unit
        FROM want_series WHERE key IN {to_write(change)}
    """)

    def by_stay() -> Iterator[list[Any]]:
        for chunk in _series(ledger):
            yield [(stay, [row[1:] for row in rows]) for stay, rows in groupby(chunk, itemgetter(0))]
            advance(len(chunk))

    graph.write_batches("records.write_series", by_stay())


def _series(ledger: Ledger) -> Iterator[list[tuple[Any, ...]]]:
    """Cuts one sorted stream of values into series: a sort can spill to disk, and an aggregate of lists
    cannot.
    """
    import numpy as np

    numbers = "SELECT number::INT, stay_key, variable, nullif(unit, '') FROM numbered ORDER BY number"
    names = ledger.db.sql(numbers).to_arrow_table()
    stream = ledger.db.sql("""
        SELECT number, time, known_at, value FROM want_values JOIN numbered USING (stay, variable, unit)
            ORDER BY ALL
    """).to_arrow_reader(VALUES_PER_BATCH)

    def cut(columns: list[Any]) -> list[tuple[Any, ...]]:
        starts = [0, *(np.flatnonzero(np.diff(columns[0])) + 1).tolist(), len(columns[0])]
        heads = zip(
            *(column.to_pylist() for column in names.slice(int(columns[0][0]), len(starts) - 1).columns[1:]),
            strict=True,
        )
        times, known, values = (column.tolist() for column in columns[1:])
        return [
            (*head, times[a:b], None if known[a:b] == times[a:b] else known[a:b], values[a:b])
            for head, (a, b) in zip(heads, pairwise(starts), strict=True)
        ]

    rest = None
    for batch in stream:
        columns = [column.to_numpy() for column in batch.columns]
        if rest:
            columns = [np.concatenate(pair) for pair in zip(rest, columns, strict=True)]
        whole = int(np.searchsorted(columns[0], columns[0][-1]))
        rest = [column[whole:] for column in columns]
        if whole:
            yield cut([column[:whole] for column in columns])
    if rest:
        yield cut(rest)


def _write_facts(ledger: Ledger, graph: Graph, change: Change, advance: Advance) -> None:
    mine = f"FROM want_facts WHERE {_FACT_KEY} IN {to_write(change)}"
    terms = {
        spelling: Term.of(*spelling)
        for spelling in ledger.db.execute(f"SELECT DISTINCT text, sense {mine}").fetchall()
    }
    nodes = write_entities(graph, terms.values())
    rows = ledger.stream(
        f"SELECT type, of_stay, owner, text, sense, variable, known_at, time, value, z {mine} "
        "ORDER BY type, of_stay, owner, known_at NULLS LAST",
        10_000,
    )

    def by_owner() -> Iterator[tuple[Any, ...]]:
        for owner, facts in groupby(chain.from_iterable(rows), itemgetter(0, 1, 2)):
            earliest: dict[Any, Any] = {}  # spellings of one term are one edge
            for fact in facts:
                node = nodes[terms[fact[3:5]]]
                earliest.setdefault((node, fact[5]), (node, *fact[5:]))
            yield (*owner, list(earliest.values()))

    graph.write_batches(
        "records.write_facts", by_size(by_owner(), lambda row: len(row[3]), 10_000), advance=advance
    )


def write_entities(graph: Graph, terms: Iterable[Term]) -> dict[Term, str]:
    """Makes sure that each term has its node, and returns the nodes' element ids, which hold while the lock
    does.
    """
    nodes = {}
    for batch in batches(set(terms), 5000):
        for index, node in graph.write("records.write_entities", rows=[(term.key, *term) for term in batch]):
            nodes[batch[index]] = node
    return nodes
