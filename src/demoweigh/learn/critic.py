"""The value of a state, and the advantage of an action."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from demoweigh.learn.descent import Trainee, descend, mean_of, trainee
from demoweigh.learn.networks import Array, Mlp, Scale


class Moments(NamedTuple):
    """The running mean and variance of each column."""

    rows: Array
    mean: Array
    variance: Array

    @classmethod
    def empty(cls, width: int) -> "Moments":
        return cls(np.float32(0), np.zeros(width, np.float32), np.ones(width, np.float32))

    def including(self, values: Array, mask: Array) -> "Moments":
        """With those of the [batch, width] values where `mask` is 1."""
        rows = jnp.maximum(self.rows + mask.sum(), 1.0)
        mean = self.mean + mask @ (values - self.mean) / rows
        old_squares = self.rows * (self.variance + jnp.square(self.mean - mean))
        return Moments(rows, mean, (old_squares + mask @ jnp.square(values - mean)) / rows)

    @property
    def scale(self) -> Scale:
        return Scale(self.mean, jnp.where(self.variance > 1e-10, jnp.sqrt(self.variance), 1.0))


class Critic(NamedTuple):
    """The network predicts standardised returns, so the size of the rewards does not matter."""

    network: Trainee[Mlp]
    returns: Moments

    @classmethod
    def create(cls, inputs: int, hidden: tuple[int, ...], rng: np.random.Generator) -> "Critic":
        return cls(trainee(Mlp.create((inputs, *hidden, 1), "tanh", rng, 0.1)), Moments.empty(1))

    def values(self, inputs: Array) -> Array:
        return self.returns.scale.undo(self.network.parameters(inputs))[..., 0]

    def fitted(
        self, inputs: Array, targets: Array, real: Array, batches: Array, rate: float
    ) -> tuple["Critic", Array]:
        returns = self.returns.including(targets[:, None], real)
        scaled = returns.scale.apply(targets)

        def loss(network: Mlp, rows: Array) -> Array:
            return error(network, inputs[rows], scaled[rows], real[rows])

        network, mean_loss = descend(self.network, loss, batches, rate)
        return Critic(network, returns), mean_loss


def error(network: Mlp, inputs: Array, scaled_targets: Array, real: Array) -> Array:
    return mean_of(jnp.square(network(inputs)[:, 0] - scaled_targets), real)


def advantages(
    rewards: Array, values: Array, terminated: Array, truncated: Array, discount: float, trace_decay: float
) -> Array:
    """Generalised advantage estimates. `values` is [length + 1, ...] and the rest are [length, ...].

    A terminal state is worth nothing. A time-out keeps the value of its last state, and only cuts the trace.
    """
    errors = rewards + discount * jnp.where(terminated, 0.0, values[1:]) - values[:-1]
    carried = jnp.where(jnp.logical_or(terminated, truncated), 0.0, discount * trace_decay)

    def back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = step[0] + step[1] * later
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros_like(errors[0]), (errors, carried), reverse=True)[1]
