"""Carry a user's few labels over to the episodes that resemble the labelled ones."""

import numpy as np

from demoweigh.quality.scoring.agreement import Agreement
from demoweigh.quality.scoring.shortfall import DROP, REVIEW

MOST_LABELS = 1000
LABEL_NOISE = 0.03
APART = 5.0  # standard deviations; the halves of one even spread are 3.5 apart
LEAST_TRUST, RIVAL_TRUST = 0.25, 1.25  # factors on what is spread
CLEAR_GAP = 0.15  # of shortfall, between every good label and every bad one


def label_correction(
    agreement: Agreement, labels: np.ndarray, shortfall: np.ndarray, flagged: np.ndarray, rivals: bool
) -> np.ndarray:
    """What to add to each episode's `shortfall`, given `labels` from 0 to 1, or NaN. All are [E].

    A Gaussian process spreads each label's surprise: what the evidence so far did not already say. So a bad
    label on an episode that a check has `flagged` blames its neighbours only if most are flagged too.
    Where the behaviours are `rivals` and the labels show that one is bad, doubt also falls on those that have
    no label.
    """
    given = np.flatnonzero(np.isfinite(labels))
    given = given[:: -(-len(given) // MOST_LABELS)]
    comparable = np.ptp(agreement.grouping.behaviour[given]) == 0
    stretched = _stretched(shortfall, labels) if comparable else shortfall
    said, known = 1 - labels[given], stretched[given]
    surprise = np.where(
        said < 0.5, said - known, np.maximum(said - known, 0) * np.interp(known, [REVIEW, DROP], [1, 0])
    )
    if rivals:
        kernel, trust = _likeness(agreement, given) + 1, RIVAL_TRUST
    else:
        kernel = _likeness_across_gap(agreement, labels, given)
        trust = _coherence(kernel[given], labels[given] >= 0.5)
    surprise[flagged[given] & (said > 0.5) & (flagged @ kernel < 0.5 * kernel.sum(axis=0))] = 0.0
    noise = LABEL_NOISE * np.eye(len(given))
    corrected = stretched + trust * kernel @ np.linalg.solve(kernel[given] + noise, surprise)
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


def _likeness_across_gap(agreement: Agreement, labels: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Where a clear gap lies between the good and the bad labels, an episode's side of it matters most."""
    likeness = _likeness(agreement, given)
    for view in (agreement.grouping.profile, _endings(agreement)):
        if (side := _sides(view, labels)) is not None:
            return 0.8 * (side[:, None] == side[given]) + 0.2 * likeness
    return likeness


def _endings(agreement: Agreement) -> np.ndarray:
    """[E, state_dim + 1]: where each episode ends, as a unit vector from the mean."""
    steps = agreement.steps
    ends = steps.states[steps.starts + steps.lengths - 1].astype(np.float64)
    ends -= ends.mean(axis=0)
    ends = np.column_stack([ends, np.full(len(ends), 0.5)])  # so that endings close to the mean stay alike
    return ends / np.linalg.norm(ends, axis=1, keepdims=True)


def _sides(profile: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """[E]: True on the bad side, if the set has a clear gap between its good and its bad labels.

    Labels can point out a difference that is small beside the others, such as where an object was put down.
    """
    good, bad = labels >= 0.5, labels < 0.5
    if bad.sum() < 2 or not good.any():
        return None
    sides = good, bad
    for _ in range(5):
        # Each episode is left out of its own side's mean, or any split would look clear.
        to_good, to_bad = (
            (profile @ profile[side].sum(axis=0) - side) / np.maximum(side.sum() - side, 1) for side in sides
        )
        leaning = to_bad - to_good
        middle = (leaning[sides[0]].mean() + leaning[sides[1]].mean()) / 2
        worse = ((leaning > middle) | bad) & ~good
        sides = ~worse, worse
    spread = np.sqrt((leaning[worse].var() + leaning[~worse].var()) / 2)
    agrees = leaning[bad].min() > middle > leaning[good].max()
    return worse if agrees and leaning[worse].mean() - leaning[~worse].mean() > APART * spread else None


def _coherence(likeness: np.ndarray, good: np.ndarray) -> float:
    """From LEAST_TRUST to 1. Bad episodes that are no more like each other than like the good ones were
    labelled for something that the states and actions do not show, so their neighbours may well be fine."""
    among_bad = likeness[np.ix_(~good, ~good)][~np.eye((~good).sum(), dtype=bool)]
    if not len(among_bad) or not good.any():
        return LEAST_TRUST
    return float(np.clip((among_bad.mean() - likeness[np.ix_(~good, good)].mean()) / 0.3, LEAST_TRUST, 1.0))


def _likeness(agreement: Agreement, given: np.ndarray) -> np.ndarray:
    """[E, given], from 0 to 1: episodes are alike when they do the same things, as steadily."""
    profile, behaviour = agreement.grouping.profile, agreement.grouping.behaviour
    level = agreement.levels.mean(axis=1)
    alike = np.exp(2 * (profile @ profile[given].T - 1))
    same = behaviour[:, None] == behaviour[given]
    return (0.7 * alike + 0.3 * same) * np.exp(-np.square(level[:, None] - level[given]))
