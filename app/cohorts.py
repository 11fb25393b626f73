"""A cohort, from its description to its members in the graph and its report."""

import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wardgraph.embeddings.cluster import Cluster
from wardgraph.embeddings.encoder import Encoder
from wardgraph.embeddings.fingerprint import fingerprint
from wardgraph.embeddings.llm import LlmSettings
from wardgraph.graph.connection import Graph
from wardgraph.graph.errors import InputError
from wardgraph.graph.schema import read_meta
from wardgraph.ingest.judge.questions import Judge
from wardgraph.labels import labels_version, read_reviews
from wardgraph.predictors.cohorts.settings import CohortSettings

if TYPE_CHECKING:
    from wardgraph.cohort_search import Search
    from wardgraph.ingest.ledger import Ledger
    from wardgraph.ingest.mentions.annotator import Annotator
    from wardgraph.predictors.cohorts.categories import Verdicts
    from wardgraph.predictors.cohorts.membership import Member

_COLUMNS = "patient_id score evidence namespace evidence_source term concept_id reason evidence_count"


class Cohort:
    def __init__(
        self,
        name: str,
        settings: CohortSettings,
        *,
        graph: Graph,
        annotator: "Annotator",
        llm: LlmSettings | None,
        cluster: Cluster | None,
        ledger: Callable[[], AbstractContextManager["Ledger"]],
        knowledge_encoder: Encoder,
        patient_encoder: Encoder,
        patient_cache: Path,
        models: Path,
        reports: Path,
        time_zones: Mapping[str, str] | None = None,
    ) -> None:
        """`time_zones` is by namespace, for `since` and `until`."""
        if settings.llm and not llm:
            raise InputError(f"The cohort {name} asks for an LLM. Add an [llm] section to the project file.")
        self.name = name
        self.report = reports / f"{name}.html"
        self._settings = settings
        self._graph = graph
        self._annotator = annotator
        self._ledger = ledger
        self._judge = Judge(llm, settings.llm_prompts, cluster) if llm and settings.llm else None
        self._encoders = knowledge_encoder, patient_encoder
        self._patient_cache = patient_cache
        self._models = models / name
        self._time_zones = dict(time_zones or {})

    def refresh(self) -> dict[str, int]:
        """Brings the members and the report up to date. Returns nothing if they were."""
        stored = self._graph.read("cohorts.version", name=self.name)
        if stored and stored[0][0] == self._version() and self.report.exists():
            return {}
        return self._renew()[0]

    def train(self) -> pd.DataFrame:
        """Fits the network anew. Returns the metrics if there are labels, and else the subtypes reached."""
        shutil.rmtree(self._models, ignore_errors=True)
        return self._renew()[1]

    def members(self) -> pd.DataFrame:
        return pd.DataFrame(self._graph.read("cohorts.members", name=self.name), columns=_COLUMNS.split())

    def _spaces(self) -> list[object]:
        meta = read_meta(self._graph)
        return [meta.get("knowledge_version"), meta.get("transe_version"), self._encoders[0].identity]

    def _version(self) -> str:
        meta = read_meta(self._graph)
        return fingerprint(
            version("wardgraph"),
            self._settings.model_dump(mode="json", exclude={"labels"}),
            labels_version(self._settings.labels),
            self._spaces(),
            meta.get("records_version"),
            meta.get("judgements_version"),
            self._annotator.linker_version,
            self._judge and self._judge.version,
            self._time_zones,
        )

    def _renew(self) -> tuple[dict[str, int], pd.DataFrame]:
        from wardgraph.cohort_checks import compare
        from wardgraph.cohort_result import CohortResult
        from wardgraph.cohort_search import Search
        from wardgraph.predictors.cohorts.membership import find_members
        from wardgraph.predictors.cohorts.review import revised, with_labels
        from wardgraph.reports.cohort import write_report

        graph, settings, current = self._graph, self._settings, self._version()
        labels = read_reviews(graph, settings.labels)
        search = Search(
            settings,
            graph,
            self._annotator,
            self._judge,
            self._ledger,
            *self._encoders,
            self._patient_cache,
            self._models,
            self._spaces(),
            self._time_zones,
        )
        verdicts = search.verdicts(settings)
        evidence = search.evidence(verdicts)
        verdicts = revised(settings, verdicts, evidence, labels)
        members = with_labels(find_members(settings, verdicts, evidence), labels)
        matrices = compare(search, labels) if labels else {}
        result = CohortResult(search, verdicts, evidence, members, labels, matrices)

        # The report goes first and comes last, so that a kill in between leaves the cohort out of date.
        self.report.unlink(missing_ok=True)
        rows = {patient: _edge(search, verdicts, member) for patient, member in members.items()}
        ((written, left),) = graph.write(
            "cohorts.write_members",
            name=self.name,
            version=None if search.unanswered else current,
            members=rows,
        )
        write_report(self.report, self.name, result)
        counts = {"members": len(rows)} | {name: n for name, n in (("written", written), ("left", left)) if n}
        return counts, result.metrics() if matrices else result.subtypes()


def _edge(search: "Search", verdicts: Mapping[str, "Verdicts"], member: "Member") -> dict[str, Any]:
    edge: dict[str, Any] = {"score": member.score, "evidence_count": len(member.support)}
    if not member.support:
        return edge | {"evidence": "Labelled as a member.", "evidence_source": "labels", "reason": "review"}
    _, phrase, best = member.support[0]
    term = search.terms[best.term]
    edge |= {"evidence": best.text, "evidence_source": best.source, "term": term.wording}
    return (
        edge
        | {"reason": verdicts[phrase][term.key].reason}
        | ({"concept_id": term.concept_id} if term.concept_id else {})
    )


def drop_others(graph: Graph, names: Collection[str]) -> list[str]:
    """Removes the cohorts that the project file no longer has, and returns their names."""
    if others := [name for (name,) in graph.read("cohorts.others", names=list(names))]:
        graph.write("cohorts.drop", names=others)
    return others
