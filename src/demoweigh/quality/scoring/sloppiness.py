"""Sloppy episodes and stray stretches, judged against the careful episodes of the same behaviour."""

from collections.abc import Iterator

import numpy as np

from demoweigh.quality.scoring.agreement import REACH, Agreement
from demoweigh.quality.scoring.regression import ERROR_FLOOR

PER_LOG_RATIO = 0.3
FAMILIAR = 0.3
WELL_PREDICTED, POORLY_PREDICTED = 0.1, 0.25
SLIGHT_ERROR = 0.06  # a smooth departure this small may be the model's own
NOISY_GAIN = 3.0
STRAY_RATIO = 6.0
STRAY_ERROR = 0.6


def judge_sloppiness(agreement: Agreement, trusted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's error as a multiple of that of its behaviour's steadiest `trusted` [E] episodes, and the
    shortfall that this amounts to. Both are [E].

    An episode that keeps to states where no other has been cannot be judged, and its shortfall tends to 0.
    """
    careful = _steadiest(agreement, agreement.levels, trusted)
    # A fast demonstrator has larger errors and a gentle one larger relative errors. A sloppy one has both.
    absolute = agreement.levels + np.log(agreement.vigour)[:, None]
    error, shake = np.minimum(
        agreement.levels - careful, absolute - _steadiest(agreement, absolute, trusted)
    ).T
    error = np.minimum(error, agreement.levels[:, 0] - np.log(SLIGHT_ERROR))
    # An unsteady hand also shakes a little more. A departure that is perfectly smooth is another intention.
    error = np.minimum(error, 0.5 + 6 * np.maximum(shake, 0.0))
    # Where even careful episodes are hard to predict, the state lacks something that the demonstrator saw,
    # such as the object's place. A slow departure is then no sign of sloppiness, while shaking still is.
    explained = np.interp(careful[:, 0], np.log([WELL_PREDICTED, POORLY_PREDICTED]), [1.0, 0.15])
    # Where even careful episodes shake, ratios are small but precise: what exceeds chance counts for more.
    gain = np.interp(careful[:, 1], np.log([WELL_PREDICTED, POORLY_PREDICTED]), [1.0, NOISY_GAIN])
    excess = np.max([0 * error, explained * error, shake, gain * (shake - 4 * _chance(agreement))], axis=0)
    known = np.minimum(agreement.steps.episode_means(agreement.familiarity) / FAMILIAR, 1.0)
    return np.exp(np.maximum(explained * error, shake)), PER_LOG_RATIO * excess * known


def _steadiest(agreement: Agreement, levels: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """[E, 2]: nearly the lowest `levels` among the trusted episodes of each episode's behaviour."""
    steadiest = np.empty_like(levels)
    for member, reference in _references(agreement, trusted):
        count = reference.sum()
        steadiest[member] = np.sort(levels[reference], axis=0)[max(count // 25, int(count > 3))]
    return steadiest


def _chance(agreement: Agreement) -> float:
    """The standard deviation of the shaking level among episodes that are alike."""
    group, level = agreement.grouping.group, agreement.levels[:, 1]
    groups = [level[group == g] for g in range(group.max() + 1)]
    return 1.5 * float(np.median(np.abs(np.concatenate([g - g.mean() for g in groups]))))


def stray_stretches(agreement: Agreement, careful: np.ndarray, shortest: int) -> Iterator[tuple[int, int]]:
    """Flat row ranges, half-open and of at least `shortest` steps, in which a `careful` [E] episode does
    something quite unlike the others in states that they know well."""
    steps = agreement.steps
    error = steps.smoothed(agreement.error * agreement.familiarity, REACH)
    limit = np.full(len(careful), np.inf)
    for member, reference in _references(agreement, careful):
        usual = np.quantile(error[reference[steps.owner]], 0.9) + ERROR_FLOOR
        limit[member & careful] = max(STRAY_RATIO * usual, STRAY_ERROR)
    above = np.flatnonzero(error > limit[steps.owner])
    apart = (np.diff(steps.rows[above]) > shortest) | (np.diff(steps.owner[above]) != 0)
    for run in np.split(above, np.flatnonzero(apart) + 1):
        if len(run) >= shortest + 2 * REACH:
            yield int(steps.rows[run[1]]), int(steps.rows[run[-2]]) + 1


def _references(agreement: Agreement, preferred: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each behaviour's episodes, and the preferred among them if there are any, as [E] masks."""
    behaviour = agreement.grouping.behaviour
    for number in range(behaviour.max() + 1):
        member = behaviour == number
        yield member, member & preferred if (member & preferred).any() else member
