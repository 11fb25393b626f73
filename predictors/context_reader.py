"""Reads contexts in batches of stays. An entity or concept that stays share is read once."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np

from wardgraph.graph.connection import Graph
from wardgraph.graph.types import AFFIRMED_OR_POSSIBLE
from wardgraph.predictors.context import RELATED, Context, Finding, Measurements, Node, Path, Retrieved, Text
from wardgraph.predictors.stays import DAY, HOUR, Stay
from wardgraph.support.batches import batches

_HISTORY = 365 * DAY
_STAYS_A_QUERY = 250
_CONCEPTS_A_QUERY = 2000
_PASSAGE_CHARACTERS = 600
_FACT_TYPES = {"HAS_CODE": "code", "GIVEN": "drug"}


class ContextReader:
    """The only way from the graph to a model, for training and scoring alike."""

    def __init__(
        self, graph: Graph, variables: Sequence[str] | None = None, *, for_reading: bool = False
    ) -> None:
        """`variables` limits the values and their findings. `for_reading` adds the notes' `statuses`."""
        self._graph = graph
        self._variables = variables
        self._for_reading = for_reading
        self._entities: dict[str, tuple[str, Retrieved | None]] = {}
        self._retrieved: dict[str, Retrieved] = {}
        self._nodes: dict[str, Node] = {}

    def read(self, moments: Sequence[tuple[Stay, int]]) -> list[Context]:
        """What was known of each stay at the time beside it."""
        return [context for _, context in self.each(moments)]

    def each(self, moments: Sequence[tuple[Stay, int]]) -> Iterator[tuple[Stay, Context]]:
        parts = list(batches(moments, _STAYS_A_QUERY))
        with ThreadPoolExecutor(1) as pool:
            for part, facts in zip(parts, pool.map(self._facts, parts, buffersize=1), strict=True):
                self._read_entities(_entity_keys(facts.values()))
                yield from ((stay, self._context(stay, time, *facts[stay.key])) for stay, time in part)

    def _facts(self, moments: Sequence[tuple[Stay, int]]) -> dict[str, list[Any]]:
        rows = [(stay.key, time) for stay, time in moments]
        found = self._graph.read(
            "context.facts",
            rows=rows,
            history=_HISTORY,
            variables=self._variables,
            statuses=AFFIRMED_OR_POSSIBLE,
            for_reading=self._for_reading,
        )
        facts = {key: own for key, *own in found}
        if notes := [note for own in facts.values() for note in own[-1]]:
            ids = list({note[1] for note in notes})
            texts: dict[str, str] = dict(self._graph.read("context.texts", ids=ids))
            for note in notes:
                note[1] = texts[note[1]]
        return facts

    def _context(
        self,
        stay: Stay,
        until: int,
        seconds_before: int,
        earlier_stays: int,
        series: list[Any],
        findings: list[Any],
        facts: list[Any],
        notes: list[Any],
    ) -> Context:
        def hour(time: int) -> float:
            return (time - stay.start) / HOUR

        entities = self._entities
        texts = []
        for time, key, edge in sorted(facts):
            wording, concept = entities[key]
            mentions = ((0, len(wording), concept),) if concept else ()
            texts.append(Text(hour(time), wording, _FACT_TYPES[edge], mentions))
        for time, text, kind, spans, *every in sorted(notes):
            linked = ((start, end, entities[key][1]) for start, end, key in sorted(spans))
            statuses = tuple(sorted(map(tuple, every[0]))) if every else None
            texts.append(
                Text(hour(time), text, kind, tuple((a, b, one) for a, b, one in linked if one), statuses)
            )
        return Context(
            hours=hour(until),
            age=stay.age,
            sex=stay.sex,
            hours_in_hospital_before=max(seconds_before, 0) / HOUR,
            earlier_stays=earlier_stays,
            measurements=_known_measurements(series, stay.start, until),
            findings=[
                Finding(hour(time), entities[key][0], variable, value, z, entities[key][1])
                for time, key, variable, value, z in sorted(findings)
            ],
            texts=sorted(texts, key=lambda text: text.hour),
        )

    def _read_entities(self, keys: set[str]) -> None:
        new = [key for key in keys if key not in self._entities]
        rows = self._graph.read("context.entities", keys=new) if new else []
        concepts = {concept for *_, concept in rows if concept and concept not in self._retrieved}
        for ids in batches(concepts, _CONCEPTS_A_QUERY):
            self._retrieve(ids)
        self._entities |= {key: (text, self._retrieved.get(concept)) for key, text, concept in rows}

    def _retrieve(self, ids: list[str]) -> None:
        rows = self._graph.read("context.neighbourhoods", ids=ids, related=RELATED)
        reached = {*ids, *(path[0] for *_, above, related in rows for path in above + related)}
        for some in batches(reached - self._nodes.keys(), _CONCEPTS_A_QUERY):
            for id, name, *vectors in self._graph.read("context.nodes", ids=some):
                self._nodes[id] = Node(id, name, *(one and np.array(one, np.float32) for one in vectors))
        for id, texts, above, related in rows:
            paths = {end: Path(self._nodes[end], relation, steps) for end, relation, steps in related + above}
            passage = ". ".join(texts)[:_PASSAGE_CHARACTERS]
            self._retrieved[id] = Retrieved(self._nodes[id], passage, tuple(paths.values()))


def _entity_keys(stays: Iterable[list[Any]]) -> set[str]:
    keys: set[str] = set()
    for *_, findings, facts, notes in stays:
        keys.update(fact[1] for fact in findings + facts)
        keys.update(mention[2] for note in notes for mention in note[3])
    return keys


def _known_measurements(series: list[Any], start: int, until: int) -> Measurements:
    variables = sorted({(one[0], one[1]) for one in series})
    position = {variable: index for index, variable in enumerate(variables)}
    sizes = [len(one[2]) for one in series]
    variable = np.repeat(np.array([position[one[0], one[1]] for one in series], np.int32), sizes)
    time = np.fromiter(chain.from_iterable(one[2] for one in series), np.int64)
    value = np.fromiter(chain.from_iterable(one[3] for one in series), float).clip(-1e30, 1e30)
    delayed = any(one[4] for one in series)
    known_at = np.concatenate([one[4] or one[2] for one in series]) if delayed else time
    order = np.lexsort((value, time, variable))
    kept = order[known_at[order] <= until]
    hour = ((time[kept] - start) / HOUR).astype(np.float32)
    return Measurements(variables, variable[kept], hour, value[kept].astype(np.float32))
