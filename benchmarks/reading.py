"""Reading speed beside the formats' usual readers, and its growth with the number of episodes.

Every reader must end with each episode's states and actions as arrays in memory.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import h5py
import minari
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import tables
from demoweigh import Dataset, load
from demoweigh.formats.minari import write

STEPS, STATE, ACTION = 20, 14, 7


def steps_table(states, actions, first):
    episode, frame = np.divmod(np.arange(states.size // STATE), STEPS)
    columns = {"observation.state": (states, STATE), "action": (actions, ACTION)}
    lists = {key: pa.FixedSizeListArray.from_arrays(v.ravel(), width) for key, (v, width) in columns.items()}
    return pa.table(lists | {"episode_index": episode + first, "frame_index": frame, "timestamp": frame / 10})


def write_lerobot(path, states, actions, per_file):
    (path / "meta").mkdir(parents=True)
    (path / "data").mkdir()
    (path / "meta/info.json").write_text(
        json.dumps({"codebase_version": "v2.1" if per_file == 1 else "v3.0"})
    )
    for first in range(0, len(states), per_file):
        table = steps_table(states[first : first + per_file], actions[first : first + per_file], first)
        pq.write_table(
            table, path / "data" / f"{'episode_' if per_file == 1 else 'file-'}{first:06d}.parquet"
        )


def write_robomimic(path, states, actions):
    with h5py.File(path, "w") as file:
        for number, (seen, done) in enumerate(zip(states, actions, strict=True)):
            file.create_group(f"data/demo_{number}").update({"obs/low": seen, "actions": done})


def write_minari(path, states, actions):
    write(Dataset.from_arrays(states, actions), path)


def write_csv(path, states, actions):
    names = [f"state_{i}" for i in range(STATE)] + [f"action_{i}" for i in range(ACTION)]
    frame = pd.DataFrame(np.concatenate([states, actions], axis=2).reshape(-1, len(names)), columns=names)
    frame.assign(episode=np.arange(len(frame)) // STEPS).to_csv(path, index=False)


def pandas_lerobot(path):
    groups = pd.read_parquet(path / "data").groupby("episode_index")
    return [(np.stack(rows["observation.state"]), np.stack(rows["action"])) for _, rows in groups]


def h5py_robomimic(path):
    with h5py.File(path) as file:
        return [(demo["obs/low"][()], demo["actions"][()]) for demo in file["data"].values()]


def minari_library(path):
    return [(episode.observations, episode.actions) for episode in minari.MinariDataset(path / "data")]


def pandas_csv(path):
    frame = pd.read_csv(path)
    values = frame.to_numpy()
    groups = frame.groupby("episode").indices.values()
    return [(values[rows, :STATE], values[rows, STATE:-1]) for rows in groups]


CASES = {
    "LeRobot v2.1, a file an episode": ("v2", lambda *a: write_lerobot(*a, 1), "pandas", pandas_lerobot),
    "LeRobot v3.0": ("v3", lambda *a: write_lerobot(*a, 1000), "pandas", pandas_lerobot),
    "robomimic": ("demo.hdf5", write_robomimic, "h5py", h5py_robomimic),
    "Minari": ("minari", write_minari, "minari", minari_library),
    "CSV": ("steps.csv", write_csv, "pandas", pandas_csv),
}


def timed(read, path, episodes, clock):
    start = clock()
    count = len(read(path))
    seconds = clock() - start
    assert count == episodes
    return seconds


def measure(sizes, clock):
    for case, (name, writer, peer, peer_read) in CASES.items():
        for episodes in (2, *sizes):  # the first warms the imports
            random = np.random.default_rng(0)
            arrays = [random.normal(size=(episodes, STEPS, width)).astype("f4") for width in (STATE, ACTION)]
            with tempfile.TemporaryDirectory() as folder:
                writer(path := Path(folder, name), *arrays)
                ours, theirs = (timed(read, path, episodes, clock) for read in (load, peer_read))
            if episodes in sizes:
                yield {"case": case, "episodes": episodes, "ours": ours, "peer": peer, "theirs": theirs}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small size, in CPU time; save nothing")
    quick = parser.parse_args().quick
    results = list(
        measure([1000], time.process_time) if quick else measure([1000, 10_000], time.perf_counter)
    )
    rows = (
        (
            r["case"],
            f"{r['episodes']:,}",
            f"{r['ours']:.2f}",
            r["peer"],
            f"{r['theirs']:.2f}",
            f"{r['theirs'] / r['ours']:.1f}",
        )
        for r in results
    )
    table = tables.markdown(("Format", "Episodes", "demoweigh, s", "Peer", "Peer, s", "Speed-up"), rows)
    print(table)
    if not quick:
        tables.save("reading", {"hardware": tables.hardware(), "results": results})
        tables.publish("formats.md", "reading", f"{table}\n\nMeasured on {tables.hardware()}.")


if __name__ == "__main__":
    main()
