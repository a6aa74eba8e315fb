"""Tells demonstrations from the agent's steps. A positive logit means "demonstration"."""

import jax
import jax.numpy as jnp

from demoweigh.learn.descent import mean_of
from demoweigh.learn.heads import Categorical
from demoweigh.learn.networks import Array
from demoweigh.learn.policy import Policy
from demoweigh.learn.screens import Network


def features(policy: Policy, states: Array, actions: Array, ends: Array) -> Array:
    """What the discriminator sees of [batch] raw steps. Demonstrations and rollouts both come through here.

    `actions` are inside the task's bounds. `ends` is 1 on a step that terminated its episode.
    """
    return joined(policy, policy.inputs(states), actions, ends)


def joined(policy: Policy, seen: Array, actions: Array, ends: Array) -> Array:
    """`seen`, then the scaled or one-hot action, then `ends`, all in the type of `seen`."""
    xp, scaled = seen.__array_namespace__(), policy.action_scale.apply(actions)
    if isinstance(policy.head, Categorical):
        scaled = scaled == xp.arange(policy.head.choices)
    return xp.concatenate([seen, scaled.astype(seen.dtype), ends[:, None].astype(seen.dtype)], axis=1)


def logits(network: Network, rows: Array) -> Array:
    return network(rows)[:, 0]


def discriminator_loss(
    network: Network,
    agent_rows: Array,
    real: Array,
    demonstration_rows: Array,
    mass: Array,
    smoothness: float,
) -> Array:
    """E_agent[−log D] + E_demo[−w log(1 − D)], where D = sigmoid(−logit) is the probability of "agent".

    Demonstration rows are drawn in proportion to w, and `mass` is the mean of w. `smoothness` penalises the
    logit's slope between the two sides, which keeps it from learning a few demonstrations by heart.
    """
    loss = mean_of(jax.nn.softplus(logits(network, agent_rows)), real)
    loss += mass * jax.nn.softplus(-logits(network, demonstration_rows)).mean()
    if not smoothness:
        return loss
    count = max(len(real) // 4, 1)
    share = jnp.linspace(0.0, 1.0, count)[:, None]
    between = share * agent_rows[:count] + (1 - share) * demonstration_rows[:count]
    slopes = jax.grad(lambda rows: logits(network, rows).sum())(between)
    return loss + smoothness * mean_of(jnp.square(slopes).sum(-1), real[:count])


def imitation_reward(logit: Array, ends: Array, discount: float) -> Array:
    """−log D. A step that `ends` its episode is paid as if it were repeated for ever.

    The reward is always positive, so without that an agent would gain by never finishing.
    """
    return jax.nn.softplus(logit) * jnp.where(ends, 1 / (1 - discount), 1.0)
