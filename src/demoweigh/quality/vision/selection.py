"""Choose the keypoints that tell what the demonstrator will do, beyond what the state tells.

Whole image embeddings would do harm. They differ with light and clutter, so no episode is like another,
and a model of the others no longer predicts it.
"""

from collections.abc import Sequence

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.scoring.regression import ERROR_FLOOR, FOLDS, Basis, Equations, mean_square
from demoweigh.quality.scoring.steps import FEWEST_EPISODES, Steps
from demoweigh.quality.vision.keypoints import Sightings

MOST_KEYPOINTS = 4
SAMPLE_STEPS = 4000
UNITS = 96
FINALISTS = 10
# The least gain in the logarithm of the error, as it is and in standard errors over the episodes.
# Where there is no state to fall back on, any gain will do.
CLEAR_GAIN, ANY_GAIN = (0.07, 3.0), (0.005, 0.0)
FARTHEST = 4.0  # standard deviations


def telling_keypoints(
    dataset: Dataset, steps: Steps, sightings: Sequence[Sightings], rows: np.ndarray
) -> np.ndarray:
    """Those that help with one task's `steps`, standardised, at the flat `rows`. There may be no column."""
    # Between two frames, a keypoint on the robot would give away where it is going.
    looked_at = np.flatnonzero(np.isin(steps.rows, min((source.rows for source in sightings), key=len)))
    if len(np.unique(steps.owner[looked_at])) < FEWEST_EPISODES:
        return np.empty((len(rows), 0))
    sample = np.sort(np.random.default_rng(0).permutation(looked_at)[:SAMPLE_STEPS])
    pairs = np.concatenate([source.at(dataset, steps.rows[sample]) for source in sightings], axis=1)
    states = steps.states[sample] if dataset.state_dim else np.zeros((len(sample), 1), np.float32)
    chosen = _choose(states, steps.actions[sample], steps.owner[sample], np.nan_to_num(standardised(pairs)))
    places = [(source, slice(n, n + 1)) for source in sightings for n in range(source.values.shape[1])]
    columns = [places[n][0].at(dataset, rows, places[n][1])[:, 0] for n in chosen]
    values = standardised(np.hstack([np.empty((len(rows), 0)), *columns]))
    return values[:, np.nan_to_num(values).any(axis=0)]


def standardised(values: np.ndarray) -> np.ndarray:
    """Along the first axis. NaN stays, and a constant becomes 0."""
    known = ~np.isnan(values)
    count = np.maximum(known.sum(axis=0), 1)
    centred = values - (np.nansum(values, axis=0, dtype=np.float64) / count).astype(values.dtype)
    spread = np.sqrt(np.nansum(centred * centred, axis=0) / count).astype(values.dtype)
    return np.clip(centred / np.where(spread > 1e-4, spread, np.inf), -FARTHEST, FARTHEST)


def _choose(states: np.ndarray, actions: np.ndarray, owner: np.ndarray, pairs: np.ndarray) -> list[int]:
    """Add the best of the `pairs` [n, C, 2] to the state, while that clearly helps on held-out episodes."""
    chosen: list[int] = []
    error = _errors(states, actions, owner)
    least, sigmas = CLEAR_GAIN if states.any() else ANY_GAIN
    while len(chosen) < MOST_KEYPOINTS:
        finalists = _promising(states, actions, pairs)
        errors = [_errors(np.hstack([states, pairs[:, n]]), actions, owner) for n in finalists]
        best = int(np.argmin(np.mean(errors, axis=1)))
        gain = error - errors[best]
        if gain.mean() < max(least, sigmas * gain.std() / np.sqrt(max(len(gain) - 1, 1))):
            break
        chosen.append(int(finalists[best]))
        states, error = np.hstack([states, pairs[:, finalists[best]]]), errors[best]
    return chosen


def _errors(states: np.ndarray, actions: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The logarithm of each episode's mean error under a model of the others."""
    basis, fold = Basis.over(states, UNITS), owner % FOLDS
    features = basis(states)
    predicted = features @ Equations.of(basis, features, actions, fold).best_coefficients()
    error = mean_square(actions - predicted[fold, np.arange(len(fold))])
    episode = np.unique(owner, return_inverse=True)[1]
    return np.log(np.bincount(episode, error) / np.bincount(episode) + ERROR_FLOOR)


def _promising(states: np.ndarray, actions: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The pairs that correlate best with the actions, once both are rid of what the state predicts."""
    features = Basis.over(states, UNITS // 2)(states)
    axes = np.linalg.qr(features)[0] if states.any() else features[:, -1:] / np.float32(len(states) ** 0.5)
    flat = pairs.reshape(len(pairs), -1)
    new, unexplained = flat - axes @ (axes.T @ flat), actions - axes @ (axes.T @ actions)
    explained = np.square(new.T @ unexplained).sum(axis=1) / (np.square(new).sum(axis=0) + 0.01 * len(new))
    return np.argsort(-explained.reshape(-1, 2).sum(axis=1), kind="stable")[:FINALISTS]
