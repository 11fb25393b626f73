"""Outcome prediction. python benchmarks/outcomes.py physionet | speed | eicu [PROJECT]

PROJECT is an ingested copy of examples/eicu, which is the default.
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from harness import (
    physionet_entries,
    physionet_sets,
    scratch_project,
    seconds,
    show,
    stock,
    through_cli,
    through_python,
)
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import wardgraph
from wardgraph import analyses
from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.metrics import evaluate, paired_difference
from wardgraph.predictors.outcomes.folds import patient_folds
from wardgraph.predictors.outcomes.network import Recipe
from wardgraph.predictors.outcomes.predictor import Predictor
from wardgraph.predictors.outcomes.splits import labelled_cases, labels_of, patients_of
from wardgraph.predictors.stays import read_sources, read_stays

TASK = "[outcomes.death]\nlabel = 'mortality'\nhours = 48\ntrain_on = ['a']\ntest_on = ['b']\n"


def shown(estimates):
    return ", ".join(
        "{} {:.3f} ({:.3f} to {:.3f})".format(name.upper(), *estimates[name]) for name in ("auroc", "auprc")
    )


def physionet():
    """Trains on set A and tests on set B, with no knowledge loaded."""
    with scratch_project(physionet_entries(physionet_sets()) + TASK) as project:
        project.ingest()
        print(project.train("death").round(3).set_index("model").T.to_string())


def speed():
    for stays in (800, 8000):
        with scratch_project(physionet_entries(physionet_sets(stays)) + TASK) as project:
            project.ingest()
            model = project.folder / "trees.txt"
            show(
                f"train, test and score, {stays:,} stays",
                trees=stock(project, "outcomes", "train", model),
                cli=through_cli(project, "train", "death"),
                python=through_python(project, "train('death')"),
            )
            show(
                f"predict, {stays:,} stays that `run` has scored",
                trees=stock(project, "outcomes", "predict", model),
                cli=through_cli(project, "predict", "death"),
                python=through_python(project, "predict('death')"),
            )
            ids = project.query("MATCH (stay:Stay) RETURN stay.id AS id").id.tolist()
            singly = [seconds(project.predict, "death", stays=[id]) for id in ids[:50]]
            print(
                f"  from a warm project, one stay's stored score: {1000 * np.median(singly):.0f} ms; "
                f"explaining one, CLI: {through_cli(project, 'explain', 'death', ids[0])}"
            )


def stock_scores(contexts, labels, train, test):
    """Untuned LightGBM on age, six summaries of each variable, and TF-IDF of the texts."""
    values = pd.concat(
        pd.DataFrame({"stay": row, "variable": np.array(names, object)[own.variable], "value": own.value})
        for row, own in enumerate(context.measurements for context in contexts)
        if (names := [name for name, _ in own.variables])
    )
    summaries = values.groupby(["stay", "variable"]).value.agg(
        ["first", "last", "min", "max", "mean", "count"]
    )
    ages = np.array([context.age for context in contexts], float)
    dense = np.column_stack([summaries.unstack().reindex(range(len(contexts))), ages])
    texts = np.array([" ".join(text.text for text in context.texts) for context in contexts], object)
    words = TfidfVectorizer(min_df=5).fit(texts[train]).transform(texts)
    table = sparse.hstack([sparse.csr_matrix(dense), words], format="csr")
    trees = lightgbm.train(
        {"objective": "binary", "verbosity": -1}, lightgbm.Dataset(table[train], labels[train])
    )
    return trees.predict(table[test])


def eicu(folder=Path(__file__).parents[1] / "examples" / "eicu"):
    """Five folds grouped by patient, over the stays with a value in their first 24 hours."""
    with wardgraph.open(folder) as project:
        try:
            project.ingest()
            outcome, graph = analyses.outcome(project._space, "death"), project._space.graph()
            cases, _ = labelled_cases(outcome._settings, read_stays(graph), read_sources(graph), {})
            read = ContextReader(graph).read([case[:2] for case in cases])
            embedders = outcome.embedders()
        finally:
            project.stop()
    kept = [pair for pair in zip(cases, read, strict=True) if len(pair[1].measurements.value)]
    cases, contexts = zip(*kept, strict=True)
    cross_validate(contexts, labels_of(cases), np.array(patients_of(cases)), embedders)


def cross_validate(contexts, labels, patients, embedders):
    plain = [context.without_knowledge() for context in contexts]
    scores = pd.DataFrame(index=range(len(labels)))
    for test in patient_folds(labels, patients, seed=1):
        train = np.delete(np.arange(len(labels)), test)
        for suffix, own in (("", contexts), (" without the graph", plain)):
            recipe = Recipe(subgraph=not suffix)
            model = Predictor.fit(
                [own[row] for row in train], labels[train], patients[train], embedders, recipe
            )
            for name, found in model.probabilities([own[row] for row in test], embedders).items():
                scores.loc[test, name + suffix] = found
        scores.loc[test, "stock trees and TF-IDF"] = stock_scores(contexts, labels, train, test)
    print(f"{len(labels):,} stays, {labels.sum():.0f} deaths")
    for name in scores:
        print(f"{name}: {shown(evaluate(labels, scores[name].to_numpy(), patients))}")
    for name in ("stock trees and TF-IDF", "trees", "default without the graph"):
        pair = scores["default"].to_numpy(), scores[name].to_numpy()
        print(f"default less {name}: {shown(paired_difference(labels, pair, patients))}")


if __name__ == "__main__":
    {job.__name__: job for job in (physionet, speed, eicu)}[sys.argv[1]](*sys.argv[2:])
