"""Whole episodes of an actor, as a data set."""

from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.layout import Layout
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


def run_episodes(
    task: Task,
    actor: Actor,
    episodes: int,
    seed: int = 0,
    *,
    purpose: str = "evaluate",
    copies: int | None = None,
    wrap: Wrap | None = None,
) -> Dataset:
    """Run `episodes` episodes to their ends. Each `purpose` has starting states of its own.

    Every copy of the task owes a fixed number of episodes, since taking the first to finish would favour
    short ones. `wrap` is applied to the vector environment, for instance to add system noise.
    """
    if episodes < 1:
        raise InputError(f"The number of episodes must be at least 1, not {episodes}.")
    most = copies or (1024 if is_vectorised(task) else 64 if task.in_envpool else 8)
    quotas = np.bincount(np.arange(episodes) % most)
    with closing(Simulator(task, len(quotas), stream(seed, purpose), wrap)) as simulator:
        columns = [np.stack(column, axis=1) for column in zip(*_play(simulator, actor, quotas), strict=True)]
    found = [_episodes(copy, len(quotas), *(c[copy] for c in columns)) for copy in range(len(quotas))]
    return Dataset(
        tuple(next(found[number % len(quotas)]) for number in range(episodes)),
        Layout.numbered("state", task.state_dim),
        Layout.numbered("action", task.action_dim),
        discrete=task.discrete,
        name=task.spec.name,
        env={"id": task.id, "kwargs": dict(task.kwargs)},
    )


def returns(dataset: Dataset) -> np.ndarray:
    """[episodes]: the summed reward of each episode that `run_episodes` gave."""
    return np.array([np.sum(episode.rewards, dtype=np.float64) for episode in dataset])  # type: ignore[arg-type]


def _play(simulator: Simulator, actor: Actor, quotas: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    owed, ages = quotas.copy(), np.zeros(len(quotas), dtype=int)
    starting = np.ones(len(quotas), dtype=bool)
    while owed.any():
        if hasattr(actor, "reset") and starting.any():
            actor.reset(starting)
        states = simulator.states
        step = simulator.step(np.asarray(actor(states)).reshape(len(states), -1), wanted=owed > 0)
        ended = step.terminated | step.truncated
        success = step.info.get("is_success", step.info.get("success", np.full(len(states), np.nan)))
        outcome = np.array(success, dtype=float)
        yield states, step.actions, step.next_states, step.rewards, step.terminated, ended, outcome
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
