"""Builds the cohorts, classifiers and outcomes of the project file, and keeps them and their pages fresh."""

import re
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from wardgraph.cohorts.settings import CohortSettings
from wardgraph.graph.artefacts import Artefact
from wardgraph.predictors.analysis import Analysis
from wardgraph.runs import Run
from wardgraph.support.digests import code_digest, fingerprint
from wardgraph.support.errors import InputError, UnreachableError, WardgraphError
from wardgraph.workspace import Workspace

if TYPE_CHECKING:
    from wardgraph.cohorts.cohort import Cohort
    from wardgraph.cohorts.evaluation import Sources
    from wardgraph.predictors.classifiers.classifier import Classifier
    from wardgraph.predictors.outcomes.outcome import Outcome


def outcome(space: Workspace, name: str) -> Outcome:
    from wardgraph.ingest.records.variables import reading
    from wardgraph.migrating import migrate_model
    from wardgraph.predictors.outcomes.outcome import Outcome

    settings = space.settings.outcomes[_defined(name, space.settings.outcomes)]
    if settings.variables is not None:
        names = sorted({reading(given, None).variable for given in settings.variables})
        settings = settings.model_copy(update={"variables": tuple(names)})
    migrate_model(model := space.folder.models / name / "outcome.safetensors")
    return Outcome(name, settings, space.graph(), space.encoder, model)


def classifier(space: Workspace, name: str) -> Classifier:
    from wardgraph.predictors.classifiers.classifier import Classifier

    settings, folder = space.settings.classifiers[name], space.folder
    return Classifier(name, settings, space.graph(), space.encoder, folder.models, folder.results)


def cohort(space: Workspace, name: str) -> Cohort:
    from wardgraph.cohorts.cohort import Cohort, Stores

    settings = space.settings.cohorts[_defined(name, space.settings.cohorts)]
    stores = Stores(space.ledger, space.folder.models / name, space.folder.patient_cache)
    return Cohort(name, settings, _sources(space, settings), stores)


def unsaved_cohort(space: Workspace, settings: CohortSettings) -> pd.DataFrame:
    from wardgraph.cohorts.criteria import read_criteria
    from wardgraph.cohorts.evaluation import evaluate
    from wardgraph.cohorts.tables import members_table, memberships

    sources = _sources(space, settings)
    return members_table(memberships(evaluate(read_criteria(sources.resolver, settings), sources, {})))


def named(space: Workspace, name: str, *, cohorts: bool = True) -> Analysis:
    makers = _makers(space)
    return makers[_defined(name, [each for each in makers if cohorts or makers[each] is not cohort])](
        space, name
    )


def refresh_all(space: Workspace, run: Run) -> None:
    """One definition that cannot be met, or whose LLM is down, does not hold up the others."""
    from wardgraph.cohorts.cohort import drop_other_cohorts
    from wardgraph.predictors.outcomes.outcome import drop_other_outcomes

    for dropped in drop_other_cohorts(space.graph(), list(space.settings.cohorts)):
        space.folder.report(dropped).unlink(missing_ok=True)
    drop_other_outcomes(space.graph(), list(space.settings.outcomes))
    failures: dict[str, WardgraphError] = {"notes": run.unreachable} if run.unreachable else {}
    for name, make in _makers(space).items():
        try:
            with run.step(f"{make.__name__} {name}") as counts:
                analysis = make(space, name)
                counts |= analysis.refresh()
                if write_report(space, analysis) and not counts:
                    counts["reports written"] = 1
        except (InputError, UnreachableError) as error:
            failures[name] = error
    if failures:
        kind = (
            InputError
            if any(isinstance(each, InputError) for each in failures.values())
            else UnreachableError
        )
        raise kind(" ".join(f"{name}: {error}" for name, error in failures.items()))


def write_report(space: Workspace, analysis: Analysis) -> bool:
    """Returns whether the page was out of date."""
    path, page = space.folder.report(analysis.name), _page(space, analysis)
    if path.exists() and page.is_current():
        return False
    import_module(_page_module(analysis)).write_report(path, analysis)
    page.record()
    return True


def drop_stale_report(space: Workspace, analysis: Analysis) -> None:
    if not _page(space, analysis).is_current():
        space.folder.report(analysis.name).unlink(missing_ok=True)


def _page(space: Workspace, analysis: Analysis) -> Artefact:
    return Artefact(space.graph(), f"results/{analysis.name}/report", code_digest(_page_module(analysis)))


def _page_module(analysis: Analysis) -> str:
    return f"wardgraph.pages.{type(analysis).__name__.lower()}"


def explain(space: Workspace, name: str, stay_id: str) -> Path:
    from wardgraph.ingest.records.ranges import reference_ranges
    from wardgraph.pages.explanation import write_explanation

    model = outcome(space, name)
    stay, weighing = model.explain(stay_id)
    variables = weighing.context.measurements.variables
    ranges = reference_ranges(space.settings.findings.ranges, variables, stay.age, stay.sex)
    # An id may hold anything, so the fingerprint is what keeps two pages apart.
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", stay.id)[:60]
    page = space.folder.reports / f"{name}-{readable}-{fingerprint(stay.key)[:8]}.html"
    write_explanation(page, name, model.header(), stay, weighing, ranges)
    return page


def _makers(space: Workspace) -> dict[str, Callable[[Workspace, str], Analysis]]:
    settings = space.settings
    sections = (settings.cohorts, cohort), (settings.classifiers, classifier), (settings.outcomes, outcome)
    return {name: make for section, make in sections for name in section}


def _sources(space: Workspace, settings: CohortSettings) -> Sources:
    from wardgraph.cohorts.evaluation import Sources
    from wardgraph.ingest.judge.questions import Judge

    llm = space.settings.llm
    if settings.llm and not llm:
        raise InputError("The cohort asks for an LLM. Add an [llm] section to the project file.")
    judge = Judge(llm, settings.llm_prompts, space.cluster) if llm and settings.llm else None
    return Sources(space.resolver(), space.encoder, space.settings.time_zones, judge)


def _defined(name: str, names: Collection[str]) -> str:
    if name not in names:
        advice = f"It has {', '.join(names)}." if names else "Add one."
        raise InputError(f"The project file defines no '{name}' for this command. {advice}")
    return name
