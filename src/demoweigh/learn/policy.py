"""A policy: a network, the distribution that it outputs, and the scaling on both sides of it."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from jax.tree_util import register_dataclass
from numpy.typing import ArrayLike

from demoweigh.envs.rollouts import Actor
from demoweigh.errors import InputError
from demoweigh.learn.heads import Categorical, Gaussian, Head, HeadName, Mixture, SquaredError
from demoweigh.learn.networks import Activation, Array, Mlp, Scale


@dataclass(frozen=True)
class Architecture:
    """Discrete actions always get the categorical head.

    `spread_from_state` has the network output a Gaussian's standard deviation, which otherwise is one learned
    number an action. `squash` puts a tanh on the squared-error head. `normalise` standardises states and
    actions by the demonstrations.
    """

    hidden: tuple[int, ...] = (256, 256)
    activation: Activation = "relu"
    head: HeadName = "mse"
    components: int = 5
    spread_from_state: bool = False
    squash: bool = False
    normalise: bool = True


@register_dataclass
@dataclass(frozen=True, eq=False)
class Learned:
    """What gradients change. `log_spread` is empty unless the head is a Gaussian of one spread."""

    network: Mlp
    log_spread: Array


@register_dataclass
@dataclass(frozen=True, eq=False)
class Policy:
    """Call it with a raw observation, or a batch of them, for the likeliest action within the bounds."""

    learned: Learned
    state_scale: Scale
    action_scale: Scale
    low: Array
    high: Array
    architecture: Architecture = field(metadata={"static": True})
    head: Head = field(metadata={"static": True})

    @classmethod
    def create(
        cls,
        architecture: Architecture,
        state_scale: Scale,
        action_scale: Scale,
        bounds: tuple[np.ndarray, np.ndarray],
        discrete: bool,
        rng: np.random.Generator,
    ) -> "Policy":
        low, high = (np.asarray(bound, dtype=np.float32) for bound in bounds)
        if discrete:
            head: Head = Categorical(int(high[0] - low[0]) + 1)
            action_scale = Scale.of(low, np.ones(1))
        else:
            head = _continuous_head(architecture, len(low))
        shared = len(low) if isinstance(head, Gaussian) and not architecture.spread_from_state else 0
        widths = (len(state_scale.centre), *architecture.hidden, head.width - shared)
        # A mixture's components must start apart, or they stay together.
        network = Mlp.create(widths, architecture.activation, rng, 1.0 if isinstance(head, Mixture) else 0.01)
        learned = Learned(network, np.zeros(shared, dtype=np.float32))
        return cls(learned, state_scale, action_scale, low, high, architecture, head)

    @property
    def state_dim(self) -> int:
        return len(self.state_scale.centre)

    @property
    def action_dim(self) -> int:
        return len(self.low)

    @property
    def discrete(self) -> bool:
        return isinstance(self.head, Categorical)

    def having(self, learned: Learned) -> "Policy":
        return replace(self, learned=learned)

    def on_host(self) -> "Policy":
        """The same policy in NumPy arrays, as acting needs."""
        return jax.tree.map(np.asarray, self)

    def inputs(self, states: Array) -> Array:
        """Raw states, scaled as this policy and every network trained beside it sees them."""
        return self.state_scale.bounded(states) if self.architecture.normalise else states

    def outputs(self, inputs: Array) -> Array:
        xp, log_spread = inputs.__array_namespace__(), self.learned.log_spread
        outputs = self.learned.network(inputs)
        if self.architecture.squash and isinstance(self.head, SquaredError):
            return xp.tanh(outputs)
        if not len(log_spread):
            return outputs
        return xp.concatenate([outputs, xp.zeros_like(outputs) + log_spread], axis=-1)

    def log_density(self, inputs: Array, scaled_actions: Array) -> Array:
        return self.head.log_density(self.outputs(inputs), scaled_actions)

    def __call__(self, observation: ArrayLike, rng: np.random.Generator | None = None) -> Any:
        """With `rng`, the action is drawn from the policy's distribution. A discrete action is an integer."""
        states = np.asarray(observation, dtype=np.float32)
        if states.shape[-1:] != (self.state_dim,):
            raise InputError(f"The policy takes {self.state_dim} state values, not shape {states.shape}.")
        outputs = self.outputs(self.inputs(states.reshape(-1, self.state_dim)))
        scaled = self.head.mode(outputs) if rng is None else self.head.sample(outputs, rng)
        actions = np.minimum(np.maximum(self.action_scale.undo(scaled), self.low), self.high)
        if self.discrete:
            return actions.astype(np.int64).reshape(states.shape[:-1])[()]
        return actions.reshape(*states.shape[:-1], -1)

    def sampling(self, rng: np.random.Generator) -> Actor:
        return lambda states: self(states, rng)


def _continuous_head(architecture: Architecture, action_dim: int) -> Head:
    match architecture.head:
        case "mse":
            return SquaredError(action_dim)
        case "gaussian":
            return Gaussian(action_dim)
        case "mixture":
            return Mixture(action_dim, architecture.components)
    raise InputError(f"Continuous actions need the mse, gaussian or mixture head, not {architecture.head}.")
