"""Small sets in which every action is (episode, step), so that a drawn frame says which one it is."""

import json
from collections import Counter

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import demoweigh

LENGTHS = (14, 20, 11, 17, 25, 15, 12, 13, 16, 10, 18, 19)


def numbers(episode):
    return np.column_stack([np.full(LENGTHS[episode], episode), range(LENGTHS[episode])]).astype(np.float32)


def step_weights(episode):
    """Uneven within and between episodes, with a zero start in odd episodes."""
    weights = (1 + episode % 3) * np.where(np.arange(LENGTHS[episode]) % 10 < 5, 0.2, 2.0)
    weights[: 2 * (episode % 2)] = 0
    return weights


def save_weights(data, file):
    dataset = demoweigh.load(data)
    demoweigh.Weights.of(dataset, np.concatenate([step_weights(e) for e in range(len(dataset))])).save(file)
    return file


def write_robomimic(file, shift=0.0):
    with h5py.File(file, "w") as hdf5:
        for episode, length in enumerate(LENGTHS):
            demo = hdf5.create_group(f"data/demo_{episode}")
            demo.attrs["num_samples"] = length
            demo["actions"], demo["obs/object"] = numbers(episode), numbers(episode) + shift
        hdf5["data"].attrs["env_args"] = json.dumps({"env_name": "Lift", "type": 1, "env_kwargs": {}})
        hdf5["mask/train"] = np.array(["demo_10", "demo_2", "demo_5"], "S")
        hdf5["mask/valid"] = np.array(["demo_1"], "S")
    return file


def write_lerobot(root, episodes=range(12)):
    for folder in ("meta", "data/chunk-000"):
        (root / folder).mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps({"codebase_version": "v2.1", "fps": 30, "features": {}}))
    for episode in episodes:
        rows = numbers(episode).tolist()
        table = pa.table({"observation.state": rows, "action": rows, "episode_index": [episode] * len(rows)})
        pq.write_table(table, root / f"data/chunk-000/episode_{episode:06d}.parquet")
    return root


def frame_shares(episodes, offsets, skip_first=0, skip_last=0):
    """Each frame's share of the draws, by a plain loop."""
    shares = {}
    for episode in episodes:
        weights = step_weights(episode)
        for step in range(skip_first, len(weights) - skip_last):
            chunk = [weights[step + offset] for offset in offsets if 0 <= step + offset < len(weights)]
            shares[episode, step] = sum(chunk) / len(chunk) if all(chunk) else 0.0
    return {frame: weight / sum(shares.values()) for frame, weight in shares.items()}


def assert_in_proportion(drawn, shares):
    """Over whole epochs only rounding is left: a variance of at most 1/4 a frame in each."""
    epochs = len(drawn) // len(shares)
    counts = Counter(map(tuple, drawn[: epochs * len(shares)]))
    assert epochs >= 10
    assert set(counts) <= {frame for frame, share in shares.items() if share}
    errors = np.array([counts[frame] - share * epochs * len(shares) for frame, share in shares.items()])
    assert np.abs(errors).max() < 2 * epochs**0.5
