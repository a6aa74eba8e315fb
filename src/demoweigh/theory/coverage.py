"""Next-state coverage, P_S: the chance that a new next state lies near one of N demonstrated ones.

Next states are N(μ, σ²I) in `dimensions` dimensions, near means within ε in every coordinate, and `ratio`
is ε/σ. All arguments broadcast. This is Definition 1 and Theorem 4.3 of Belkhale, Cui and Sadigh (2023).
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logsumexp, softmax

from demoweigh.theory.trials import log_any_hit

BINS = 2**17
# Beyond this ratio, (ε/σ) × the normal density can exceed the mass within ε, and the proof's step fails.
WIDEST_CUBE = 2.47


def printed_bound(samples: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike) -> np.ndarray:
    """Theorem 4.3 as printed, at its best α; 0 where it says nothing."""
    return _best_bound(samples, dimensions, ratio, exponent=1.0)


def corrected_bound(samples: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike) -> np.ndarray:
    """Theorem 4.3 with the factor ½ that its proof drops from both exponents. Always a true lower bound."""
    return _best_bound(samples, dimensions, np.minimum(ratio, WIDEST_CUBE), exponent=0.5)


def exact_coverage(samples: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike) -> np.ndarray:
    """E[1 − (1 − p(z))^N], where z is standard normal and p(z) is the mass of the cube around it."""
    with np.errstate(all="ignore"):
        return np.vectorize(_exact, otypes=[float])(np.asarray(samples, dtype=np.float64), dimensions, ratio)


def _best_bound(samples: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike, exponent: float) -> np.ndarray:
    """Search ever finer grids of t = (α − 1)√(exponent × d), for which the tail term is exp(−t²)."""
    arrays = np.broadcast_arrays(*(np.asarray(x, dtype=np.float64) for x in (samples, dimensions, ratio)))
    n, d, r = (array[..., None] for array in arrays)
    best = np.full(n.shape, 4.0)
    for reach in (4.0, 0.04, 0.0004):
        t = np.maximum(best + np.linspace(-reach, reach, 201), 0.0)
        log_cube = d * np.log(r / np.sqrt(2 * np.pi)) - (t + np.sqrt(exponent * d)) ** 2
        bounds = np.exp(log_any_hit(n, log_cube)) - np.exp(-(t**2))
        best = np.take_along_axis(t, bounds.argmax(-1, keepdims=True), -1)
    return np.maximum(bounds.max(-1), 0.0)


def _exact(samples: float, dimensions: int, ratio: float) -> float:
    """−log p(z) is a sum of one cost a coordinate, so its distribution is a convolution power.

    The costs are first tilted towards the totals that decide the answer, and the tilt is undone afterwards,
    so that a tiny probability keeps its digits instead of drowning in the transform's rounding.
    """
    z = np.linspace(-9.0, 9.0, 3601)
    log_weights = -(z**2) / 2 - logsumexp(-(z**2) / 2)
    costs = -_log_mass_within(np.abs(z), ratio)

    def log_scale(tilt: float) -> float:
        return dimensions * logsumexp(log_weights - tilt * costs)

    tilt = minimize_scalar(lambda x: log_scale(x) + x * np.log(samples), bounds=(0, 1)).x
    totals, chances = _sum_of_copies(costs, softmax(log_weights - tilt * costs), int(dimensions))
    terms = np.exp(log_scale(tilt) + tilt * totals + log_any_hit(samples, -totals))
    return float(np.clip(chances @ terms, 0.0, 1.0))


def _log_mass_within(z: np.ndarray, ratio: float) -> np.ndarray:
    """log(Φ(z + ratio) − Φ(z − ratio)) for z ≥ 0. A narrow interval's mass is proportional to its width."""
    width = max(ratio, 1e-6)
    upper, lower = log_ndtr(width - z), log_ndtr(-width - z)
    return upper + np.log(-np.expm1(lower - upper)) + np.log(ratio / width)


def _sum_of_copies(values: np.ndarray, chances: np.ndarray, copies: int) -> tuple[np.ndarray, np.ndarray]:
    """Totals of independent draws and their chances, on a circular grid that spans all but the far tails."""
    spacing = (20 * np.sqrt(copies) + 60) / BINS
    position = (values - values.min()) / spacing
    below, part = position.astype(int), position % 1
    one = np.bincount(below, chances * (1 - part), BINS) + np.bincount(below + 1, chances * part, BINS)
    many = np.fft.irfft(np.fft.rfft(one) ** copies)
    first = max(0, int(copies * (chances @ position) - 0.4 * BINS))
    return copies * values.min() + (first + np.arange(BINS)) * spacing, np.roll(many, -first)
