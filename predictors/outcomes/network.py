"""REALM's network (Zhu and colleagues, 2024, section 4), with masks, time gaps and a subgraph added."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wardgraph.predictors.outcomes.fusion import FUSIONS, Tokens
from wardgraph.predictors.outcomes.inputs import STATIC_SIZE, TEXT_SIZE, Inputs
from wardgraph.predictors.outcomes.noise import Dropout, kept
from wardgraph.predictors.outcomes.series import BINS, SUMMARIES
from wardgraph.predictors.outcomes.subgraph import SubgraphEncoder, Subgraphs

_PERIODS_IN_HOURS = (12, 24, 48, 96, 192, 384, 768, 1536)


@dataclass(frozen=True)
class Recipe:
    """Chosen by cross-validation within PhysioNet 2012's set A and the eICU demo's training part."""

    size: int = 48
    dropout: float = 0.3
    variable_dropout: float = 0.3
    input_dropout: float = 0.6  # of text vectors and summaries
    learning_rate: float = 5e-3
    weight_decay: float = 1.0
    batch: int = 256
    average: float = 0.93  # the decay of the running average of the weights
    rounds: int = 8
    patience: int = 2
    fusion: str = "attention"
    subgraph: bool = True


class Batch(NamedTuple):
    static: Tensor
    hours: Tensor
    series: Tensor
    summaries: Tensor
    series_knowledge: Tensor
    texts: Tensor
    text_bins: Tensor
    text_mask: Tensor
    graphs: Subgraphs

    @classmethod
    def of(cls, inputs: Inputs, rows: np.ndarray, device: torch.device) -> Batch:
        mask = inputs.text_mask[rows]
        filled_first = np.argsort(~mask, axis=1, kind="stable")[:, : mask.sum(axis=1).max()]
        dense = (inputs.static, inputs.hours, inputs.series, inputs.summaries, inputs.series_knowledge)
        numbers = [*(array[rows] for array in dense), inputs.texts[rows[:, None], filled_first]]
        static, hours, series, summaries, knowledge, texts = (
            torch.as_tensor(array, device=device).float() for array in numbers
        )
        return cls(
            static,
            hours,
            series,
            summaries,
            knowledge,
            texts,
            torch.as_tensor(filled_first, device=device),
            torch.as_tensor(np.take_along_axis(mask, filled_first, axis=1), device=device),
            Subgraphs.of(inputs, rows, device),
        )


class Network(nn.Module):
    def __init__(self, variables: int, recipe: Recipe) -> None:
        super().__init__()
        size = recipe.size
        self.recipe = recipe
        self.steps = nn.Linear(3 * variables + STATIC_SIZE, size)
        self.gru = nn.GRU(size, size, batch_first=True)
        self.summaries = nn.Linear(SUMMARIES * variables + STATIC_SIZE, size)
        self.series_knowledge = nn.Linear(TEXT_SIZE, size)
        self.series = nn.Sequential(nn.ReLU(), nn.Linear(size, size))
        self.texts = nn.Sequential(
            Dropout(recipe.input_dropout), nn.Linear(2 * TEXT_SIZE, size), nn.ReLU(), nn.Linear(size, size)
        )
        self.time = nn.Linear(2 * len(_PERIODS_IN_HOURS), size)
        self.subgraph = SubgraphEncoder(size, recipe.dropout) if recipe.subgraph else None
        self.fusion = FUSIONS[recipe.fusion](size, recipe.dropout)
        self.drop = Dropout(recipe.dropout)
        self.drop_inputs = Dropout(recipe.input_dropout)
        self.output = nn.Linear(size, 1)
        self.head = nn.Sequential(nn.Linear(size, size), nn.GELU(), Dropout(recipe.dropout), self.output)

    def forward(self, batch: Batch) -> Tensor:
        """A logit for each stay."""
        bins = torch.arange(BINS, device=batch.hours.device)
        hours_a_bin = batch.hours[:, None] / (BINS - 1)
        angles = ((BINS - 1 - bins) * hours_a_bin)[..., None] * (
            2 * torch.pi / batch.hours.new_tensor(_PERIODS_IN_HOURS)
        )
        time = self.time(torch.cat([angles.sin(), angles.cos()], dim=2))

        series = self._series(batch, bins, hours_a_bin)
        text = Tokens(
            self.texts(batch.texts) + time.take_along_dim(batch.text_bins[..., None], dim=1), batch.text_mask
        )
        if self.subgraph:
            graph = self.drop(self.subgraph(batch.graphs, batch.static))[:, None]
            text = Tokens(
                torch.cat([text.values, graph], dim=1), nn.functional.pad(text.mask, (0, 1), value=1)
            )
        return self.head(self.fusion(Tokens(series.values + time, series.mask), text))[:, 0]

    def _series(self, batch: Batch, bins: Tensor, hours_a_bin: Tensor) -> Tokens:
        stays, _, variables = batch.series.shape
        measured = ~batch.series.isnan()
        values = batch.series.nan_to_num()
        summaries = batch.summaries.nan_to_num().view(stays, variables, SUMMARIES)
        if self.training:
            shown = kept((stays, variables), self.recipe.variable_dropout, values.device)
            measured = measured & shown[:, None]
            summaries = summaries * shown[..., None]
        latest = (measured * bins[:, None]).cummax(dim=1).values
        carried = (values * measured).gather(1, latest)
        gaps = torch.log1p((bins[:, None] - latest) * hours_a_bin[..., None] / 24)
        steps = torch.cat([carried, measured * 0.5, gaps, batch.static[:, None].expand(-1, BINS, -1)], dim=2)
        states, _ = self.gru(self.drop(self.steps(steps)))

        summaries = torch.cat([self.drop_inputs(summaries.flatten(1)), batch.static], dim=1)
        whole = self.series_knowledge(self.drop_inputs(batch.series_knowledge)) + self.summaries(summaries)
        return Tokens(states + self.series(states + whole[:, None]), measured.any(dim=2) | (bins == BINS - 1))
