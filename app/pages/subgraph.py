"""The evidence subgraph's rows: a stay's entities, their concepts, and related concepts."""

from collections import Counter, defaultdict
from statistics import mean
from typing import NamedTuple

from wardgraph.predictors.context import RELATED, Node, Path, Retrieved

_CONCEPTS, _WORDINGS, _RELATED = 10, 2, 2


class Subgraph(NamedTuple):
    height: int
    rows: dict[Retrieved, float]
    entities: dict[Retrieved, list[tuple[str, str]]]  # words and their kind of source
    paths: dict[Retrieved, list[Path]]
    ends: dict[Node, float]  # the rows of the related concepts
    relations: dict[Node, set[str]]


def lay_out(effects: dict[Retrieved, float], written: dict[Retrieved, Counter[tuple[str, str]]]) -> Subgraph:
    paths = _neighbours(list(effects)[:_CONCEPTS])
    entities = {concept: [one for one, _ in written[concept].most_common(_WORDINGS)] for concept in paths}
    rows: dict[Retrieved, float] = {}
    pulls: dict[Node, list[float]] = defaultdict(list)
    relations: dict[Node, set[str]] = defaultdict(set)
    used = 0
    for concept, own in paths.items():
        height = max(len(entities[concept]), sum(path.end not in pulls for path in own))
        rows[concept] = used + (height - 1) / 2
        used += height
        for path in own:
            pulls[path.end].append(rows[concept])
            relations[path.end].add(path.steps[-1][0].lower().replace("_", " "))
    ordered = sorted(pulls, key=lambda node: mean(pulls[node]))
    ends = {node: (number + 0.5) * used / len(ordered) - 0.5 for number, node in enumerate(ordered)}
    return Subgraph(used, rows, entities, paths, ends, relations)


def _neighbours(concepts: list[Retrieved]) -> dict[Retrieved, list[Path]]:
    """For each, its nearest ancestors and one phenotype or indication. Shared ones come first."""
    sharing = Counter(path.end for concept in concepts for path in concept.paths)
    chosen = {}
    for concept in concepts:
        paths = sorted(
            (path for path in concept.paths if path.end.name.casefold() != concept.node.name.casefold()),
            key=lambda path: (path.relation or RELATED - 0.5, -sharing[path.end], path.end.id),
        )
        related = [path for path in paths if path.relation == RELATED][:1]
        chosen[concept] = [path for path in paths if path.relation != RELATED][
            : _RELATED - len(related)
        ] + related
    return chosen
