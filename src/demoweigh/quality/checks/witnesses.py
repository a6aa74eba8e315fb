"""What other episodes did when they passed through the same states."""

from dataclasses import dataclass

import numpy as np

from demoweigh.quality.checks.signals import Signals

WITNESSES = 3
MUCH_FURTHER = 2.0


@dataclass(frozen=True, eq=False)
class Suspect:
    """An [N] action, and by how much it is thought to be wrong at each step."""

    action: np.ndarray
    doubt: np.ndarray


class Witnesses:
    def __init__(self, signals: Signals) -> None:
        self._signals = signals
        self._points = signals.states.values[:, signals.sample]
        self._squares = np.square(self._points).sum(axis=0)
        self._owners = signals.time.episode[signals.sample]

    def of(self, episode: int, rows: np.ndarray) -> np.ndarray:
        """[WITNESSES, len(rows)]: the nearest rows of other episodes, each from a different one.

        The nearest stands in for any that is much further off, so two episodes of a kind can vouch for
        each other.
        """
        states = self._signals.states.values[:, rows]
        squares = np.where(self._owners == episode, np.inf, self._squares) - 2 * states.T @ self._points
        found, gaps = [], []
        for _ in range(WITNESSES):
            nearest = squares.argmin(axis=1)
            found.append(self._signals.sample[nearest])
            gaps.append(np.linalg.norm(self._points[:, nearest] - states, axis=0))
            squares[self._owners == self._owners[nearest, None]] = np.inf
        return np.where(np.array(gaps) > MUCH_FURTHER * gaps[0], found[0], found)

    def repeat(self, trace: np.ndarray, rows: np.ndarray, witnesses: np.ndarray) -> bool:
        """Whether they mostly show the same signed `trace`: then it is physics, or a way of working."""
        echo = np.median(trace[witnesses], axis=0)
        return bool(np.mean(echo * trace[rows] > 0.25 * np.square(trace[rows])) >= 0.5)

    def vouch_for(self, suspect: Suspect, rows: np.ndarray, witnesses: np.ndarray) -> bool:
        """Whether they mostly take the same action: then it is right, and the robot was pushed about."""
        disagreement = np.median(np.abs(suspect.action[witnesses] - suspect.action[rows]), axis=0)
        return bool(np.mean(disagreement < 0.3 * np.abs(suspect.doubt[rows])) > 0.5)
