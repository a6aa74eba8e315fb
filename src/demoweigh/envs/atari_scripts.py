"""Scripted players of Pong and Breakout. They read the same four frames as a learner, and have no memory."""

from dataclasses import dataclass, replace

import numpy as np

from demoweigh.envs.atari import DEPTH, SIDE

# A press moves the paddle over three steps. These estimate the move still to come from its last three moves.
GLIDE = np.array([0.32, -1.0, 0.9])
HALF_PADDLE = 2.7
LAST_MOMENT = 1.5  # steps


@dataclass(frozen=True)
class Court:
    """A paddle game, turned so that the ball falls down the rows toward a paddle that slides along them.

    The ball is looked for in rows `far` to `line` and columns `left` to `right`. `paddle` is a row in which
    only the paddle is brighter than `floor`. `actions` go left, stay and go right, out of `choices`.
    """

    turned: bool
    floor: int
    far: int
    line: int
    left: int
    right: int
    paddle: int
    actions: tuple[int, int, int]
    choices: int


@dataclass(frozen=True)
class Player:
    """Follows the ball, aiming at where it will be in `lead` steps, or where it lands if that is sooner.

    It moves when more than `slack` columns off, and until the last moment allows `early_slack`. With no ball
    in view it waits in the middle. A share `slips` of its actions are random.
    """

    court: Court
    slack: float
    early_slack: float
    lead: float = 3.0
    slips: float = 0.0

    def __call__(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        court, stacks = self.court, states.reshape(-1, DEPTH, SIDE, SIDE)
        stacks = (stacks.swapaxes(2, 3) if court.turned else stacks)[..., court.left : court.right]
        lit = np.maximum(stacks[:, :, court.far : court.paddle + 1].astype(np.float32) - court.floor, 0)
        target, steps_left = self._aim(lit[:, :, : court.line - court.far])
        gap = target - _resting_place(lit[:, :, -1])
        slack = np.where(steps_left < LAST_MOMENT, self.slack, self.early_slack)
        left, stay, right = court.actions
        actions = np.select([gap < -slack, gap > slack], [left, right], stay)
        slipped = rng.random(len(actions)) < self.slips
        return np.where(slipped, rng.integers(court.choices, size=len(actions)), actions)[:, None]

    def _aim(self, field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column to go to and the steps left, from [copies, DEPTH, rows, columns] of the field."""
        rows, span = field.shape[2], field.shape[3] - 1
        depth, across = _centre(field.sum(3)), _centre(field.sum(2))
        speed, drift = depth[:, -1] - depth[:, -2], np.nan_to_num(across[:, -1] - across[:, -2])
        steps_left = np.where(speed > 0, (rows - depth[:, -1]) / np.maximum(speed, 0.5), np.inf)
        ahead = across[:, -1] + drift * np.minimum(steps_left, self.lead)
        reflected = span - np.abs(ahead % (2 * span) - span)  # by the walls
        return np.nan_to_num(reflected, nan=span / 2), steps_left


def _resting_place(paddles: np.ndarray) -> np.ndarray:
    """Where a paddle will stop, from [copies, DEPTH, columns] pictures of it. A wall may hide a part."""
    seen = _centre(paddles)
    place = (
        seen + np.minimum(seen - HALF_PADDLE, 0) + np.maximum(seen + HALF_PADDLE - paddles.shape[-1] + 1, 0)
    )
    return place[:, -1] + np.nan_to_num(np.diff(place)) @ GLIDE


def _centre(mass: np.ndarray) -> np.ndarray:
    """The centre of mass along the last axis; NaN where there is none."""
    with np.errstate(invalid="ignore"):
        return mass @ np.arange(mass.shape[-1]) / mass.sum(-1)


_PONG = Player(Court(True, 87, 12, 73, 14, 77, 74, (2, 0, 3), 6), 4.2, 6.0)
_BREAKOUT = Player(Court(False, 0, 38, 75, 5, 79, 76, (3, 1, 2), 4), 5.0, 6.0)  # it stays by serving
PLAYERS = {
    "pong": {"good": _PONG, "slips": replace(_PONG, slips=0.17), "weak": replace(_PONG, lead=0.0)},
    "breakout": {
        "good": _BREAKOUT,
        "slips": replace(_BREAKOUT, slips=0.15),
        "weak": replace(_BREAKOUT, lead=0.7),
    },
}
