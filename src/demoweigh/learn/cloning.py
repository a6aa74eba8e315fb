"""Behaviour cloning with a weight for every step.

Steps are drawn in proportion to their weights, so no arithmetic is spent on steps that count for little.
Batches are gathered in NumPy and sent a chunk at a time. The compiled program therefore depends on the
network and the batch size alone, and serves data sets of any size.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from demoweigh.data.dataset import Dataset
from demoweigh.data.frames import Stacks
from demoweigh.envs import atari
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.errors import InputError
from demoweigh.learn.networks import Array, Scale
from demoweigh.learn.policy import Architecture, Policy
from demoweigh.learn.screens import hiding, jittered, screen_scale

CHUNK = 250  # updates between two looks at the losses
SCREEN_PART = 10  # updates whose frames are gathered at once
LARGEST_VALUE = 1e30
MOST_CHOICES = 10_000
VALIDATION_STEPS = 4096
ADAM = optax.scale_by_adam()


@dataclass(frozen=True)
class CloningConfig:
    """`steps` counts gradient updates. `validation` is the share of episodes held out, rounded down.

    `weight_decay` is AdamW's. `jitter` is how many pixels the things in a game's frames may be moved.
    """

    architecture: Architecture = field(default_factory=Architecture)
    steps: int = 10_000
    batch_size: int = 256
    learning_rate: float = 2e-3
    cosine_decay: bool = True
    validation: float = 0.1
    weight_decay: float = 0.0
    jitter: int = 0


class CloningState(NamedTuple):
    policy: Policy
    moments: Any
    steps: Array


class Cloning:
    """Training in progress: call `advance` until `steps` reaches the config's.

    `weights` is [N] in source order. `task` gives the action bounds, which otherwise are those of the data.
    """

    def __init__(
        self,
        dataset: Dataset,
        weights: np.ndarray | None = None,
        config: CloningConfig | None = None,
        seed: int = 0,
        task: Task | None = None,
    ) -> None:
        self.config, self._seed = config or CloningConfig(), seed
        self.weights = weights = checked_weights(dataset, weights)
        states, actions = learnable_steps(dataset, weights, task)
        self.held_out = held_out_episodes(dataset, weights, self.config.validation, stream(seed, "split"))
        validating = self.held_out[dataset.episode_of_step]
        self._trained_on = np.where(validating, 0.0, weights)
        policy = _first_policy(
            dataset, states, actions, self._trained_on, self.config.architecture, seed, task
        )
        self.state = CloningState(policy, ADAM.init(policy.learned), np.array(0))
        self._columns = policy.inputs(states), policy.action_scale.apply(actions)
        self._part = SCREEN_PART if policy.sees_screens else CHUNK
        self._validation = None
        if validating.any():
            count = VALIDATION_STEPS // 8 if policy.sees_screens else VALIDATION_STEPS
            self._validation = self._steps(draw(weights * validating, count, stream(seed, "check")))

    @property
    def steps(self) -> int:
        return int(self.state.steps)

    @property
    def policy(self) -> Policy:
        return self.state.policy.on_host()

    def advance(self) -> dict[str, float]:
        """Make one chunk of updates, and return the losses."""
        config, done = self.config, self.steps
        count = min(CHUNK, config.steps - done)
        rng = stream(self._seed, "batches", done)
        drawn = draw(self._trained_on, CHUNK * config.batch_size, rng)
        progress = (done + np.arange(CHUNK)) / config.steps * config.cosine_decay
        rates = (config.learning_rate * 0.5 * (1 + np.cos(np.pi * progress))).astype(np.float32)
        (policy, moments, _), total = self.state, 0.0
        for first in range(0, count, self._part):
            part, updates = slice(first, first + self._part), min(self._part, count - first)
            inputs, actions = self._steps(drawn.reshape(CHUNK, -1)[part])
            batches = jittered(inputs, policy.state_scale, config.jitter, rng), actions
            policy, moments, loss = _descend(
                policy, moments, batches, rates[part], updates, config.weight_decay
            )
            total += float(loss)
        self.state = CloningState(policy, moments, np.array(done + count))
        if self._validation is None:
            return {"loss": total / count}
        return {"loss": total / count, "validation_loss": float(_loss(policy, *self._validation))}

    def _steps(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(column.take(rows, axis=0) for column in self._columns)


def clone(
    dataset: Dataset,
    weights: np.ndarray | None = None,
    config: CloningConfig | None = None,
    seed: int = 0,
    task: Task | None = None,
) -> Policy:
    """Train to the end in memory, and return the last policy."""
    cloning = Cloning(dataset, weights, config, seed, task)
    while cloning.steps < cloning.config.steps:
        cloning.advance()
    return cloning.policy


def draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` shuffled positions, each as often as its weight deserves, give or take one."""
    edges = np.cumsum(weights)
    points = (np.arange(count) + rng.random()) * (edges[-1] / count)
    return rng.permutation(np.searchsorted(edges[:-1], points, side="right"))


