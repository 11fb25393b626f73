"""A model's answers about terms, and the reviews that overrule them.

The ledger keeps them, and the graph shows them as IS_A and IS_NOT_A edges while it has the term.
"""

from collections.abc import Mapping
from typing import Any

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import Term
from wardgraph.ingest.judge.questions import Judge
from wardgraph.ingest.ledger import Ledger
from wardgraph.support.batches import batches
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log, progress
from wardgraph.support.sql import Database

_TERMS_A_SAVE = 64
REVIEW_COLUMNS = ("category", "term", "answer", "probability", "model", "overruled", "patients")


def create_tables(db: Database) -> None:
    """A review is an answer with no model, and the version `review`."""
    db.execute("""
        CREATE TABLE IF NOT EXISTS judge_answers (
            category TEXT, entity TEXT, version TEXT, belongs BOOLEAN, probability DOUBLE, model TEXT,
                prompt TEXT);
        CREATE TABLE IF NOT EXISTS judge_exams (version TEXT, knowledge TEXT, model TEXT, prompt TEXT,
            pairs INTEGER, accuracy DOUBLE, auroc DOUBLE, yes_rate DOUBLE);
    """)


def _add(ledger: Ledger, table: str, rows: list[Any]) -> None:
    if rows:
        columns = [list(column) for column in zip(*rows, strict=True)]
        ledger.db.execute(f"INSERT INTO {table} SELECT {', '.join(['unnest(?)'] * len(columns))}", columns)


def take_from_graph(ledger: Ledger, graph: Graph) -> None:
    """Format 1 kept them only there."""
    _add(ledger, "judge_answers", list(set(map(tuple, graph.read("judge.edges")))))
    _add(ledger, "judge_exams", graph.read("judge.exams"))


def sync_judgements(ledger: Ledger, graph: Graph) -> None:
    """Makes the graph show what the ledger holds."""
    for table, name in (("judge_exams", "exams"), ("judge_answers", "edges")):
        wanted, held = (
            set(ledger.db.execute(f"FROM {table}").fetchall()),
            set(map(tuple, graph.read(f"judge.{name}"))),
        )
        if held - wanted:
            graph.write(f"judge.remove_{name}", rows=list(held - wanted))
        if wanted - held:
            graph.write(f"judge.write_{name}", rows=list(wanted - held))


def drop_unused(ledger: Ledger, graph: Graph) -> None:
    """A term that no record has may be the words of a forgotten patient."""
    keys = [key for (key,) in ledger.db.execute("SELECT DISTINCT entity FROM judge_answers").fetchall()]
    unused = graph.read("judge.missing_entities", keys=keys)[0][0]
    ledger.db.execute("DELETE FROM judge_answers WHERE entity IN (SELECT unnest(?::TEXT[]))", [unused])


def _name(category: str) -> str:
    return Term.of(category).text


def judge_terms(
    ledger: Ledger, graph: Graph, judge: Judge, category: str, wordings: Mapping[str, str]
) -> int:
    """Asks about the entities (wordings by key) that have no answer yet, and returns how many remain so.

    Answers are saved as they come, so an interrupted run goes on where it stopped.
    """
    sync_judgements(ledger, graph)
    known = answers(graph, judge, category)
    by_wording: dict[str, list[str]] = {}
    for key, wording in wordings.items():
        if key not in known:
            by_wording.setdefault(wording, []).append(key)
    if not by_wording:
        return 0
    failed = 0
    with progress(f"Asking {judge.model} about terms", len(by_wording)) as advance:
        for terms in batches(by_wording, _TERMS_A_SAVE):
            shares = judge.probabilities(terms, category)
            failed += shares.count(None)
            rows = [
                (_name(category), key, judge.version, share > 0.5, round(share, 4), judge.model, judge.prompt)
                for term, share in zip(terms, shares, strict=True)
                for key in by_wording[term]
                if share is not None
            ]
            _add(ledger, "judge_answers", rows)
            graph.write("judge.write_edges", rows=rows)
            advance(len(terms))
    if failed:
        log.warning("The LLM gave no yes or no for %d terms; the next run asks again", failed)
    return failed


def answers(graph: Graph, judge: Judge, category: str) -> dict[str, float]:
    """The probability of yes, by the entity's key."""
    return dict(map(tuple, graph.read("judge.answers", category=_name(category), version=judge.version)))


def overrulings(graph: Graph, category: str) -> dict[str, bool]:
    return dict(map(tuple, graph.read("judge.overrulings", category=_name(category))))


def rulings(graph: Graph, judge: Judge | None) -> list[Any]:
    """What can change a cohort from outside: the reviews, and the judge's exam, which `withdraw` deletes."""
    return list(graph.read("judge.rulings", version=judge and judge.version)[0])


def for_review(graph: Graph, category: str | None = None) -> list[Any]:
    """Rows of REVIEW_COLUMNS. Each category starts with the yeses that touch the most patients."""
    return graph.read("judge.for_review", category=category and _name(category))


def overrule(ledger: Ledger, graph: Graph, category: str, term: str, belongs: bool) -> None:
    """The model's edge stays beside the review, as a record."""
    keys = [key for (key,) in graph.read("judge.judged", category=_name(category), term=Term.of(term).text)]
    if not keys:
        raise InputError("No model has judged that term for that category. See `wardgraph judgements list`.")
    with ledger.transaction():
        ledger.db.execute(
            "DELETE FROM judge_answers WHERE version = 'review' AND category = ? "
            "AND list_contains(?, entity)",
            [_name(category), keys],
        )
        _add(
            ledger,
            "judge_answers",
            [(_name(category), key, "review", belongs, None, None, None) for key in keys],
        )
    sync_judgements(ledger, graph)


def withdraw(ledger: Ledger, graph: Graph, model: str) -> None:
    """Deletes a model's answers and exam results, but not the reviews."""
    models = [
        name for (name,) in ledger.db.execute("SELECT DISTINCT model FROM judge_exams ORDER BY 1").fetchall()
    ]
    if model not in models:
        raise InputError(f"No model is called {model!r}. The graph knows {', '.join(models) or 'none'}.")
    with ledger.transaction():
        count = ledger.value("DELETE FROM judge_answers WHERE model = ?", [model])
        ledger.db.execute("DELETE FROM judge_exams WHERE model = ?", [model])
    sync_judgements(ledger, graph)
    log.info("Withdrew %d answers", count)
