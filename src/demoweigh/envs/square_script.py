"""The scripted demonstrator of Square: seven waypoints, each left when reached or when its time is up."""

import math
from enum import IntEnum

import numpy as np

from demoweigh.envs.square import HAND_POSITION, HAND_QUATERNION, NUT_POSITION, NUT_QUATERNION

PEG = np.array([0.23, 0.1, 0.85])
UP = np.array([0.0, 0.0, 1.0])
HANDLE_OFFSET = 0.054
METRES, RADIANS = 0.05, 0.5  # what an action of 1 commands
MAX_METRES, MAX_RADIANS = 0.02, 0.25
NEAR_METRES, NEAR_RADIANS = 0.005, 0.05


class Phase(IntEnum):
    APPROACH = 0
    DESCEND = 1
    CLOSE = 2
    LIFT = 3
    CARRY = 4
    LOWER = 5
    OPEN = 6


TIME_OUTS = (120, 30, 20, 60, 160, 40, math.inf)
TIMED = (Phase.CLOSE, Phase.OPEN)
NOISY = (Phase.APPROACH, Phase.LIFT, Phase.CARRY)


class SquareScript:
    """Policy noise reaches only the approach, the lift and the carry."""

    def __init__(self, seed: int | np.random.Generator | None = None) -> None:
        self._rng = np.random.default_rng(seed)
        self._attempts: dict[int, _Attempt] = {}

    def reset(self, starting: np.ndarray) -> None:
        self._attempts = {row: attempt for row, attempt in self._attempts.items() if not starting[row]}

    def __call__(self, states: np.ndarray) -> np.ndarray:
        actions, self.noisy = np.empty((len(states), 7), np.float32), np.empty(len(states), bool)
        for row, state in enumerate(states.astype(np.float64)):
            if row not in self._attempts:
                self._attempts[row] = _Attempt(state, self._rng)
            actions[row] = self._attempts[row].act(state)
            self.noisy[row] = self._attempts[row].phase in NOISY
        return actions


class _Attempt:
    """One episode's plan and progress."""

    def __init__(self, state: np.ndarray, rng: np.random.Generator) -> None:
        self.phase, self._steps = Phase.APPROACH, 0
        handle = _yaw(state[NUT_QUATERNION])
        # The hand is symmetric, so it turns at most a quarter. The nut goes on with its handle towards
        # the robot or sideways: on the far side of the peg it is out of reach.
        self._grip_offset = math.pi if abs(handle) > math.pi / 2 else 0.0
        self._final_yaw = self._grip_offset or math.copysign(math.pi / 2, handle)
        self._lift = 0.15 * UP + (*rng.uniform(-0.04, 0.04, 2), 0.0)
        self._above_peg = PEG + rng.uniform(0.14, 0.17) * UP
        self._release = PEG + rng.uniform(0.06, 0.10) * UP
        self._phase_start = state[HAND_POSITION]

    def act(self, state: np.ndarray) -> np.ndarray:
        move, turn = self._remaining(state)
        near = math.hypot(*move) < NEAR_METRES and math.hypot(*turn) < NEAR_RADIANS
        if self._steps >= TIME_OUTS[self.phase] or (near and self.phase not in TIMED):
            self.phase, self._steps, self._phase_start = Phase(self.phase + 1), 0, state[HAND_POSITION]
            move, turn = self._remaining(state)
        self._steps += 1
        grip = 1.0 if Phase.CLOSE <= self.phase < Phase.OPEN else -1.0
        return np.concatenate([_cap(move, MAX_METRES) / METRES, _cap(turn, MAX_RADIANS) / RADIANS, [grip]])

    def _remaining(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The displacement and the rotation vector from the hand to its waypoint."""
        hand, nut, turn = state[HAND_POSITION], state[NUT_POSITION], state[HAND_QUATERNION]
        nut_yaw = _yaw(state[NUT_QUATERNION])
        if self.phase <= Phase.CLOSE:
            handle = nut + HANDLE_OFFSET * np.array([math.cos(nut_yaw), math.sin(nut_yaw), 0.0])
            height = 0.05 if self.phase == Phase.APPROACH else 0.0
            return handle + height * UP - hand, _turn_to(turn, nut_yaw + self._grip_offset)
        rotation = _turn_to(turn, _yaw(turn) + self._final_yaw - nut_yaw)
        if self.phase == Phase.LIFT:
            return self._phase_start + self._lift - hand, rotation
        if self.phase == Phase.OPEN:
            return self._phase_start - hand, rotation
        return (self._above_peg if self.phase == Phase.CARRY else self._release) - nut, rotation


def _yaw(quaternion: np.ndarray) -> float:
    """The heading of a body's x axis."""
    x, y, z, w = quaternion.tolist()
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def _turn_to(quaternion: np.ndarray, yaw: float) -> np.ndarray:
    """The shortest rotation vector that points the hand straight down with the given heading."""
    x, y, z, w = quaternion.tolist()
    c, s = math.cos(yaw / 2), math.sin(yaw / 2)
    scalar, vector = c * x + s * y, (c * w - s * z, s * w + c * z, s * x - c * y)
    length = math.hypot(*vector)
    angle = math.remainder(2 * math.atan2(length, scalar), math.tau)
    return np.array(vector) * (angle / length if length else 0.0)


def _cap(vector: np.ndarray, limit: float) -> np.ndarray:
    return vector * (limit / max(math.hypot(*vector), limit))
