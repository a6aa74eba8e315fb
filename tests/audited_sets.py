"""A small set with known faults, for the tests of what an audit shows and stores."""

import csv
from dataclasses import replace

import numpy as np

import demoweigh

EPISODES, STEPS, FPS = 12, 80, 10
BROKEN, GAP = 5, (30, 34)  # this episode's first action is NaN over these steps
IDLE = 8  # this one waits before it moves


def reaches(episodes=EPISODES, broken=True):
    rng = np.random.default_rng(0)
    phase = np.tile(np.linspace(0, 1, STEPS + 1)[:, None], (episodes, 1, 1))
    if broken:
        phase[IDLE] = np.clip((phase[IDLE] - 0.3) / 0.7, 0, 1)
    paths = np.sin(np.pi / 2 * phase**2 * [1, 3, 5] + phase * (1 - phase) ** 2) * rng.uniform(
        0.9, 1.1, (episodes, 1, 3)
    )
    states, actions = paths[:, :-1], paths[:, 1:] + rng.normal(0, 0.002, (episodes, STEPS, 3))
    if broken:
        actions[IDLE, :23] = 0
        actions[BROKEN, slice(*GAP), 0] = np.nan
    return demoweigh.Dataset.from_arrays(states, actions, fps=FPS)


def write_table(file, dataset=None):
    with file.open("w", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(["episode", *(f"{kind}_{n}" for kind in ("state", "action") for n in range(3))])
        for episode in dataset or reaches():
            writer.writerows([episode.id, *row] for row in np.hstack([episode.states, episode.actions]))
    return file


def with_episodes(dataset, change):
    """`change(position)` gives the fields to replace in each episode."""
    return replace(dataset, episodes=tuple(replace(e, **change(p)) for p, e in enumerate(dataset)))
