"""An outcome's predictions in the graph, and the Outcome node that says what they were made from."""

from collections.abc import Iterable, Sequence
from typing import Any

from wardgraph.graph.connection import Graph
from wardgraph.support.batches import batches

_ROWS_A_WRITE = 5000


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

    def begin(self, version: str, trained_on: Iterable[str] | None) -> None:
        """Makes way for another model. Of one trained on another graph, the stays are not known."""
        self.clear()
        self._write(((key, None, None, True) for key in trained_on or ()), version)
        self.set_state(model_version=version, trained_here=trained_on is not None)

    def unchanged(self, stamps: dict[str, str]) -> dict[str, tuple[float, int]]:
        """The stored scores that were made from what these stamps describe."""
        return {key: row[:2] for key, row in self._read(stamps).items() if row[3] == stamps[key]}

    def update(
        self, scores: dict[str, tuple[float, int]], stamps: dict[str, str], version: str, *, complete: bool
    ) -> tuple[dict[str, bool | None], int]:
        """Returns whether each stay was trained on, and how many scores changed.

        When the scores are complete, any other stay loses the one that it had.
        """
        state = self.state()
        if state.get("model_version") != version:
            self.begin(version, None)
        otherwise = False if state.get("model_version") == version and state["trained_here"] else None
        before = self._read(scores)
        rows: list[Sequence[Any]] = []
        restamped = []
        for key, score in scores.items():
            if not _same(before.get(key), score):
                rows.append((key, *score, otherwise, stamps.get(key)))
            elif key in stamps and stamps[key] != before[key][3]:
                restamped.append((key, *score, otherwise, stamps[key]))
        if complete:
            scored = self._graph.read("outcomes.scored_stays", name=self._name)
            rows += [(key, None, None, otherwise) for (key,) in scored if key not in scores]
        self._write([*rows, *restamped], version)
        return {key: before[key][2] if key in before else otherwise for key in scores}, len(rows)

    def _read(self, keys: Iterable[str]) -> dict[str, tuple[Any, ...]]:
        return {
            key: tuple(row)
            for some in batches(keys, 4 * _ROWS_A_WRITE)
            for key, *row in self._graph.read("outcomes.predictions", name=self._name, keys=some)
        }

    def _write(self, rows: Iterable[Sequence[Any]], version: str) -> None:
        self._graph.write_batches(
            "outcomes.write_predictions", batches(rows, _ROWS_A_WRITE), name=self._name, version=version
        )


def _same(stored: tuple[Any, ...] | None, score: tuple[float, int]) -> bool:
    """But for rounding, which varies with the batch."""
    return bool(stored and stored[1] == score[1] and abs(stored[0] - score[0]) < 1e-6)
