"""Layers and training for small networks, on NumPy and autograd: importing PyTorch would take longer."""

import math
from collections.abc import Callable
from typing import Any

import autograd.numpy as ag
import numpy as np
from autograd import grad
from autograd.tracer import getval
from threadpoolctl import threadpool_limits

Weights = dict[str, np.ndarray]
Values = Any  # an array, or autograd's stand-in for one

_BATCH = 16
_MOST_BATCHES = 12  # in an epoch: larger sets get larger batches
_LARGEST_BATCH = 512
_RATE, _WEIGHT_DECAY = 2e-3, 0.01


def new_layer(name: str, inputs: int, outputs: int, random: np.random.Generator) -> Weights:
    shapes = {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
    return {
        key: (random.uniform(-1, 1, shape) / inputs**0.5).astype(np.float32) for key, shape in shapes.items()
    }


def linear(weights: Weights, prefix: str, values: Values) -> Values:
    flat = ag.reshape(values, (-1, values.shape[-1])) @ ag.transpose(weights[f"{prefix}weight"])
    return ag.reshape(flat + weights[f"{prefix}bias"], (*values.shape[:-1], flat.shape[1]))


def relu(values: Values) -> Values:
    return values * (getval(values) > 0)


def dropout(
    values: Values, share: float, random: np.random.Generator | None, *, whole: bool = False
) -> Values:
    """Without `random`, as outside training, it drops nothing. With `whole`, it drops whole vectors."""
    if random is None:
        return values
    shape = (*values.shape[:-1], 1) if whole else values.shape
    return values * ((random.random(shape, np.float32) >= share) / np.float32(1 - share))


def log_softmax(values: Values) -> Values:
    shifted = values - getval(values).max(axis=-1, keepdims=True)
    return shifted - ag.log(ag.sum(ag.exp(shifted), axis=-1, keepdims=True))


def average(values: Values) -> Values:
    """The gradient of autograd's `mean` has double precision, which would slow every layer down."""
    return ag.sum(values) / values.size


def binary_loss(logits: Values, targets: np.ndarray) -> Values:
    return average(ag.logaddexp(np.float32(0), logits) - logits * targets)


def descend(
    weights: Weights,
    loss: Callable[[Weights, np.ndarray], Values],
    rows: int,
    epochs: int,
    random: np.random.Generator,
) -> None:
    """AdamW, in place. `loss` is given the weights and the row numbers of a batch."""
    size = min(max(_BATCH, math.ceil(rows / _MOST_BATCHES)), _LARGEST_BATCH)
    moments = {name: np.zeros((2, *own.shape), np.float32) for name, own in weights.items()}
    gradient, step = grad(lambda arrays, batch: loss(dict(zip(weights, arrays, strict=True)), batch)), 0
    # One thread is as fast at this size, and sums in one order on every machine.
    with threadpool_limits(1, "blas"):
        for epoch in range(epochs):
            rate = _RATE * min(1, 2 * (1 - epoch / epochs))
            for batch in np.split(random.permutation(rows), range(size, rows, size)):
                step += 1
                scale = rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                for name, slope in zip(weights, gradient(list(weights.values()), batch), strict=True):
                    mean, square = moments[name]
                    mean += 0.1 * (slope - mean)
                    square += 0.001 * (slope * slope - square)
                    weights[name] *= 1 - rate * _WEIGHT_DECAY
                    weights[name] -= scale * mean / (np.sqrt(square) + 1e-9)
