"""Demonstration sets of known quality, for judging scores in closed loop."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

import demoweigh
from benchmarks import demonstrators, tables
from demoweigh.data.dataset import Dataset
from demoweigh.envs.noisy_rollouts import noisy_episodes, scripted
from demoweigh.envs.sloppy import Sloppy
from demoweigh.envs.task import Task
from demoweigh.formats import minari
from demoweigh.studies.grid import seed_of


@dataclass(frozen=True)
class Mix:
    """`source` [E] numbers each episode's demonstrator, 0 being the best. Policies are tried in `task`."""

    dataset: Dataset
    source: np.ndarray
    task: Task


def _mix(task, parts):
    """Sources are shuffled together, so that nothing can gain from their order."""
    episodes = [(source, episode) for source, part in enumerate(parts) for episode in part]
    episodes = [episodes[i] for i in np.random.default_rng(0).permutation(len(episodes))]
    renamed = tuple(episode.renamed(str(number)) for number, (_, episode) in enumerate(episodes))
    return Mix(replace(parts[0], episodes=renamed), np.array([source for source, _ in episodes]), task)


def point_mass(system_noise, careful, others, seed, *, drift=0.0, shake=0.0, shoves=0.0):
    """`others` episodes come from a sloppy hand or, with `shoves`, from a careful one in a rough world."""
    task = Task.named("PMObstacle-v0", system_noise=system_noise)
    parts = [noisy_episodes(task, None, careful, seed)]
    if others:
        hand = Sloppy(scripted(task, seed + 1), drift, shake, memory=20, seed=seed + 1)
        parts.append(noisy_episodes(task, hand, others, seed + 1, system_noise=shoves))
    mix = _mix(task, parts)
    return replace(mix, source=0 * mix.source) if shoves else mix


def square(seed):
    task, folder = Task.named("Square-v0", system_noise=0.05), tables.WORK / "mixes" / f"square-{seed}"
    if not (folder / "1").exists():
        on_arm = np.array([1, 1, 1, 0.3, 0.3, 0.3, 0])
        hand = Sloppy(scripted(task, seed + 1), 0.25 * on_arm, 0.15 * on_arm, memory=20, seed=seed + 1)
        parts = [
            noisy_episodes(task, None, 40, seed),
            noisy_episodes(task, hand, 25, seed + 1),
        ]
        for source, part in enumerate(parts):
            minari.write(part, folder / str(source))
    return _mix(task, [demoweigh.load(folder / source) for source in "01"])


def checkpoints(name, grades, seed):
    """Sampled actions of PPO checkpoints, 12,000 steps in all."""
    parts = [demonstrators.demonstrations(name, grade, 12_000 // len(grades), seed) for grade in grades]
    return _mix(Task.named(f"{name}-v4"), parts)


def action_noise(name, seed):
    """The best checkpoint under three levels of recorded action noise, about 4,000 steps of each."""
    task, policy, parts = Task.named(f"{name}-v4"), demonstrators.checkpoint(name, 3), []
    for number, level in enumerate((0.05, 0.5, 1.0)):
        part = noisy_episodes(task, policy, 4, seed + number, policy_noise=level)
        enough = round(4000 / part.lengths.mean())
        parts.append(
            part if enough == 4 else noisy_episodes(task, policy, enough, seed + number, policy_noise=level)
        )
    return _mix(task, parts)


def authors(name, stage, seed):
    """One of the WGAIL authors' files, whose second half is the better. It is the same for every seed."""
    task, path = Task.named(f"{name}-v4"), tables.real_data() / "wgail-mujoco" / f"{name}-v2_stage{stage}.npy"
    at_rest = (np.abs(np.load(path)[:, 1 : task.state_dim]) <= 0.0051).all(axis=1)
    starts = (
        range(0, 10_000, 1000) if name == "HalfCheetah" else np.union1d([0, 5000], np.flatnonzero(at_rest))
    )
    whole = demoweigh.load(path, state_width=task.state_dim, episode_starts=[int(s) for s in starts])
    better = whole.offsets[:-1] >= 5000
    return _mix(task, [whole.select(np.array(whole.ids)[half]) for half in (better, ~better)])


MUJOCO = ("HalfCheetah", "Hopper", "Walker2d")
SLOPPY = {
    "PMObstacle, drifting hand": partial(point_mass, 0.015, 20, 20, drift=1.0, shake=0.3),
    "PMObstacle, mostly sloppy": partial(point_mass, 0.01, 12, 28, drift=0.8, shake=0.5),
    "PMObstacle, shaking hand": partial(point_mass, 0.01, 10, 10, shake=2.0),
    "PMObstacle, slightly sloppy": partial(point_mass, 0.005, 20, 20, drift=0.4, shake=0.3),
    **{f"{name}, action noise": partial(action_noise, name) for name in MUJOCO},
    "Square, drifting hand": square,
}
DIFFERENT = {
    **{f"{name}, three checkpoints": partial(checkpoints, name, (3, 2, 1)) for name in MUJOCO},
    **{
        f"Authors' {name} stage {stage}": partial(authors, name, stage)
        for name, stage in [
            ("HalfCheetah", 1),
            ("HalfCheetah", 2),
            ("Hopper", 1),
            ("Hopper", 2),
            ("Walker2d", 2),
        ]
    },
}
CLEAN = {
    "PMObstacle, clean": partial(point_mass, 0.015, 40, 0),
    "PMObstacle, half with recoveries": partial(point_mass, 0.005, 20, 20, shoves=0.03),
    **{f"{name}, clean": partial(checkpoints, name, (3,)) for name in MUJOCO},
}
MIXES = SLOPPY | DIFFERENT | CLEAN
# The settings of the scores were chosen on these two files, and on generated sets at other seeds.
SEEN = ("Authors' HalfCheetah stage 2", "Authors' Hopper stage 1")


@cache
def build(name, seed):
    return MIXES[name](seed_of({"mix": name, "seed": seed}))
