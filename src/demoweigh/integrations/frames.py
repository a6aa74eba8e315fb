"""Which step each index of a trainer's data set stands for, and so what its weight is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from demoweigh.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

ChunkRule = Literal["mean", "min"]


def chunk_weights(
    episodes: Sequence[np.ndarray], offsets: Sequence[int], rule: ChunkRule = "mean"
) -> list[np.ndarray]:
    """Each episode's frame weights from its step weights. The frame at step t teaches actions t + `offsets`.

    Padding beyond an episode's ends does not count. Weight 0 means never: a frame gets 0 if its own step or
    any step of its chunk has it, or good neighbours would bring an idle start or a NaN back into training.
    """
    if rule not in ("mean", "min"):
        raise InputError(f'The chunk rule must be "mean" or "min", not {rule!r}.')
    weights, lengths = np.concatenate(episodes), np.array([len(episode) for episode in episodes])
    ends, rows = np.cumsum(lengths), np.arange(len(weights))
    before, after = rows - np.repeat(ends - lengths, lengths), np.repeat(ends, lengths) - rows
    total, count, least = np.zeros(len(rows)), np.zeros(len(rows)), np.full(len(rows), np.inf)
    for offset in offsets:
        taught, real = np.roll(weights, -offset), offset < after if offset >= 0 else -offset <= before
        np.add(total, taught, out=total, where=real)
        np.minimum(least, taught, out=least, where=real)
        count += real
    chunks = least if rule == "min" else total / np.maximum(count, 1)
    return np.split(np.where((weights > 0) & (count > 0) & (least > 0), chunks, 0.0), ends[:-1])


@dataclass(frozen=True)
class Frames:
    """A trainer's view of the data at `path`.

    Its indices run through `episodes` (id, steps) in order, leaving out `skip_first` and `skip_last` steps
    of each. The frame at step t is trained on the actions at t + `offsets`.
    """

    path: str
    episodes: Sequence[tuple[str, int]]
    offsets: Sequence[int]
    skip_first: int = 0
    skip_last: int = 0

    def weights(self, by_episode: Mapping[str, np.ndarray], rule: ChunkRule) -> np.ndarray:
        """One weight for each of the trainer's indices, from the step weights of each episode."""
        for id, steps in self.episodes:
            audited = len(by_episode.get(id, ()))
            if audited != steps:
                raise InputError(
                    f"The trainer reads {steps} steps of episode {id} in {self.path}, and the audit has "
                    f"weights for {audited}. Audit all of this data set, and mend any metadata that the "
                    "audit calls stale."
                )
        parts = chunk_weights([by_episode[id] for id, _ in self.episodes], self.offsets, rule)
        return np.concatenate([part[self.skip_first : max(len(part) - self.skip_last, 0)] for part in parts])

    def without_last(self, count: int) -> np.ndarray:
        """The indices that are left when each episode's last `count` frames are not drawn."""
        sizes = [max(steps - self.skip_first - self.skip_last, 0) for _, steps in self.episodes]
        return np.flatnonzero(np.concatenate([np.arange(size) < size - count for size in sizes]))


def frames_of(dataset: Any) -> Frames:
    """The frames of a LeRobotDataset or of robomimic's SequenceDataset, or of a subclass of either."""
    classes = {cls.__name__ for cls in type(dataset).__mro__}
    if "LeRobotDataset" in classes:
        return _lerobot_frames(dataset)
    if "SequenceDataset" in classes:
        return _robomimic_frames(dataset)
    raise InputError(
        f"Frames cannot be drawn by weight from a {type(dataset).__name__}. Use one LeRobotDataset "
        "(no streaming) or one robomimic SequenceDataset."
    )


def _lerobot_frames(dataset: Any) -> Frames:
    if not hasattr(dataset, "hf_dataset"):
        raise InputError(f"{dataset.root} is not stored as Parquet. Use the set that was audited.")
    # The rows themselves say what is where: with a selection of episodes their order differs by release.
    table = dataset.hf_dataset.data
    episode = table.column("episode_index").to_numpy()
    begins = np.diff(episode, prepend=-1) != 0
    if "frame_index" in table.column_names and (np.diff(table.column("frame_index"))[~begins[1:]] < 0).any():
        raise InputError(f"The rows of {dataset.root} are out of order. Rewrite it with demoweigh curate.")
    starts = np.flatnonzero(begins)
    sizes = np.diff(starts, append=len(episode))
    # The keys are the set's own, such as actions or action.cartesian, which --rename_map may call action.
    windows = dataset.delta_timestamps or {}
    seconds = [second for key in windows if key.startswith("action") for second in windows[key]] or [0.0]
    return Frames(
        str(dataset.root),
        [(str(episode[start]), int(sizes[position])) for position, start in enumerate(starts)],
        sorted({round(second * dataset.fps) for second in seconds}),
    )


def _robomimic_frames(dataset: Any) -> Frames:
    demos = [(demo, int(dataset._demo_id_to_demo_length[demo])) for demo in dataset.demos]
    for demo, steps in demos:
        if not dataset.pad_frame_stack and steps < dataset.n_frame_stack:
            # robomimic gives it an index all the same, which stands for no step.
            raise InputError(
                f"{demo} of {dataset.hdf5_path} has {steps} steps, too few for a frame_stack of "
                f"{dataset.n_frame_stack}. Set pad_frame_stack, or drop it with demoweigh curate."
            )
    return Frames(
        dataset.hdf5_path,
        demos,
        range(dataset.seq_length),
        skip_first=0 if dataset.pad_frame_stack else dataset.n_frame_stack - 1,
        skip_last=0 if dataset.pad_seq_length else dataset.seq_length - 1,
    )
