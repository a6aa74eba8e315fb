"""PMObstacle: steer a point across the unit square, around a disc (Belkhale, Cui and Sadigh, 2023)."""

from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from demoweigh.errors import InputError

START = np.array([0.1, 0.1])
GOAL = np.array([0.9, 0.9])
CENTRE = np.array([0.5, 0.5])
RADIUS = 0.1
STRIDE = 0.04
GOAL_TOLERANCE = 0.01
HORIZON = 200

Starts = Literal["corner", "anywhere"] | ArrayLike


def distance(points: np.ndarray, to: np.ndarray) -> np.ndarray:
    """[n, 2] -> [n]."""
    return np.hypot(*(points - to).T)


def shove(positions: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Add [n, 2] `noise`, but where that would end in the disc go only 90% of the way to contact."""
    moved = positions + noise
    blocked = distance(moved, CENTRE) < RADIUS
    if blocked.any():
        offset, push = positions[blocked] - CENTRE, noise[blocked]
        a, b, c = (push**2).sum(1), (offset * push).sum(1), (offset**2).sum(1) - RADIUS**2
        contact = (-b - np.sqrt(b**2 - a * c)) / a
        moved[blocked] = positions[blocked] + 0.9 * contact[:, None] * push
    return moved


def random_starts(rng: np.random.Generator, count: int) -> np.ndarray:
    """[count, 2] points spread evenly over the square, clear of the disc and of the goal."""
    points = np.tile(CENTRE, (count, 1))
    while (redraw := (distance(points, CENTRE) < 1.5 * RADIUS) | (distance(points, GOAL) < 0.2)).any():
        points[redraw] = rng.uniform(0.02, 0.98, (redraw.sum(), 2))
    return points


def _listed_starts(starts: Starts) -> np.ndarray | None:
    if isinstance(starts, str) and starts in ("corner", "anywhere"):
        return START[None] if starts == "corner" else None
    refusal = InputError(
        'starts must be "corner", "anywhere" or a list of [x, y] points in the unit square, outside the disc.'
    )
    try:
        points = np.asarray(starts, dtype=np.float64)
    except (TypeError, ValueError):
        raise refusal from None
    if points.shape[1:] != (2,) or not len(points):
        raise refusal
    if not ((points >= 0) & (points <= 1)).all() or (distance(points, CENTRE) <= RADIUS).any():
        raise refusal
    return points


class PMObstacleVector(VectorEnv):
    """Any number of points stepped as one array.

    The observation is the position, and an action moves it by 0.04 × action, unclipped. Reaching the goal
    pays 1; it and the disc both end the episode. `system_noise` is the standard deviation of a shove before
    each move. With a list of `starts`, episode k of copy i begins at point (k × num_envs + i), cyclically.
    """

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: float = HORIZON,
        system_noise: float = 0.0,
        starts: Starts = "corner",
    ) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.num_envs = num_envs
        self.system_noise = system_noise
        self.single_observation_space = Box(0.0, 1.0, (2,), np.float32)
        self.single_action_space = Box(-np.inf, np.inf, (2,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._horizon = max_episode_steps
        self._starts = _listed_starts(starts)
        self._next_start = np.arange(num_envs)
        self._positions = np.zeros((num_envs, 2))
        self._steps = np.zeros(num_envs, dtype=int)
        self._ended = np.zeros(num_envs, dtype=bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._next_start = np.arange(self.num_envs)
        self._restart(np.ones(self.num_envs, dtype=bool))
        self._ended[:] = False
        return self._positions.astype(np.float32), {}

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        live = ~self._ended
        positions = self._positions
        if self.system_noise:
            noise = self.np_random.normal(0.0, self.system_noise, positions.shape)
            positions[live] = shove(positions[live], noise[live])
        self._positions = np.clip(positions + STRIDE * np.asarray(actions, dtype=np.float64), 0.0, 1.0)
        self._steps += 1
        success = live & (distance(self._positions, GOAL) < GOAL_TOLERANCE)
        terminated = success | (live & (distance(self._positions, CENTRE) < RADIUS))
        truncated = live & ~terminated & (self._steps >= self._horizon)
        if self._ended.any():
            self._restart(self._ended)
        self._ended = terminated | truncated
        info = {"is_success": success, "_is_success": live}
        return self._positions.astype(np.float32), success.astype(np.float64), terminated, truncated, info

    def _restart(self, which: np.ndarray) -> None:
        if self._starts is None:
            self._positions[which] = random_starts(self.np_random, which.sum())
        else:
            self._positions[which] = self._starts[self._next_start[which] % len(self._starts)]
            self._next_start[which] += self.num_envs
        self._steps[which] = 0


class PMObstacle(gymnasium.Env):
    """One point: `PMObstacleVector` behind the single-task interface."""

    def __init__(self, system_noise: float = 0.0, starts: Starts = "corner") -> None:
        self._batch = PMObstacleVector(1, np.inf, system_noise, starts)
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self._batch.reset(seed=seed)[0][0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        position, reward, terminated, _, info = self._batch.step([action])
        success = bool(info["is_success"][0])
        return position[0], float(reward[0]), bool(terminated[0]), False, {"is_success": success}
