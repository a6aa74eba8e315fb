"""Writes Diffusion Policy's replay buffer."""

import itertools
import json
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import zarr
from zarr.dtype import VariableLengthBytes

from demoweigh.curation.conversion import Conversion
from demoweigh.curation.groups import BLOCK_BYTES
from demoweigh.curation.plan import Plan
from demoweigh.curation.targets import Target
from demoweigh.curation.videos import Cutter, videos_of
from demoweigh.formats.zarr import ENDS, GuardedArray, described_arrays, open_store
from demoweigh.progress import track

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
    path = plan.dataset.paths[0]
    with open_store(path) as root:
        arrays = {
            key: GuardedArray(path, root, key, metadata) for key, metadata in described_arrays(path).items()
        }
        new = zarr.create_group(folder, zarr_format=root.metadata.zarr_format, attributes=dict(root.attrs))
        for name in sorted({str(parent) for key in arrays for parent in PurePosixPath(key).parents[:-1]}):
            new.create_group(name, attributes=dict(root[name].attrs) if name in root else {})
        ends = arrays.pop(ENDS).opened
        _like(ends, new, ENDS, (len(plan.cuts),))[:] = _ends(plan)
        steps, episodes = _kept(plan, ends[:], arrays[f"data/{plan.dataset.action.keys[0]}"].shape[0])
        for key, array in track(list(arrays.items()), "Copying arrays"):
            own = episodes if key.startswith("meta/") else steps
            kept = next((rows for rows in (own, steps) if array.shape[:1] == rows.shape), None)
            if kept is None:
                _like(array.opened, new, key, array.shape)[...] = array.opened[...]
            elif array.metadata.get("chunks", [0])[0] == 1:
                _copy_chunks(path, key, array.metadata, kept, folder / key)
            else:
                _copy_rows(array.opened, new, key, kept)


def _kept(plan: Plan, ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether each of the source's steps is kept, and whether each of its episodes is."""
    starts, numbers = np.append(0, ends).astype(np.int64), [int(cut.source_id) for cut in plan.cuts]
    steps = np.zeros(count, bool)
    for number, cut in zip(numbers, plan.cuts, strict=True):
        steps[starts[number] :][cut.steps] = True
    return steps, np.isin(np.arange(len(ends)), numbers)


def _copy_chunks(store: Path, key: str, metadata: dict[str, Any], kept: np.ndarray, out: Path) -> None:
    """Chunks of one row, as cameras have, are renumbered without being decoded, whatever their codec."""
    separator, (_, *sizes) = metadata.get("dimension_separator") or ".", metadata["shape"]
    grid = [range(math.ceil(size / chunk)) for size, chunk in zip(sizes, metadata["chunks"][1:], strict=True)]
    out.mkdir()
    (out / ".zarray").write_text(json.dumps(metadata | {"shape": [int(kept.sum()), *sizes]}))
    with zipfile.ZipFile(store) if store.is_file() else nullcontext() as archive:
        source = (zipfile.Path(archive) if archive else store) / key
        names = [
            [separator.join(map(str, (row, *rest))) for row in rows]
            for rows in zip(np.flatnonzero(kept), itertools.count())
            for rest in itertools.product(*grid)
        ]
        for old, new in [(".zattrs", ".zattrs"), *names]:
            if (source / old).is_file():
                (out / new).parent.mkdir(parents=True, exist_ok=True)
                (out / new).write_bytes((source / old).read_bytes())


def convert(plan: Plan, target: Target, folder: Path) -> Plan:
    """Zarr format 2 is written, because Diffusion Policy's own environment cannot read 3."""
    root = zarr.create_group(folder, zarr_format=2)
    root.create_array(ENDS, data=_ends(plan), config=_EVERY_CHUNK)
    columns: dict[str, _Column] = {}
    longest_task = max(len(cut.episode.task) for cut in plan.cuts)
    for take in Conversion(plan, folder).uniform("zarr"):
        episode = take.episode
        arrays = take.vectors("state", "action") | take.signals
        arrays |= {f"source.{key.replace('/', '.')}": values for key, values in take.extras.items()}
        if longest_task:
            arrays["task"] = np.full(len(episode), episode.task, f"U{longest_task}")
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
