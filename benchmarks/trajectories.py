"""Trajectory data of any size for the speed benchmarks: real recordings, and a generated arm."""

import numpy as np

import demoweigh
from benchmarks import tables

EPISODE_STEPS = 250


def standardised(values):
    values = values.astype(np.float64)
    return (values - values.mean(axis=0)) / values.std(axis=0)


def reaching(steps, dims, action_dims=7):
    """An arm that passes five waypoints, which shift with an object's place, and rests at both ends."""
    rng, episodes = np.random.default_rng(0), steps // EPISODE_STEPS
    route, shift = rng.normal(size=(5, dims)), rng.normal(0, 0.25, (3, 5, dims))
    waypoints = route + np.einsum("ek,kwd->ewd", rng.uniform(-1, 1, (episodes, 3)), shift)
    waypoints += rng.normal(0, 0.03, waypoints.shape)
    progress = np.linspace(-0.2, 4.2, EPISODE_STEPS + 1).clip(0, 4)
    blend = np.sin(np.pi / 2 * (1 - np.abs(progress[:, None] - np.arange(5))).clip(0)) ** 2
    states = blend @ waypoints
    states += rng.normal(0, 0.002, states.shape)
    actions = np.diff(states[..., :action_dims], axis=1)
    return demoweigh.Dataset.from_arrays(
        states[:, :-1].astype(np.float32), actions.astype(np.float32), fps=30
    )


def humanoid():
    """The G1 recordings, and a second take of each episode that drifts slowly away from the first."""
    rng, dataset = np.random.default_rng(0), demoweigh.load(tables.real_data() / "lerobot21-g1-inspire")
    drift = np.concatenate([rng.normal(0, 0.005, (length, 26)).cumsum(axis=0) for length in dataset.lengths])
    states, actions = standardised(dataset.states), standardised(dataset.actions)
    return np.vstack([states, states + drift]), np.vstack([actions, actions + drift])


def locomotion():
    """Every HalfCheetah and Walker2d recording: 17 state and 6 action values."""
    folder = tables.real_data()
    rows = [
        table
        for path in sorted(folder.glob("wgail-mujoco/**/*.npy"))
        if (table := np.load(path)).shape[1] == 23
    ]
    for path in sorted(folder.glob("sail-noise-levels/[HW]*.h5")):
        dataset = demoweigh.load(path)
        rows.append(np.hstack([dataset.states, dataset.actions]))
    return np.hsplit(standardised(np.vstack(rows)), [17])
