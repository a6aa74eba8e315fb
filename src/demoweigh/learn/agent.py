"""One round of policy improvement, whichever reward drives it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from demoweigh.learn.critic import Critic, advantages, error
from demoweigh.learn.descent import Trainee, descend, mean_of, minibatches, trainee
from demoweigh.learn.experience import Experience, flat
from demoweigh.learn.networks import Array
from demoweigh.learn.policy import Learned, Policy
from demoweigh.learn.policy_steps import Samples, clipped_loss, divergence, trust_region_step

RATE_RANGE = (1e-6, 3e-3)
MEASURED_SCREENS = 128  # enough to judge how far a round moved the policy


@dataclass(frozen=True)
class AgentConfig:
    """A round is `length` steps in each of `copies` copies of the task.

    `divergence` is the KL divergence by which a round should move the policy. TRPO keeps within it. PPO
    starts at `learning_rate`, and raises or lowers the rate to meet it. With `anneal` it falls to a twentieth
    by the end of the run, so that the last policy is a settled one. At 0, PPO's rate stays fixed.

    `entropy` is PPO's bonus for it. A game's critic reads the policy's last hidden layer, and `critic_pull`
    is the weight with which its error also trains that layer.
    """

    policy_step: Literal["ppo", "trpo"] = "ppo"
    copies: int = 32
    length: int = 128
    epochs: int = 5
    minibatches: int = 8
    discount: float = 0.99
    trace_decay: float = 0.95
    divergence: float = 0.02
    anneal: bool = True
    clip: float = 0.2
    learning_rate: float = 3e-4
    critic_hidden: tuple[int, ...] = (64, 64)
    critic_rate: float = 1e-3
    entropy: float = 0.0
    critic_pull: float = 0.0


class Agent(NamedTuple):
    policy: Policy
    moments: Any
    rate: Array
    critic: Critic

    @classmethod
    def create(cls, policy: Policy, config: AgentConfig, rng: np.random.Generator) -> "Agent":
        width = policy.respond(np.zeros((config.copies, policy.state_dim), policy.state_type))[0].shape[1]
        critic = Critic.create(width, config.critic_hidden, rng)
        return cls(policy, trainee(policy.learned).moments, np.float32(config.learning_rate), critic)


class Anchor(NamedTuple):
    """Demonstration steps for PPO to clone as it goes: [updates, batch, width], scaled."""

    inputs: Array
    actions: Array
    strength: Array


def improve(
    agent: Agent,
    experience: Experience,
    rewards: Array,
    config: AgentConfig,
    progress: float,
    rng: np.random.Generator,
    anchor: Anchor | None = None,
) -> tuple[Agent, dict[str, Array]]:
    """Fit the critic and move the policy. `rewards` is [length, copies]; `progress` runs from 0 to 1."""
    batches = minibatches(rewards.size, config.epochs, config.minibatches, rng)
    limit = config.divergence * (max(1 - progress, 0.05) if config.anneal else 1.0)
    gains, targets = _assess(agent.critic, experience, rewards, config)
    # Small networks cannot keep two cores busy, so the critic learns beside a policy that does not read it.
    with ThreadPoolExecutor(1) as helper:
        fitting = helper.submit(
            lambda: jax.block_until_ready(_fit(agent.critic, experience, targets, batches, config))
        )
        if config.critic_pull:
            agent = agent._replace(critic=fitting.result()[0])
        moved, metrics = jax.block_until_ready(
            _move(agent, experience, gains, targets, batches, limit, anchor, config)
        )
    critic, critic_loss = fitting.result()
    return moved._replace(critic=critic), {"critic_loss": critic_loss, **metrics}


@partial(jax.jit, static_argnames="config")
def _assess(
    critic: Critic, experience: Experience, rewards: Array, config: AgentConfig
) -> tuple[Array, Array]:
    """Each step's advantage, and the value that the critic should learn for its state."""
    values = critic.values(flat(experience.embeddings)).reshape(experience.embeddings.shape[:2])
    ends = experience.terminated, experience.truncated
    gains = flat(advantages(rewards, values, *ends, config.discount, config.trace_decay))
    return gains, gains + flat(values[:-1])


@partial(jax.jit, static_argnames="config")
def _fit(
    critic: Critic, experience: Experience, targets: Array, batches: Array, config: AgentConfig
) -> tuple[Critic, Array]:
    embeddings, real = flat(experience.embeddings[:-1]), flat(experience.real)
    return critic.fitted(embeddings, targets, real, batches, config.critic_rate)


@partial(jax.jit, static_argnames="config")
def _move(
    agent: Agent,
    experience: Experience,
    gains: Array,
    targets: Array,
    batches: Array,
    limit: Array,
    anchor: Anchor | None,
    config: AgentConfig,
) -> tuple[Agent, dict[str, Array]]:
    policy, critic, real = agent.policy, agent.critic, flat(experience.real)
    gains -= mean_of(gains, real)
    gains /= jnp.sqrt(mean_of(jnp.square(gains), real)) + 1e-8
    inputs, outputs = policy.inputs(flat(experience.states[:-1])), flat(experience.outputs)
    samples = Samples(
        inputs, outputs, flat(experience.drawn), gains, critic.returns.scale.apply(targets), real
    )
    if config.policy_step == "trpo":
        learned, moments = trust_region_step(policy, samples, limit), agent.moments
    else:
        learned, moments = _proximal_steps(agent, samples, batches, anchor, config)

    if policy.sees_screens:
        samples = _some(samples, batches[0, :MEASURED_SCREENS])
    moved, rate = divergence(policy.having(learned), samples), agent.rate
    if config.divergence:
        rate = jnp.clip(rate * jnp.clip((limit / (moved + 1e-12)) ** 0.25, 0.5, 1.25), *RATE_RANGE)
    entropy = mean_of(policy.head.entropy(outputs), real)  # type: ignore[union-attr]
    return Agent(policy.having(learned), moments, rate, critic), {"divergence": moved, "entropy": entropy}


def _some(samples: Samples, rows: Array) -> Samples:
    return jax.tree.map(lambda column: column[rows], samples)


def _proximal_steps(
    agent: Agent, samples: Samples, batches: Array, anchor: Anchor | None, config: AgentConfig
) -> Trainee[Learned]:
    def loss(learned: Learned, batch: tuple[Array, Array]) -> Array:
        (rows, update), policy = batch, agent.policy.having(learned)
        some = _some(samples, rows)
        embedding, outputs = policy.respond(some.inputs)
        value = clipped_loss(policy.head, outputs, some, config.clip)
        if config.entropy:
            value -= config.entropy * mean_of(policy.head.entropy(outputs), some.real)  # type: ignore[union-attr]
        if config.critic_pull:
            value += config.critic_pull * error(
                agent.critic.network.parameters, embedding, some.targets, some.real
            )
        if anchor is None:
            return value
        return (
            value - anchor.strength * policy.log_density(anchor.inputs[update], anchor.actions[update]).mean()
        )

    start = Trainee(agent.policy.learned, agent.moments)
    return descend(start, loss, (batches, jnp.arange(len(batches))), agent.rate)[0]
