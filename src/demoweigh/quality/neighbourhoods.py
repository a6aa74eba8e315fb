"""The neighbours of a data set's steps: within each task, and for a sample of the steps if they are many."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.numerics.search import residuals_within
from demoweigh.numerics.tree import build_tree
from demoweigh.quality.features import Features

EXACT_STEPS = 100_000
SAMPLED_STEPS = 30_000
PROBES = 400
ENOUGH_NEIGHBOURS = 5
WELL_COVERED = 0.75


@dataclass(frozen=True, eq=False)
class Clusters:
    """[N] arrays in source order. NaN marks a step that is invalid, not sampled, or without neighbours.

    `similarity` is `sizes` as a share of the steps in the task. `variance` is a step's squared residual,
    averaged over the action dimensions; `column_variance` [action width] is averaged over the steps.
    """

    sizes: np.ndarray
    similarity: np.ndarray
    variance: np.ndarray
    column_variance: np.ndarray

    @classmethod
    def undefined(cls, steps: int) -> "Clusters":
        nothing = np.full(steps, np.nan)
        return cls(nothing, nothing, nothing, np.empty(0))

    @property
    def covered(self) -> np.ndarray:
        """1 where a step has a neighbour and 0 where it has none."""
        return np.minimum(self.sizes, 1.0)


class Neighbourhoods:
    """One search tree over the valid steps of a set that has some, to be asked at any radius."""

    def __init__(self, dataset: Dataset, features: Features) -> None:
        self._features = features
        self._rows = np.flatnonzero(features.valid)
        self._episodes = dataset.episode_of_step[self._rows]
        self._tasks = task_numbers(dataset)[self._episodes]
        self._task_steps = np.bincount(self._tasks)[self._tasks]
        everything = len(self._rows) == dataset.steps
        states = features.states if everything else features.states[self._rows]
        self._actions = features.actions if everything else features.actions[self._rows]
        # Two points are never farther apart than this, so a larger radius finds nothing more.
        self._diameter = 2.0 * float(np.sqrt(np.einsum("nd,nd->n", states, states).max())) + 1.0
        self._typical_distance = float(np.sqrt(2.0 * np.einsum("nd,nd->", states, states) / len(states)))
        if self._tasks.any():  # a coordinate that sets the tasks out of each other's reach
            states = np.column_stack([states, 2.0 * self._diameter * self._tasks])
        self._tree = build_tree(states)
        self._shuffled = (np.cumsum(features.valid) - 1)[features.shuffled]
        self.sampled = len(self._rows) > EXACT_STEPS

    def clusters(self, radius: float, *, other_episodes: bool = False) -> Clusters:
        """Each step's neighbours: all of them, itself included, or only those of other episodes."""
        chosen = self._shuffled[:SAMPLED_STEPS] if self.sampled else None
        sizes, residuals = self._search(radius, chosen, other_episodes)
        asked = slice(None) if chosen is None else chosen
        found = sizes > 0
        residuals[~found] = 0.0
        squares = np.einsum("nd,nd->n", residuals, residuals) / self._features.action_freedom

        def by_step(values: np.ndarray) -> np.ndarray:
            spread = np.full(len(self._features.valid), np.nan)
            spread[self._rows[asked]] = values
            return spread

        return Clusters(
            sizes=by_step(sizes),
            similarity=by_step(sizes / self._task_steps[asked]),
            variance=by_step(np.where(found, squares, np.nan)),
            column_variance=np.einsum("nd,nd->d", residuals, residuals) / max(found.sum(), 1),
        )

    def telling_radius(self) -> float | None:
        """The smallest radius, in steps of a quarter, at which most steps have several neighbours in
        other episodes. It stops at half the typical distance between two steps, past which states are
        not alike. None if no task has two episodes.
        """
        first_steps = np.flatnonzero(np.diff(self._episodes, prepend=-1))
        has_peers = np.bincount(self._tasks[first_steps])[self._tasks] > 1
        lonely = self._shuffled[has_peers[self._shuffled]][:PROBES]
        if not len(lonely):
            return None
        tolerated = (1 - WELL_COVERED) * len(lonely)
        ladder = (float(f"{0.01 * 1.25**rung:.2g}") for rung in count())
        while True:
            radius = next(ladder)
            lonely = lonely[self._search(radius, lonely, True)[0] < ENOUGH_NEIGHBOURS]
            if len(lonely) <= tolerated or 1.25 * radius > self._typical_distance / 2:
                return radius

    def _search(self, radius: float, rows: np.ndarray | None, others: bool) -> tuple[np.ndarray, np.ndarray]:
        groups = self._episodes if others else None
        return residuals_within(self._tree, self._actions, min(radius, self._diameter), rows, groups)


def task_numbers(dataset: Dataset) -> np.ndarray:
    """[E]: the place of each episode's task among the tasks in alphabetical order."""
    numbers = {task: number for number, task in enumerate(sorted({episode.task for episode in dataset}))}
    return np.array([numbers[episode.task] for episode in dataset])
