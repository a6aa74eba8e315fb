"""A data set as the checks see it: standardised channels along time, and what several checks share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding, Severity
from demoweigh.quality.checks.timeline import Index, Timeline
from demoweigh.quality.features import features_of

SAMPLE_STEPS = 12_000
FEWEST_IN_A_GROUP = 8
NAMES_SHOWN = 4
DRIVEN_CORRELATION = 0.8

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Channels:
    """The states or the actions: `values` is float32 [C, N], finite, with about unit variance.

    `names` are the data set's own. A rotation or a discrete action fills several channels of one name.
    """

    kind: str
    values: np.ndarray
    names: tuple[str, ...]

    def only(self, channels: np.ndarray) -> "Channels":
        return Channels(self.kind, self.values[channels], tuple(self.names[channel] for channel in channels))

    def graded(self, rows: np.ndarray) -> np.ndarray:
        """The channels that take more values at `rows` than a gripper switch, a flag or a category does."""
        return np.flatnonzero([len(np.unique(values[rows[:3000]])) > 3 for values in self.values])

    def describe(self, channels: Iterable[int]) -> str:
        return describe(self.kind, [self.names[channel] for channel in channels])


def describe(kind: str, names: Iterable[str]) -> str:
    """For instance "action elbow", or "states a, b, c, d and 3 more"."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - NAMES_SHOWN} more" if len(unique) > NAMES_SHOWN else ""
    listed = ", ".join(unique[:NAMES_SHOWN]) + more
    return listed if unique[0].startswith(kind) else f"{kind}{'s' * (len(unique) > 1)} {listed}"


class Signals:
    """Everything is computed on first use, so that a failure is charged to the check that needed it."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.time = Timeline(dataset)

    @cached_property
    def valid(self) -> np.ndarray:
        """[N]: False at steps that hold NaN, infinite or absurd values."""
        return features_of(self.dataset).valid

    @cached_property
    def sample(self) -> np.ndarray:
        """Valid rows to estimate from, whose choice does not depend on the order of episodes."""
        rows = features_of(self.dataset).shuffled[:SAMPLE_STEPS]
        return rows if len(rows) else self.time.rows[:1]

    @cached_property
    def states(self) -> Channels:
        features = features_of(self.dataset)
        return self._channels("state", features.states, features.state_sources, self.dataset.state.names)

    @cached_property
    def actions(self) -> Channels:
        features = features_of(self.dataset)
        return self._channels("action", features.actions, features.action_sources, self.dataset.action.names)

    @cached_property
    def groups(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Pairs of some episodes and the episodes that set their norm: their task's, if it has enough."""
        _, task, counts = np.unique([e.task for e in self.dataset], return_inverse=True, return_counts=True)
        large = counts >= FEWEST_IN_A_GROUP
        groups = [
            (members, members) for members in (np.flatnonzero(task == t) for t in np.flatnonzero(large))
        ]
        rest = np.flatnonzero(~large[task])
        if len(rest):
            groups.append((rest, rest if len(rest) >= FEWEST_IN_A_GROUP else np.arange(len(task))))
        return groups

    @cached_property
    def is_target(self) -> np.ndarray:
        """For each action channel, whether it is a position for some state to go to."""
        return np.asarray(self._follows_actions(self.states.values[:, self.sample[:3000]]).any(axis=0))

    @cached_property
    def driven(self) -> np.ndarray:
        """The state channels whose level or change follows some action closely: the robot, not the scene."""
        rows, states = self.sample[:3000], self.states.values
        change = np.clip(states[:, self.time.shifted(1)[rows]] - states[:, rows], -0.5, 0.5)
        follows = self._follows_actions(states[:, rows]) | self._follows_actions(change)
        return np.flatnonzero(follows.any(axis=1))

    def _follows_actions(self, values: np.ndarray) -> np.ndarray:
        """[C, action channels]: where [C, sample] values rise and fall with an action."""
        return _unit(values) @ _unit(self.actions.values[:, self.sample[:3000]]).T > DRIVEN_CORRELATION

    def finding(
        self,
        check: str,
        message: str,
        remedy: str,
        severity: Severity,
        episode: Index,
        start: Index = 0,
        stop: Index | None = None,
    ) -> Finding:
        """A finding for the episode at that position, by default over all its steps."""
        stop = self.time.lengths[episode] if stop is None else stop
        return Finding(check, message, remedy, severity, self.dataset.ids[episode], int(start), int(stop))

    def some_of(self, episodes: np.ndarray, most: int) -> np.ndarray:
        """Up to `most` of the episodes, chosen by their content and not by their order."""
        ordered = episodes[np.argsort(features_of(self.dataset).episode_rank[episodes])]
        return ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), most)).astype(int)]

    def _channels(
        self, kind: str, values: np.ndarray, sources: np.ndarray, names: tuple[str, ...]
    ) -> Channels:
        channels = np.empty(values.shape[::-1], dtype=np.float32)
        held = self._nearest_valid_rows()
        for start in range(0, len(held), 4096):  # a piece at a time keeps the transpose in the cache
            channels[:, start : start + 4096] = values[held[start : start + 4096]].T
        for channel in channels:
            _unwrap(channel, self.time)
        return Channels(kind, channels, tuple(names[source] if names else kind for source in sources))

    def _nearest_valid_rows(self) -> np.ndarray:
        """[N]: each row itself or, if it is invalid, the last valid one (or else the next) of its episode."""
        rows, time = self.time.rows, self.time
        before = np.maximum.accumulate(np.where(self.valid, rows, -1))
        after = np.minimum.accumulate(np.where(self.valid, rows, len(rows))[::-1])[::-1]
        following = np.where(after <= rows + time.remaining, after, rows)
        return np.where(before >= rows - time.position, before, following)


def shared(compute: Callable[[Signals], Result]) -> Callable[[Signals], Result]:
    """Compute once for each `Signals`, however many checks ask."""
    results: WeakKeyDictionary[Signals, Result] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(signals: Signals) -> Result:
        if signals not in results:
            results[signals] = compute(signals)
        return results[signals]

    return remembered


def _unit(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)


def _unwrap(channel: np.ndarray, time: Timeline) -> None:
    """Remove, in place, the seam of an angle that nobody declared.

    A seam shows as steps across the whole range with almost none of middling size. A switch or a
    saturated command has such steps too, but rests on its extremes.
    """
    low, high = channel.min(), channel.max()
    change = time.change(channel) / max(high - low, 1e-6)
    across = np.abs(change) > 0.85
    if across.sum() < 3 or (np.abs(change) > 0.3).sum() > 1.25 * across.sum():
        return
    if min((channel == low).mean(), (channel == high).mean()) > 0.01:
        return
    turns = np.cumsum(np.where(across, np.sign(change), 0), dtype=np.float64)
    unwrapped = channel / (high - low) - turns
    middle = np.angle(np.exp(2j * np.pi * unwrapped).mean()) / (2 * np.pi)
    unwrapped -= np.round(unwrapped[time.stops - 1] - middle)[time.episode]
    channel[:] = (unwrapped - unwrapped.mean()) / max(unwrapped.std(), 1e-6)
