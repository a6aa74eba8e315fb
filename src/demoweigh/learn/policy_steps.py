"""Two ways to move a policy toward its advantages without going far: PPO and TRPO."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from demoweigh.learn.descent import mean_of
from demoweigh.learn.heads import Head
from demoweigh.learn.networks import Array
from demoweigh.learn.policy import Learned, Policy

DAMPING = 0.1
CONJUGATE_GRADIENT_STEPS = 10
BACKTRACKS = 10


class Samples(NamedTuple):
    """Flat rows. `outputs` are what the actions were drawn from. `targets` are the critic's, scaled."""

    inputs: Array
    outputs: Array
    drawn: Array
    advantages: Array
    targets: Array
    real: Array


def density_ratio(head: Head, outputs: Array, samples: Samples) -> Array:
    new, old = (head.log_density(values, samples.drawn) for values in (outputs, samples.outputs))
    return jnp.exp(jnp.minimum(new - old, 20.0))


def clipped_loss(head: Head, outputs: Array, samples: Samples, clip: float) -> Array:
    """PPO's objective, negated."""
    ratio = density_ratio(head, outputs, samples)
    gain = jnp.minimum(ratio * samples.advantages, jnp.clip(ratio, 1 - clip, 1 + clip) * samples.advantages)
    return -mean_of(gain, samples.real)


def divergence(policy: Policy, samples: Samples) -> Array:
    """The mean over the sampled states of KL(the policy that drew the actions ‖ `policy`)."""
    each = policy.head.divergence(samples.outputs, policy.outputs(samples.inputs))  # type: ignore[union-attr]
    return mean_of(each, samples.real)


def trust_region_step(policy: Policy, samples: Samples, limit: Array) -> Learned:
    """TRPO: the longest natural-gradient step that gains, and whose divergence stays within `limit`."""
    start, unravel = ravel_pytree(policy.learned)

    def gain(x: Array) -> Array:
        ratio = density_ratio(policy.head, policy.having(unravel(x)).outputs(samples.inputs), samples)
        return mean_of(ratio * samples.advantages, samples.real)

    def distance(x: Array) -> Array:
        return divergence(policy.having(unravel(x)), samples)

    _, curvature = jax.linearize(jax.grad(distance), start)

    def fisher(vector: Array) -> Array:
        return curvature(vector) + DAMPING * vector

    first_gain, slope = jax.value_and_grad(gain)(start)
    direction = jax.scipy.sparse.linalg.cg(fisher, slope, maxiter=CONJUGATE_GRADIENT_STEPS)[0]
    step = direction * jnp.sqrt(2 * limit / (direction @ fisher(direction) + 1e-12))
    return unravel(_backtrack(start, step, lambda x: (gain(x) > first_gain) & (distance(x) <= limit)))


def _backtrack(start: Array, step: Array, acceptable: Callable[[Array], Array]) -> Array:
    tries = jax.lax.while_loop(
        lambda tries: (tries < BACKTRACKS) & ~acceptable(start + 0.7**tries * step), lambda n: n + 1, 0
    )
    return jnp.where(tries < BACKTRACKS, start + 0.7**tries * step, start)
