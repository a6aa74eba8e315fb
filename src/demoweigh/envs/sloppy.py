"""A careless version of any demonstrator."""

import numpy as np
from numpy.typing import ArrayLike

from demoweigh.envs.rollouts import Actor


class Sloppy:
    """An actor with an unsteady hand: its actions drift and shake, and the errors are recorded.

    `drift` and `shake` are standard deviations, one number or one for each action value. The shake is new at
    every step. The drift is remembered for about `memory` steps, so it does not average out within an
    episode.
    """

    def __init__(
        self, actor: Actor, drift: ArrayLike, shake: ArrayLike, memory: float, seed: int | np.random.Generator
    ) -> None:
        self._actor, self._drift, self._shake = actor, np.asarray(drift), np.asarray(shake)
        self._kept = np.exp(-1 / memory)
        self._rng = np.random.default_rng(seed)
        self._offset = np.zeros(())

    def reset(self, starting: np.ndarray) -> None:
        if hasattr(self._actor, "reset"):
            self._actor.reset(starting)
        self._starting = starting.copy()

    def __call__(self, states: np.ndarray) -> np.ndarray:
        actions = np.reshape(self._actor(states), (len(states), -1))
        fresh, shake = self._rng.standard_normal((2, *actions.shape))
        kept = np.where(self._starting, 0.0, self._kept)[:, None]
        self._starting[:] = False
        self._offset = kept * self._offset + np.sqrt(1 - kept**2) * fresh
        return actions + self._drift * self._offset + self._shake * shake
