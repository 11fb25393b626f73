"""An outcome's predictions in the graph, and the Outcome node that says what they were made from."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from wardgraph.graph.connection import Graph
from wardgraph.support.batches import batches

_ROWS_A_WRITE = 5000


class Score(NamedTuple):
    probability: float | None
    time: int | None
    trained_on: bool | None
    stamp: str | None  # of the model, the knowledge and the patient's records


class StoredPredictions:
    def __init__(self, graph: Graph, name: str) -> None:
        self._graph, self._name = graph, name

    def state(self) -> dict[str, Any]:
        rows = self._graph.read("outcomes.state", name=self._name)
        return dict(rows[0][0]) if rows else {}

    def set_state(self, **values: Any) -> None:
        self._graph.write("outcomes.set_state", name=self._name, values=values)

    def clear(self) -> None:
        self.set_state(model_version=None, scored_from=None)
        while self._graph.write("outcomes.remove_predictions", name=self._name)[0][0]:
            pass

    def drop(self) -> None:
        self.clear()
        self._graph.write("outcomes.remove_state", name=self._name)

    def begin(self, version: str, scores: dict[str, Score] | None) -> None:
        """Makes way for another model. Of one trained on another graph, the stays are not known."""
        self.clear()
        self._write(((key, *score) for key, score in (scores or {}).items()), version)
        self.set_state(model_version=version, trained_here=scores is not None)

    def unsettled(self, salt: str) -> list[str]:
        """The ids of the stays that may need another score than they have."""
        return [id for (id,) in self._graph.read("outcomes.unsettled_stays", name=self._name, salt=salt)]

    def read(self, keys: Iterable[str], version: str) -> dict[str, Score]:
        """Another model's scores are dropped."""
        state = self.state()
        if not (is_same_model := state.get("model_version") == version):
            self.begin(version, None)
        trained_on = False if is_same_model and state["trained_here"] else None
        scores = dict.fromkeys(keys, Score(None, None, trained_on, None))
        for some in batches(list(scores), 4 * _ROWS_A_WRITE):
            rows = self._graph.read("outcomes.predictions", name=self._name, keys=some)
            scores |= {key: Score(*row) for key, *row in rows}
        return scores

    def update(self, before: dict[str, Score], after: dict[str, Score], version: str) -> int:
        """Returns how many scores changed."""
        differing = {key: score for key, score in after.items() if score != before[key]}
        self._write(((key, *score) for key, score in differing.items()), version)
        return sum(not _same(before[key], score) for key, score in differing.items())

    def _write(self, rows: Iterable[Sequence[Any]], version: str) -> None:
        self._graph.write_batches(
            "outcomes.write_predictions", batches(rows, _ROWS_A_WRITE), name=self._name, version=version
        )


def _same(one: Score, other: Score) -> bool:
    """But for rounding, which varies with the batch."""
    return one.time == other.time and abs((one.probability or 0) - (other.probability or 0)) < 1e-6
