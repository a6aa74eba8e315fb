"""Whole episodes of an actor, as a data set."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.frames import SCREEN, Frames
from demoweigh.data.layout import Layout
from demoweigh.envs import atari
from demoweigh.envs.seeds import stream
from demoweigh.envs.simulator import Simulator, Wrap, is_vectorised
from demoweigh.envs.task import Task
from demoweigh.errors import InputError

Actor = Callable[[np.ndarray], np.ndarray]
"""Maps [copies, state_dim] raw states to [copies, action_dim] actions; row i is always copy i.

An actor with a memory also has `reset(starting)`, which is called with a [copies] mask just before the first
action of those copies' episodes.
"""

LONGEST_EPISODE = 100_000
MOST_EPISODES = 1_000_000
GAME_COPIES = 4  # a game cannot be paused, so every copy plays on until the last has finished


def run_episodes(
    task: Task,
    actor: Actor,
    episodes: int,
    seed: int = 0,
    *,
    purpose: str = "evaluate",
    copies: int | None = None,
    wrap: Wrap | None = None,
    filmed: bool = False,
) -> Dataset:
    """Run `episodes` episodes to their ends. Each `purpose` has starting states of its own.

    Every copy of the task owes a fixed number of episodes, since taking the first to finish would favour
    short ones. `wrap` is applied to the vector environment, for instance to add system noise. A game's
    episodes have no states. If `filmed`, they have its frames.
    """
    if not 1 <= episodes <= MOST_EPISODES:
        raise InputError(f"The number of episodes must be from 1 to {MOST_EPISODES:,}, not {episodes}.")
    most = copies or (
        GAME_COPIES if task.is_game else 1024 if is_vectorised(task) else 64 if task.in_envpool else 8
    )
    quotas = np.bincount(np.arange(episodes) % most)
    camera = _Camera(quotas) if filmed and task.is_game else None
    with closing(Simulator(task, len(quotas), stream(seed, purpose), wrap)) as simulator:
        steps = _play(simulator, actor, quotas, camera)
        columns = [np.stack(column, axis=1) for column in zip(*steps, strict=True)]
    found = [_episodes(copy, len(quotas), *(c[copy] for c in columns)) for copy in range(len(quotas))]
    played = [next(found[number % len(quotas)]) for number in range(episodes)]
    if camera:
        played = [replace(e, cameras={SCREEN: camera.films[n]}) for n, e in enumerate(played)]
    return Dataset(
        tuple(played),
        Layout((), ()) if task.is_game else Layout.numbered("state", task.state_dim),
        Layout.numbered("action", task.action_dim),
        discrete=task.discrete,
        fps=atari.frame_rate(task.kwargs) if task.is_game else None,
        name=task.spec.name,
        env={"id": task.id, "kwargs": dict(task.kwargs)},
    )


def returns(dataset: Dataset) -> np.ndarray:
    """[episodes]: the summed reward of each episode that `run_episodes` gave."""
    return np.array([np.sum(episode.rewards, dtype=np.float64) for episode in dataset])  # type: ignore[arg-type]


class _Camera:
    """Keeps the newest frame of each stack. `films` holds the finished episodes, by number."""

    def __init__(self, quotas: np.ndarray) -> None:
        self.films: dict[int, Frames] = {}
        self._numbers, self._episodes = np.arange(len(quotas)), quotas.sum()
        self._reels: list[list[np.ndarray]] = [[] for _ in quotas]

    def record(self, states: np.ndarray, ended: np.ndarray) -> None:
        for copy in np.flatnonzero(self._numbers < self._episodes):
            self._reels[copy].append(atari.newest_frames(states)[copy].copy())
            if ended[copy]:
                self.films[int(self._numbers[copy])] = Frames(np.stack(self._reels[copy]))
                self._reels[copy] = []
                self._numbers[copy] += len(self._reels)


def _play(
    simulator: Simulator, actor: Actor, quotas: np.ndarray, camera: _Camera | None
) -> Iterator[tuple[np.ndarray, ...]]:
    owed, ages = quotas.copy(), np.zeros(len(quotas), dtype=int)
    starting = np.ones(len(quotas), dtype=bool)
    if camera:
        camera.record(simulator.states, ~starting)
    while owed.any():
        if hasattr(actor, "reset") and starting.any():
            actor.reset(starting)
        states = simulator.states
        step = simulator.step(np.asarray(actor(states)).reshape(len(states), -1), wanted=owed > 0)
        ended = step.terminated | step.truncated
        success = step.info.get("is_success", step.info.get("success", np.full(len(states), np.nan)))
        outcome = np.array(success, dtype=float)
        if camera:
            camera.record(step.next_states, ended)
        before, after = (
            (np.empty((len(states), 0)),) * 2 if simulator.task.is_game else (states, step.next_states)
        )
        yield before, step.actions, after, step.rewards, step.terminated, ended, outcome
        owed, ages, starting = np.maximum(owed - ended, 0), np.where(ended, 0, ages + 1), ~step.real
        if ages[owed > 0].max(initial=0) > LONGEST_EPISODE:
            raise InputError(
                f"An episode of {simulator.task.id} has not ended after {LONGEST_EPISODE:,} steps. "
                "Register the task with max_episode_steps."
            )


def _episodes(copy: int, copies: int, *columns: np.ndarray) -> Iterator[Episode]:
    """The episodes of one copy, without the resetting row that follows each."""
    states, actions, next_states, rewards, terminated, ended, success = columns
    start = 0
    for number, last in enumerate(np.flatnonzero(ended)):
        rows = slice(start, last + 1)
        yield Episode(
            str(number * copies + copy),
            states[rows].copy(),
            actions[rows].copy(),
            rewards[rows].copy(),
            final_state=next_states[last].copy(),
            ending="terminated" if terminated[last] else "truncated",
            success=None if np.isnan(success[last]) else bool(success[last]),
        )
        start = int(last) + 2
