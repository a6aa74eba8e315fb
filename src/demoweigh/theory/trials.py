"""The chance of at least one hit in N independent trials, and the N that a wanted chance takes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

Formula = Callable[[ArrayLike, ArrayLike, ArrayLike], np.ndarray]
"""(samples, dimensions, ratio) -> a probability that rises with the samples."""

NEGLIGIBLE = -36.0  # below e to this power, x, log(1 + x) and exp(x) − 1 are one number
MOST_SAMPLES = 1e300


def log_any_hit(trials: ArrayLike, log_chance: ArrayLike) -> np.ndarray:
    """log(1 − (1 − p)^N), accurate also where p underflows and N is astronomical."""
    log_p = np.minimum(log_chance, 0.0)
    with np.errstate(divide="ignore", over="ignore"):
        log_hazard = np.where(log_p < NEGLIGIBLE, log_p, np.log(-np.log1p(-np.exp(log_p))))
        log_rate = np.log(np.asarray(trials, dtype=np.float64)) + log_hazard
        return np.where(log_rate < NEGLIGIBLE, log_rate, np.log(-np.expm1(-np.exp(log_rate))))


def samples_needed(
    formula: Formula, target: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike
) -> np.ndarray:
    """The fewest samples for which `formula` reaches `target`, as floats; infinite beyond 1e300."""

    def solve(target: float, dimensions: float, ratio: float) -> float:
        def excess(log_samples: float) -> float:
            return float(formula(np.exp(log_samples), dimensions, ratio)) - target

        if excess(0.0) >= 0:
            return 1.0
        if excess(np.log(MOST_SAMPLES)) < 0:
            return np.inf
        return np.ceil(np.exp(brentq(excess, 0.0, np.log(MOST_SAMPLES))))

    with np.errstate(all="ignore"):
        return np.vectorize(solve, otypes=[float])(target, dimensions, ratio)
