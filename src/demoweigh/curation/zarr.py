"""Writes Diffusion Policy's replay buffer."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.dtype import VariableLengthBytes

from demoweigh.curation.conversion import Conversion
from demoweigh.curation.groups import BLOCK_BYTES
from demoweigh.curation.plan import Plan
from demoweigh.curation.targets import Target
from demoweigh.curation.videos import Cutter, videos_of
from demoweigh.formats.zarr import open_store
from demoweigh.progress import track

_ENDS = "meta/episode_ends"
_CHUNK_BYTES = 1 << 20
# Zarr leaves out a chunk of nothing but zeros, which then cannot be told from one that was lost.
_EVERY_CHUNK: Any = {"write_empty_chunks": True}


def are_alike(sources: Sequence[Path]) -> bool:
    """A store has one array for each key, with its own codecs, so only one store is copied as it is."""
    return False


def copy(plan: Plan, target: Target, folder: Path) -> Plan:
    """A real-robot set has its videos beside the store, so there the store is not the top folder."""
    cutter = Cutter({}, shared=False)
    plan = cutter.fit(plan)
    cameras = dict.fromkeys(key for cut in plan.cuts for key in videos_of(cut))
    for key in cameras:
        cutter.copy(plan, key, partial(_video_path, folder, key))
    _copy_store(plan, folder / "replay_buffer.zarr" if cameras else folder)
    return plan


def _video_path(folder: Path, key: str, episode: int) -> Path:
    return folder / "videos" / str(episode) / f"{key.removeprefix('camera_')}.mp4"


def _copy_store(plan: Plan, folder: Path) -> None:
    """Each array keeps its type, chunks and codecs."""
    with open_store(plan.dataset.paths[0]) as root:
        new = zarr.create_group(folder, zarr_format=root.metadata.zarr_format, attributes=dict(root.attrs))
        starts = np.append(0, np.asarray(root[_ENDS])).astype(np.int64)
        steps = root[f"data/{plan.dataset.action.keys[0]}"].shape[0]  # type: ignore[union-attr]
        kept_steps, kept_episodes = np.zeros(steps, bool), np.zeros(len(starts), bool)
        for cut in plan.cuts:
            kept_steps[starts[int(cut.source_id)] :][cut.steps] = kept_episodes[int(cut.source_id)] = True
        for key, member in track(sorted(root.members(max_depth=None)), "Copying arrays"):
            if isinstance(member, zarr.Group):
                new.require_group(key).attrs.update(member.attrs)
            elif key == _ENDS:
                _like(member, new, key, (len(plan.cuts),))[:] = _ends(plan)
            elif not member.shape:
                _like(member, new, key, ())[...] = member[...]
            elif key.startswith("meta/") and member.shape[0] == len(starts) - 1:
                _copy_rows(member, new, key, kept_episodes[:-1])
            else:
                _copy_rows(
                    member,
                    new,
                    key,
                    kept_steps if member.shape[0] == steps else np.ones(member.shape[0], bool),
                )


def convert(plan: Plan, target: Target, folder: Path) -> Plan:
    """Zarr format 2 is written, because Diffusion Policy's own environment cannot read 3."""
    root = zarr.create_group(folder, zarr_format=2)
    root.create_array(_ENDS, data=_ends(plan), config=_EVERY_CHUNK)
    columns: dict[str, _Column] = {}
    has_tasks = any(cut.episode.task for cut in plan.cuts)
    for take in Conversion(plan, folder).uniform("zarr"):
        episode = take.episode
        arrays = {"state": episode.states, "action": episode.actions, **take.signals}
        arrays |= {f"source.{key.replace('/', '.')}": values for key, values in take.extras.items()}
        if has_tasks:
            arrays["task"] = np.full(len(episode), episode.task, np.dtypes.StringDType())
        blocks: dict[str, Iterator[np.ndarray]] = {key: iter([values]) for key, values in arrays.items()}
        blocks |= {name: (frame[None] for frame in camera.frames()) for name, camera in take.cameras.items()}
        for key, parts in blocks.items():
            for part in parts:
                if key not in columns:
                    columns[key] = _Column(root, key, part, plan.steps)
                columns[key].add(part)
    return plan


class _Column:
    """An array of known length that is filled from the top, many rows to a write."""

    def __init__(self, root: zarr.Group, key: str, first: np.ndarray, steps: int) -> None:
        self.array = root.create_array(
            f"data/{key}",
            shape=(steps, *first.shape[1:]),
            chunks=(min(max(_CHUNK_BYTES * len(first) // max(first.nbytes, 1), 1), steps), *first.shape[1:]),
            dtype=VariableLengthBytes() if first.dtype.kind == "O" else first.dtype,
            config=_EVERY_CHUNK,
        )
        self.waiting: list[np.ndarray] = []
        self.written = self.received = 0

    def add(self, rows: np.ndarray) -> None:
        self.waiting.append(rows)
        self.received += len(rows)
        if self.received == self.array.shape[0] or self.received - self.written >= 16 * self.array.chunks[0]:
            self.array[self.written : self.received] = np.concatenate(self.waiting)
            self.waiting, self.written = [], self.received


def _ends(plan: Plan) -> np.ndarray:
    return np.cumsum([len(cut) for cut in plan.cuts], dtype=np.int64)


def _like(array: Any, group: zarr.Group, key: str, shape: tuple[int, ...]) -> Any:
    return group.create_array(
        key,
        shape=shape,
        dtype=array.metadata.dtype,
        chunks=array.chunks,
        shards=array.shards,
        filters=array.filters,
        compressors=array.compressors,
        fill_value=array.fill_value,
        attributes=dict(array.attrs),
        config=_EVERY_CHUNK,
    )


def _copy_rows(array: Any, group: zarr.Group, key: str, kept: np.ndarray) -> None:
    new = _like(array, group, key, (int(kept.sum()), *array.shape[1:]))
    chunk = array.chunks[0]
    block, written = chunk * max(BLOCK_BYTES * len(kept) // max(array.nbytes * chunk, 1), 1), 0
    for start in range(0, len(kept), block):
        if (wanted := kept[start : start + block]).any():
            rows = array[start : start + block][wanted]
            new[written : written + len(rows)] = rows
            written += len(rows)
