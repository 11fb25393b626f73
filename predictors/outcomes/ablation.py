"""What each part contributes on the user's data (REALM, tables 3 and 4 and figures 5 and 6)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from wardgraph.predictors.context import Context
from wardgraph.predictors.metrics import best_threshold, paired_difference
from wardgraph.predictors.outcomes.assessment import Row, figures, with_intervals
from wardgraph.predictors.outcomes.folds import patient_folds
from wardgraph.predictors.outcomes.fusion import FUSIONS
from wardgraph.predictors.outcomes.inputs import Embedders, Preparation
from wardgraph.predictors.outcomes.network import Recipe
from wardgraph.predictors.outcomes.networks import Networks
from wardgraph.predictors.outcomes.predictor import Predictor, fit_blend
from wardgraph.predictors.outcomes.splits import Split, labels_of, patients_of
from wardgraph.predictors.outcomes.tabular import concept_importance
from wardgraph.support.progress import progress

if TYPE_CHECKING:
    from wardgraph.embeddings.text.encoder import Encoder

_FOLDS_A_VARIANT = 2
_SPARSITIES = (0, 0.2, 0.4, 0.6, 0.8)
_CONCEPTS_SHOWN = 20


class _Variant(NamedTuple):
    name: str
    view: Callable[[Context], Context]
    recipe: Recipe


class WordCounts:
    """The baseline among encoders: it knows which words occur, and nothing of what they mean."""

    identity = "word counts"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        from sklearn.feature_extraction.text import HashingVectorizer

        return HashingVectorizer(n_features=512, dtype=np.float32).transform(texts).toarray()


@dataclass(frozen=True)
class Ablation:
    split: Split
    train: Sequence[Context]
    test: Sequence[Context]
    predictor: Predictor
    embedders: Embedders

    def run(self, encoders: Mapping[str, Encoder]) -> Row:
        """Leaves out comparisons for which the records hold nothing, as of text where there is none."""
        has_series = bool(self.predictor.preparation.variables)
        has_text = any(context.texts for context in self.train)
        has_knowledge = any(context.concepts() for context in self.train)
        variants = list(self._variants(has_series, has_text, has_knowledge))
        others = {WordCounts.identity: WordCounts(), **encoders} if has_text else {}
        result: Row = {"variants": [], "encoders": []}
        with progress("Trained the variants", len(variants) + len(others) + bool(others)) as advance:
            for variant in variants:
                result["variants"].append(self._network(variant, self.embedders))
                advance(1)
            # Without the subgraph, whose vectors are those of the project's encoder.
            recipe = replace(self.predictor.recipe, subgraph=False)
            choices = {name: Embedders(one, None) for name, one in others.items()}
            for name, embedders in ({"the project's": self.embedders} | choices if others else {}).items():
                result["encoders"].append(
                    self._network(_Variant(f"encoder: {name}", _whole, recipe), embedders)
                )
                advance(1)
        return result | {
            "graph": self._lift() if has_knowledge else [],
            "sparsity": [self._thinned(share) for share in _SPARSITIES],
            "concepts": self._concepts(),
        }

    def _variants(self, has_series: bool, has_text: bool, has_knowledge: bool) -> Iterator[_Variant]:
        recipe = replace(self.predictor.recipe, subgraph=False)
        if has_series:
            yield _Variant("series", lambda one: one.without_texts().without_knowledge(), recipe)
            if has_knowledge:
                yield _Variant("series + retrieval", Context.without_texts, recipe)
        if has_text:
            yield _Variant("text", lambda one: one.without_series().without_knowledge(), recipe)
            if has_knowledge:
                yield _Variant("text + retrieval", Context.without_series, recipe)
        if has_series and has_text:
            for fusion in FUSIONS:
                yield _Variant(
                    f"series + text: {fusion}", Context.without_knowledge, replace(recipe, fusion=fusion)
                )
            if has_knowledge:
                yield _Variant("series + text + retrieval (REALM)", _whole, recipe)
        if has_knowledge:
            yield _Variant("all + subgraph", _whole, self.predictor.recipe)

    def _network(self, variant: _Variant, embedders: Embedders) -> Row:
        labels, patients = labels_of(self.split.train), patients_of(self.split.train)
        train, test = (list(map(variant.view, part)) for part in (self.train, self.test))
        preparation = Preparation.fit(train, patients, embedders)
        folds = patient_folds(labels, patients)[:_FOLDS_A_VARIANT]
        networks, logits = Networks.fit(preparation.inputs(train, embedders), labels, folds, variant.recipe)
        rows = np.concatenate(folds)
        slope, intercept = fit_blend(logits[rows, None], labels[rows])
        threshold = best_threshold(labels[rows], expit(slope * logits[rows] + intercept))
        scores = expit(slope * networks.logits(preparation.inputs(test, embedders)) + intercept)
        return figures(variant.name, self.split.test, scores, threshold)

    def _lift(self) -> list[Row]:
        """The default predictor trained anew with no finding, concept or edge, and the paired difference."""
        train, test = ([one.without_knowledge() for one in part] for part in (self.train, self.test))
        recipe = replace(self.predictor.recipe, subgraph=False)
        cases = self.split.train
        plain = Predictor.fit(train, labels_of(cases), patients_of(cases), self.embedders, recipe)
        without = plain.probabilities(test, self.embedders)["default"]
        scores = self.predictor.probabilities(self.test, self.embedders)["default"], without
        thresholds = self.predictor.thresholds["default"], plain.thresholds["default"]
        cases = self.split.test
        lift = paired_difference(labels_of(cases), scores, patients_of(cases), thresholds)
        row = figures("default without the graph", cases, without, thresholds[1])
        return [row, row | {"model": "lift from the graph", "calibration_error": None} | with_intervals(lift)]

    def _thinned(self, share: float) -> Row:
        random = np.random.default_rng(0)
        thinned = [_thin(context, share, random) for context in self.test]
        scores = self.predictor.probabilities(thinned, self.embedders)["default"]
        threshold = self.predictor.thresholds["default"]
        return figures(f"{share:.0%} of test data removed", self.split.test, scores, threshold)

    def _concepts(self) -> list[tuple[str, str, float]]:
        preparation = self.predictor.preparation
        if not preparation.concept_ids:
            return []
        names = {
            node.id: node.name
            for seed in {seed for context in self.train for seed in context.concepts()}
            for node in (seed.node, *(path.end for path in seed.paths))
        }
        held = preparation.inputs(self.train, self.embedders).concepts
        shares = concept_importance(held, labels_of(self.split.train))
        ranked = sorted(zip(shares.tolist(), preparation.concept_ids, strict=True), reverse=True)
        return [(id, names[id], share) for share, id in ranked[:_CONCEPTS_SHOWN] if share]


def _whole(context: Context) -> Context:
    return context


def _thin(context: Context, share: float, random: np.random.Generator) -> Context:
    """A finding goes with the value that gave it."""
    kept = context.measurements.where(random.random(len(context.measurements.hour)) >= share)
    names = (kept.variables[index][0] for index in kept.variable.tolist())
    remaining = set(zip(names, kept.hour.tolist(), strict=True))
    return replace(
        context,
        measurements=kept,
        findings=[
            one for one in context.findings if (one.variable, float(np.float32(one.hour))) in remaining
        ],
        texts=[text for text in context.texts if random.random() >= share],
    )
