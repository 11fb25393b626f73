"""The evidence subgraph in four columns: the stay, its entities, their concepts, and related concepts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import mean

from wardgraph.predictors.context import RELATED, Node, Path, Retrieved
from wardgraph.predictors.outcomes.evidence import Weighing, wordings
from wardgraph.reports.charts import GREY, svg
from wardgraph.reports.markup import Markup, hint, shortened, table, tag
from wardgraph.reports.shading import coloured_points, points, shade

Place = tuple[tuple[int, int], float]  # a column and a row

_CONCEPTS, _WORDINGS, _RELATED = 10, 2, 2
_LISTED = 50
_ROW, _BOX = 26, 20
# Each column's left edge and width.
_STAY, _ENTITY, _CONCEPT, _NEIGHBOUR = (1, 40), (120, 215), (370, 255), (785, 253)


def subgraph_section(weighing: Weighing) -> Iterator[Markup]:
    effects, written = weighing.effects("concept"), wordings(weighing.context)
    yield tag("h2", "Evidence subgraph")
    if not effects:
        yield tag("p", "Nothing that was known of this stay links to a concept.")
        return
    yield hint(
        "Each concept with some of the neighbours that the model read. A dashed line is several edges.",
        f" These are the strongest {_CONCEPTS} concepts." * (len(effects) > _CONCEPTS),
    )
    yield _drawing(dict(list(effects.items())[:_CONCEPTS]), written)
    rows = (
        (
            coloured_points(effect),
            concept.node.name,
            tag("small", concept.node.id),
            ", ".join(
                f"{shortened(words, 80)} ({kind})" for (words, kind), _ in written[concept].most_common(3)
            ),
        )
        for concept, effect in list(effects.items())[:_LISTED]
    )
    listed = table(["points", "concept", "id", "from"], rows, len(effects))
    yield tag("details", tag("summary", "The concepts as a table"), listed)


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


def _drawing(effects: dict[Retrieved, float], written: dict[Retrieved, Counter[tuple[str, str]]]) -> Markup:
    neighbours = _neighbours(list(effects))
    own = {concept: [one for one, _ in written[concept].most_common(_WORDINGS)] for concept in effects}
    rows: dict[Retrieved, float] = {}
    pulls: dict[Node, list[float]] = defaultdict(list)
    relations: dict[Node, set[str]] = defaultdict(set)
    used = 0
    for concept in effects:
        height = max(len(own[concept]), sum(path.end not in pulls for path in neighbours[concept]))
        rows[concept] = used + (height - 1) / 2
        used += height
        for path in neighbours[concept]:
            pulls[path.end].append(rows[concept])
            relations[path.end].add(path.steps[-1][0].lower().replace("_", " "))
    ordered = sorted(pulls, key=lambda node: mean(pulls[node]))
    ends = {node: (number + 0.5) * used / len(ordered) - 0.5 for number, node in enumerate(ordered)}

    stay, largest = (_STAY, (used - 1) / 2), max(map(abs, effects.values()))
    edges, boxes = [], [_box(stay, "stay", "The stay", "#d8dee5")]
    for concept, effect in effects.items():
        node, place = concept.node, (_CONCEPT, rows[concept])
        boxes.append(_box(place, f"{points(effect)} {node.name}", _named(node), shade(effect, largest)))
        for number, (words, source) in enumerate(own[concept]):
            entity = _ENTITY, rows[concept] + number - (len(own[concept]) - 1) / 2
            edges += [_edge(stay, entity, source), _edge(entity, place, "refers to")]
            boxes.append(_box(entity, words, words, "#f1f4f7", source))
        for path in neighbours[concept]:
            trail = " ".join([node.name, *(f"-{edge}-> {name}" for edge, name in path.steps)])
            edges.append(_edge(place, (_NEIGHBOUR, ends[path.end]), trail, dashed=len(path.steps) > 1))
    for node, at in ends.items():
        boxes.append(
            _box((_NEIGHBOUR, at), node.name, _named(node), "#fff", ", ".join(sorted(relations[node])))
        )
    titles = [
        tag("text", title, x=column[0] + 6, y=11, class_="tick")
        for title, column in (("ENTITIES", _ENTITY), ("CONCEPTS", _CONCEPT), ("RELATED", _NEIGHBOUR))
    ]
    return svg("Evidence subgraph", 1040, _y(used - 0.5), *titles, *edges, *boxes)


def _named(node: Node) -> str:
    return f"{node.name} ({node.id})"


def _y(row: float) -> float:
    return round(30 + _ROW * row, 1)


def _box(place: Place, words: str, meaning: str, fill: str, reached_by: str = "") -> Markup:
    (x, width), y = place[0], _y(place[1])
    return tag(
        "g",
        tag("title", shortened(meaning, 300)),
        tag("rect", x=x, y=round(y - _BOX / 2, 1), width=width, height=_BOX, rx=5, fill=fill, stroke=GREY),
        tag("text", shortened(words, int(width / 6.2)), x=x + 6, y=round(y + 4, 1)),
        tag("text", reached_by, x=x - 4, y=round(y - 3, 1), class_="tick end"),
    )


def _edge(source: Place, target: Place, meaning: str, dashed: bool = False) -> Markup:
    """It bends first and then runs level, under the target's label."""
    x0, y0, x1, y1 = sum(source[0]), _y(source[1]), target[0][0], _y(target[1])
    level = (x0 + x1) / 2
    bend = (x0 + level) / 2
    return tag(
        "path",
        tag("title", meaning),
        d=f"M{x0} {y0}C{bend} {y0} {bend} {y1} {level} {y1}H{x1}",
        fill="none",
        stroke=GREY,
        stroke_dasharray="4 3" if dashed else "none",
    )
