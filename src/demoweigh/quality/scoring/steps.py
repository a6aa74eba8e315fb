"""One task's steps, in the form that the scores are computed from."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.features import features_of

FEWEST_EPISODES = 3
SAMPLE_STEPS = 24_000
FARTHEST = 6.0  # standard deviations; a glitch beyond this counts as no worse
ABSOLUTE_CORRELATION = 0.9
IDLE_SPEED = 0.02  # of the task's usual speed


@dataclass(frozen=True, eq=False)
class Steps:
    """The valid, moving steps of one task's episodes, standardised, as float32.

    Episodes stand in an order set by their content, so nothing computed from them depends on the
    order in the source. `episodes` [E] gives their positions in the data set, `rows` [n] each step's
    flat row there, and `owner` [n] each step's index into `episodes`, ascending.
    """

    states: np.ndarray
    actions: np.ndarray
    rows: np.ndarray
    owner: np.ndarray
    episodes: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.owner)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def sample(self) -> "Steps":
        """An even share of every episode's steps, few enough to fit models to."""
        share = max(SAMPLE_STEPS // len(self.episodes), 4)
        counts = np.minimum(self.lengths, share)
        owner = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        # One step from each equal stretch, at random: a fixed stride could beat with a gait.
        place = place + np.random.default_rng(0).random(len(owner)) * (self.lengths > share)[owner]
        chosen = self.starts[owner] + (place * (self.lengths / counts)[owner]).astype(int)
        return Steps(self.states[chosen], self.actions[chosen], self.rows[chosen], owner, self.episodes)

    def episode_means(self, values: np.ndarray) -> np.ndarray:
        """[n, ...] -> [E, ...]."""
        return (np.add.reduceat(values, self.starts, dtype=np.float64).T / self.lengths).T

    def episode_quantiles(self, values: np.ndarray, share: float) -> np.ndarray:
        """[n] -> [E]."""
        shift = np.arange(len(self.episodes)) * (np.ptp(values) + 1.0)
        ordered = np.sort(values + shift[self.owner])
        return ordered[self.starts + (share * (self.lengths - 1)).astype(int)] - shift

    def smoothed(self, values: np.ndarray, reach: int) -> np.ndarray:
        """[n] -> [n]: the mean over `reach` steps either side, within each episode."""
        place, first = np.arange(len(values)), self.starts[self.owner]
        low = np.maximum(place - reach, first)
        high = np.minimum(place + reach + 1, first + self.lengths[self.owner])
        total = np.concatenate([[0.0], np.cumsum(values, dtype=np.float64)])
        return np.maximum(total[high] - total[low], 0.0) / (high - low)


def tasks_of(dataset: Dataset) -> dict[str, np.ndarray]:
    """The positions of each task's episodes."""
    members = defaultdict(list)
    for position, episode in enumerate(dataset):
        members[episode.task].append(position)
    return {task: np.array(positions) for task, positions in members.items()}


def comparable_steps(dataset: Dataset, left_out: Container[str | None] = ()) -> Iterator[Steps]:
    """The steps of each task that has enough moving episodes to compare."""
    features = features_of(dataset)
    measured = int((features.state_sources < dataset.state_dim).sum())  # the columns before image features
    for positions in tasks_of(dataset).values():
        positions = positions[[dataset.ids[p] not in left_out for p in positions]]
        if len(positions) < FEWEST_EPISODES:
            continue
        ordered = positions[np.argsort(features.episode_rank[positions])]
        rows = np.concatenate([np.arange(*dataset.offsets[p : p + 2]) for p in ordered])
        rows = rows[features.valid[rows]]
        states = features.states[rows].astype(np.float32)
        moving = _moving(states[:, : measured or None], dataset.episode_of_step[rows])
        rows, episode = rows[moving], dataset.episode_of_step[rows[moving]]
        first = np.diff(episode, prepend=-1) != 0
        if first.sum() < FEWEST_EPISODES:
            continue
        states = _standardised(states[moving])
        actions = _standardised(features.actions[rows], pooled=dataset.discrete)
        if measured and not dataset.discrete:
            actions = _as_motion(states[:, :measured], actions)
        for values in (states, actions):
            np.clip(values, -FARTHEST, FARTHEST, out=values)
        if actions.any():
            yield Steps(states, actions, rows, np.cumsum(first) - 1, episode[first])


def _moving(states: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """Standing still is easy to predict and shows no skill, so it is no evidence of consistency."""
    change = np.diff(states, axis=0)
    speed = np.sqrt(np.einsum("nc,nc->n", change, change)) * (np.diff(episode) == 0)
    if not speed.any():
        return np.zeros(len(states), dtype=bool)
    moved = speed > IDLE_SPEED * np.median(speed[speed > 0.1 * speed.mean()])
    return np.append(moved, False) | np.append(False, moved)


def _standardised(values: np.ndarray, pooled: bool = False) -> np.ndarray:
    """A column that varies in the set but hardly within this task stays small."""
    centred = values.astype(np.float32) - values.mean(axis=0, dtype=np.float64).astype(np.float32)
    variance = np.einsum("nc,nc->c", centred, centred, dtype=np.float64) / len(centred)
    centred /= np.sqrt(np.maximum(variance.mean() if pooled else variance, 1e-4)).astype(np.float32)
    return centred


def _as_motion(states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """An absolute target mostly repeats a state column. What the demonstrator chose is the remainder."""
    correlation = states.T @ actions / len(states)
    twin = correlation.argmax(axis=0)
    slope = correlation[twin, np.arange(len(twin))]
    for column in np.flatnonzero(slope > ABSOLUTE_CORRELATION):
        actions[:, column] -= slope[column] * states[:, twin[column]]
    return _standardised(actions)
