"""An outcome, from its definition to its model, scores and pages."""

import re
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wardgraph.embeddings.encoder import Encoder
from wardgraph.embeddings.fingerprint import fingerprint
from wardgraph.graph.connection import Graph, batches
from wardgraph.graph.errors import InputError
from wardgraph.graph.progress import log
from wardgraph.graph.schema import read_meta
from wardgraph.labels import labels_version
from wardgraph.migrating import migrate_model
from wardgraph.predictors.context import Context
from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.outcomes.coverage import shortfall
from wardgraph.predictors.outcomes.settings import OutcomeSettings
from wardgraph.predictors.outcomes.stored import StoredPredictions
from wardgraph.predictors.outcomes.tasks import NOT_YET, kind_predicted, prediction_time
from wardgraph.predictors.stays import HOUR, Stay, read_sources, read_stays
from wardgraph.predictors.storage import read_arrays, read_header, save_model
from wardgraph.reports.outcome import graph_verdict, write_report

if TYPE_CHECKING:
    from torch_geometric.data import Data

    from wardgraph.ingest.records.settings import FindingSettings
    from wardgraph.predictors.outcomes.inputs import Embedders
    from wardgraph.predictors.outcomes.predictor import Predictor

_MODEL_FORMAT = 2
_STAYS_AT_ONCE = 4000
_COLUMNS = ["patient_id", "stay_id", "records", "probability", "prediction_time", "trained_on", "reason"]

Plan = dict[Stay, int | str]  # a stay's prediction time, or why it has no score


def drop_others(graph: Graph, names: Sequence[str]) -> None:
    """Drops the predictions of all but these outcomes. Their models stay."""
    for (name,) in graph.read("outcomes.others", names=list(names)):
        StoredPredictions(graph, name).drop()


@lru_cache(maxsize=4)
def _loaded(path: Path, version: str) -> "Predictor":
    from wardgraph.predictors.outcomes.predictor import Predictor

    return Predictor.from_arrays(read_arrays(path))


