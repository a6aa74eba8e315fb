"""One cell of a study: collect, measure, clone, and evaluate at every test noise."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.rollouts import Actor, returns
from demoweigh.envs.task import Task
from demoweigh.errors import InputError
from demoweigh.learn.networks import Scale
from demoweigh.numerics.neighbours import neighbourhood_metrics
from demoweigh.studies.demonstrators import Demonstrator, load_setup
from demoweigh.studies.grid import Cell, seed_of
from demoweigh.studies.learners import Learner
from demoweigh.studies.training import checkpoints

MEASURED_STEPS = 20_000
REFERENCE_EPISODES = 5
ATTEMPTS_PER_SUCCESS = 20


def run_cell(folder: Path, cell: Cell) -> dict[str, Any]:
    """A cell without a learner evaluates the demonstrator.

    The streams come from the coordinates that should matter to each. So learners are compared on the same
    data, and every row meets the same evaluation episodes.
    """
    task, demonstrator, _ = load_setup(cell["task"], cell["task_options"], cell["demonstrator"][0], folder)
    if "learner" not in cell:
        return _scores([_roll_out(task, demonstrator(), cell, x, "evaluate") for x in cell["test_noise"]])
    seed = seed_of([cell[key] for key in ("seed", "system_noise", "policy_noise")])
    demonstrations, attempts = _collect(task, demonstrator, cell, seed)
    policies = _train(task, demonstrations, cell, seed)
    runs = [
        _roll_out(task, p, cell, x, "evaluate") for p, x in zip(policies, cell["test_noise"], strict=True)
    ]
    reference = noisy_episodes(task, demonstrator(), REFERENCE_EPISODES, purpose="reference")
    data = {"steps": demonstrations.steps, "attempts": attempts}
    return _scores(runs) | _measure(demonstrations, reference, cell["epsilon"]) | data


def _collect(task: Task, demonstrator: Demonstrator, cell: Cell, seed: int) -> tuple[Dataset, int]:
    """The demonstrations, and how many episodes were run to get them."""
    wanted, attempts = cell["episodes"], 0
    noise = {key: cell[key] for key in ("system_noise", "policy_noise")}
    kept: list[Episode] = []
    for turn in count():
        batch = noisy_episodes(
            task, demonstrator(), wanted - len(kept), seed, purpose=f"collect {turn}", **noise
        )
        attempts += len(batch)
        kept += [episode for episode in batch if episode.success or not cell["successful_only"]]
        if len(kept) == wanted:
            break
        if attempts >= ATTEMPTS_PER_SUCCESS * max(len(kept), 5):
            raise InputError(
                f"Only {len(kept)} of {attempts} demonstrations had info['is_success'] true. "
                "Lower the noise, or set successful_only = false."
            )
    return replace(batch, episodes=tuple(e.renamed(str(i)) for i, e in enumerate(kept))), attempts


def _measure(demonstrations: Dataset, reference: Dataset, epsilon: float) -> dict[str, float]:
    """All cells are scaled by the same noise-free episodes: a set's own scaling would hide its spread."""
    rows = np.random.default_rng(0).permutation(demonstrations.steps)[:MEASURED_STEPS]
    states = Scale.fit(reference.states).apply(demonstrations.states[rows])
    metrics = neighbourhood_metrics(states, demonstrations.actions[rows], epsilon)
    return {"action_variance": metrics.action_variance, "state_similarity": metrics.state_similarity}


def _train(task: Task, demonstrations: Dataset, cell: Cell, seed: int) -> list[Actor]:
    """A policy for each test noise. Among equally good checkpoints the latest is taken."""
    saved = list(checkpoints(task, demonstrations, Learner(**cell["learner"]), seed))
    if len(saved) == 1:
        return saved * len(cell["test_noise"])
    return [
        max(reversed(saved), key=lambda policy: _merit(_roll_out(task, policy, cell, level, "select")))
        for level in cell["test_noise"]
    ]


def _roll_out(task: Task, actor: Actor | None, cell: Cell, noise: float, purpose: str) -> Dataset:
    episodes = cell["evaluation_episodes"]
    return noisy_episodes(task, actor, episodes, cell["seed"], system_noise=noise, purpose=purpose)


def _merit(run: Dataset) -> tuple[float, float]:
    return 100 * sum(bool(episode.success) for episode in run) / len(run), returns(run).mean()


def _scores(runs: list[Dataset]) -> dict[str, Any]:
    """At each test noise: the success rate in percent, and the mean return."""
    success, mean_return = zip(*map(_merit, runs), strict=True)
    reported = any(episode.success is not None for run in runs for episode in run)
    return {"success": success, "return": mean_return, "reports_success": reported}
