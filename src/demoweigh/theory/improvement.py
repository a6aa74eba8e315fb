"""Theorems 1 and 2 of "Learning to Weight Imperfect Demonstrations" (Wang et al.), for tabular policies.

Theorem 1: the policy that maximises E[A] − β D_f(new ‖ π) in each state is π · f*′((A + C(s))/β), where C(s)
makes it sum to 1. Theorem 2: that policy is no worse than π in any state.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from demoweigh.errors import InputError

BISECTIONS = 200


@dataclass(frozen=True)
class Divergence:
    """D_f(p ‖ q) = Σ q f(p/q), with f′(1) = 0. `ratio` is f*′, the inverse of f′, or else infinite."""

    f: Callable[[np.ndarray], np.ndarray]
    ratio: Callable[[np.ndarray], np.ndarray]


DIVERGENCES = {
    "kl": Divergence(lambda u: xlogy(u, u) - u + 1, np.exp),
    "reverse_kl": Divergence(lambda u: u - 1 - np.log(u), lambda t: 1 / np.maximum(1 - t, 0)),
    # The paper takes the new policy to be positive. Under χ² it need not be, so the ratio stops at 0.
    "chi_squared": Divergence(lambda u: (u - 1) ** 2, lambda t: np.maximum(1 + t / 2, 0)),
    "hellinger": Divergence(lambda u: (np.sqrt(u) - 1) ** 2, lambda t: 1 / np.maximum(1 - t, 0) ** 2),
}


@dataclass(frozen=True)
class Improvement:
    """`policy` is [states, actions] and `normaliser` is C(s), [states]."""

    policy: np.ndarray
    normaliser: np.ndarray


def improved_policy(
    policy: ArrayLike, advantages: ArrayLike, beta: float, divergence: str = "kl"
) -> Improvement:
    """Theorem 1. Both arrays are [states, actions]. An action that `policy` never takes stays untaken."""
    old, gains = np.asarray(policy, dtype=np.float64), np.asarray(advantages, dtype=np.float64)
    if divergence not in DIVERGENCES:
        raise InputError(f"There is no divergence {divergence}. Choose from {', '.join(DIVERGENCES)}.")
    if not 0 < beta < np.inf:
        raise InputError(f"beta must be above 0, not {beta}.")
    if old.ndim != 2 or old.shape != gains.shape or not np.isfinite(gains).all():
        raise InputError(
            "The policy and its advantages must be finite [states, actions] arrays of one shape."
        )
    if (old < 0).any() or not np.allclose(old.sum(axis=1), 1):
        raise InputError("Each row of the policy must be probabilities that sum to 1.")

    def scaled(normaliser: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", over="ignore"):
            return old * np.where(old > 0, DIVERGENCES[divergence].ratio((gains + normaliser) / beta), 0.0)

    # f*′ rises and is 1 at 0, so the sum is at most 1 at `low` and at least 1 at `high`.
    low, high = -gains.max(axis=1, keepdims=True), -gains.min(axis=1, keepdims=True)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        over = scaled(middle).sum(axis=1, keepdims=True) > 1
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    new = scaled(low)
    return Improvement(new / new.sum(axis=1, keepdims=True), low[:, 0])


def values_and_advantages(
    policy: np.ndarray, transitions: np.ndarray, rewards: np.ndarray, discount: float
) -> tuple[np.ndarray, np.ndarray]:
    """Exact V [states] and A [states, actions]. `transitions` is [states, actions, next states]."""
    following = np.einsum("sa,san->sn", policy, transitions)
    values = np.linalg.solve(np.eye(len(policy)) - discount * following, (policy * rewards).sum(axis=1))
    return values, rewards + discount * transitions @ values - values[:, None]
