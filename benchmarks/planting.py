"""Faults of known kind, size and place, planted in real episodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode


@dataclass(frozen=True)
class Robot:
    """What planting must know of a set. Its first `joints` actions drive its first `joints` states."""

    fps: float
    joints: int
    velocity_actions: bool
    state_spread: np.ndarray
    action_spread: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, fps: float, joints: int, velocity_actions: bool = False) -> "Robot":
        spreads = (values[:, :joints].std(axis=0) for values in (dataset.states, dataset.actions))
        return cls(fps, joints, velocity_actions, *spreads)


@dataclass(frozen=True)
class Planted:
    """A spoiled episode, the steps that are spoiled, and the way it was done."""

    episode: Episode
    start: int
    stop: int
    variant: str


def tremor(episode: Episode, robot: Robot, size: float, rng: np.random.Generator) -> Planted:
    """White noise or a 3 to 8 Hz oscillation, of `size` standard deviations, for 1 to 3 s."""
    start, stop = _window(episode, robot, rng)
    joints, which = _joints(robot, rng)
    shape = stop - start, robot.joints
    if rng.random() < 0.5:
        wave = rng.normal(size=shape)
    else:
        cycles = rng.uniform(3, min(8, 0.45 * robot.fps)) / robot.fps * np.arange(shape[0])
        wave = np.sqrt(2) * np.sin(2 * np.pi * (cycles[:, None] + rng.random(robot.joints)))
    where = str(rng.choice(["actions", "both"]))
    return Planted(_add(episode, robot, where, start, size * wave * joints), start, stop, f"{where}, {which}")


def wrong_action(episode: Episode, robot: Robot, size: float, rng: np.random.Generator) -> Planted:
    """A smooth bump, `size` standard deviations high and 1 to 3 s long, that the states do not follow."""
    start, stop = _window(episode, robot, rng)
    joints, which = _joints(robot, rng)
    bump = size * np.hanning(stop - start)[:, None] * joints
    return Planted(_add(episode, robot, "actions", start, bump), start, stop, f"actions, {which}")


def lag(episode: Episode, robot: Robot, seconds: float, rng: np.random.Generator) -> Planted:
    """All actions moved `seconds` earlier or later."""
    shift = round(seconds * robot.fps) * rng.choice([-1, 1])
    rows = np.clip(np.arange(len(episode)) + shift, 0, len(episode) - 1)
    variant = "actions early" if shift > 0 else "actions late"
    return Planted(replace(episode, actions=episode.actions[rows]), 0, len(episode), variant)


def pause(episode: Episode, robot: Robot, seconds: float, rng: np.random.Generator) -> Planted:
    """One step held for `seconds`, exactly or with sensor noise. Velocity actions are zero meanwhile."""
    start = int(len(episode) * rng.uniform(0.2, 0.8))
    steps = round(seconds * robot.fps)
    held = _take(episode, np.insert(np.arange(len(episode)), start, np.full(steps, start)))
    if robot.velocity_actions:
        held.actions[start : start + steps, : robot.joints] = 0
    if rng.random() < 0.5:
        return Planted(held, start, start + steps, "exact")
    noise = 0.002 * rng.normal(size=(steps, robot.joints))
    return Planted(_add(held, robot, "states", start, noise), start, start + steps, "with sensor noise")


def calibration_offset(episode: Episode, robot: Robot, size: float, rng: np.random.Generator) -> Planted:
    """A constant of `size` standard deviations, added to the actions or to the states."""
    joints, which = _joints(robot, rng)
    where = str(rng.choice(["actions", "states"]))
    offset = np.tile(size * joints, (len(episode), 1))
    return Planted(_add(episode, robot, where, 0, offset), 0, len(episode), f"{where}, {which}")


def cut_off(episode: Episode, robot: Robot, share: float, rng: np.random.Generator) -> Planted:
    """The last `share` of the episode removed. The fault lies at the new last step."""
    steps = round(len(episode) * (1 - share))
    return Planted(_take(episode, np.arange(steps)), steps - 1, steps, "end removed")


Fault = Callable[[Episode, Robot, float, np.random.Generator], Planted]

STRENGTHS: dict[Fault, tuple[float, float, float]] = {
    tremor: (0.1, 0.2, 0.4),
    wrong_action: (0.25, 0.5, 1.0),
    lag: (0.1, 0.2, 0.4),
    pause: (1.0, 2.0, 4.0),
    calibration_offset: (0.15, 0.3, 0.6),
    cut_off: (0.2, 0.35, 0.5),
}


def _window(episode: Episode, robot: Robot, rng: np.random.Generator) -> tuple[int, int]:
    steps = min(round(rng.uniform(1, 3) * robot.fps), len(episode) // 2)
    start = int(rng.integers(len(episode) - steps))
    return start, start + steps


def _joints(robot: Robot, rng: np.random.Generator) -> tuple[np.ndarray, str]:
    """A random sign for every joint, or for one joint and zero for the others."""
    signs = rng.choice([-1.0, 1.0], robot.joints)
    if rng.random() < 0.5:
        return signs, "all joints"
    return signs * (np.arange(robot.joints) == rng.integers(robot.joints)), "one joint"


def _add(episode: Episode, robot: Robot, where: str, start: int, change: np.ndarray) -> Episode:
    states, actions = episode.states.copy(), episode.actions.copy()
    block = slice(start, start + len(change)), slice(robot.joints)
    if where != "actions":
        states[block] += change * robot.state_spread
    if where != "states":
        actions[block] += change * robot.action_spread
    return replace(episode, states=states, actions=actions)


def _take(episode: Episode, rows: np.ndarray) -> Episode:
    """The episode made of `rows`. Its clock runs on as recorded, so that timing gives nothing away."""
    timestamps = episode.timestamps
    if timestamps is not None:
        gaps = np.diff(timestamps)[np.minimum(rows[:-1], len(episode) - 2)]
        timestamps = timestamps[0] + np.append(0, np.cumsum(gaps, dtype=np.float64))
    return Episode(
        episode.id, episode.states[rows], episode.actions[rows], timestamps=timestamps, task=episode.task
    )
