"""The distributions over actions that a network's outputs can stand for.

`outputs` is [batch, width] and `actions` is [batch, action_dim], in scaled units. `log_density`, `entropy`
and `divergence` give [batch] and are for training, in JAX. `mode` and `sample` are for acting, in NumPy.
"""

import math
from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np

from demoweigh.learn.networks import Array

HeadName = Literal["mse", "gaussian", "mixture", "categorical"]

LOG_SPREAD_RANGE = (-5.0, 2.0)
HALF_LOG_TAU = 0.5 * math.log(math.tau)


@dataclass(frozen=True)
class SquaredError:
    """The action itself: a Gaussian of fixed spread, whose log density is the negative squared error."""

    action_dim: int

    @property
    def width(self) -> int:
        return self.action_dim

    def log_density(self, outputs: Array, actions: Array) -> Array:
        return -jnp.square(outputs - actions).mean(-1)

    def mode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def sample(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return outputs


@dataclass(frozen=True)
class Gaussian:
    """Means, then log standard deviations."""

    action_dim: int

    @property
    def width(self) -> int:
        return 2 * self.action_dim

    def _split(self, outputs: Array) -> tuple[Array, Array]:
        xp, (low, high) = outputs.__array_namespace__(), LOG_SPREAD_RANGE
        means, log_spreads = outputs[..., : self.action_dim], outputs[..., self.action_dim :]
        return means, xp.minimum(xp.maximum(log_spreads, low), high)

    def log_density(self, outputs: Array, actions: Array) -> Array:
        mean, log_spread = self._split(outputs)
        return -(0.5 * jnp.square((actions - mean) * jnp.exp(-log_spread)) + log_spread + HALF_LOG_TAU).sum(
            -1
        )

    def entropy(self, outputs: Array) -> Array:
        return (self._split(outputs)[1] + HALF_LOG_TAU + 0.5).sum(-1)

    def divergence(self, old: Array, new: Array) -> Array:
        """KL(old ‖ new)."""
        (old_mean, old_log), (new_mean, new_log) = self._split(old), self._split(new)
        misfit = (jnp.exp(2 * old_log) + jnp.square(old_mean - new_mean)) * jnp.exp(-2 * new_log)
        return (new_log - old_log + 0.5 * misfit - 0.5).sum(-1)

    def mode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[..., : self.action_dim]

    def sample(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        mean, log_spread = self._split(outputs)
        return mean + np.exp(log_spread) * rng.standard_normal(mean.shape, dtype=np.float32)


@dataclass(frozen=True)
class Mixture:
    """For each component, a logit and then the outputs of a `Gaussian`."""

    action_dim: int
    components: int

    @property
    def width(self) -> int:
        return self.components * (1 + 2 * self.action_dim)

    def _split(self, outputs: Array) -> tuple[Array, Array]:
        parts = outputs.reshape(len(outputs), self.components, -1)
        return parts[..., 0], parts[..., 1:]

    def log_density(self, outputs: Array, actions: Array) -> Array:
        logits, parts = self._split(outputs)
        each = Gaussian(self.action_dim).log_density(parts, actions[:, None])
        return jax.nn.logsumexp(jax.nn.log_softmax(logits) + each, axis=-1)

    def mode(self, outputs: np.ndarray) -> np.ndarray:
        """The mean of the likeliest component. The mixture's own mean may be an action that nobody took."""
        logits, parts = self._split(outputs)
        return Gaussian(self.action_dim).mode(parts[np.arange(len(parts)), logits.argmax(-1)])

    def sample(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        logits, parts = self._split(outputs)
        chosen = Categorical(self.components).sample(logits, rng)[:, 0]
        return Gaussian(self.action_dim).sample(parts[np.arange(len(parts)), chosen], rng)


@dataclass(frozen=True)
class Categorical:
    """A logit for each choice. An action is the choice's number, from 0."""

    choices: int

    @property
    def width(self) -> int:
        return self.choices

    def log_density(self, outputs: Array, actions: Array) -> Array:
        return (jax.nn.log_softmax(outputs) * jax.nn.one_hot(actions[:, 0].astype(int), self.choices)).sum(-1)

    def entropy(self, outputs: Array) -> Array:
        return -(jax.nn.softmax(outputs) * jax.nn.log_softmax(outputs)).sum(-1)

    def divergence(self, old: Array, new: Array) -> Array:
        """KL(old ‖ new)."""
        return (jax.nn.softmax(old) * (jax.nn.log_softmax(old) - jax.nn.log_softmax(new))).sum(-1)

    def mode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(-1, keepdims=True)

    def sample(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.mode(outputs + rng.gumbel(size=outputs.shape))


Head = SquaredError | Gaussian | Mixture | Categorical