def learnable_steps(dataset: Dataset, weights: np.ndarray, task: Task | None) -> tuple[Any, np.ndarray]:
    """The states, and the actions as the task would have carried them out, in float32. A game's are `Stacks`.

    A step of weight 0 may hold anything. It is given the values of the weightiest step, to keep sums finite.
    """
    is_game = task is not None and task.is_game
    if not (dataset.state_dim or is_game) or not dataset.action_dim:
        raise InputError(
            f"{dataset.name} needs both states and actions. Name them with --state and --action. "
            "Images can be learned from only in Atari games."
        )
    rows = np.where(weights > 0, np.arange(dataset.steps), weights.argmax())
    states, actions = dataset.states[rows], dataset.actions[rows]
    for name, values in (("state", states), ("action", actions)):
        sound = (np.abs(values) < LARGEST_VALUE).all(axis=1)
        if len(broken := np.flatnonzero(~sound & (weights > 0))):
            episode = dataset.episode_of_step[broken[0]]
            raise InputError(
                f"In {dataset.name}, step {broken[0] - dataset.offsets[episode]} of episode "
                f"{dataset.ids[episode]} has a missing or absurdly large {name} value. Run demoweigh audit, "
                "and pass its folder as --weights to train without such steps."
            )
    if task:
        task.refuse_misfit(dataset, actions)
        actions = task.clip(actions)
    learnable = Stacks(dataset, atari.DEPTH, atari.FRAME) if is_game else states.astype(np.float32)
    return learnable, actions.astype(np.float32)


def checked_weights(dataset: Dataset, weights: np.ndarray | None) -> np.ndarray:
    values = np.ones(dataset.steps) if weights is None else np.asarray(weights, dtype=np.float64)
    if values.shape != (dataset.steps,):
        raise InputError(f"{dataset.steps} steps need one weight each, not {values.shape}.")
    if not np.isfinite(values).all() or (values < 0).any() or not values.any():
        raise InputError("Weights must be finite, not negative, and not all zero.")
    return values / values.mean()


def held_out_episodes(
    dataset: Dataset, weights: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """[episodes] mask. It takes at most twice its share of the weight, which a few episodes may hold."""
    mass = np.add.reduceat(weights, dataset.offsets[:-1])
    order = rng.permutation(np.flatnonzero(mass))
    chosen = order[: int(share * len(order))]
    chosen = chosen[np.cumsum(mass[chosen]) <= min(2 * share, 0.9) * mass.sum()]
    return np.isin(np.arange(len(dataset)), chosen)


def _first_policy(
    dataset: Dataset,
    states: Any,
    actions: np.ndarray,
    weights: np.ndarray,
    architecture: Architecture,
    seed: int,
    task: Task | None,
) -> Policy:
    discrete = task.discrete if task else dataset.discrete and dataset.action_dim == 1
    bounds = task.bounds if task else (actions.min(axis=0), actions.max(axis=0))
    if discrete and bounds[1][0] - bounds[0][0] >= MOST_CHOICES:
        raise InputError(f"{dataset.name} has over {MOST_CHOICES:,} discrete actions. Store them as floats.")

    def scale(values: Any) -> Scale:
        if isinstance(values, Stacks) and task:
            score = architecture.score_rows or atari.score_rows(task.spec)
            return hiding(screen_scale(values), score) if architecture.normalise else screen_scale()
        return Scale.fit(values, weights) if architecture.normalise else Scale.identity(values.shape[1])

    return Policy.create(
        architecture, scale(states), scale(actions), bounds, discrete, stream(seed, "policy")
    )


@jax.jit
def _loss(policy: Policy, inputs: Array, actions: Array) -> Array:
    return -policy.log_density(inputs, actions).mean()


@partial(jax.jit, static_argnames="decay")
def _descend(
    policy: Policy, moments: Any, batches: Any, rates: Array, count: int, decay: float
) -> tuple[Any, ...]:
    def update(index: Array, carried: tuple[Any, ...]) -> tuple[Any, ...]:
        learned, moments, total = carried
        batch = [column[index] for column in batches]
        loss, slopes = jax.value_and_grad(lambda x: _loss(policy.having(x), *batch))(learned)
        directions, moments = ADAM.update(slopes, moments)
        if decay:  # of what gradients reach, which a network's scaling of its pixels is not
            directions = jax.tree.map(lambda x, d: d + decay * x * (d != 0), learned, directions)
        return jax.tree.map(lambda x, d: x - rates[index] * d, learned, directions), moments, total + loss

    learned, moments, total = jax.lax.fori_loop(0, count, update, (policy.learned, moments, 0.0))
    return policy.having(learned), moments, total
