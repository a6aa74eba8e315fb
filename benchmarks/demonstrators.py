"""Graded demonstrators for the four MuJoCo tasks, and the mixes collected from them.

    python -m benchmarks.demonstrators [TASK...]

PPO trains until it passes the best checkpoint in Table 2 of the WGAIL appendix, or runs out of steps. The two
lesser checkpoints are then taken at that table's normalised returns. Returns are those of sampled actions,
which is how the demonstrations are collected.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks import tables
from demoweigh.data.dataset import Dataset
from demoweigh.envs.rollouts import returns, run_episodes
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.learn.reinforcement import Reinforcement, ReinforcementConfig
from demoweigh.learn.storage import read_policy, save_policy

FOLDER = tables.ROOT / "benchmarks" / "checkpoints"
# From Table 2: the return that counts as 0, the best checkpoint's, and the others' normalised returns.
TABLE_2 = {
    "HalfCheetah": (-1.08, 3546.63, (0.41, 0.78)),
    "Hopper": (73.21, 3323.99, (0.22, 0.64)),
    "Walker2d": (249.50, 4018.19, (0.39, 0.85)),
    "Ant": (992.18, 4145.89, (0.29, 0.58)),
}
STAGES = {1: (1, 2), 2: (1, 3)}
MOST_STEPS = 6_000_000
EPISODES = 16
TRIES = 4


def checkpoint(name, grade):
    return read_policy(FOLDER / f"{name}-{grade}.safetensors")[0]


def measured(name):
    """The saved returns of a task's three checkpoints; None if they have not been made."""
    return tables.load(f"demonstrators/{name}") if (FOLDER / f"{name}-3.safetensors").exists() else None


def normalised_returns(name):
    above_zero = np.array([np.mean(row["sampled"]) for row in measured(name)]) - TABLE_2[name][0]
    return np.clip(above_zero / above_zero[-1], 0, 1)


def demonstrations(name, grade, steps, seed):
    """`steps` steps of sampled actions from checkpoint `grade` (1 to 3), the last episode cut short."""
    task, policy, episodes = Task.named(f"{name}-v4"), checkpoint(name, grade), []
    while (missing := steps - sum(map(len, episodes))) > 0:
        purpose = f"collect {grade} {len(episodes)}"
        actor = policy.sampling(stream(seed, f"{purpose} actions"))
        batch = run_episodes(task, actor, -(-missing // 1000), seed, purpose=purpose)
        episodes += batch.episodes
    if missing:
        last = episodes[-1]
        cut = {key: getattr(last, key)[:missing] for key in ("states", "actions", "rewards")}
        episodes[-1] = replace(last, **cut, final_state=last.states[missing], ending="truncated")
    return replace(batch, episodes=tuple(e.renamed(f"{grade}-{i}") for i, e in enumerate(episodes)))


def mix(name, grades, steps_each=5000, seed=0) -> Dataset:
    """Equally many steps from each grade. An episode's id starts with its grade."""
    parts = [demonstrations(name, grade, steps_each, seed) for grade in grades]
    return replace(parts[0], episodes=tuple(episode for part in parts for episode in part))


def train(task, goal):
    """(steps, policy, mean return of the latest episodes) after every round."""
    training, history, recent = Reinforcement(task, ReinforcementConfig(MOST_STEPS)), [], []
    while training.steps < MOST_STEPS:
        metrics = training.advance()
        recent = [*recent, *[metrics["return"]] * metrics["episodes"]][-32:]
        history.append((training.steps, training.policy, np.mean(recent or [0.0])))
        if len(history) % 50 == 0:
            print(f"{task.id} {training.steps:,} steps: {history[-1][2]:.0f}", flush=True)
        if history[-1][2] >= goal:
            break
    return history


def measure(task, policy, purpose, sampled=True):
    actor = policy.sampling(stream(0, f"{purpose} actions")) if sampled else policy
    return returns(run_episodes(task, actor, EPISODES, purpose=purpose))


def nearest(task, history, target):
    """The round that scores nearest to `target`. Training returns lag, so each try corrects the aim."""
    curve, tried, aim = np.array([score for *_, score in history]), {}, target
    for _ in range(TRIES):
        index = next(i for i in np.argsort(np.abs(curve - aim)) if i not in tried)
        tried[index] = measure(task, history[index][1], "choose").mean()
        if abs(tried[index] - target) < 0.025 * target:
            break
        aim = curve[index] + 0.7 * (target - tried[index])
    index = min(tried, key=lambda i: abs(tried[i] - target))
    return *history[index][:2], tried[index]


def make(name):
    task, (zero, goal, lesser) = Task.named(f"{name}-v4"), TABLE_2[name]
    history = train(task, goal)
    best = nearest(task, history, goal)
    chosen = [*(nearest(task, history, zero + share * (best[2] - zero)) for share in lesser), best]
    rows = []
    for grade, (steps, policy, _) in enumerate(chosen, start=1):
        save_policy(FOLDER / f"{name}-{grade}.safetensors", policy, {"id": task.id, "kwargs": {}})
        sampled, likeliest = (measure(task, policy, "report", s).round(1).tolist() for s in (True, False))
        rows.append({"steps": steps, "sampled": sampled, "likeliest": likeliest})
        print(name, grade, steps, np.mean(sampled), np.mean(likeliest), flush=True)
    tables.save(f"demonstrators/{name}", rows)


if __name__ == "__main__":
    for name in sys.argv[1:] or TABLE_2:
        make(name)
