"""The inputs of `benchmarks.interfaces`: one generated arm, in several shapes and in every format."""

import json
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import demoweigh
from demoweigh.curation import export
from demoweigh.curation.plan import Cut, Plan
from demoweigh.curation.targets import Target

PERIOD = 300  # steps
STUDY = 'task = "PMObstacle-v0"\nepisodes = [10]\nsystem_noise = [0, 0.02]\nseeds = 2\n'


def arm(episodes, steps, width):
    """[episodes, steps, width] states and targets along a loop. Some episodes shake, and some start idle."""
    rng = np.random.default_rng(0)
    number, time = np.arange(episodes)[:, None], np.arange(steps + 1)
    time = np.maximum(time - (number % 7 == 3) * min(steps // 3, 60), 0)
    angles = 2 * np.pi / PERIOD * (time * rng.uniform(0.9, 1.1, (episodes, 1)))[..., None] * np.arange(1, 4)
    path = np.concatenate([np.sin(angles), np.cos(angles)], axis=2) @ rng.normal(0, 0.3, (6, width))
    path += rng.normal(0, 0.1, (episodes, 1, 3)) @ rng.normal(size=(3, width))
    path += rng.normal(size=path.shape) * np.where(number % 10 == 5, 0.03, 0.0005)[..., None]
    states = path[:, :-1] + rng.normal(0, 0.0005, (episodes, steps, width))
    return states.astype(np.float32), path[:, 1:].astype(np.float32)


def write_set(path, format, episodes, steps, width):
    states, actions = arm(episodes, steps, width)
    if format in WRITERS:
        WRITERS[format](path, states, actions)
        return
    dataset = demoweigh.Dataset.from_arrays(states, actions, fps=30)
    plan = Plan(dataset, tuple(Cut(episode, None, episode.id, 0, steps) for episode in dataset), {})
    with export.staged(target := Target(format, path)) as draft:
        export.export(plan, target, draft)


def _aloha(path, states, actions):
    path.mkdir()
    for number, (seen, done) in enumerate(zip(states, actions, strict=True)):
        with h5py.File(path / f"episode_{number}.hdf5", "w") as file:
            file.update({"observations/qpos": seen, "action": done})


def _flat(states, actions):
    last = np.arange(states.shape[1]) == states.shape[1] - 1
    rows = {"observations": np.concatenate(states), "actions": np.concatenate(actions)}
    return rows | {"terminals": np.tile(last, len(states))}


def _d4rl(path, states, actions):
    with h5py.File(path, "w") as file:
        file.update(_flat(states, actions))


def _table(states, actions):
    columns = {"episode": np.repeat(np.arange(len(states)), states.shape[1])}
    for name, values in (("state", states), ("action", actions)):
        columns |= {f"{name}_{n}": values[..., n].ravel() for n in range(values.shape[2])}
    return pa.table(columns)


def _rlds(path, states, actions):
    from tests.formats.builders import record

    def group(**members):
        return {"featuresDict": {"features": members}}

    tensor = {"tensor": {"shape": {"dimensions": [states.shape[2]]}, "dtype": "float32"}}
    step = group(observation=group(state=tensor), action=tensor)
    path.mkdir()
    (path / "features.json").write_text(json.dumps(group(steps={"sequence": {"feature": step}})))
    splits = [{"name": "train", "shardLengths": [len(states)]}]
    (path / "dataset_info.json").write_text(json.dumps({"splits": splits}))
    with (path / "arm-train.tfrecord-00000-of-00001").open("wb") as shard:
        for seen, done in zip(states, actions, strict=True):
            shard.write(record({"steps/observation/state": seen, "steps/action": done}))


WRITERS = {
    "aloha": _aloha,
    "d4rl": _d4rl,
    "rlds": _rlds,
    "npz": lambda path, *arrays: np.savez(path, **_flat(*arrays)),
    "csv": lambda path, *arrays: pyarrow.csv.write_csv(_table(*arrays), path),
    "parquet": lambda path, *arrays: pq.write_table(_table(*arrays), path),
}


def make(name, shape):
    """Write the input `name` in the current folder. Only the generated sets have a `shape`."""
    if shape:
        write_set(Path(name), *shape)
    elif name.endswith("-audit"):
        demoweigh.audit(name.removesuffix("-audit"), out=name)
    elif name == "points":
        demoweigh.collect("PMObstacle-v0", episodes=20, out=name, policy_noise=0.01)
    elif name == "run":
        demoweigh.train("bc", demoweigh.collect("PMObstacle-v0"), env="PMObstacle-v0", out=name, steps=1000)
    else:
        Path(name).write_text({"labels.csv": "episode,quality\n0,good\n1,bad\n", "study.toml": STUDY}[name])
