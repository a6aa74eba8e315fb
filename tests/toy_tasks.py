"""Tiny tasks with known answers. Importing this registers them."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv


class Counter(gym.Env):
    """Observes (a number drawn for the episode, step). Even numbers end at once, odd ones at step `long`."""

    observation_space = Box(-np.inf, np.inf, (2,), np.float64)
    action_space = Box(-1, 1, (1,))

    def __init__(self, long=5, render_mode=None):
        self.long, self.render_mode = long, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.name, self.time = self.np_random.integers(2**20), 0
        return np.array([self.name, 0.0]), {}

    def step(self, action):
        self.time += 1
        over = self.time >= (self.long if self.name % 2 else 1)
        return np.array([self.name, self.time], float), 1.0, over, False, {"is_success": self.time > 1}

    def render(self):
        return np.full((33, 47, 3), 40 * self.time, np.uint8)


Counter.metadata = {"render_modes": ["rgb_array"], "render_fps": 10}


class Doors(gym.Env):
    """One step. The observation names the door, from −1 to 1, that pays."""

    observation_space = Dict({"door": Discrete(3)})
    action_space = Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.door = int(self.np_random.integers(3))
        return {"door": self.door}, {}

    def step(self, action):
        return {"door": self.door}, float(action == self.door - 1), True, False, {}


class Line(VectorEnv):
    """A point on a line, moved by a tenth of the action.

    `finish`: passing 1 ends the episode, and each step costs 1. `balance`: it is pushed away from 0, leaving
    ±1 ends the episode, and each step pays 1. `endless`: it stands still, and each step pays 1.
    """

    single_observation_space = Box(-np.inf, np.inf, (1,))
    single_action_space = Box(-1, 1, (1,))

    def __init__(self, num_envs, max_episode_steps, goal, pay=1.0):
        self.num_envs, self.limit, self.goal, self.pay = num_envs, max_episode_steps, goal, pay
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time, self.over = (
            self.starts(),
            np.zeros(self.num_envs),
            np.zeros(self.num_envs, bool),
        )
        return self.place[:, None], {}

    def starts(self):
        return self.np_random.uniform(-0.2, 0.2, self.num_envs)

    def step(self, actions):
        moved = (1.25 if self.goal == "balance" else 1) * self.place + 0.1 * actions[:, 0] * (
            self.goal != "endless"
        )
        fresh = self.over
        self.place, self.time = np.where(fresh, self.starts(), moved), np.where(fresh, 0, self.time + 1)
        terminated = (np.abs(self.place) if self.goal == "balance" else self.place) > 1
        truncated = self.time >= self.limit
        self.over = terminated | truncated
        rewards = ~fresh * self.pay * (-1 if self.goal == "finish" else 1)
        return self.place[:, None], rewards, terminated, truncated, {}


def same_step(num_envs):
    return SyncVectorEnv([Counter] * num_envs, autoreset_mode=AutoresetMode.SAME_STEP)


if "Counter-v0" not in gym.registry:
    gym.register("Counter-v0", Counter, max_episode_steps=100)
    gym.register("Counter-v1", "tests.toy_tasks:Counter", max_episode_steps=5)
    gym.register("SameStep-v0", vector_entry_point=same_step)
    gym.register("Doors-v0", Doors)
    for goal, limit in {"finish": 60, "balance": 60, "endless": 8}.items():
        gym.register(
            f"{goal.title()}-v0", vector_entry_point=Line, max_episode_steps=limit, kwargs={"goal": goal}
        )
