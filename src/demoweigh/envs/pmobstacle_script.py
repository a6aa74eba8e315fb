"""The scripted demonstrator of PMObstacle."""

import numpy as np

from demoweigh.envs.pmobstacle import GOAL, STRIDE, distance

WAYPOINTS = np.array([[0.25, 0.75], [0.75, 0.25]])
WAYPOINT_TOLERANCE = 0.05


class PMObstacleScript:
    """Head at unit speed for a waypoint beside the disc, then for the goal.

    From the diagonal, where the paper starts, a coin picks the side. From elsewhere the nearer side is
    taken, and a start beyond the disc goes straight to the goal.
    """

    def __init__(self, seed: int | np.random.Generator | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def reset(self, starting: np.ndarray) -> None:
        if starting.all():
            self._targets = np.empty((len(starting), 2))
        self._targets[starting] = np.nan

    def __call__(self, states: np.ndarray) -> np.ndarray:
        if (starting := np.isnan(self._targets[:, 0])).any():
            self._targets[starting] = self._choose_waypoints(states[starting])
        self._targets[distance(states, self._targets) < WAYPOINT_TOLERANCE] = GOAL
        remaining = np.maximum(distance(states, self._targets), STRIDE)
        return ((self._targets - states) / remaining[:, None]).astype(np.float32)

    def _choose_waypoints(self, starts: np.ndarray) -> np.ndarray:
        x, y = starts.T
        side = np.where(np.abs(x - y) < 0.02, self._rng.integers(2, size=len(starts)), x > y)
        return np.where((x + y > 1)[:, None], GOAL, WAYPOINTS[side])
