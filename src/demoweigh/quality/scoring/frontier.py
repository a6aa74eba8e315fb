"""Weight that sloppy episodes keep in states where no careful episode has been.

Sloppy episodes stray, and come back. A policy trained on careful episodes alone never sees the way back, and
can do worse than one trained on everything. Noise that is new at every step averages out in training, so such
steps are worth learning from where nothing better exists. A drift does not average out, and an episode that
ends much sooner or later than the careful ones did not find the way back, so those keep less.
"""

import numpy as np

from demoweigh.quality.scoring.agreement import CHUNK, Agreement

BUDGET = 0.25  # of the careful episodes' steps
MOST_WEIGHT = 0.4
TOLERATED_DRIFT = 4.0  # times the careful episodes' error
MOST_LANDMARKS = 2048


def frontier_weights(
    agreement: Agreement, ratios: np.ndarray, careful: np.ndarray, sloppy: np.ndarray
) -> np.ndarray:
    """[n], from 0 to 1, and 0 outside the `sloppy` episodes. The arguments are [E]."""
    steps, weights = agreement.steps, np.zeros(len(agreement.error))
    if careful.sum() < 2 or not sloppy.any():
        return weights
    # Careful episodes' distance from each other is the yardstick.
    half = careful & (np.cumsum(careful) % 2 == 0)
    landmarks = _thinned(steps.states[half[steps.owner]])
    usual = np.median(_distance(_thinned(steps.states[(careful & ~half)[steps.owner]]), landmarks))
    judged = sloppy[steps.owner]
    distance = _distance(steps.states[judged], _thinned(steps.states[careful[steps.owner]]))
    beyond = np.clip(distance / max(usual, 1e-3) - 1, 0.0, 1.0)
    drift = ratios * (1 - np.exp(agreement.levels[:, 1] - agreement.levels[:, 0]))
    came_back = np.exp(-np.abs(np.log(steps.lengths / np.median(steps.lengths[careful]))))
    worth = np.square(came_back * TOLERATED_DRIFT / np.maximum(drift, TOLERATED_DRIFT))
    weights[judged] = beyond * worth[steps.owner[judged]]
    allowed = BUDGET * steps.lengths[careful].sum()
    return weights * min(allowed / max(weights.sum(), allowed), MOST_WEIGHT)


def _thinned(states: np.ndarray) -> np.ndarray:
    return states[np.random.default_rng(0).permutation(len(states))[:MOST_LANDMARKS]]


def _distance(states: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """[n]: to the nearest landmark."""
    scaled = np.vstack([-2 * landmarks.T, np.square(landmarks).sum(axis=1)])
    padded = np.hstack([states, np.ones((len(states), 1), np.float32)])
    pieces = np.array_split(padded, 1 + 8 * len(states) // CHUNK)
    nearest = np.concatenate([(piece @ scaled).min(axis=1) for piece in pieces])
    return np.sqrt(np.maximum(nearest + np.square(states).sum(axis=1), 0.0))
