"""Carry a user's few labels over to the episodes that resemble the labelled ones."""

import numpy as np

from demoweigh.quality.scoring.agreement import Agreement
from demoweigh.quality.scoring.shortfall import DROP, REVIEW

MOST_LABELS = 1000
LABEL_NOISE = 0.03
CLEAR_GAP = 0.15  # of shortfall, between every good label and every bad one


def label_correction(
    agreement: Agreement, labels: np.ndarray, shortfall: np.ndarray, flagged: np.ndarray, rivals: bool
) -> np.ndarray:
    """What to add to each episode's `shortfall`, given `labels` from 0 to 1, NaN where there is none. All are [E].

    A Gaussian process spreads each label's surprise: what the evidence so far did not already say. So a bad
    label on an episode that a check has `flagged` blames its neighbours only if most are flagged too.
    Where the behaviours are `rivals` and the labels show that one is bad, doubt also falls on those that have
    no label.
    """
    given = np.flatnonzero(np.isfinite(labels))
    given = given[:: -(-len(given) // MOST_LABELS)]
    stretched = _stretched(shortfall, labels)
    said, known = 1 - labels[given], stretched[given]
    surprise = np.where(known < said, (said - known) * np.maximum(1 - known / DROP, 0.0), said - known)
    kernel = _likeness(agreement, given) + rivals
    excused = flagged[given] & (labels[given] < 0.5) & ((flagged @ kernel) < 0.5 * kernel.sum(axis=0))
    surprise[excused | ((known >= said) & (said > DROP))] = 0.0
    corrected = stretched + kernel @ np.linalg.solve(
        kernel[given] + LABEL_NOISE * np.eye(len(given)), surprise
    )
    # Only differences matter: if all episodes now look poor, the least poor still have to be learned from.
    before, after = (
        np.quantile(values, 0.1, weights=agreement.steps.lengths, method="inverted_cdf")
        for values in (shortfall, corrected)
    )
    return corrected - shortfall - max(after - before, 0.0)


def _stretched(shortfall: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Labels that agree with the order so far also give its scale: bad is where the bad labels are."""
    good, bad = shortfall[labels >= 0.5], shortfall[labels < 0.5]
    if not (len(good) and len(bad)) or bad.min() - good.max() < CLEAR_GAP or good.max() > REVIEW:
        return shortfall
    return np.maximum(
        shortfall, np.interp(shortfall, [good.max(), bad.min()], [0.0, 1 - labels[labels < 0.5].mean()])
    )


def _likeness(agreement: Agreement, given: np.ndarray) -> np.ndarray:
    """[E, given], from 0 to 1: episodes are alike when they do the same things, as steadily."""
    profile, behaviour = agreement.grouping.profile, agreement.grouping.behaviour
    level = agreement.levels.mean(axis=1)
    alike = np.exp(2 * (profile @ profile[given].T - 1))
    same = behaviour[:, None] == behaviour[given]
    return (0.7 * alike + 0.3 * same) * np.exp(-np.square(level[:, None] - level[given]))
