"""Carry a user's few labels over to the episodes that resemble the labelled ones."""

import numpy as np

from demoweigh.quality.scoring.agreement import Agreement

MOST_LABELS = 1000
LABEL_NOISE = 0.03


def label_correction(
    agreement: Agreement, labels: np.ndarray, shortfall: np.ndarray, rivals: bool
) -> np.ndarray:
    """[E]: what to add to `shortfall` [E], given `labels` [E] from 0 to 1, NaN where there is none.

    A Gaussian process spreads each label's surprise: what the evidence so far did not already say. So a bad
    label on an episode with a known fault blames none of its neighbours. Where the behaviours are `rivals`
    and the labels show that one is bad, doubt also falls on those that have no label.
    """
    given = np.flatnonzero(np.isfinite(labels))
    given = given[:: -(-len(given) // MOST_LABELS) or 1]
    surprise = 1 - labels[given] - np.minimum(shortfall[given] / 0.5, 1.0)
    # A bad label that is only partly explained is still explained.
    surprise = np.where(surprise > 0, surprise * np.maximum(1 - shortfall[given] / 0.3, 0.0), surprise)
    surprise = np.where(surprise < 0, np.maximum(surprise, -shortfall[given]), surprise)
    profile, behaviour = agreement.grouping.profile, agreement.grouping.behaviour
    level = agreement.levels.mean(axis=1)
    alike = np.exp(2 * (profile @ profile[given].T - 1))
    same = (behaviour[:, None] == behaviour[given]) * 1.0
    as_steady = np.exp(-np.square(level[:, None] - level[given]))
    kernel = (0.7 * alike + 0.3 * same) * as_steady + rivals
    noise = LABEL_NOISE * np.eye(len(given))
    correction = kernel @ np.linalg.solve(kernel[given] + noise, surprise)
    # Only differences matter: if all that are left look poor, the least poor still have to be learned from.
    lengths = agreement.steps.lengths
    least = np.quantile(shortfall + correction, 0.1, weights=lengths, method="inverted_cdf")
    return correction - max(least - np.quantile(shortfall, 0.1, weights=lengths, method="inverted_cdf"), 0.0)
