"""Contexts as the arrays that models read. A stay's row never depends on the stays beside it."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from wardgraph.predictors.context import RELATED, Context, Node, Retrieved, Variable
from wardgraph.predictors.outcomes.scaling import fit_knots, fit_projection, normal_scores, project
from wardgraph.predictors.outcomes.series import BINS, Flat, bin_of, binned_and_summarised

if TYPE_CHECKING:
    from wardgraph.embeddings.text.encoder import Encoder


# Stands in for retrieved knowledge when there is none (REALM, section 4.3).
INSTRUCTION = "No related knowledge was found. Judge as an experienced doctor would, from the record alone."
TEXT_SIZE = 48
TRANSE_SIZE = 16
STATIC_SIZE = 7
MAX_VARIABLES = 128
MAX_CONCEPTS_A_STAY = 128
MAX_TERMS = 8000
# Nothing rarer is kept in a model: it would teach little, and could point to a person.
MIN_PATIENTS = 5
_WORD_BUCKETS = 1 << 18
_STAYS_A_STEP = 2000
_FITTED_TEXTS = 20_000


class Embedders(NamedTuple):
    text: Encoder
    transe_version: str | None  # of the vectors now in the graph


@dataclass(frozen=True)
class Inputs:
    static: np.ndarray  # stay x STATIC_SIZE
    hours: np.ndarray  # stay
    series: np.ndarray  # stay x bin x variable
    summaries: np.ndarray  # stay x summary
    series_knowledge: np.ndarray  # stay x TEXT_SIZE
    texts: np.ndarray  # stay x bin x (the bin's texts, then their knowledge)
    text_mask: np.ndarray  # stay x bin
    all_texts: np.ndarray  # stay x TEXT_SIZE
    words: sparse.csr_array  # stay x word bucket
    concepts: sparse.csr_array  # stay x frequent concept, held directly or through a subtype
    seeds: sparse.csr_array  # stay x retrieved concept
    seed_nodes: np.ndarray  # retrieved concept: its node
    paths: sparse.csr_array  # retrieved concept x node: 1 + the path's relation
    nodes: np.ndarray  # node x (text vector, then TransE vector)

    def __len__(self) -> int:
        return len(self.hours)


@dataclass(frozen=True)
class Preparation:
    """Everything that is fitted on the training stays before any model is."""

    variables: list[Variable]
    concept_ids: list[str]
    transe_ids: list[str]
    transe_version: str | None
    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(cls, contexts: Sequence[Context], patients: Sequence[Any], embedders: Embedders) -> Preparation:
        measured = (
            [one.measurements.variables[index] for index in np.unique(one.measurements.variable)]
            for one in contexts
        )
        variables = _frequent(measured, patients, MAX_VARIABLES)
        knots = fit_knots(Flat.of(contexts, variables).values_by_variable(len(variables)))
        texts = _distinct(text.text for context in contexts for text in context.texts)
        sample = list(texts)[:: len(texts) // _FITTED_TEXTS + 1]
        seeds = _distinct(chain.from_iterable(context.concepts() for context in contexts))
        nodes = list(_nodes_of(seeds))
        placed = [node for node in nodes if node.transe is not None]
        transe = _stack([node.transe for node in placed])
        transe_axes = fit_projection(transe, TRANSE_SIZE)
        passages = embedders.text.encode([INSTRUCTION, *(seed.passage for seed in seeds)])
        arrays = {
            "value_knots": knots,
            "summary_knots": fit_knots(_series(contexts, variables, knots)[1].T),
            "word_buckets": np.array(_frequent(_words(contexts), patients, MAX_TERMS), np.int64),
            "text_axes": fit_projection(embedders.text.encode(sample) if sample else _stack([]), TEXT_SIZE),
            "passage_axes": fit_projection(passages, TEXT_SIZE),
            "node_axes": fit_projection(_stack([node.text_vector for node in nodes]), TEXT_SIZE),
            "transe_axes": transe_axes,
            "transe": project(transe, transe_axes),
        }
        concept_ids = _frequent(map(_concepts_and_ancestors, contexts), patients, MAX_TERMS)
        return cls(variables, concept_ids, [node.id for node in placed], embedders.transe_version, arrays)

    def inputs(self, contexts: Sequence[Context], embedders: Embedders) -> Inputs:
        series, summaries = _series(contexts, self.variables, self.arrays["value_knots"])
        for column, knots in zip(summaries.T, self.arrays["summary_knots"], strict=True):
            column[:] = normal_scores(column, knots)

        held = [context.concepts() for context in contexts]
        seeds = _distinct(chain.from_iterable(held))
        nodes = _nodes_of(seeds)
        passages = project(
            embedders.text.encode([*(seed.passage for seed in seeds), INSTRUCTION]),
            self.arrays["passage_axes"],
        )

        def knowledge(groups: Iterable[Iterable[Retrieved | None]]) -> np.ndarray:
            rows = ({seeds[one] for one in group if one} or {len(seeds)} for group in groups)
            return _pooled(_matrix(rows, len(passages)), passages)

        texts = _distinct(text.text for context in contexts for text in context.texts)
        vectors = np.zeros((len(texts), TEXT_SIZE), np.float32)
        if texts and self.arrays["text_axes"].any():
            vectors = project(embedders.text.encode(list(texts)), self.arrays["text_axes"])
        binned = defaultdict(list)
        for stay, context in enumerate(contexts):
            bins = bin_of(np.array([text.hour for text in context.texts]), context.hours)
            for text, place in zip(context.texts, bins.tolist(), strict=True):
                binned[stay, place].append(text)
            if not context.texts:
                binned[stay, BINS - 1] = []
        places = tuple(np.array(list(binned)).T)
        text_mask = np.zeros((len(contexts), BINS), bool)
        text_mask[places] = True
        text_bins = np.zeros((len(contexts), BINS, 2 * TEXT_SIZE), np.float16)
        text_bins[places] = np.hstack(
            [
                _pooled(
                    _matrix(([texts[t.text] for t in bin] for bin in binned.values()), len(texts)), vectors
                ),
                knowledge(chain.from_iterable(t.concepts for t in bin) for bin in binned.values()),
            ]
        )

        paths = _matrix(([nodes[path.end] for path in seed.paths] for seed in seeds), len(nodes))
        paths.data = np.array([1 + path.relation for seed in seeds for path in seed.paths], np.float32)
        return Inputs(
            static=np.array([_static(context) for context in contexts], np.float32),
            hours=np.array([context.hours for context in contexts], np.float32),
            series=series,
            summaries=summaries,
            series_knowledge=knowledge((one.concept for one in context.findings) for context in contexts),
            texts=text_bins,
            text_mask=text_mask,
            all_texts=_pooled(
                _matrix(([texts[t.text] for t in context.texts] for context in contexts), len(texts)), vectors
            ),
            words=_bag(_words(contexts), self._word_columns),
            concepts=_bag(map(_concepts_and_ancestors, contexts), self._concept_columns),
            seeds=_matrix(([seeds[one] for one in own[:MAX_CONCEPTS_A_STAY]] for own in held), len(seeds)),
            seed_nodes=np.array([nodes[seed.node] for seed in seeds], np.int64),
            paths=paths,
            nodes=self._node_vectors(list(nodes), embedders.transe_version),
        )

    def _node_vectors(self, nodes: list[Node], transe_version: str | None) -> np.ndarray:
        text = _projected([node.text_vector for node in nodes], self.arrays["node_axes"])
        # A retrained TransE has other axes, so then only the vectors that the model kept are used.
        usable = transe_version == self.transe_version
        transe = _projected([node.transe if usable else None for node in nodes], self.arrays["transe_axes"])
        for row, node in enumerate(nodes):
            if node.id in self._transe_rows:
                transe[row] = self.arrays["transe"][self._transe_rows[node.id]]
        return np.hstack([text, transe])

    @cached_property
    def _transe_rows(self) -> dict[str, int]:
        return _distinct(self.transe_ids)

    @cached_property
    def _concept_columns(self) -> dict[str, int]:
        return _distinct(self.concept_ids)

    @cached_property
    def _word_columns(self) -> dict[int, int]:
        return _distinct(self.arrays["word_buckets"].tolist())


def _series(
    contexts: Sequence[Context], variables: list[Variable], knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    parts = [
        binned_and_summarised(contexts[start : start + _STAYS_A_STEP], variables, knots)
        for start in range(0, len(contexts), _STAYS_A_STEP)
    ]
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _static(context: Context) -> list[float]:
    return [
        0 if context.age is None else (min(context.age, 100) - 60) / 15,
        context.age is None,
        context.sex == "female",
        context.sex == "male",
        np.log1p(context.hours / 24),
        np.log1p(context.hours_in_hospital_before / 24),
        np.log1p(context.earlier_stays),
    ]


def _words(contexts: Iterable[Context]) -> Iterable[set[int]]:
    """Words and pairs of words, hashed into buckets: a model keeps no vocabulary."""
    hashed: dict[str, set[int]] = {}
    for context in contexts:
        # An explanation scores one stay hundreds of times, with nearly the same notes as the time before.
        hashed = {text.text: hashed.get(text.text) or _buckets(text.text) for text in context.texts}
        yield set().union(*hashed.values())


def _buckets(text: str) -> set[int]:
    words = re.findall(r"\w+(?:\.\d+)?", text.casefold())
    terms = {*words, *map(" ".join, pairwise(words))}
    return {zlib.crc32(term.encode(errors="replace")) % _WORD_BUCKETS for term in terms}


def _concepts_and_ancestors(context: Context) -> set[str]:
    held = context.concepts()
    above = {path.end.id for seed in held for path in seed.paths if path.relation != RELATED}
    return above | {seed.node.id for seed in held}


def _frequent(rows: Iterable[Iterable[Any]], patients: Sequence[Any], limit: int) -> list[Any]:
    """The items that most patients have. A patient with several stays counts once."""
    remaining = Counter(patients)
    pending: dict[Any, set[Any]] = defaultdict(set)
    counts: Counter[Any] = Counter()
    for row, patient in zip(rows, patients, strict=True):
        pending[patient].update(row)
        remaining[patient] -= 1
        if not remaining[patient]:
            counts.update(pending.pop(patient))
    ranked = sorted((-count, item) for item, count in counts.items() if count >= MIN_PATIENTS)
    return sorted(item for _, item in ranked[:limit])


def _distinct[Item: Hashable](items: Iterable[Item]) -> dict[Item, int]:
    return {item: index for index, item in enumerate(dict.fromkeys(items))}


def _nodes_of(seeds: Iterable[Retrieved]) -> dict[Node, int]:
    return _distinct(node for seed in seeds for node in (seed.node, *(path.end for path in seed.paths)))


def _stack(vectors: Sequence[np.ndarray | None]) -> np.ndarray:
    known = [vector for vector in vectors if vector is not None]
    return np.stack(known) if known else np.zeros((0, 1), np.float32)


def _projected(vectors: Sequence[np.ndarray | None], axes: np.ndarray) -> np.ndarray:
    result = np.zeros((len(vectors), len(axes) - 1), np.float32)
    if axes.any() and (known := [row for row, vector in enumerate(vectors) if vector is not None]):
        result[known] = project(_stack(vectors), axes)
    return result


def _matrix(rows: Iterable[Iterable[int]], width: int) -> sparse.csr_array:
    columns = [np.fromiter(row, np.int32) for row in rows]
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    indices = np.concatenate([np.zeros(0, np.int32), *columns])
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, starts), (len(columns), width))


def _bag[Item: Hashable](rows: Iterable[Iterable[Item]], columns: dict[Item, int]) -> sparse.csr_array:
    return _matrix((sorted(columns[item] for item in row if item in columns) for row in rows), len(columns))


def _pooled(members: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Sums over the root of their size, so that one telling member is not averaged away."""
    sizes = np.maximum(np.diff(members.indptr), 1)[:, None]
    return (members @ vectors.astype(float) / np.sqrt(sizes)).astype(np.float32)
