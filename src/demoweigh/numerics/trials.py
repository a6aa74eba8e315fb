"""Two success rates from a few trials each: their difference, and the trials that would settle it."""

from bisect import bisect_left
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import ndtri, xlogy
from scipy.stats import betabinom, binom

from demoweigh.errors import InputError
from demoweigh.numerics.intervals import Interval, rate_interval

Z = float(ndtri(0.975))
POWER = 0.8
MOST_MORE_TRIALS = 2_000
NARROW = 0.1


@dataclass(frozen=True)
class Tally:
    """One policy's record."""

    successes: int
    trials: int

    def __post_init__(self) -> None:
        whole = isinstance(self.successes, Integral) and isinstance(self.trials, Integral)
        if not whole or not 0 <= self.successes <= self.trials or self.trials < 1:
            raise InputError(
                f"{self.successes}/{self.trials} is not a count of successes out of one trial or more. "
                "Give whole numbers, the successes first, as in 12/30."
            )

    @property
    def rate(self) -> Interval:
        return rate_interval(self.successes, self.trials)


@dataclass(frozen=True)
class TrialComparison:
    """`difference` is the candidate's success rate less the baseline's. `better` is None while unsettled.

    An unsettled comparison is settled with probability 0.8 by `more_trials` further trials of each policy,
    if the rates seen are the true ones; `chance` is that probability with the doubt about the rates taken
    into account. Where more than 2,000 would be needed both are None. `trials_to_narrow` further trials of
    each shrink the interval to ±10 points.
    """

    baseline: Tally
    candidate: Tally
    difference: Interval
    better: Literal["baseline", "candidate"] | None
    more_trials: int | None
    chance: float | None
    trials_to_narrow: int


def compare(baseline: Tally, candidate: Tally) -> TrialComparison:
    difference = difference_interval(baseline, candidate)
    narrow = trials_to_narrow(baseline, candidate)
    if difference.low > 0 or difference.high < 0:
        better: Literal["baseline", "candidate"] = "candidate" if difference.low > 0 else "baseline"
        return TrialComparison(baseline, candidate, difference, better, 0, None, narrow)
    more = trials_to_settle(baseline, candidate)
    chance = None if more is None else predicted_chance(baseline, candidate, more)
    return TrialComparison(baseline, candidate, difference, None, more, chance, narrow)


def difference_interval(a: Tally, b: Tally) -> Interval:
    """Miettinen and Nurminen's 95% score interval for b's rate less a's."""
    seen = b.rate.value - a.rate.value

    def excess(gap: float) -> float:
        return abs(seen - gap) - Z * _variance_at(gap, a, b) ** 0.5

    # The variance vanishes at `seen` when both rates are 0 or 1, so the search starts just beside it.
    low, high = (end if seen == end else brentq(excess, seen + end * 1e-10, end) for end in (-1.0, 1.0))
    return Interval(seen, low, high)


def _variance_at(gap: float, a: Tally, b: Tally) -> float:
    """The variance of the difference, at the likeliest two rates that are `gap` apart."""
    successes, trials = np.array([[a.successes, b.successes], [a.trials, b.trials]], dtype=np.float64)

    def rates(first: float) -> np.ndarray:
        return np.clip([first, first + gap], 0.0, 1.0)

    def surprise(first: float) -> float:
        return -(xlogy(successes, rates(first)) + xlogy(trials - successes, 1 - rates(first))).sum()

    bounds = max(0.0, -gap), min(1.0, 1.0 - gap)
    likeliest = rates(minimize_scalar(surprise, bounds=bounds, options={"xatol": 1e-12}).x)
    return (likeliest * (1 - likeliest) / trials).sum() * trials.sum() / (trials.sum() - 1)


def leader(wins_a: np.ndarray, trials_a: int, wins_b: np.ndarray, trials_b: int) -> np.ndarray:
    """For arrays of results: 1 where `difference_interval` lies above zero, -1 where below, else 0."""
    total = trials_a + trials_b
    gap, pooled = wins_b / trials_b - wins_a / trials_a, (wins_a + wins_b) / total
    variance = pooled * (1 - pooled) * (1 / trials_a + 1 / trials_b) * total / (total - 1)
    return np.sign(gap) * (gap**2 > Z**2 * variance)


def _chance_of_settling(a: Tally, b: Tally, odds_a: np.ndarray, odds_b: np.ndarray) -> float:
    """`odds_a[k]` is the probability of k successes in a's further trials. The old trials count too."""
    more = len(odds_a) - 1
    new_a, new_b = np.flatnonzero(odds_a > 1e-9), np.flatnonzero(odds_b > 1e-9)
    settled = leader(a.successes + new_a[:, None], a.trials + more, b.successes + new_b, b.trials + more) != 0
    return float(odds_a[new_a] @ settled @ odds_b[new_b])


def trials_to_settle(a: Tally, b: Tally) -> int | None:
    """Further trials of each that settle it with probability `POWER`, if the rates seen are the true ones."""

    def enough(more: int) -> bool:
        odds = (binom.pmf(np.arange(more + 1), more, tally.rate.value) for tally in (a, b))
        return _chance_of_settling(a, b, *odds) >= POWER

    more = bisect_left(range(MOST_MORE_TRIALS + 1), True, lo=1, key=enough)
    return more if more <= MOST_MORE_TRIALS else None


def predicted_chance(a: Tally, b: Tally, more: int) -> float:
    """The probability that `more` trials of each settle it, from uniform priors on the true rates."""
    wins = np.arange(more + 1)
    odds = (betabinom.pmf(wins, more, t.successes + 1, t.trials - t.successes + 1) for t in (a, b))
    return _chance_of_settling(a, b, *odds)


def trials_to_narrow(a: Tally, b: Tally) -> int:
    """Further trials of each that bring the interval's half-width to `NARROW`, if the rates hold."""

    def enough(more: int) -> bool:
        grown = (Tally(round(t.rate.value * (t.trials + more)), t.trials + more) for t in (a, b))
        interval = difference_interval(*grown)
        return interval.high - interval.low <= 2 * NARROW

    return bisect_left(range(MOST_MORE_TRIALS), True, key=enough)
