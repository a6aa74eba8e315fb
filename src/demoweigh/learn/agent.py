"""One round of policy improvement, whichever reward drives it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from demoweigh.learn.critic import Critic, advantages
from demoweigh.learn.descent import Trainee, descend, mean_of, minibatches, trainee
from demoweigh.learn.experience import Experience, flat
from demoweigh.learn.networks import Array
from demoweigh.learn.policy import Learned, Policy
from demoweigh.learn.policy_steps import Samples, clipped_loss, divergence, trust_region_step

RATE_RANGE = (1e-6, 3e-3)


@dataclass(frozen=True)
class AgentConfig:
    """A round is `length` steps in each of `copies` copies of the task.

    `divergence` is the KL divergence by which a round should move the policy. TRPO keeps within it. PPO
    starts at `learning_rate`, and raises or lowers the rate to meet it. With `anneal` it falls to a twentieth
    by the end of the run, so that the last policy is a settled one.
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


class Agent(NamedTuple):
    policy: Policy
    moments: Any
    rate: Array
    critic: Critic

    @classmethod
    def create(cls, policy: Policy, config: AgentConfig, rng: np.random.Generator) -> "Agent":
        critic = Critic.create(policy.state_dim, config.critic_hidden, rng)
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
    return _improve(agent, experience, rewards, batches, limit, anchor, config)


@partial(jax.jit, static_argnames="config")
def _improve(
    agent: Agent,
    experience: Experience,
    rewards: Array,
    batches: Array,
    limit: Array,
    anchor: Anchor | None,
    config: AgentConfig,
) -> tuple[Agent, dict[str, Array]]:
    policy, real = agent.policy, flat(experience.real)
    inputs = policy.inputs(experience.states)
    values = agent.critic.values(flat(inputs)).reshape(inputs.shape[:2])
    ends = experience.terminated, experience.truncated
    gains = flat(advantages(rewards, values, *ends, config.discount, config.trace_decay))
    inputs, drawn, targets = flat(inputs[:-1]), flat(experience.drawn), gains + flat(values[:-1])
    critic, critic_loss = agent.critic.fitted(inputs, targets, real, batches, config.critic_rate)

    gains -= mean_of(gains, real)
    gains /= jnp.sqrt(mean_of(jnp.square(gains), real)) + 1e-8
    samples = Samples(inputs, drawn, policy.log_density(inputs, drawn), gains, real)
    if config.policy_step == "trpo":
        learned, moments = trust_region_step(policy, samples, limit), agent.moments
    else:
        learned, moments = _proximal_steps(agent, samples, batches, anchor, config.clip)

    moved = divergence(policy, policy.having(learned), samples)
    rate = jnp.clip(agent.rate * jnp.clip((limit / (moved + 1e-12)) ** 0.25, 0.5, 1.25), *RATE_RANGE)
    entropy = mean_of(policy.head.entropy(policy.outputs(inputs)), real)  # type: ignore[union-attr]
    metrics = {"critic_loss": critic_loss, "divergence": moved, "entropy": entropy}
    return Agent(policy.having(learned), moments, rate, critic), metrics


def _proximal_steps(
    agent: Agent, samples: Samples, batches: Array, anchor: Anchor | None, clip: float
) -> Trainee[Learned]:
    def loss(learned: Learned, batch: tuple[Array, Array]) -> Array:
        (rows, update), policy = batch, agent.policy.having(learned)
        value = clipped_loss(policy, jax.tree.map(lambda column: column[rows], samples), clip)
        if anchor is None:
            return value
        return (
            value - anchor.strength * policy.log_density(anchor.inputs[update], anchor.actions[update]).mean()
        )

    start = Trainee(agent.policy.learned, agent.moments)
    return descend(start, loss, (batches, jnp.arange(len(batches))), agent.rate)[0]
