"""A policy: a network, the distribution that it outputs, and the scaling on both sides of it."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from jax.tree_util import register_dataclass
from numpy.typing import ArrayLike

from demoweigh.envs.atari import DEPTH, PIXELS, SIDE
from demoweigh.envs.rollouts import Actor
from demoweigh.errors import InputError
from demoweigh.learn.heads import Categorical, Gaussian, Head, HeadName, Mixture, SquaredError
from demoweigh.learn.networks import Activation, Array, Mlp, Scale
from demoweigh.learn.screens import Network, ScreenNetwork


@dataclass(frozen=True)
class Architecture:
    """Discrete actions always get the categorical head.

    `spread_from_state` has the network output a Gaussian's standard deviation, which otherwise is one learned
    number an action. `squash` puts a tanh on the squared-error head. `normalise` standardises states and
    actions by the demonstrations. `channels` are those of the three convolutions that read a game's frames.
    `score_rows` replaces the first and the past-the-last row that are known to show its score.
    """

    hidden: tuple[int, ...] = (256, 256)
    activation: Activation = "relu"
    head: HeadName = "mse"
    components: int = 5
    spread_from_state: bool = False
    squash: bool = False
    normalise: bool = True
    channels: tuple[int, ...] = ()
    score_rows: tuple[int, ...] = ()


@register_dataclass
@dataclass(frozen=True, eq=False)
class Learned:
    """What gradients change. `log_spread` is empty unless the head is a Gaussian of one spread."""

    network: Network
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
        last_gain = 1.0 if isinstance(head, Mixture) else 0.01
        network: Network
        if architecture.channels:
            network = ScreenNetwork.create(state_scale, architecture.channels, widths[1:], rng, last_gain)
        else:
            network = Mlp.create(widths, architecture.activation, rng, last_gain)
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

    @property
    def sees_screens(self) -> bool:
        return bool(self.architecture.channels)

    @property
    def state_type(self) -> type:
        return np.uint8 if self.sees_screens else np.float32

    def having(self, learned: Learned) -> "Policy":
        return replace(self, learned=learned)

    def on_host(self) -> "Policy":
        """The same policy in NumPy arrays, as acting needs. A screen network stays where JAX runs it."""
        return jax.tree.map(
            lambda part: jax.device_put(part) if isinstance(part, ScreenNetwork) else np.asarray(part),
            self,
            is_leaf=lambda part: isinstance(part, ScreenNetwork),
        )

    def inputs(self, states: Array) -> Array:
        """Raw states, scaled as this policy and every network trained beside it sees them.

        Frames stay bytes, and their network scales them.
        """
        scaled = self.architecture.normalise and not self.sees_screens
        return self.state_scale.bounded(states) if scaled else states

    def respond(self, inputs: Array) -> tuple[Array, Array]:
        """The embedding that a critic reads, and the head's outputs, in the kind of array that was given."""
        xp, log_spread = inputs.__array_namespace__(), self.learned.log_spread
        embedding, outputs = map(xp.asarray, self.learned.network.respond(inputs))
        if self.architecture.squash and isinstance(self.head, SquaredError):
            outputs = xp.tanh(outputs)
        elif len(log_spread):
            outputs = xp.concatenate([outputs, xp.zeros_like(outputs) + log_spread], axis=-1)
        return embedding, outputs

    def outputs(self, inputs: Array) -> Array:
        return self.respond(inputs)[1]

    def log_density(self, inputs: Array, scaled_actions: Array) -> Array:
        return self.head.log_density(self.outputs(inputs), scaled_actions)

    def __call__(self, observation: ArrayLike, rng: np.random.Generator | None = None) -> Any:
        """With `rng`, the action is drawn from the policy's distribution. A discrete action is an integer."""
        states = _stacks(observation) if self.sees_screens else np.asarray(observation, dtype=np.float32)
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


def _stacks(observation: ArrayLike) -> np.ndarray:
    frames, shape = np.asarray(observation), (DEPTH, SIDE, SIDE)
    if frames.dtype != np.uint8 or (frames.shape[-3:] != shape and frames.shape[-1:] != (PIXELS,)):
        raise InputError(
            f"The policy takes uint8 frames of shape {shape}, not {frames.dtype} {frames.shape}."
        )
    return frames.reshape(*frames.shape[:-3], -1) if frames.shape[-3:] == shape else frames


def _continuous_head(architecture: Architecture, action_dim: int) -> Head:
    match architecture.head:
        case "mse":
            return SquaredError(action_dim)
        case "gaussian":
            return Gaussian(action_dim)
        case "mixture":
            return Mixture(action_dim, architecture.components)
    raise InputError(f"Continuous actions need the mse, gaussian or mixture head, not {architecture.head}.")
