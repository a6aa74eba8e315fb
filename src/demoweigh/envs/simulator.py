"""Many copies of a task, stepped together."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import loky
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from demoweigh.envs import atari
from demoweigh.envs.pool import make_pool
from demoweigh.envs.task import Task, make_single
from demoweigh.errors import InputError

Wrap = Callable[[VectorEnv], VectorEnv]


class Step(NamedTuple):
    """What one call did to each copy. Every field but `info` has a row a copy.

    `actions` are those sent, inside the task's bounds. `next_states` are the true successors, also at an
    ending. The call after an ending only resets that copy: its row is not `real`, and must not be used.
    """

    actions: np.ndarray
    next_states: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    real: np.ndarray
    info: dict[str, Any]


class Simulator:
    """`states` is [copies, state_dim]: the raw observations that the next actions answer."""

    def __init__(self, task: Task, copies: int, rng: np.random.Generator, wrap: Wrap | None = None) -> None:
        self.task = task
        # Vector environments given one seed number their copies from it, so runs 0 and 1 would share seeds.
        seeds = rng.choice(2**31 - 1, copies, replace=False).tolist()
        threads = min(copies, simulator_threads())
        seed: Any
        if task.in_envpool:
            envs, seed = make_pool(task.spec, seeds, threads), None
        elif task.is_game:
            envs, seed = atari.make_games(task.spec, task.kwargs, copies, threads), np.array(seeds)
        elif is_vectorised(task):
            envs, seed = _native(task, copies), seeds[0]
        else:
            envs, seed = SyncVectorEnv([lambda: _flat(task)] * copies), seeds
        self._can_pause = task.in_envpool and wrap is None
        self._envs = wrap(envs) if wrap else envs
        self._ended = np.zeros(copies, dtype=bool)
        self.states = np.array(self._envs.reset(seed=seed)[0]).reshape(copies, -1)

    def step(self, actions: np.ndarray, wanted: np.ndarray | None = None) -> Step:
        """Apply [copies, action_dim] actions. Copies that are not `wanted` may be left where they are."""
        space = self.task.action_space
        sent = self.task.clip(actions).astype(space.dtype)
        shaped = sent.reshape(len(sent), *(space.shape or ()))
        if self._can_pause and wanted is not None and not wanted.all():
            states, rewards, terminated, truncated, info = self._step_only(shaped, np.flatnonzero(wanted))
        else:
            states, rewards, terminated, truncated, info = self._envs.step(shaped)
        self.states = np.array(states).reshape(len(sent), -1)
        real, self._ended = ~self._ended, terminated | truncated
        terminated = np.array(terminated)
        return Step(sent, self.states, np.array(rewards), terminated, truncated & ~terminated, real, info)

    def _step_only(self, actions: np.ndarray, copies: np.ndarray) -> tuple[Any, ...]:
        pool: Any = self._envs  # envpool's step also takes the copies to move
        results = [self.states.copy(), np.zeros(len(actions)), *np.zeros((2, len(actions)), dtype=bool)]
        for result, part in zip(results, pool.step(actions[copies], copies), strict=False):
            result[copies] = part
        return (*results, {})

    @property
    def fps(self) -> float:
        if self.task.is_game:
            return atari.frame_rate(self.task.kwargs)
        return self._envs.metadata.get("render_fps", 30)

    def picture(self) -> np.ndarray:
        """The first copy as [height, width, 3], if the task's render_mode is rgb_array.

        A game is shown as the policy sees it, enlarged.
        """
        if self.task.is_game:
            return np.kron(atari.newest_frames(self.states)[0, :, :, None], np.ones((4, 4, 3), np.uint8))
        return np.asarray(self._envs.render())[0]

    def close(self) -> None:
        self._envs.close()


def simulator_threads() -> int:
    """Every core, unless OMP_NUM_THREADS asks for fewer."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else loky.cpu_count()


def is_vectorised(task: Task) -> bool:
    """Whether the task registers a vector environment of its own, in which more copies cost little."""
    drawn_singly = "render_mode" in task.kwargs and task.spec.entry_point is not None
    return task.spec.vector_entry_point is not None and not drawn_singly


def _native(task: Task, copies: int) -> VectorEnv:
    envs = gym.make_vec(task.spec.id, copies, "vector_entry_point", **task.kwargs)
    if AutoresetMode(envs.metadata.get("autoreset_mode", "NextStep")) != AutoresetMode.NEXT_STEP:
        raise InputError(
            f"The vector environment of {task.id} must use Gymnasium's default, next-step autoreset. "
            "Change its autoreset_mode, or register the task without a vector_entry_point."
        )
    return envs


def _flat(task: Task) -> gym.Env:
    env = make_single(task.spec, task.kwargs)
    is_box = isinstance(env.observation_space, gym.spaces.Box)
    return env if is_box else gym.wrappers.FlattenObservation(env)
