"""The set's own relation between actions and motion: a linear inverse model, fitted robustly.

Each action is predicted from the state and from how the state changes just before and after it. That one
form covers position targets, velocities and torques, with whatever delay the robot has.
"""

from dataclasses import dataclass

import numpy as np

from demoweigh.quality.checks.result import CannotRun
from demoweigh.quality.checks.signals import Signals, shared
from demoweigh.quality.checks.timeline import Timeline

MOST_STATES = 48
STEPS_PER_COEFFICIENT = 8
FEWEST_STEPS = 100
MOST_STEPS = 8000
MOST_UNEXPLAINED = 0.6
FINEST_ERROR = 0.01  # of a channel's standard deviation, like the one below
LEAP = 1.0
REFITS = 2
PIECE = 8192


@dataclass(frozen=True, eq=False)
class Response:
    """`error` [C, N] is each action in `channels` less what the motion implies, `scale` [C] its usual size.

    `effort` [C, N] is the size of the part of the action that the model puts down to movement, and
    `judged` [N] is False where the model lacks the sound steps before and after that it needs.
    """

    channels: np.ndarray
    error: np.ndarray
    scale: np.ndarray
    effort: np.ndarray
    judged: np.ndarray


@shared
def response_of(signals: Signals) -> Response:
    time = signals.time
    offsets = sorted({-1, 1, 2, time.steps(0.15), time.steps(0.3)})
    if np.median(time.lengths) < 8 * offsets[-1]:
        offsets = [-1, 1]
    sound = signals.valid & ~_leaps(signals)
    judged = sound & (time.position >= 1) & (time.remaining >= min(offsets[-1], 2))
    for offset in offsets:
        judged &= sound[time.shifted(offset)]
    rows = signals.sample[judged[signals.sample]][:MOST_STEPS]
    if len(rows) < FEWEST_STEPS:
        raise CannotRun(f"it needs {FEWEST_STEPS} steps to learn how the states follow the actions")
    shifts = [_shift(time, offset) for offset in offsets]
    actions = signals.actions.values
    most = min(MOST_STATES, len(rows) // (STEPS_PER_COEFFICIENT * (len(offsets) + 1)))
    states = _most_relevant(signals.states.values, actions[:, rows], rows, time.shifted(1)[rows], most)
    inputs = _inputs(states, shifts, rows)
    coefficients = _robust_fit(inputs, actions[:, rows], time.episode[rows])
    size = np.abs(actions[:, rows] - coefficients @ inputs).mean(axis=1)
    spread = np.abs(actions[:, rows] - actions[:, rows].mean(axis=1, keepdims=True)).mean(axis=1)
    channels = np.flatnonzero(size < MOST_UNEXPLAINED * spread)
    if not len(channels):
        raise CannotRun("the motion of the states does not reveal the actions in this set")
    error = actions[channels]
    effort = np.empty_like(error)
    of_changes = coefficients[channels, 1 + len(states) :]
    for start in range(0, len(judged), PIECE):
        piece = slice(start, start + PIECE)
        inputs = _inputs(states, shifts, time.rows[piece])
        error[:, piece] -= coefficients[channels] @ inputs
        effort[:, piece] = np.abs(of_changes @ inputs[1 + len(states) :])
    return Response(channels, error, _usual_size(error[:, rows]), effort, judged)


def _leaps(signals: Signals) -> np.ndarray:
    """[N]: where a state has just leapt. No action explains that, and the check for jumps reports it."""
    leaps = np.zeros(len(signals.valid), dtype=bool)
    for values in signals.states.values:
        size = np.abs(signals.time.change(values))
        leaps |= size > LEAP + 10 * size[signals.sample].mean()
    return leaps


def _most_relevant(
    states: np.ndarray, actions: np.ndarray, rows: np.ndarray, following: np.ndarray, most: int
) -> np.ndarray:
    """Up to `most` state channels, taking in turn each action's best match in level or in change."""
    if len(states) <= most:
        return states
    now = states[:, rows]
    change = states[:, following] - now
    change /= change.std(axis=1, keepdims=True) + 1e-9
    match = np.maximum(np.abs(actions @ now.T), np.abs(actions @ change.T))
    by_turns = np.argsort(-match, axis=1, kind="stable").T.ravel()
    return states[list(dict.fromkeys(by_turns))[:most]]


def _shift(time: Timeline, offset: int) -> tuple[np.ndarray, np.ndarray]:
    """[N] twice: the row `offset` steps away, and a factor that corrects the change for uneven timing."""
    other = time.shifted(offset)
    clock = np.cumsum(np.exp(np.clip(time.log_pace, -1.5, 1.5)))
    steps, elapsed = np.abs(other - time.rows), np.abs(clock[other] - clock)
    return other, (steps / np.maximum(elapsed, 0.1)).astype(np.float32)


def _inputs(states: np.ndarray, shifts: list[tuple[np.ndarray, np.ndarray]], rows: np.ndarray) -> np.ndarray:
    now = states.take(rows, axis=1)
    changes = [(states.take(other[rows], axis=1) - now) * pace[rows] for other, pace in shifts]
    return np.concatenate([np.ones_like(now[:1]), now, *changes])


def _robust_fit(inputs: np.ndarray, targets: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """Ridge regression, refitted with less weight on the steps and the episodes that it explains badly."""
    size = np.sqrt(np.square(inputs).mean(axis=1, keepdims=True, dtype=np.float64)) + 1e-6
    scaled = inputs / size
    leverage = np.maximum(np.square(scaled).mean(axis=0) / 4, 1)
    weight = 1 / leverage
    for _ in range(REFITS + 1):
        weighted = scaled * np.sqrt(weight)
        gram = weighted @ weighted.T + 1e-5 * weight.sum() * np.eye(len(inputs))
        solved = np.linalg.solve(gram, weighted @ (targets * np.sqrt(weight)).T).T
        coefficients = (solved / size.T).astype(np.float32)
        error = targets - coefficients @ inputs
        misfit = np.square(error / _usual_size(error)[:, None]).mean(axis=0)
        lasting = np.bincount(episode, np.log1p(misfit))[episode] / np.bincount(episode)[episode]
        unusual = np.maximum(lasting - np.median(lasting), 0)
        weight = np.exp(-2 * unusual) / (1 + misfit / 4) / leverage
    return coefficients


def _usual_size(error: np.ndarray) -> np.ndarray:
    return np.maximum(np.quantile(np.abs(error[:, :3000]), 0.7, axis=1), FINEST_ERROR).astype(np.float32)
