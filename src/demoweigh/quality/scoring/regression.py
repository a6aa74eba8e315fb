"""A small model of action given state that predicts each episode without having seen it.

It is ridge regression on a fixed layer of random tanh units. The normal equations add up over episodes, so
leaving a fold out costs one solve and no pass over the data.
"""

from dataclasses import dataclass

import numpy as np

FOLDS = 5
RIDGE = 1e-4  # per step
# A share of the actions' variance that this model may miss even where the demonstrator is exact.
ERROR_FLOOR = 0.03


@dataclass(frozen=True, eq=False)
class Basis:
    """Maps [n, d] points to [n, width] features: random units, the points themselves, and a constant."""

    directions: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def over(cls, points: np.ndarray, most: int) -> "Basis":
        """Each unit's edge passes through one of the points, so units gather where the data is."""
        rng, dimensions = np.random.default_rng(0), points.shape[1]
        units = min(most, 16 + len(points) // 6)
        sharpness = np.geomspace(0.7, 1.0 + 24 / dimensions, units)
        directions = (rng.standard_normal((dimensions, units)) * sharpness / dimensions**0.5).astype("f4")
        anchors = points[rng.integers(len(points), size=units)]
        return cls(directions, np.einsum("ud,du->u", anchors, directions))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        units = points @ self.directions
        units -= self.thresholds
        return np.hstack([np.tanh(units, out=units), points, np.ones((len(points), 1), np.float32)])


@dataclass(frozen=True, eq=False)
class Equations:
    """Regularised normal equations. Entry k of `gram` [FOLDS, width, width] and of `moment`
    [FOLDS, width, action_dim] leaves out fold k."""

    gram: np.ndarray
    moment: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, actions: np.ndarray, fold: np.ndarray) -> "Equations":
        parts = [(features[fold == k], actions[fold == k]) for k in range(FOLDS)]
        gram = np.array([x.T @ x for x, _ in parts], dtype=np.float64)
        moment = np.array([x.T @ y for x, y in parts], dtype=np.float64)
        gram, diagonal = gram.sum(axis=0) - gram, np.arange(features.shape[1])
        gram[:, diagonal, diagonal] += RIDGE * gram[:, -1, -1:] + 0.1
        return cls(gram, moment.sum(axis=0) - moment)

    def coefficients(self) -> np.ndarray:
        """[FOLDS, width, action_dim]."""
        return np.linalg.solve(self.gram, self.moment).astype(np.float32)

    def novelty_probes(self, count: int = 16) -> np.ndarray:
        """[FOLDS, width, count]. The mean square of features × probes estimates their leverage: how far
        they lie from the features that were fitted."""
        noise = np.random.default_rng(0).standard_normal((self.gram.shape[1], count))
        return np.linalg.solve(self.gram, np.linalg.cholesky(self.gram) @ noise).astype(np.float32)


def folds_within(groups: np.ndarray) -> np.ndarray:
    """[E] -> [E]: each group's episodes dealt out over the folds."""
    fold = np.empty(len(groups), dtype=int)
    fold[np.argsort(groups, kind="stable")] = np.arange(len(groups)) % FOLDS
    return fold


def mean_square(values: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    return np.einsum("...c,...c->...", values, values) / values.shape[-1]
