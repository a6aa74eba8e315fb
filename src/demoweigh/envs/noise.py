"""System noise disturbs the world and leaves the recorded action clean. Policy noise is recorded."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from gymnasium.vector import VectorActionWrapper, VectorEnv

from demoweigh.errors import InputError

# (states [n, state_dim], first [n]) -> actions [n, action_dim]; `first` marks the rows that start an episode.
Actor = Callable[[np.ndarray, np.ndarray], np.ndarray]


def check_noise(name: str, level: float) -> None:
    if not (math.isfinite(level) and level >= 0):
        raise InputError(f"{name} is a standard deviation, so it must be 0 or more, not {level}.")


class _Jitter:
    """Gaussian noise on actions, kept inside their space."""

    def __init__(self, name: str, level: float, space: Space, seed: int | None) -> None:
        check_noise(name, level)
        if not isinstance(space, Box) or space.dtype is None or space.dtype.kind != "f":
            raise InputError(f"{name} needs continuous actions, and this task's are {space}. Leave it out.")
        self._name, self._level, self._space = name, level, space
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """The name keeps this stream apart from a task's and a policy's that share the seed."""
        self._rng = np.random.default_rng(None if seed is None else [seed, *self._name.encode()])

    def __call__(self, actions: np.ndarray, scale: np.ndarray | float = 1.0) -> np.ndarray:
        if not self._level:
            return actions
        noisy = actions + self._level * scale * self._rng.standard_normal(np.shape(actions))
        return np.clip(noisy, self._space.low, self._space.high).astype(self._space.dtype)


class SystemNoise(VectorActionWrapper):
    """Execute each action plus N(0, level²I), in the action's units. The caller's action stays as it was."""

    def __init__(self, env: VectorEnv, level: float, seed: int | None = None) -> None:
        super().__init__(env)
        self._jitter = _Jitter("System noise", level, env.single_action_space, seed)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._jitter.seed(int(np.ravel(seed)[0]))
        return super().reset(seed=seed, options=options)

    def actions(self, actions: np.ndarray) -> np.ndarray:
        return self._jitter(actions)


class PolicyNoise:
    """An actor whose actions carry N(0, level²I), so that the noise is both executed and recorded.

    `level` is in the action's units, unless the actor has a `noise_scale`: the action that one unit of
    noise is worth, as a number or an array that is read after every call.
    """

    def __init__(self, actor: Actor, level: float, action_space: Space, seed: int | None = None) -> None:
        self._actor = actor
        self._jitter = _Jitter("Policy noise", level, action_space, seed)

    def __call__(self, states: np.ndarray, first: np.ndarray) -> np.ndarray:
        actions = self._actor(states, first)
        return self._jitter(actions, getattr(self._actor, "noise_scale", 1.0))
