"""System noise disturbs the world and leaves the recorded action clean. Policy noise is recorded."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from gymnasium.vector import VectorActionWrapper, VectorEnv
from numpy.typing import ArrayLike

from demoweigh.envs.rollouts import Actor
from demoweigh.errors import InputError


def check_noise(name: str, level: float, action_space: Space | None = None) -> None:
    if not 0 <= level <= 1e6:
        raise InputError(
            f"{name} is a standard deviation, so it must be 0 or more, up to a million, not {level}."
        )
    continuous = isinstance(action_space, Box) and np.issubdtype(action_space.dtype, np.floating)
    if level and action_space is not None and not continuous:
        raise InputError(f"{name} needs continuous actions, and this task's are {action_space}.")


class SystemNoise(VectorActionWrapper):
    """Execute each action plus N(0, level²I), within its bounds. The caller's action stays as it was."""

    def __init__(self, env: VectorEnv, level: float, seed: int | np.random.Generator | None = None) -> None:
        super().__init__(env)
        check_noise("System noise", level, env.single_action_space)
        self._level, self._rng = level, np.random.default_rng(seed)

    def actions(self, actions: np.ndarray) -> np.ndarray:
        space: Any = self.single_action_space
        noisy = actions + self._level * self._rng.standard_normal(np.shape(actions))
        return np.clip(noisy, space.low, space.high).astype(space.dtype)


class PolicyNoise:
    """An actor whose actions carry N(0, level²I), so that the noise is both executed and recorded.

    `level` is one number, or one for each action value. An actor may spare some steps with `noisy`, a
    [copies] mask that is read after each of its actions.
    """

    def __init__(self, actor: Actor, level: ArrayLike, seed: int | np.random.Generator | None = None) -> None:
        self._actor, self._level, self._rng = actor, np.asarray(level), np.random.default_rng(seed)
        check_noise("Policy noise", float(self._level.min()))

    def reset(self, starting: np.ndarray) -> None:
        if hasattr(self._actor, "reset"):
            self._actor.reset(starting)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        actions = np.reshape(self._actor(states), (len(states), -1))
        noisy = np.reshape(getattr(self._actor, "noisy", True), (-1, 1))
        return actions + noisy * self._level * self._rng.standard_normal(actions.shape)
