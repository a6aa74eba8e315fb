"""A small model of action given state that predicts each episode without having seen it.

It is ridge regression on a fixed layer of random tanh units. The normal equations add up over episodes, so
leaving a fold out costs one solve and no pass over the data.
"""

from dataclasses import dataclass

import numpy as np

FOLDS = 5
RIDGES = (1e-4, 1e-2, 1.0)  # per step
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
    """Each fold's normal equations: `gram` is [FOLDS, width, width] and `moment` [FOLDS, width, action_dim].

    The first `units` features are the random ones.
    """

    gram: np.ndarray
    moment: np.ndarray
    units: int

    @classmethod
    def of(cls, basis: Basis, features: np.ndarray, actions: np.ndarray, fold: np.ndarray) -> "Equations":
        parts = [(features[fold == k], actions[fold == k]) for k in range(FOLDS)]
        gram = np.array([x.T @ x for x, _ in parts], dtype=np.float64)
        return cls(gram, np.array([x.T @ y for x, y in parts], dtype=np.float64), len(basis.thresholds))

    def coefficients(self, ridge: float = RIDGES[0]) -> np.ndarray:
        """[FOLDS, width, action_dim]: entry k is the model that has not seen fold k."""
        return np.linalg.solve(self._others(ridge), self.moment.sum(axis=0) - self.moment).astype(np.float32)

    def best_coefficients(self) -> np.ndarray:
        """At the ridge that predicts the unseen folds best. Noisy or scarce data needs a straighter model."""
        models = [self.coefficients(ridge) for ridge in RIDGES]
        return min(models, key=lambda model: float(np.sum(model * (self.gram @ model - 2 * self.moment))))

    def novelty_probes(self, count: int = 16) -> np.ndarray:
        """[FOLDS, width, count]. The mean square of features × probes estimates their leverage: how far
        they lie from the features that were fitted."""
        gram = self._others(RIDGES[0])
        noise = np.random.default_rng(0).standard_normal((gram.shape[1], count))
        return np.linalg.solve(gram, np.linalg.cholesky(gram) @ noise).astype(np.float32)

    def _others(self, ridge: float) -> np.ndarray:
        gram, diagonal = self.gram.sum(axis=0) - self.gram, np.arange(self.gram.shape[1])
        gram[:, diagonal, diagonal] += (
            np.where(diagonal < self.units, ridge, RIDGES[0]) * gram[:, -1, -1:] + 0.1
        )
        return gram


def folds_within(groups: np.ndarray) -> np.ndarray:
    """[E] -> [E]: each group's episodes dealt out over the folds."""
    fold = np.empty(len(groups), dtype=int)
    fold[np.argsort(groups, kind="stable")] = np.arange(len(groups)) % FOLDS
    return fold


def mean_square(values: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    return np.einsum("...c,...c->...", values, values) / values.shape[-1]
