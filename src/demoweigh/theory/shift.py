"""How far a learner's states can drift from a demonstrator's (Belkhale, Cui and Sadigh, 2023)."""

import numpy as np
from numpy.typing import ArrayLike


def shift_bound(divergences: ArrayLike) -> np.ndarray:
    """Theorem 4.1: a bound on KL(learner's states ‖ demonstrator's states), [..., H] -> [...].

    `divergences[..., t]` is KL(learner's action ‖ demonstrator's action), averaged over the states that
    the learner is in at step t. An early error counts for more, since more steps follow it.
    """
    values = np.asarray(divergences, dtype=np.float64)
    horizon = values.shape[-1]
    return values @ (np.arange(horizon, 0, -1) / horizon)


def divergence_bound(beta: ArrayLike, outside: ArrayLike, outside_divergence: ArrayLike) -> np.ndarray:
    """Lemma 4.2: a bound on one step's mean action divergence. The arguments broadcast.

    The divergence is at most `beta` in states that the demonstrator visits. The learner is in some other
    state with probability `outside`, and its divergence there averages `outside_divergence`.
    """
    share = np.asarray(outside, dtype=np.float64)
    return (1 - share) * np.asarray(beta) + share * np.where(share > 0, outside_divergence, 0.0)
