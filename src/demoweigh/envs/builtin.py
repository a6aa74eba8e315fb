"""The tasks that come with demoweigh, and their scripted demonstrators. Importing this registers them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from demoweigh.envs import pmobstacle, square
from demoweigh.envs.pmobstacle_script import PMObstacleScript
from demoweigh.envs.square_script import METRES, SquareScript


@dataclass(frozen=True)
class BuiltIn:
    """These tasks measure noise as the paper does, and take `system_noise` as a keyword.

    `policy_noise_unit` is the action that one unit of policy noise is worth. `copies` is how many to run
    side by side, where the usual number would waste time.
    """

    script: Callable[[np.random.Generator], Any]
    policy_noise_unit: np.ndarray
    copies: int | None = None


BUILT_IN = {
    "PMObstacle-v0": BuiltIn(PMObstacleScript, np.ones(2) / pmobstacle.STRIDE),
    "Square-v0": BuiltIn(SquareScript, np.array([1, 1, 1, 0, 0, 0, 0]) / METRES, copies=1),
}

gymnasium.register(
    "PMObstacle-v0",
    entry_point="demoweigh.envs.pmobstacle:PMObstacle",
    vector_entry_point="demoweigh.envs.pmobstacle:PMObstacleVector",
    max_episode_steps=pmobstacle.HORIZON,
)
gymnasium.register("Square-v0", entry_point="demoweigh.envs.square:Square", max_episode_steps=square.HORIZON)
