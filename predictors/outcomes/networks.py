"""One network for each fold, trained side by side and stopped together."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from wardgraph.predictors.metrics import log_loss
from wardgraph.predictors.outcomes.inputs import Inputs
from wardgraph.predictors.outcomes.network import Batch, Network, Recipe
from wardgraph.predictors.outcomes.noise import draw_from
from wardgraph.support.threads import one_a_core

_STAYS_A_BATCH = 256
_STEPS_A_ROUND = (8, 200)  # a round is one pass over the stays, within these limits


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _each[Item](work: Callable[[Item], np.ndarray], items: Sequence[Item]) -> list[np.ndarray]:
    return one_a_core(work, items) if _device().type == "cpu" else list(map(work, items))


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_STAYS_A_BATCH, len(rows), _STAYS_A_BATCH))


def _logits(networks: Sequence[Network], inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    # cuDNN's reduced precision would make a score depend on the size of its batch.
    exact = nullcontext() if _device().type == "cpu" else torch.backends.cudnn.flags(enabled=False)
    with torch.inference_mode(), exact:
        batch = Batch.of(inputs, rows, _device())
        return torch.stack([network(batch) for network in networks]).mean(dim=0).cpu().numpy().astype(float)


class _Learner:
    """Trains a network, and keeps a running average of its weights, which is the one that predicts."""

    def __init__(
        self, inputs: Inputs, labels: np.ndarray, fold: np.ndarray, recipe: Recipe, seed: int
    ) -> None:
        self._inputs, self._labels, self._fold, self._recipe = inputs, labels, fold, recipe
        self._rows = np.delete(np.arange(len(labels)), fold)
        self._random = np.random.default_rng(seed)
        self._noise = torch.Generator(_device()).manual_seed(seed)
        self._network = Network(inputs.series.shape[2], recipe).to(_device())
        torch.nn.init.constant_(self._network.output.bias, np.log(labels.mean() / (1 - labels.mean())))
        self.average = deepcopy(self._network).eval()
        # Few stays get smaller batches, and steps that are smaller in proportion.
        self._batch = int(np.clip(len(self._rows) // _STEPS_A_ROUND[0], recipe.batch // 2, recipe.batch))
        rate = recipe.learning_rate * self._batch / recipe.batch
        self._optimiser = torch.optim.AdamW(
            self._network.parameters(), rate, weight_decay=recipe.weight_decay, fused=True
        )
        self._steps = 0

    def train_round(self) -> np.ndarray:
        """Returns the logits of the fold that it does not train on."""
        draw_from(self._noise)
        size = min(self._batch, len(self._rows))
        steps = int(np.clip(len(self._rows) // size, *_STEPS_A_ROUND))
        averaged, current = (
            [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
            for network in (self.average, self._network)
        )
        for rows in np.resize(self._random.permutation(self._rows), (steps, size)):
            logits = self._network(Batch.of(self._inputs, rows, _device()))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, logits.new_tensor(self._labels[rows])
            )
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            self._steps += 1
            decay = min(self._recipe.average, self._steps / (self._steps + 4))
            get_ema_multi_avg_fn(decay)(averaged, current, self._steps)
        return np.concatenate([_logits([self.average], self._inputs, rows) for rows in _batches(self._fold)])


class Networks:
    def __init__(self, networks: list[Network]) -> None:
        self.networks = networks

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        labels: np.ndarray,
        folds: Sequence[np.ndarray],
        recipe: Recipe,
        advance: Callable[[int], None] = lambda _: None,
    ) -> tuple[Networks, np.ndarray]:
        """Also returns each stay's logit from the network that did not train on it.

        All folds stop at one round, which flatters those logits less than a best round for each would.
        """
        held_out = np.concatenate(folds)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            learners = [_Learner(inputs, labels, fold, recipe, seed) for seed, fold in enumerate(folds)]
        losses: list[float] = []
        while len(losses) < recipe.rounds and (
            not losses or len(losses) - np.argmin(losses) <= recipe.patience
        ):
            logits = np.full(len(labels), np.nan)
            logits[held_out] = np.concatenate(_each(_Learner.train_round, learners))
            losses.append(log_loss(labels[held_out], logits[held_out]))
            if np.argmin(losses) == len(losses) - 1:
                best = cls([deepcopy(learner.average) for learner in learners]), logits
            advance(1)
        return best

    def logits(self, inputs: Inputs) -> np.ndarray:
        return np.concatenate(
            _each(partial(_logits, self.networks, inputs), _batches(np.arange(len(inputs))))
        )

    def arrays(self) -> dict[str, np.ndarray]:
        weights = [network.state_dict() for network in self.networks]
        return {name: np.stack([own[name].cpu().numpy() for own in weights]) for name in weights[0]}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], variables: int, recipe: Recipe) -> Networks:
        networks = [Network(variables, recipe) for _ in arrays["output.bias"]]
        for fold, network in enumerate(networks):
            network.load_state_dict({name: torch.tensor(array[fold]) for name, array in arrays.items()})
        return cls([network.to(_device()).eval() for network in networks])
