"""The tasks that come with demoweigh, and their scripted demonstrators. Importing this registers them."""

import pkgutil

import gymnasium

from demoweigh.envs.noise import Actor
from demoweigh.envs.pmobstacle import HORIZON
from demoweigh.errors import InputError

gymnasium.register(
    "PMObstacle-v0",
    entry_point="demoweigh.envs.pmobstacle:PMObstacle",
    vector_entry_point="demoweigh.envs.pmobstacle:PMObstacleVector",
    max_episode_steps=HORIZON,
)
gymnasium.register("Square-v0", entry_point="demoweigh.envs.square:Square", max_episode_steps=400)

# These tasks take `system_noise` as a keyword, in their own units, in place of the general wrapper.
SCRIPTS = {
    "PMObstacle-v0": "demoweigh.envs.pmobstacle_script:PMObstacleScript",
    "Square-v0": "demoweigh.envs.square_script:SquareScript",
}


def has_own_system_noise(env_id: str) -> bool:
    return env_id in SCRIPTS


def scripted(env_id: str, seed: int = 0) -> Actor:
    """A fresh scripted demonstrator for a task."""
    if env_id not in SCRIPTS:
        raise InputError(
            f"{env_id} has no scripted demonstrator; only {' and '.join(SCRIPTS)} do. "
            "Name the folder of a trained policy instead."
        )
    return pkgutil.resolve_name(SCRIPTS[env_id])(seed)
