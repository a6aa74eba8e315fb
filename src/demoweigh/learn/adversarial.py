"""Adversarial imitation. GAIL, weighted GAIL and 2IWIL are this loop with three kinds of weight."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

import jax
import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.envs.atari import score_rows
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.learn.agent import Agent, AgentConfig, Anchor, improve
from demoweigh.learn.cloning import CloningConfig, checked_weights, clone, draw, learnable_steps
from demoweigh.learn.confidence import filled_confidence
from demoweigh.learn.descent import Trainee, descend, mean_of, minibatches, trainee
from demoweigh.learn.discriminator import discriminator_loss, features, imitation_reward, logits
from demoweigh.learn.endings import endings_are_failures, terminal_steps
from demoweigh.learn.experience import Experience, flat
from demoweigh.learn.networks import Array, Mlp
from demoweigh.learn.policy import Policy
from demoweigh.learn.reinforcement import ACTING_ARCHITECTURE, Acting
from demoweigh.learn.screens import Network, ScreenNetwork, hiding, jittered
from demoweigh.learn.shown import Shown
from demoweigh.learn.weighting import WeightingConfig, cut_at_median, log_weight, step_weights

LEAST_FIRST_LOG_SPREAD = -1.5  # a clone of an exact demonstrator must still explore
ANCHOR_BATCH = 128


@dataclass(frozen=True)
class DiscriminatorConfig:
    """Each round makes `epochs` passes over the agent's steps, against as many demonstration steps.

    For a game, `channels` are those of three convolutions, and `motion_only` hides whatever stands still:
    scenery such as a wall of bricks tells how far a game has got, and not how it is being played.
    """

    hidden: tuple[int, ...] = (64, 64)
    epochs: int = 1
    minibatches: int = 8
    learning_rate: float = 1e-3
    smoothness: float = 0.1
    channels: tuple[int, ...] = ()
    motion_only: bool = False


@dataclass(frozen=True)
class AdversarialConfig:
    """`steps` counts the task's steps. `start` is the cloning that gives the first policy.

    `anchor` is the first strength of a weighted cloning loss beside PPO's, which fades to nothing by the end
    unless it is `lasting`.
    `endings` says whether terminating is a failure to `avoid` or something to `imitate`. `constant_reward`
    pays 1 a step and drops the anchor, as a control.
    """

    steps: int = 1_000_000
    start: CloningConfig = field(
        default_factory=lambda: CloningConfig(ACTING_ARCHITECTURE, 4000, learning_rate=5e-3, validation=0.0)
    )
    agent: AgentConfig = field(default_factory=lambda: AgentConfig(learning_rate=1e-5))
    discriminator: DiscriminatorConfig = field(default_factory=DiscriminatorConfig)
    weighting: WeightingConfig = field(default_factory=WeightingConfig)
    anchor: float = 0.1
    lasting: bool = False
    endings: Literal["auto", "avoid", "imitate"] = "auto"
    constant_reward: bool = False


class AdversarialState(NamedTuple):
    agent: Agent
    discriminator: Trainee[Network]
    weights: np.ndarray
    weighings: Array
    steps: Array


class Adversarial(Acting):
    """`prior` is [N] weights, as from an audit; they also weight the cloned start.

    With `learn_weights` this is WGAIL. With `confidence`, [N] and NaN where unlabelled, it is 2IWIL. `start`
    is the clone that the config describes, if it has been trained already.
    """

    state: AdversarialState

    def __init__(
        self,
        demonstrations: Dataset,
        task: Task,
        config: AdversarialConfig,
        seed: int = 0,
        *,
        prior: np.ndarray | None = None,
        learn_weights: bool = False,
        confidence: np.ndarray | None = None,
        start: Policy | None = None,
    ) -> None:
        super().__init__(task, config.agent, seed)
        self.config, self._learn_weights, self._offsets = config, learn_weights, demonstrations.offsets
        self._prior = weights = checked_weights(demonstrations, prior)
        policy = _exploring(start or clone(demonstrations, weights, config.start, seed, task))
        states, actions = learnable_steps(demonstrations, weights, task)
        self.imitates_endings = config.endings == "imitate" or (
            config.endings == "auto" and not endings_are_failures(demonstrations, actions, task, seed)
        )
        ends = terminal_steps(demonstrations, task) * self.imitates_endings
        self._shown = shown = Shown(policy, states, actions, ends)
        rng = stream(seed, "networks")
        network = _first_discriminator(policy, shown.width, task, config.discriminator, rng)
        agent = Agent.create(policy, config.agent, rng)
        if confidence is not None:
            filled = filled_confidence(shown.embedded(), confidence, rng)
            weights = checked_weights(demonstrations, weights * filled)
        self.state = AdversarialState(agent, trainee(network), weights, np.array(0), np.array(0))

    @property
    def weights(self) -> np.ndarray:
        return self.state.weights

    def advance(self) -> dict[str, float]:
        config, state, progress = self.config, self.state, self.steps / self.config.steps
        experience, task_rewards, rng = self._act()

        batches = minibatches(
            task_rewards.size, config.discriminator.epochs, config.discriminator.minibatches, rng
        )
        shown = self._shown.rows(draw(state.weights, batches.size, rng)).reshape(*batches.shape, -1)
        discriminator, rewards, judged = _judge(
            state.discriminator,
            state.agent.policy,
            experience,
            (batches, shown),
            np.float32(state.weights.mean()),
            np.float32(self.imitates_endings),
            config.discriminator,
            config.agent.discount,
        )
        if config.constant_reward:
            rewards = np.ones_like(task_rewards)
        agent, moved = improve(
            state.agent, experience, rewards, config.agent, progress, rng, self._anchor(progress, rng)
        )

        steps = np.array(self.steps + int(experience.real.sum()))
        self.state = state._replace(agent=agent, discriminator=discriminator, steps=steps)
        if self._learn_weights and config.weighting.due(self.steps / config.steps) > state.weighings:
            self._reweigh()
        spread = {"effective_share": state.weights.mean() ** 2 / np.square(state.weights).mean()}
        metrics = {name: float(value) for name, value in (judged | moved | spread).items()}
        return self._scoreboard.record(experience, task_rewards) | metrics

    def _anchor(self, progress: float, rng: np.random.Generator) -> Anchor | None:
        if not self.config.anchor or self.config.constant_reward:
            return None
        updates = self.config.agent.epochs * self.config.agent.minibatches
        rows = draw(self.state.weights, updates * ANCHOR_BATCH, rng).reshape(updates, -1)
        inputs, actions = self._shown.scaled(rows)
        inputs = jittered(inputs, self._shown.policy.state_scale, self.config.start.jitter, rng)
        left = 1.0 if self.config.lasting else 1 - progress
        return Anchor(inputs, actions, self.config.anchor * left**2)

    def _reweigh(self) -> None:
        state, config = self.state, self.config.weighting
        shown, networks = self._shown, (state.discriminator.parameters, state.agent.policy)
        logit, density = shown.over_all(
            lambda steps: _appraise(*networks, shown.rows(steps), *shown.scaled(steps))
        ).T
        if config.cut_logits:
            logit = cut_at_median(logit, self._prior)
        logs = log_weight(logit, density, config.beta, first=not state.weighings)
        self.state = state._replace(
            weights=step_weights(logs, self._prior, self._offsets, config),
            weighings=np.array(config.due(self.steps / self.config.steps)),
        )


def _first_discriminator(
    policy: Policy, width: int, task: Task, config: DiscriminatorConfig, rng: np.random.Generator
) -> Network:
    if not policy.sees_screens:
        return Mlp.create((width, *config.hidden, 1), "tanh", rng, 0.1)
    widths = (*config.hidden, 1 + width - policy.state_dim)
    scale = hiding(policy.state_scale, policy.architecture.score_rows or score_rows(task.spec))
    network = ScreenNetwork.create(scale, config.channels, widths, rng, 0.1)
    return replace(network, motion_only=config.motion_only)


def _exploring(policy: Policy) -> Policy:
    log_spread = np.maximum(policy.learned.log_spread, LEAST_FIRST_LOG_SPREAD)
    return policy.having(replace(policy.learned, log_spread=log_spread))


@partial(jax.jit, static_argnames=("config", "discount"))
def _judge(
    discriminator: Trainee[Network],
    policy: Policy,
    experience: Experience,
    batches: tuple[Array, Array],
    mass: Array,
    imitates_endings: Array,
    config: DiscriminatorConfig,
    discount: float,
) -> tuple[Trainee[Network], Array, dict[str, Array]]:
    """Train the discriminator on a round, and have it pay for each of the round's steps."""
    ends, real = flat(experience.terminated) * imitates_endings, flat(experience.real)
    rows = features(policy, flat(experience.states[:-1]), flat(experience.sent), ends)

    def loss(network: Network, batch: tuple[Array, Array]) -> Array:
        own, shown = batch
        return discriminator_loss(network, rows[own], real[own], shown, mass, config.smoothness)

    discriminator, mean_loss = descend(discriminator, loss, batches, config.learning_rate)
    rewards = imitation_reward(logits(discriminator.parameters, rows), ends, discount)
    metrics = {"discriminator_loss": mean_loss, "imitation_reward": mean_of(rewards, real)}
    return discriminator, rewards.reshape(experience.real.shape), metrics


@jax.jit
def _appraise(network: Network, policy: Policy, rows: Array, inputs: Array, actions: Array) -> Array:
    """[steps, 2]: each step's logit, and the policy's log density for it in the actions' own units."""
    stretch = jax.numpy.log(policy.action_scale.spread).sum()
    return jax.numpy.stack([logits(network, rows), policy.log_density(inputs, actions) - stretch], axis=1)
