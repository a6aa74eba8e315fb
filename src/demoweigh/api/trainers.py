"""Hand an audit's weights to lerobot, to robomimic, or to a training loop of your own."""

import importlib.util
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from demoweigh.api import matching
from demoweigh.api.matching import GivenWeights, matched
from demoweigh.atomic import refuse_overlap
from demoweigh.data.dataset import Dataset
from demoweigh.data.places import Place, expanded
from demoweigh.data.weights import Weights
from demoweigh.errors import InputError
from demoweigh.formats import hub
from demoweigh.integrations import launcher
from demoweigh.integrations.frames import ChunkRule, Frames, frames_of
from demoweigh.integrations.lerobot_scores import SCORES_FILE, usual_repo_id, write_scores
from demoweigh.integrations.sampler import WeightedFrameSampler

Trainer = Literal["lerobot", "robomimic"]


def frame_sampler(
    dataset: Any,
    weights: GivenWeights,
    *,
    chunk_size: int | None = None,
    chunk: ChunkRule = "mean",
    drop_last_frames: int = 0,
    seed: int = 0,
    rank: int = 0,
    world_size: int = 1,
    **read_options: Any,
) -> WeightedFrameSampler:
    """A sampler for torch's DataLoader that draws the frames of `dataset` in proportion to `weights`.

    `dataset` is a LeRobotDataset or robomimic's SequenceDataset, which say how long their action chunks are.
    For a data set class of your own, with one index for each step in source order, give the path or `Dataset`
    and a `chunk_size`. `weights` is an audit's or a curation's folder, a weights file or `Weights`. A frame
    weighs the "mean" or the "min" of its chunk. No episode's last `drop_last_frames` are drawn.
    """
    if drop_last_frames < 0 or (chunk_size is not None and chunk_size < 1):
        raise InputError("chunk_size must be at least 1, and drop_last_frames at least 0.")
    if isinstance(dataset, str | os.PathLike | Dataset):
        read, found = matched(dataset, weights, **read_options)
        frames = Frames(read.name, [(episode.id, len(episode)) for episode in read], [0])
    else:
        frames = frames_of(dataset)
        _, found = matched(frames.path, weights, **read_options)
    if chunk_size is not None:
        frames = replace(frames, offsets=range(chunk_size))
    return WeightedFrameSampler(
        frames.weights(found.by_episode(), chunk),
        frames.without_last(drop_last_frames),
        seed=seed,
        rank=rank,
        world_size=world_size,
    )


def trainer_command(
    trainer: Trainer,
    arguments: Sequence[str],
    weights: Place,
    *,
    python: Place | None = None,
    chunk: ChunkRule = "mean",
    **read_options: Any,
) -> list[str]:
    """The command, for `subprocess.run`, that runs a trainer's own program with frames drawn by weight.

    `arguments` go to lerobot-train or to robomimic's train.py unchanged. `python` is the interpreter that has
    the trainer: by default this one if it does, and otherwise the `python` on the PATH.
    """
    if trainer not in get_args(Trainer):
        raise InputError(f"The trainer must be lerobot or robomimic, not {trainer!r}.")
    Weights.load(expanded(weights))  # a wrong path is refused now, and not once the trainer has started up
    named = python or (sys.executable if importlib.util.find_spec(trainer) else "python")
    if not (interpreter := shutil.which(named)):
        raise InputError(f"{named} is not a program. Give the Python that has {trainer} with --python.")
    lookup = [sys.executable, "-P", "-m", matching.__name__, str(expanded(weights).absolute())]
    settings = {"trainer": trainer, "chunk": chunk, "lookup": [*lookup, json.dumps(read_options)]}
    return [interpreter, launcher.__file__, json.dumps(settings), *arguments]


def export_scores(
    data: Place,
    weights: GivenWeights,
    *,
    out: Place = "demoweigh-out",
    repo_id: str | None = None,
    **read_options: Any,
) -> tuple[Path, str]:
    """Write `out`/scores/demoweigh.parquet, lerobot's per-frame score file, and return it with its repo id.

    lerobot reads it once the folder `scores` is copied into the data set, and only under the same `repo_id`:
    by default the name on the Hub, or the last two parts of the path.
    """
    dataset, found = matched(data, weights, **read_options)
    if not dataset.format.startswith("lerobot"):
        raise InputError(f"{data} is {dataset.format}, and only LeRobot sets have scores. Convert it first.")
    file = expanded(out) / SCORES_FILE
    refuse_overlap(file, dataset.paths)
    repo_id = repo_id or (_hub_name(str(data)) if hub.is_address(data) else usual_repo_id(dataset.paths[0]))
    write_scores(file, found, repo_id)
    return file, repo_id


def _hub_name(address: str) -> str:
    return "/".join(address.partition("@")[0].rstrip("/").split("/")[-2:])
