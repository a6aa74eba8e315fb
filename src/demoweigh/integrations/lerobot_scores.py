"""Step weights as the `scores/<name>.parquet` that lerobot 0.7 and later read beside a data set."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.atomic import staged_file
from demoweigh.data.weights import Weights
from demoweigh.errors import InputError

SCORES_FILE = Path("scores", "demoweigh.parquet")
FORMAT_VERSION = 1


def usual_repo_id(folder: Path) -> str:
    """The repo id of a set that lies where lerobot puts it: in a folder `<owner>/<name>`."""
    place = folder.resolve()
    return f"{place.parent.name or 'local'}/{place.name}"


def write_scores(file: Path, weights: Weights, repo_id: str) -> None:
    """Write the weights of a whole LeRobot set. lerobot reads them only if it opens the set as `repo_id`."""
    if weights.ids != tuple(map(str, range(len(weights.ids)))):
        raise InputError(
            "lerobot's scores need the weights of one whole LeRobot set, with episodes numbered from 0 "
            "without gaps. Write one with demoweigh curate."
        )
    identity = {
        "repo_id": repo_id,
        "revision": None,
        "total_episodes": len(weights.ids),
        "total_frames": len(weights.values),
    }
    info = {"scorer": "demoweigh", "format_version": FORMAT_VERSION, "fingerprint": weights.fingerprint}
    schema = pa.schema(
        {"index": pa.int64(), "episode_index": pa.int64(), "frame_index": pa.int64(), "weight": pa.float64()},
        metadata={
            "lerobot.scores.format": "lerobot.scores",
            "lerobot.scores.schema_version": "1",
            "lerobot.scores.dataset": json.dumps(identity),
            "lerobot.scores.info": json.dumps(info),
        },
    )
    with staged_file(file) as draft, pq.ParquetWriter(draft, schema) as writer:
        start = 0
        for episode, values in enumerate(weights.by_episode().values()):
            frames = np.arange(len(values))
            columns = [start + frames, np.full_like(frames, episode), frames, values]
            # lerobot's merge_scores refuses a file without one row group for each episode.
            writer.write_table(pa.table(columns, schema=schema), row_group_size=len(values))
            start += len(values)
