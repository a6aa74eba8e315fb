"""The experiment behind `demoweigh demo`: mixed demonstrations, learned with and without weights."""

from dataclasses import dataclass, replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.envs.noisy_rollouts import noisy_episodes, scripted
from demoweigh.envs.seeds import stream
from demoweigh.envs.sloppy import Sloppy
from demoweigh.envs.task import Task
from demoweigh.learn.cloning import CloningConfig, clone
from demoweigh.learn.policy import Architecture
from demoweigh.numerics.intervals import Interval, mean_interval, rate_interval
from demoweigh.progress import track

EACH = 20  # episodes of each kind
POLICIES, TRIALS = 5, 200
LEARNER = CloningConfig(Architecture(hidden=(64, 64)), steps=3000, batch_size=128, validation=0)


@dataclass(frozen=True)
class Showcase:
    """`sloppy` holds the ids of the sloppy episodes, which the audit is not told."""

    task: Task
    dataset: Dataset
    sloppy: frozenset[str]


def collect_mix(seed: int) -> Showcase:
    """Careful and sloppy PMObstacle episodes, shuffled together."""
    task = Task.named("PMObstacle-v0", system_noise=0.015)
    hand = Sloppy(scripted(task, seed, "sloppy"), 1.0, 0.3, memory=20, seed=stream(seed, "hand"))
    careful = noisy_episodes(task, None, EACH, seed)
    episodes = [*careful, *noisy_episodes(task, hand, EACH, seed, purpose="sloppy")]
    order = stream(seed, "order").permutation(len(episodes))
    dataset = replace(careful, episodes=tuple(episodes[i].renamed(str(n)) for n, i in enumerate(order)))
    return Showcase(task, dataset, frozenset(str(n) for n, i in enumerate(order) if i >= EACH))


def success_rate(task: Task, dataset: Dataset, weights: np.ndarray | None, seed: int) -> Interval:
    """The interval is over trainings, whose luck matters more than that of single trials."""
    rates = []
    for repeat in track(range(seed * POLICIES, (seed + 1) * POLICIES), "Training"):
        policy = clone(dataset, weights, LEARNER, repeat, task)
        trials = noisy_episodes(task, policy, TRIALS, repeat, purpose="evaluate")
        rates.append(np.mean([bool(episode.success) for episode in trials]))
    rate = mean_interval(rates)
    # With no spread between trainings, what remains is the doubt about so many trials.
    pooled = rate_interval(round(rate.value * POLICIES * TRIALS), POLICIES * TRIALS)
    return Interval(rate.value, max(min(rate.low, pooled.low), 0.0), min(max(rate.high, pooled.high), 1.0))
