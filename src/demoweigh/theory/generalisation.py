"""Coverage by interpolation, P_B: the chance that a noisy learner lands inside the demonstrated spread.

`ratio` is α × σ_p / σ: the learner's action noise, as it shows in the next state, over the system noise.
All arguments broadcast. This is Theorem A.1 of Belkhale, Cui and Sadigh (2023).
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtr, chdtri, fdtr, softmax

from demoweigh.theory.trials import log_any_hit


def paired_coverage(samples: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike) -> np.ndarray:
    """Theorem A.1: in at least one of N learner–demonstrator pairs, the learner lands nearer the mean."""
    with np.errstate(divide="ignore", over="ignore"):
        one_pair = fdtr(dimensions, dimensions, 1 / (1 + np.square(ratio, dtype=np.float64)))
        return np.exp(log_any_hit(samples, np.log(one_pair)))


def single_step_coverage(samples: ArrayLike, dimensions: ArrayLike, ratio: ArrayLike) -> np.ndarray:
    """One learner step lands nearer the mean than the farthest of N demonstrated steps.

    That farthest step has the χ² tail 1 − exp(−E/N), with E exponential. The mean is taken over log E.
    """
    n, d, r = (np.asarray(x, dtype=np.float64)[..., None] for x in (samples, dimensions, ratio))
    log_e = np.linspace(-40.0, 3.5, 436)
    farthest = chdtri(d, np.maximum(-np.expm1(-np.exp(log_e) / n), np.finfo(float).tiny))
    with np.errstate(over="ignore"):
        return chdtr(d, farthest / (1 + r**2)) @ softmax(log_e - np.exp(log_e))
