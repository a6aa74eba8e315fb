"""Diffusion Policy's replay buffer: a Zarr group of flat arrays, and the rows at which episodes end."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import zarr
from zarr.storage import LocalStore, ZipStore

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats.files import files_under, listed, natural
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.footage import ImageStore, Video
from demoweigh.formats.options import ReadOptions


@contextmanager
def open_store(path: Path) -> Iterator[zarr.Group]:
    store = ZipStore(path, mode="r") if path.is_file() else LocalStore(path, read_only=True)
    group = zarr.open_group(store, mode="r", use_consolidated=False)
    with closing(store):
        yield group


def read(path: Path, options: ReadOptions) -> Dataset:
    with open_store(path) as root:
        if "data" not in root or "meta/episode_ends" not in root:
            raise InputError(
                f"{path} is a Zarr store without data/ and meta/episode_ends. "
                "Give the top folder of a Diffusion Policy replay buffer."
            )
        data: Any = root["data"]
        arrays = dict(sorted(_arrays(data), key=lambda item: natural(item[0])))
        columns = arrays | {"meta/episode_ends": root["meta/episode_ends"]}
        assembly = assemble_flat(path, columns, options, ImageStore(path, _camera))
        used = {key: arrays[key] for key in (*assembly.keys.state, *assembly.keys.action)}
        assembly.findings += _missing_chunks(used)
    if (videos := path.parent / "videos").is_dir():
        assembly.episodes = [_with_videos(episode, videos) for episode in assembly.episodes]
    return assembly.finish("zarr")


def _arrays(group: zarr.Group) -> Iterator[tuple[str, Any]]:
    """Arrays of numbers only. Zarr itself refuses object arrays, whose codec may be a pickle."""
    for key, member in group.members(max_depth=None):
        if isinstance(member, zarr.Array):
            yield key, member


def _missing_chunks(arrays: dict[str, Any]) -> list[Finding]:
    counts = {key: (array.nchunks_initialized, math.prod(array.cdata_shape)) for key, array in arrays.items()}
    short = [f"{key} lacks {due - held} of {due}" for key, (held, due) in counts.items() if held < due]
    message = f"Chunk files are missing, and their rows read as the fill value: {listed(short)}."
    remedy = "Copy the store again, unless those rows really hold nothing but the fill value."
    return [Finding("missing_chunks", message, remedy, "fault")] if short else []


def _with_videos(episode: Episode, videos: Path) -> Episode:
    """Real-robot sets keep videos/<episode>/<camera>.mp4 beside the store."""
    found = {f"camera_{file.stem}": Video(file) for file in files_under(videos / episode.id, (".mp4",))}
    return replace(episode, cameras={**episode.cameras, **found})


@contextmanager
def _camera(path: Path, key: str) -> Iterator[Any]:
    with open_store(path) as root:
        yield root[f"data/{key}"]