class Outcome:
    def __init__(
        self,
        name: str,
        settings: OutcomeSettings,
        *,
        graph: Graph,
        knowledge_encoder: Encoder,
        patient_encoder: Encoder,
        models: Path,
        reports: Path,
    ) -> None:
        self.name = name
        self.report = reports / f"{name}.html"
        self._settings = settings
        self._graph = graph
        self._encoders = knowledge_encoder, patient_encoder
        self._model = models / name / "outcome.safetensors"
        self._stored = StoredPredictions(graph, name)
        migrate_model(self._model)

    def refresh(self) -> dict[str, int]:
        """New records renew the scores. Only a new definition or labels file renews the model."""
        counts = {}
        header = read_header(self._model)
        if (header.get("definition"), header.get("labels")) != (self._definition(), self._labels_version()):
            header = self._train(ablate=False)
            counts["models trained"] = 1
        elif not self.report.exists():
            write_report(self.report, self.name, header)
            counts["reports written"] = 1
        state = self._stored.state()
        stale = state.get("scored_from") != self._inputs(header) or state.get("due", np.inf) <= time.time()
        if stale and (changed := self._score(header, self._plan(header), complete=True)[1]):
            counts["scores changed"] = changed
        return counts

    def train(self, *, ablate: bool = False) -> pd.DataFrame:
        header = self._train(ablate=ablate)
        self._score(header, self._plan(header), complete=True)
        return self.metrics()

    def metrics(self) -> pd.DataFrame:
        header = self._header()
        ablation = header.get("ablation", {})
        more = [
            row for part in ("graph", "variants", "encoders", "sparsity") for row in ablation.get(part, [])
        ]
        return pd.DataFrame(header["metrics"] + more)

    def predict(
        self, *, open_only: bool = False, as_of: datetime | None = None, stays: Iterable[str] | None = None
    ) -> pd.DataFrame:
        header = self._current_header()
        plan = self._plan(header, stays, as_of=as_of, open_only=open_only)
        return self._score(header, plan, complete=not (open_only or as_of) and stays is None)[0]

    def explain(self, stay_id: str, findings: "FindingSettings") -> Path:
        from wardgraph.predictors.outcomes.evidence import weigh
        from wardgraph.reports.explanation import write_explanation
        from wardgraph.reports.series import reference_ranges

        header = self._current_header()
        (stay,), (context,) = self.contexts([stay_id], header, for_reading=True)
        weighing = weigh(context, lambda contexts: self._probabilities(header, contexts))
        # An id may hold anything, so the fingerprint is what keeps two pages apart.
        readable = re.sub(r"[^A-Za-z0-9_-]", "_", stay.id)[:60]
        page = self.report.with_name(f"{self.name}-{readable}-{fingerprint(stay.key)[:8]}.html")
        write_explanation(page, self.name, header, stay, weighing, reference_ranges(findings.ranges, stay))
        return page

    def subgraph(self, stay_id: str) -> "Data":
        from wardgraph.predictors.outcomes.subgraph import as_data

        return as_data(self.contexts([stay_id])[1][0])

    def _header(self) -> dict[str, Any]:
        if header := read_header(self._model):
            return header
        raise InputError(f"{self.name} has not been trained. Run `wardgraph train {self.name}`.")

    def _current_header(self) -> dict[str, Any]:
        if (header := self._header())["definition"] == self._definition():
            return header
        raise InputError(
            f"The model {self.name} was made with another definition, encoder or release. "
            f"Run `wardgraph train {self.name}`."
        )

    def _definition(self) -> str:
        label = self._settings.label
        unset = {name for name in ("from_age", "variables") if getattr(self._settings, name) is None}
        settings = self._settings.model_dump(mode="json", exclude={"label", "compare_encoders", *unset})
        return fingerprint(
            _MODEL_FORMAT, settings, isinstance(label, str) and label, self._encoders[0].identity
        )

    def _labels_version(self) -> str | None:
        label = self._settings.label
        return labels_version(label, "label") if isinstance(label, Path) else None

    def _versions(self) -> dict[str, str | None]:
        meta = read_meta(self._graph)
        return {part: meta.get(f"{part}_version") for part in ("records", "knowledge", "transe")}

    def _inputs(self, header: dict[str, Any]) -> str:
        return fingerprint(header["version"], self._versions())

    def embedders(self) -> "Embedders":
        from wardgraph.predictors.outcomes.inputs import Embedders

        return Embedders(*self._encoders, self._versions()["transe"])

    def _train(self, *, ablate: bool) -> dict[str, Any]:
        from wardgraph.outcome_training import read_split, train_outcome

        made_from = {
            "definition": self._definition(),
            "labels": self._labels_version(),
            "encoder": self._encoders[0].identity,
            "graph": self._versions(),
            "trained_at": datetime.now(UTC).isoformat(),
        }
        split = read_split(self._graph, self._settings)
        predictor, header = train_outcome(self._graph, self._settings, split, self.embedders(), ablate=ablate)
        header |= made_from | {"version": fingerprint(made_from)[:12]}
        self._stored.begin(header["version"], [case.stay.key for case in split.train])
        save_model(self._model, header, predictor.arrays())
        write_report(self.report, self.name, header)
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
        return header

    def _plan(
        self,
        header: dict[str, Any],
        ids: Iterable[str] | None = None,
        *,
        as_of: datetime | None = None,
        open_only: bool = False,
    ) -> Plan:
        sources = read_sources(self._graph)
        stays = read_stays(self._graph) if ids is None else self._named(list(map(str, ids)))
        if as_of and not any(stay.dated for stay in stays):
            raise InputError("These records have no dates, only times within a stay. Leave out --as-of.")
        now = int(as_of.timestamp() if as_of else time.time())
        plan: Plan = {}
        for stay in stays:
            source = sources[stay.records]
            was_open = stay.is_open or bool(as_of and stay.dated and (stay.discharge or 0) > now)
            if (as_of and stay.dated and stay.start > now) or (open_only and not was_open):
                continue
            if stay.kind != (kind := kind_predicted(self._settings, source)):
                if ids is not None:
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
        state = self._stored.state()
        if state.get("scored_from") == self._inputs(header) and records in state["fit_sources"]:
            return None
        return shortfall(self._graph, records, header["inputs"])

    def contexts(
        self, ids: Iterable[str], header: dict[str, Any] | None = None, *, for_reading: bool = False
    ) -> tuple[list[Stay], list[Context]]:
        """One stay for each id, with what was known of it at its prediction time."""
        from wardgraph.outcome_training import chosen_variables

        names = list(map(str, ids))
        plans: dict[str, Plan] = {name: {} for name in names}
        for stay, moment in self._plan(header or {}, names).items():
            for name in {stay.id, stay.key} & plans.keys():
                plans[name][stay] = moment
        timed = [_only_timed(plans[name]) for name in names]
        variables = header.get("variables") if header else chosen_variables(self._settings)
        reader = ContextReader(self._graph, variables, for_reading=for_reading)
        return [stay for stay, _ in timed], reader.read(timed)

    def _probabilities(self, header: dict[str, Any], contexts: Sequence[Context]) -> np.ndarray:
        return _loaded(self._model, header["version"]).probabilities(contexts, self.embedders())["default"]

    def _score(self, header: dict[str, Any], plan: Plan, *, complete: bool) -> tuple[pd.DataFrame, int]:
        """Also returns how many stored scores changed."""
        reader = ContextReader(self._graph, header.get("variables"))
        timed = [(stay, moment) for stay, moment in plan.items() if isinstance(moment, int)]
        salt = fingerprint(header["version"], self._versions() | {"records": None})
        stamps = reader.stamps(timed, salt) if complete else {}
        scores = self._stored.unchanged(stamps)
        for some in batches([one for one in timed if one[0].key not in scores], _STAYS_AT_ONCE):
            probabilities = self._probabilities(header, reader.read(some)).tolist()
            scores |= {stay.key: (one, at) for (stay, at), one in zip(some, probabilities, strict=True)}
        trained_on, changed = self._stored.update(scores, stamps, header["version"], complete=complete)
        if complete:
            hours = self._settings.hours
            due = [stay.start + hours * HOUR for stay, why in plan.items() if hours and why == NOT_YET]
            self._stored.set_state(
                scored_from=self._inputs(header),
                due=min(due, default=None),
                fit_sources=sorted({stay.records for stay, _ in timed}),
            )
        rows = [
            (stay.patient_id, stay.id, stay.records, None, None, None, moment)
            if isinstance(moment, str)
            else (
                *(stay.patient_id, stay.id, stay.records, scores[stay.key][0]),
                *(_shown_time(stay, moment), trained_on[stay.key], None),
            )
            for stay, moment in plan.items()
        ]
        table = pd.DataFrame(rows, columns=_COLUMNS)
        return table.astype({"probability": float, "trained_on": "boolean"}), changed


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
