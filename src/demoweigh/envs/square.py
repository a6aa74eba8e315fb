"""Square: a Panda arm puts a square nut on a peg, in robosuite."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from demoweigh.envs.square_simulator import FINGERS, SquareSimulator

HORIZON = 400

# The state holds robomimic's 23 low-dimensional values. Quaternions are x, y, z, w.
HAND_POSITION, HAND_QUATERNION = slice(0, 3), slice(3, 7)
NUT_POSITION, NUT_QUATERNION = slice(9, 12), slice(12, 16)
XYZW = [1, 2, 3, 0]


class Square(gymnasium.Env):
    """NutAssemblySquare, paying 1 and ending when the nut is on the peg.

    An action is a hand displacement (1 is 0.05 m), a rotation vector (1 is 0.5 rad) and the gripper
    (1 closes), each from −1 to 1. `system_noise` is added to the three displacement values. The state is
    the hand's pose, the two fingers, the nut's pose, and the nut's pose in the hand's frame.
    """

    def __init__(self, system_noise: float = 0.0) -> None:
        self.system_noise = system_noise
        self.simulator = SquareSimulator()
        self.observation_space = Box(-10.0, 10.0, (23,), np.float32)
        self.action_space = Box(-1.0, 1.0, (7,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.simulator.reset(int(self.np_random.integers(2**32)))
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        executed = np.array(action, dtype=np.float64)
        executed[:3] += self.np_random.normal(0.0, self.system_noise, 3)
        success = self.simulator.step(executed)
        return self.observe(), float(success), success, False, {"is_success": success}

    def close(self) -> None:
        self.simulator.task.close()

    def observe(self) -> np.ndarray:
        simulator, data = self.simulator, self.simulator.data
        hand, nut = data.site_xpos[simulator.site], data.xpos[simulator.nut]
        hand_turn, nut_turn = data.xquat[simulator.hand], data.xquat[simulator.nut]
        offset = (nut - hand) @ data.xmat[simulator.hand].reshape(3, 3)
        relative_turn = np.empty(4)
        simulator.mujoco.mju_mulQuat(relative_turn, hand_turn * (1, -1, -1, -1), nut_turn)
        parts = hand, hand_turn[XYZW], data.qpos[FINGERS], nut, nut_turn[XYZW], offset, relative_turn[XYZW]
        return np.concatenate(parts, dtype=np.float32)
