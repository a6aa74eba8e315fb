"""Means and success rates with 95% intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% limits. The limits are NaN where one sample cannot give any."""

    value: float
    low: float
    high: float


def standard_error(samples: ArrayLike) -> float:
    values = np.asarray(samples, dtype=np.float64)
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else float("nan")


def mean_interval(samples: ArrayLike) -> Interval:
    """Student's t interval for the mean of independent samples."""
    values = np.asarray(samples, dtype=np.float64)
    mean, half = float(values.mean()), float(stdtrit(len(values) - 1, 0.975)) * standard_error(values)
    return Interval(mean, mean - half, mean + half)


def rate_interval(successes: int, trials: int) -> Interval:
    """Wilson's interval for a success rate, which stays honest at 0% and 100%."""
    z, rate = float(ndtri(0.975)), successes / trials
    centre = rate + z**2 / (2 * trials)
    half = z * (rate * (1 - rate) / trials + z**2 / (4 * trials**2)) ** 0.5
    shrink = 1 + z**2 / trials
    return Interval(rate, max(0.0, (centre - half) / shrink), min(1.0, (centre + half) / shrink))
