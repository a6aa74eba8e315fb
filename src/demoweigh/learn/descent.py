"""Minibatch gradient descent, as one compiled loop."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np
import optax

from demoweigh.learn.networks import Array

Parameters = TypeVar("Parameters")

OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(eps=1e-6))


class Trainee(NamedTuple, Generic[Parameters]):
    """Parameters with Adam's moments."""

    parameters: Parameters
    moments: Any


def trainee(parameters: Parameters) -> Trainee[Parameters]:
    shapes = jax.eval_shape(OPTIMISER.init, parameters)
    return Trainee(parameters, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))


def descend(
    start: Trainee[Parameters], loss: Callable[[Parameters, Any], Array], batches: Any, rate: Array
) -> tuple[Trainee[Parameters], Array]:
    """One update for each leading row of `batches`. Also returns the mean loss."""

    def update(current: Trainee[Parameters], batch: Any) -> tuple[Trainee[Parameters], Array]:
        value, slopes = jax.value_and_grad(loss)(current.parameters, batch)
        directions, moments = OPTIMISER.update(slopes, current.moments)
        moved = jax.tree.map(lambda x, direction: x - rate * direction, current.parameters, directions)
        return Trainee(moved, moments), value

    end, losses = jax.lax.scan(update, start, batches)
    return end, losses.mean()


def minibatches(rows: int, epochs: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """[epochs × count, rows // count] row numbers, shuffled anew for each epoch."""
    shuffled = [rng.permutation(rows)[: rows // count * count] for _ in range(epochs)]
    return np.array(shuffled, dtype=np.int32).reshape(epochs * count, -1)


def mean_of(values: Array, mask: Array) -> Array:
    """The mean of the [batch] values where `mask` is 1."""
    return (values * mask).sum() / jax.numpy.maximum(mask.sum(), 1.0)
