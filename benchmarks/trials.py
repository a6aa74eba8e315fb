"""How often `demoweigh trials` is wrong, summed exactly over every outcome.

python -m benchmarks.trials
"""

from itertools import product

import numpy as np
from scipy.stats import binom

from benchmarks import tables
from demoweigh.numerics.trials import Tally, difference_interval, leader, trials_to_settle

SIZES = (10, 20, 40)
RATES = np.linspace(0.05, 0.95, 19)


def odds(trials):
    """[rates, trials + 1]: the probability of each count of successes."""
    return binom.pmf(np.arange(trials + 1), trials, RATES[:, None])


def coverage(low, high):
    """[rates, rates]: how often limits, given for each pair of counts, hold the true difference."""
    chance, gaps = odds(len(low) - 1), RATES - RATES[:, None]
    holds = (low <= gaps[..., None, None] + 1e-12) & (gaps[..., None, None] - 1e-12 <= high)
    return np.einsum("ai,bj,abij->ab", chance, chance, holds)


def second_look(a, b):
    """[rates]: how often equal policies end with a winner, given these results and the advised trials."""
    if leader(a.successes, a.trials, b.successes, b.trials):
        return np.ones(len(RATES))
    if (more := trials_to_settle(a, b)) is None:
        return np.zeros(len(RATES))
    new, chance = np.arange(more + 1), odds(more)
    settled = leader(a.successes + new[:, None], a.trials + more, b.successes + new, b.trials + more) != 0
    return (chance @ settled * chance).sum(axis=1)


def measure(trials):
    wins, chance = np.arange(trials + 1), odds(trials)
    low, high, second = np.zeros((trials + 1,) * 2), np.zeros((trials + 1,) * 2), 0.0
    for i, j in product(range(trials + 1), repeat=2):
        a, b = Tally(i, trials), Tally(j, trials)
        interval = difference_interval(a, b)
        low[i, j], high[i, j] = interval.low, interval.high
        if i < j:
            second += 2 * chance[:, i] * chance[:, j] * second_look(a, b)
    rate = wins / trials
    gap, half = rate - rate[:, None], 1.96 * np.sqrt(np.add.outer(*[rate * (1 - rate) / trials] * 2))
    ours = coverage(low, high)
    return {
        "trials": trials,
        "coverage": ours.mean(),
        "least_coverage": ours.min(),
        "least_normal_coverage": coverage(gap - half, gap + half).min(),
        "false_winner": 1 - ours.diagonal().min(),
        "false_winner_after_advice": second.max(),
    }


if __name__ == "__main__":
    results = [measure(trials) for trials in SIZES]
    tables.save("trials", results)
    header = [
        "Trials of each",
        "Coverage, mean",
        "Coverage, worst",
        "Normal interval's coverage, worst",
        "False winner, worst",
        "After the advised trials, worst",
    ]
    rows = [[trials, *(f"{share:.1%}" for share in shares)] for trials, *shares in map(dict.values, results)]
    tables.publish("real-robot-trials.md", "trials", tables.markdown(header, rows))
