"""Patients as a classifier reads them: their notes, and a centroid for each semantic group of their terms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.connection import Graph
from wardgraph.graph.types import AFFIRMED_OR_POSSIBLE
from wardgraph.predictors.classifiers.body import body_terms
from wardgraph.predictors.terms.categories import KnownTerm
from wardgraph.predictors.terms.graph_vectors import VectorTable, as_rows
from wardgraph.predictors.terms.network import Vectors
from wardgraph.support.batches import batches

GROUPS = ("symptom", "body_part", "procedure", "disease", "drug")
_GROUP_OF_KIND = {"Phenotype": "symptom", "Anatomy": "body_part", "Procedure": "procedure", "Drug": "drug"}


class GroupedTerm(NamedTuple):
    group: str
    wording: str
    concept_id: str | None


class Chart(NamedTuple):
    text: str
    terms: Counter[GroupedTerm]


def read_charts(graph: Graph, patients: Sequence[str], known: Mapping[str, KnownTerm]) -> list[Chart]:
    charts = []
    for some in batches(patients, 200):
        for notes, keys in graph.read("classifiers.charts", patients=some, statuses=AFFIRMED_OR_POSSIBLE):
            text = "\n\n".join(notes)
            terms = Counter(
                GroupedTerm(_GROUP_OF_KIND.get(term.kind or "", "disease"), term.wording, term.concept_id)
                for term in map(known.__getitem__, sorted(keys))
            )
            terms.update(GroupedTerm(group, wording, None) for group, wording in body_terms(text))
            charts.append(Chart(text, terms))
    return charts


def centroids(charts: Sequence[Chart], encoder: Encoder, table: VectorTable, graph_width: int) -> Vectors:
    """Not yet of unit length. A term's weight is the root of its count."""
    from scipy.sparse import coo_array

    columns: dict[GroupedTerm, int] = {}
    cells = [
        (row * len(GROUPS) + GROUPS.index(term.group), columns.setdefault(term, len(columns)), count)
        for row, chart in enumerate(charts)
        for term, count in chart.terms.items()
    ]
    rows, places, counts = np.array(cells, int).reshape(-1, 3).T
    weights = coo_array(
        (np.sqrt(counts, dtype=np.float32), (rows, places)), (len(charts) * len(GROUPS), len(columns))
    ).tocsr()
    text = encoder.encode([term.wording for term in columns])
    graph = as_rows(table, [term.concept_id for term in columns], graph_width)
    return Vectors(
        *((weights @ each).reshape(len(charts), len(GROUPS), each.shape[1]) for each in (text, graph))
    )
