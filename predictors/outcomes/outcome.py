"""An outcome, from its definition to its model and scores."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.artefacts import graph_versions
from wardgraph.graph.connection import Graph
from wardgraph.predictors.analysis import Analysis, results_of
from wardgraph.predictors.context import Context
from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.labels import labels_version
from wardgraph.predictors.outcomes.coverage import shortfall
from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.predictors.outcomes.stored import Score, StoredPredictions
from wardgraph.predictors.outcomes.tasks import NOT_YET, kind_predicted, prediction_time
from wardgraph.predictors.stays import HOUR, Source, Stay, read_sources, read_stays
from wardgraph.predictors.storage import read_arrays, read_header, save_model, trained_header
from wardgraph.support.batches import by_size
from wardgraph.support.digests import fingerprint
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log, progress

if TYPE_CHECKING:
    from torch_geometric.data import Data

    from wardgraph.predictors.outcomes.evidence import Weighing
    from wardgraph.predictors.outcomes.inputs import Embedders
    from wardgraph.predictors.outcomes.predictor import Predictor

_SIZE_AT_ONCE = 40_000_000  # 4,000 small stays, or fewer with long notes
_COLUMNS = ["patient_id", "stay_id", "records", "probability", "prediction_time", "trained_on", "reason"]

Plan = dict[Stay, int | str]  # a stay's prediction time, or why it has no score


def drop_other_outcomes(graph: Graph, names: Sequence[str]) -> None:
    """Drops the predictions of all but these outcomes. Their models stay."""
    for (name,) in graph.read("outcomes.others", names=list(names)):
        results_of(graph, name).discard()
        StoredPredictions(graph, name).drop()


@lru_cache(maxsize=4)
def _loaded(path: Path, version: str) -> Predictor:
    from wardgraph.predictors.outcomes.predictor import Predictor

    return Predictor.from_arrays(read_arrays(path))


class Outcome(Analysis):
    def __init__(
        self,
        name: str,
        settings: OutcomeSettings,
        graph: Graph,
        encoder: Encoder,
        model: Path,
    ) -> None:
        super().__init__(name, graph)
        self._settings = settings
        self._encoder = encoder
        self._model = model
        self._stored = StoredPredictions(graph, name)
        self._shortfalls: dict[str, str | None] = {}

    def is_current(self) -> bool:
        """An open stay reaches its prediction time with no new record."""
        return super().is_current() and self._stored.state().get("due", np.inf) > time.time()

    def summary(self) -> pd.DataFrame:
        """The held-out metrics."""
        header = self.header()
        ablation = header.get("ablation", {})
        more = [
            row for part in ("graph", "variants", "encoders", "sparsity") for row in ablation.get(part, [])
        ]
        return pd.DataFrame(header["metrics"] + more)

    def predict(
        self, *, open_only: bool = False, as_of: datetime | None = None, stays: Iterable[str] | None = None
    ) -> pd.DataFrame:
        header = self._current_header()
        named = stays is not None
        found = read_stays(self._graph) if stays is None else self._named(list(map(str, stays)))
        plan = self._plan(header, found, named=named, as_of=as_of, open_only=open_only)
        scores = self._score(header, plan, None if open_only or as_of or named else found)[0]
        rows = [
            (stay.patient_id, stay.id, stay.records, None, None, None, moment)
            if isinstance(moment, str)
            else (
                *(stay.patient_id, stay.id, stay.records, scores[stay.key].probability),
                *(_shown_time(stay, moment), scores[stay.key].trained_on, None),
            )
            for stay, moment in plan.items()
        ]
        return pd.DataFrame(rows, columns=_COLUMNS).astype({"probability": float, "trained_on": "boolean"})

    def explain(self, stay_id: str) -> tuple[Stay, Weighing]:
        from wardgraph.predictors.outcomes.evidence import weigh

        header = self._current_header()
        (stay,), (context,) = self.contexts([stay_id], header, for_reading=True)
        return stay, weigh(context, lambda contexts: self._probabilities(header, contexts))

    def subgraph(self, stay_id: str) -> Data:
        from wardgraph.predictors.outcomes.subgraph import as_data

        return as_data(self.contexts([stay_id])[1][0])

    def header(self) -> dict[str, Any]:
        return trained_header(self._model, self.name)

    def _current_header(self) -> dict[str, Any]:
        if (header := self.header())["definition"] == self._definition():
            return header
        raise InputError(
            f"The model {self.name} was made with another definition, encoder or release. "
            f"Run `wardgraph train {self.name}`."
        )

    def _definition(self) -> str:
        label = self._settings.label
        unset = {name for name in ("from_age", "variables") if getattr(self._settings, name) is None}
        settings = self._settings.model_dump(mode="json", exclude={"label", "compare_encoders", *unset})
        # Saved models hold this digest, so its form stays as it is.
        return fingerprint(2, settings, isinstance(label, str) and label, self._encoder.identity)

    def _labels_version(self) -> str | None:
        label = self._settings.label
        return labels_version(label, "label") if isinstance(label, Path) else None

    def _needs_training(self) -> bool:
        header = read_header(self._model)
        return (header.get("definition"), header.get("labels")) != (
            self._definition(),
            self._labels_version(),
        )

    def _inputs(self) -> object:
        return read_header(self._model).get("version")

    def _write_results(self) -> dict[str, int]:
        header = self.header()
        # A source that no longer fits the model loses its scores, whether or not its patients changed.
        all_fit = not any(self._shortfall(header, name) for name in self._sources)
        stays = read_stays(self._graph, self._stored.unsettled(self._salt(header)) if all_fit else None)
        changed = self._score(header, self._plan(header, stays), stays)[1]
        return {"scores changed": changed} if changed else {}

    def embedders(self) -> Embedders:
        from wardgraph.predictors.outcomes.inputs import Embedders

        return Embedders(self._encoder, graph_versions(self._graph)["transe"])

    def _train(self, *, ablate: bool) -> dict[str, int]:
        from wardgraph.predictors.outcomes.training import read_split, train_outcome

        made_from = {
            "definition": self._definition(),
            "labels": self._labels_version(),
            "encoder": self._encoder.identity,
            "graph": graph_versions(self._graph),
            "trained_at": datetime.now(UTC).isoformat(),
        }
        split = read_split(self._graph, self._settings)
        predictor, header, scores = train_outcome(
            self._graph, self._settings, split, self.embedders(), ablate=ablate
        )
        header |= made_from | {"version": fingerprint(made_from)[:12]}
        salt, cases = self._salt(header), [*split.train, *split.test]
        stored = {
            case.stay.key: Score(score, case.time, place < len(split.train), _stamp(salt, case.stay))
            for place, (case, score) in enumerate(zip(cases, scores, strict=True))
        }
        self._stored.begin(header["version"], stored)
        save_model(self._model, header, predictor.arrays())
        log.info(
            "%s on %s held-out stays: %s",
            self.name,
            f"{len(split.test):,}",
            ", ".join(
                "{} {:.3f} ({:.3f} to {:.3f})".format(
                    metric.upper(), *(header["metrics"][0][metric + end] for end in ("", "_low", "_high"))
                )
                for metric in ("auroc", "auprc")
            ),
        )
        if ablate:
            log.info("%s", graph_verdict(header["ablation"]))
        return {"models trained": 1, "scores changed": len(stored)}

    def _plan(
        self,
        header: dict[str, Any],
        stays: list[Stay],
        *,
        named: bool = False,
        as_of: datetime | None = None,
        open_only: bool = False,
    ) -> Plan:
        if as_of and not any(stay.dated for stay in stays):
            raise InputError("These records have no dates, only times within a stay. Leave out --as-of.")
        now = int(as_of.timestamp() if as_of else time.time())
        plan: Plan = {}
        for stay in stays:
            source = self._sources[stay.records]
            was_open = stay.is_open or bool(as_of and stay.dated and (stay.discharge or 0) > now)
            if (as_of and stay.dated and stay.start > now) or (open_only and not was_open):
                continue
            if stay.kind != (kind := kind_predicted(self._settings, source)):
                if named:
                    plan[stay] = f"is not one of the {kind} stays that this outcome is about"
            elif as_of and not stay.dated:
                plan[stay] = "has no dates"
            else:
                # Shifted dates may lie in the future, so the present limits only stays that are going on.
                limited = stay.dated and (as_of or (stay.end is None and stay.is_open))
                plan[stay] = prediction_time(self._settings, stay, source, now if limited else None)
        return self._without_unfit_sources(header, plan) if header else plan

    def _named(self, names: list[str]) -> list[Stay]:
        """A name is a stay's id or, where sources share that, its key."""
        found: dict[str, list[Stay]] = {name: [] for name in names}
        for stay in read_stays(self._graph, names + [name.partition(":")[2] for name in names]):
            for name in {stay.id, stay.key} & found.keys():
                found[name].append(stay)
        if unknown := sum(not stays for stays in found.values()):
            which = f"{unknown} of the {len(found)} ids given" if len(found) > 1 else "that id"
            raise InputError(
                f"The graph has no stay for {which}. `wardgraph predict {self.name}` lists the stays."
            )
        return list(dict.fromkeys(stay for stays in found.values() for stay in stays))

    def _without_unfit_sources(self, header: dict[str, Any], plan: Plan) -> Plan:
        names = {stay.records for stay, moment in plan.items() if isinstance(moment, int)}
        unfit = {name: lacking for name in sorted(names) if (lacking := self._shortfall(header, name))}
        if unfit and unfit.keys() == names:
            raise InputError(
                f"The source {next(iter(unfit.values()))}. Map its variables and units, or train on it."
            )
        for lacking in unfit.values():
            log.warning("%s: no scores, since the source %s", self.name, lacking)
        return {
            stay: f"its source {unfit[stay.records]}" if stay.records in unfit else moment
            for stay, moment in plan.items()
        }

    def _shortfall(self, header: dict[str, Any], records: str) -> str | None:
        """Finding out reads all of a source's series, so the answer is kept until the records change."""
        if records not in self._shortfalls:
            state = self._stored.state()
            fits = state.get("scored_from") == self._results().digest and records in state["fit_sources"]
            self._shortfalls[records] = None if fits else shortfall(self._graph, records, header["inputs"])
        return self._shortfalls[records]

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return read_sources(self._graph)

    def _salt(self, header: dict[str, Any]) -> str:
        """All that a score depends on, beside its patient's records and its time."""
        kinds = {
            name: (kind_predicted(self._settings, one), one.has_ends) for name, one in self._sources.items()
        }
        linker = self._graph.read("outcomes.linker")
        return fingerprint(header["version"], graph_versions(self._graph) | {"records": None}, linker, kinds)

    def contexts(
        self, ids: Iterable[str], header: dict[str, Any] | None = None, *, for_reading: bool = False
    ) -> tuple[list[Stay], list[Context]]:
        """One stay for each id, with what was known of it at its prediction time."""
        names = list(map(str, ids))
        plans: dict[str, Plan] = {name: {} for name in names}
        for stay, moment in self._plan(header or {}, self._named(names), named=True).items():
            for name in {stay.id, stay.key} & plans.keys():
                plans[name][stay] = moment
        timed = [_only_timed(plans[name]) for name in names]
        variables = header.get("variables") if header else self._settings.variables
        reader = ContextReader(self._graph, variables, for_reading=for_reading)
        return [stay for stay, _ in timed], reader.read(timed)

    def _probabilities(self, header: dict[str, Any], contexts: Sequence[Context]) -> np.ndarray:
        return _loaded(self._model, header["version"]).probabilities(contexts, self.embedders())["default"]

    def _score(
        self, header: dict[str, Any], plan: Plan, renewed: Sequence[Stay] | None
    ) -> tuple[dict[str, Score], int]:
        """Also returns how many stored scores changed.

        `renewed` are all the stays that may be out of date. Those with no time in the plan lose their score.
        """
        timed = [(stay, moment) for stay, moment in plan.items() if isinstance(moment, int)]
        stays = [stay for stay, _ in timed] if renewed is None else renewed
        before, salt = self._stored.read((stay.key for stay in stays), header["version"]), self._salt(header)
        after = {key: Score(None, None, score.trained_on, None) for key, score in before.items()}
        unscored = []
        for stay, moment in timed:
            old = before[stay.key]
            after[stay.key] = old._replace(time=moment, stamp=_stamp(salt, stay))
            if after[stay.key] != old or not old.stamp:
                unscored.append((stay, moment))
        reader = ContextReader(self._graph, header.get("variables"))
        with progress("Scoring stays", len(unscored), if_long=True) as advance:
            for some in by_size(reader.each(unscored), _size, _SIZE_AT_ONCE):
                probabilities = self._probabilities(header, [context for _, context in some]).tolist()
                for (stay, _), probability in zip(some, probabilities, strict=True):
                    after[stay.key] = after[stay.key]._replace(probability=probability)
                advance(len(some))
        changed = self._stored.update(before, after, header["version"])
        if renewed is not None:
            hours = self._settings.hours
            due = [stay.start + hours * HOUR for stay, why in plan.items() if hours and why == NOT_YET]
            self._stored.set_state(
                fit_sources=[name for name in sorted(self._sources) if not self._shortfall(header, name)],
                scored_from=self._results().digest,
                due=min(due, default=None),
            )
        return after, changed


