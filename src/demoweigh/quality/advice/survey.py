"""The episodes of one task, and how many of them come near a sample of their steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.features import Features

REFERENCE_STEPS = 200_000
SAMPLE = 5000
PROBES = 600
PIECE = 2048
NAMED_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Survey:
    """`episodes` are positions in the data set, ordered by content; each has a valid step.

    States within `radius` of each other, once standardised, count as alike.
    """

    dataset: Dataset
    features: Features
    episodes: np.ndarray
    radius: float

    @property
    def task(self) -> str:
        return self.dataset.episodes[self.episodes[0]].task

    @cached_property
    def rows_by_episode(self) -> list[np.ndarray]:
        """The valid flat rows of each episode."""
        offsets, valid = self.dataset.offsets, self.features.valid
        return [offsets[e] + np.flatnonzero(valid[offsets[e] : offsets[e + 1]]) for e in self.episodes]

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The valid rows, in an order of which any prefix is a fair sample."""
        return np.random.default_rng(0).permutation(np.concatenate(self.rows_by_episode))

    @property
    def sample(self) -> np.ndarray:
        return self.shuffled[:SAMPLE]

    @cached_property
    def nameable_columns(self) -> list[int]:
        """The state columns that vary, less quaternions and image features, which tell a person nothing."""
        unnamed = {*self.dataset.state.quaternions, self.dataset.state_dim}
        return sorted(set(self.features.state_sources.tolist()) - unnamed)

    @property
    def probes(self) -> np.ndarray:
        return self.shuffled[:PROBES]

    @cached_property
    def visitors(self) -> np.ndarray:
        """How many other episodes come within the radius of each probe."""
        points = self.features.states[self.probes]
        stride = -(-len(self.shuffled) // REFERENCE_STEPS)
        thinned = [rows[::stride] for rows in self.rows_by_episode]
        rows, owners = np.concatenate(thinned), np.repeat(np.arange(len(thinned)), list(map(len, thinned)))
        visited = np.zeros((len(points), len(thinned)), bool)
        for start in range(0, len(rows), PIECE):
            present, firsts = np.unique(owners[start : start + PIECE], return_index=True)
            squares = squared_distances(points, self.features.states[rows[start : start + PIECE]])
            visited[:, present] |= np.logical_or.reduceat(squares <= self.radius**2, firsts, axis=1)
        return (visited & (self.episodes != self.dataset.episode_of_step[self.probes, None])).sum(axis=1)

    def ids(self, rows: np.ndarray) -> tuple[str, ...]:
        """The first three distinct episodes that the rows belong to."""
        return tuple(dict.fromkeys(self.dataset.ids[e] for e in self.dataset.episode_of_step[rows]))[:3]

    def step(self, rows: np.ndarray) -> np.ndarray:
        return rows - self.dataset.offsets[self.dataset.episode_of_step[rows]]

    def progress(self, rows: np.ndarray) -> np.ndarray:
        """How far through its episode each row is, from 0 up to 1."""
        return self.step(rows) / self.dataset.lengths[self.dataset.episode_of_step[rows]]

    def telling_columns(self, importance: np.ndarray) -> list[int]:
        """The few state columns that matter most, given an importance for each feature column."""
        totals = np.bincount(self.features.state_sources, importance)[self.nameable_columns]
        best = np.argsort(-totals, kind="stable")[:NAMED_COLUMNS]
        return sorted(self.nameable_columns[place] for place in best if totals[place] > 0.1 * totals.max())

    def raw(self, rows: np.ndarray, column: int) -> np.ndarray:
        """A state column in its own units. Angles are put within half a turn of the first."""
        values = self.dataset.states[rows, column].astype(np.float64)
        if column in self.dataset.state.angles:
            return values[0] + (values - values[0] + np.pi) % (2 * np.pi) - np.pi
        return values


def spread(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each column of [N, d], also where the squares would overflow."""
    largest = np.abs(values).max(axis=0)
    return largest * (values / np.where(largest > 0, largest, 1.0)).std(axis=0)


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[P, d] and [Q, d] -> float32 [P, Q], by one matrix product. Rounding can leave a zero just below 0."""
    left = np.column_stack([-2 * first, (first**2).sum(axis=1), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), (second**2).sum(axis=1)])
    return left.astype(np.float32) @ right.astype(np.float32).T
