"""A model must tell the ontology's own subtypes from unrelated concepts before it may write an edge."""

import math
import random
from typing import NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.graph.schema import read_meta
from wardgraph.ingest.judge.edges import sync_judgements
from wardgraph.ingest.judge.questions import Judge
from wardgraph.ingest.ledger import Ledger
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log, progress

_CATEGORIES = 20
_TERMS = 5  # of each category, and as many unrelated ones
_FEWEST_PAIRS = 40
PASS_MARK = 0.65  # with 200 pairs, four standard errors above chance


class _Family(NamedTuple):
    id: str
    name: str
    children: list[str]
    above: set[str]  # the ids of all that it or a child is a kind of


class Paper(NamedTuple):
    category: str
    subtypes: list[str]
    unrelated: list[str]


class Result(NamedTuple):
    pairs: int
    accuracy: float  # of the edges that it would write; a question with no answer counts as half
    auroc: float
    yes_rate: float

    @property
    def passed(self) -> bool:
        return self.accuracy >= max(PASS_MARK, 0.5 + 1.5 / math.sqrt(self.pairs))

    def __str__(self) -> str:
        return (
            f"right on {self.accuracy:.0%} of {self.pairs} pairs from the ontology "
            f"(chance is 50%, AUROC {self.auroc:.2f}, yes to {self.yes_rate:.0%})"
        )


def set_exam(graph: Graph, categories: int = _CATEGORIES, seed: int = 0) -> list[Paper]:
    """Every term comes once as a subtype and once as a stranger, so a liking for some gains nothing."""
    draw = random.Random(seed)
    families = [curie for (curie,) in graph.read("judge.families", fewest=_TERMS)]
    chosen: list[_Family] = []
    for curie in draw.sample(families, min(len(families), 10 * categories)):
        name, children, above = graph.read("judge.family", id=curie)[0]
        if not any(curie in other.above or other.id in above for other in chosen):
            chosen.append(_Family(curie, name, draw.sample(children, _TERMS), set(above)))
        if len(chosen) == categories:
            break
    if 2 * _TERMS * len(chosen) < _FEWEST_PAIRS:
        raise InputError("The knowledge has too few subtypes to examine an LLM on. Load Mondo or HPO.")
    return [Paper(each.name, each.children, chosen[place - 1].children) for place, each in enumerate(chosen)]


def sit(judge: Judge, papers: list[Paper]) -> Result:
    true: list[float] = []
    false: list[float] = []
    answered = 0
    with progress(f"Examining {judge.model}", 2 * _TERMS * len(papers)) as advance:
        for paper in papers:
            answers = judge.probabilities(paper.subtypes + paper.unrelated, paper.category)
            answered += sum(answer is not None for answer in answers)
            shares = [0.5 if answer is None else answer for answer in answers]
            true += shares[:_TERMS]
            false += shares[_TERMS:]
            advance(len(shares))
    if 2 * answered < len(true + false):
        raise InputError(
            f"{judge.model} gave a yes or a no to {answered} of {len(true + false)} questions. "
            "Check the server, and use a model that answers at once, without reasoning first."
        )

    def wins(higher: list[float], lower: list[float]) -> float:
        return sum((a > b) + (a == b) / 2 for a in higher for b in lower) / len(higher) / len(lower)

    accuracy = (wins(true, [0.5]) + wins([0.5], false)) / 2
    return Result(len(true + false), accuracy, wins(true, false), wins(true + false, [0.5]))


def admit(ledger: Ledger, graph: Graph, judge: Judge) -> None:
    """The exam is sat once for each model, prompt and knowledge."""
    key = [judge.version, read_meta(graph).get("knowledge_version", "")]
    marks = "SELECT pairs, accuracy, auroc, yes_rate FROM judge_exams WHERE version = ? AND knowledge = ?"
    if kept := ledger.db.execute(marks, key).fetchall():
        result = Result(*kept[0])
    else:
        result = sit(judge, set_exam(graph))
        with ledger.transaction():
            ledger.db.execute("DELETE FROM judge_exams WHERE version = ?", key[:1])
            row = [*key, judge.model, judge.prompt, *result]
            ledger.db.execute("INSERT INTO judge_exams VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        sync_judgements(ledger, graph)
        log.info("%s was %s", judge.model, result)
    if not result.passed:
        raise InputError(
            f"{judge.model} may not write edges: it was {result}, and {PASS_MARK:.0%} passes. "
            "Name a better model in [llm], or set llm = false."
        )