def _stamp(salt: str, stay: Stay) -> str | None:
    return stay.digest and salt + stay.digest


def _size(pair: tuple[Stay, Context]) -> int:
    return 10_000 + sum(len(text.text) for text in pair[1].texts)


def _only_timed(plan: Plan) -> tuple[Stay, int]:
    timed = [(stay, moment) for stay, moment in plan.items() if isinstance(moment, int)]
    if len(timed) > 1:
        spaces = ", ".join(stay.namespace for stay, _ in timed)
        raise InputError(f"Several sources have a stay with that id ({spaces}). Write it as SOURCE:ID.")
    if not timed:
        raise InputError(f"That stay has no score: it {next(iter(plan.values()))}. Choose another.")
    return timed[0]


def _shown_time(stay: Stay, moment: int) -> str:
    if stay.dated:
        return datetime.fromtimestamp(moment, UTC).isoformat()
    return f"hour {(moment - stay.start) / HOUR:g}"


def graph_verdict(ablation: dict[str, Any]) -> str:
    if not ablation["graph"]:
        return "The graph could not help: no training stay links to a concept."
    lift = ablation["graph"][1]
    answer = "Yes" if lift["auroc_low"] > 0 else "No, it hurt" if lift["auroc_high"] < 0 else "Not measurably"
    return (
        f"Did the graph help? {answer}: it changed the default's AUROC by {lift['auroc']:+.3f} "
        f"(paired 95% interval {lift['auroc_low']:+.3f} to {lift['auroc_high']:+.3f})."
    )
