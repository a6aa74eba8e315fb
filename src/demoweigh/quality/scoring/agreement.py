"""How far each episode departs from what the other episodes of its behaviour did in the same states."""

from dataclasses import dataclass

import numpy as np

from demoweigh.quality.scoring.behaviours import Grouping, find_behaviours
from demoweigh.quality.scoring.regression import (
    ERROR_FLOOR,
    FOLDS,
    Basis,
    Equations,
    folds_within,
    mean_square,
)
from demoweigh.quality.scoring.steps import Steps

UNITS = 320
CHUNK = 8192
LEAST_VIGOUR = 0.15
MOST_PACE = 2.5
REACH = 2  # steps either side over which an error is averaged


@dataclass(frozen=True, eq=False)
class Agreement:
    """Errors are relative to the episode's `vigour` [E]: the variance of its actions, less their shaking.

    `error` [n] is each step's. `familiarity` [n] falls from 1 to 0 as a state leaves those that other
    episodes visited: there a large error says nothing about the action. `levels` [E, 2] are the logs of an
    episode's usual error, and of the part of it that changes from one step to the next.
    """

    steps: Steps
    grouping: Grouping
    error: np.ndarray
    familiarity: np.ndarray
    levels: np.ndarray
    vigour: np.ndarray


def measure_agreement(steps: Steps) -> Agreement:
    basis = Basis.over(steps.sample.states, UNITS)
    features = basis(steps.sample.states)
    grouping = find_behaviours(steps.sample, basis, features)
    residual, novelty = _predict(steps, basis, features, grouping)
    _forgive_pace(steps, residual)
    shake = np.append(0.0, mean_square(np.diff(residual, axis=0))) / 2
    shake[steps.starts] = shake[np.minimum(steps.starts + 1, steps.starts + steps.lengths - 1)]
    vigour = np.maximum(steps.episode_means(mean_square(steps.actions) - shake), 0.0) + LEAST_VIGOUR
    error, shake = mean_square(residual) / vigour[steps.owner], shake / vigour[steps.owner]
    familiarity = 1 / (1 + np.square(novelty / 4))
    levels = np.column_stack([_usual_level(steps, values, familiarity) for values in (error, shake)])
    return Agreement(steps, grouping, error, familiarity, levels, vigour)


def _predict(
    steps: Steps, basis: Basis, features: np.ndarray, grouping: Grouping
) -> tuple[np.ndarray, np.ndarray]:
    """Each step's residual [n, action_dim] under a model of the other episodes of its behaviour, in which the
    steadier count for more, and its leverage [n] as a multiple of what is common in that behaviour."""
    sample, fold, width = steps.sample, folds_within(grouping.behaviour), steps.actions.shape[1]
    residual, novelty = np.empty_like(steps.actions), np.empty(len(steps.rows))
    step_fold = fold[steps.owner]
    for behaviour in range(grouping.behaviour.max() + 1):
        member = grouping.behaviour == behaviour
        fitted, judged = member[sample.owner], member[steps.owner]
        x, y, owner = features[fitted], sample.actions[fitted], sample.owner[fitted]
        steady = 1.5 * np.quantile(grouping.error[member], 0.1)
        trust = np.minimum(steady / grouping.error[owner, None], 1.0).astype(np.float32)
        coefficients = Equations.of(basis, x * trust, y * trust, fold[owner]).best_coefficients()
        model = np.concatenate(
            [coefficients, Equations.of(basis, x, y, fold[owner]).novelty_probes()], axis=2
        )
        for k in range(FOLDS):
            held = np.flatnonzero(judged & (step_fold == k))
            for start in range(0, len(held), CHUNK):
                rows = held[start : start + CHUNK]
                output = basis(steps.states[rows]) @ model[k]
                residual[rows] = steps.actions[rows] - output[:, :width]
                novelty[rows] = mean_square(output[:, width:])
        novelty[judged] /= np.quantile(novelty[judged], 0.75)
    return residual, novelty


def _forgive_pace(steps: Steps, residual: np.ndarray) -> None:
    """Take out of `residual` what comes from doing the same thing faster."""
    for column, action in zip(residual.T, steps.actions.T, strict=True):
        predicted = action - column
        faster = steps.episode_means(column * predicted) / (steps.episode_means(predicted**2) + 0.05)
        column -= np.clip(faster, 0.0, MOST_PACE - 1)[steps.owner] * predicted


def _usual_level(steps: Steps, error: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
    """[E]: the mean log error in familiar states. The worst third is capped, since a few bad seconds are
    dealt with where they are and must not cost the whole episode."""
    level = np.log(steps.smoothed(error, REACH) + ERROR_FLOOR)
    level = np.minimum(level, steps.episode_quantiles(level, 2 / 3)[steps.owner])
    return steps.episode_means(level * familiarity) / steps.episode_means(familiarity)
