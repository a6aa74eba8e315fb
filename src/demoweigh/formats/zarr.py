"""Diffusion Policy's replay buffer: a Zarr group of flat arrays, and the rows at which episodes end."""

import json
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore, ZipStore

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats.files import files_under, listed, natural
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.footage import ImageStore, Video
from demoweigh.formats.limits import refuse_overload
from demoweigh.formats.options import ReadOptions

ENDS = "meta/episode_ends"
# Metadata may name any codec, and one of numcodecs' is pickle.
_CODECS = {
    *("blosc", "zstd", "zlib", "gzip", "lz4", "bz2", "lzma", "delta", "shuffle", "fixedscaleoffset"),
    *("quantize", "bitround", "bytes", "transpose", "crc32", "crc32c", "sharding_indexed"),
    *("vlen-utf8", "vlen-bytes"),
}


@contextmanager
def open_store(path: Path) -> Iterator[zarr.Group]:
    store = ZipStore(path, mode="r") if path.is_file() else LocalStore(path, read_only=True)
    group = zarr.open_group(store, mode="r", use_consolidated=False)
    with closing(store):
        yield group


def read(path: Path, options: ReadOptions) -> Dataset:
    described = described_arrays(path)
    if ENDS not in described:
        raise InputError(f"{path} is a Zarr store without {ENDS}. Give the top folder of a replay buffer.")
    videos = path.parent / "videos"
    with open_store(path) as root:
        columns = {
            key.removeprefix("data/"): GuardedArray(path, root, key, described[key])
            for key in sorted(described, key=natural)
            if key == ENDS or key.startswith("data/")
        }
        assembly = assemble_flat(path, columns, options, ImageStore(path, _camera), videos.is_dir())
    keys = (*assembly.keys.state, *assembly.keys.action, ENDS)
    if short := listed(f"{key} lacks {columns[key].missing}" for key in keys if columns[key].missing):
        message = f"Chunk files are missing, and their rows read as the fill value: {short}."
        remedy = "Copy the store again, unless those rows really hold nothing but the fill value."
        assembly.findings.append(Finding("missing_chunks", message, remedy, "fault"))
    if videos.is_dir():
        assembly.episodes = [_with_videos(episode, videos) for episode in assembly.episodes]
    return assembly.finish("zarr")


class GuardedArray:
    """An array that Zarr opens only when it is used, and only if its codecs cannot run code."""

    def __init__(self, path: Path, root: zarr.Group, key: str, metadata: dict[str, Any]) -> None:
        self.path, self.root, self.key, self.metadata = path, root, key, metadata
        self.shape = tuple(metadata["shape"])
        name = metadata.get("dtype", metadata.get("data_type"))
        numeric = re.fullmatch(r"[<>|]?[biuf]\d|bool|(u?int|float)\d+", str(name))
        self.dtype = np.dtype(name if numeric else object)
        self.missing = 0

    @cached_property
    def opened(self) -> Any:
        used = re.findall(
            r'"(?:id|name)": "(?:numcodecs\.)?([^"]*)"',
            json.dumps([self.metadata.get(k) for k in ("compressor", "filters", "codecs")]),
        )
        if unknown := sorted(set(used) - _CODECS):
            raise InputError(
                f"In {self.path}, {self.key} is stored with the codec {unknown[0]}, which is not read. "
                "Store it with Blosc, Zstandard or no compression, or choose other keys."
            )
        array: Any = self.root[self.key]
        refuse_overload(self.path, f"a chunk of {self.key}", math.prod(array.chunks))
        return array

    def __getitem__(self, row: int) -> np.ndarray:
        return self.opened[row]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        due, held = math.prod(self.opened.cdata_shape), self.opened.nchunks_initialized
        self.missing = max(due - held, 0)
        if self.missing > max(held, 1000) or (not held and math.prod(self.shape) > 1e8):
            raise InputError(f"In {self.path}, {self.key} has {held} of its {due:,} chunks. Copy it again.")
        return self.opened[...]


def described_arrays(path: Path) -> dict[str, dict[str, Any]]:
    """Each array's metadata as plain data, by its path in the store."""
    with zipfile.ZipFile(path) if path.is_file() else nullcontext() as archive:
        return dict(_arrays_below(zipfile.Path(archive) if archive else path, ""))


def _arrays_below(folder: Path | zipfile.Path, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in (".zarray", "zarr.json"):
        if (folder / name).is_file() and "shape" in (metadata := json.loads((folder / name).read_bytes())):
            yield key, metadata
            return
    for member in folder.iterdir():
        loops = isinstance(member, Path) and member.parent.resolve().is_relative_to(member.resolve())
        if member.is_dir() and not loops:
            yield from _arrays_below(member, f"{key}/{member.name}".lstrip("/"))


def _with_videos(episode: Episode, videos: Path) -> Episode:
    """Real-robot sets keep videos/<episode>/<camera>.mp4 beside the store."""
    found = {f"camera_{file.stem}": Video(file) for file in files_under(videos / episode.id, (".mp4",))}
    return replace(episode, cameras={**episode.cameras, **found})


@contextmanager
def _camera(path: Path, key: str) -> Iterator[Any]:
    with open_store(path) as root:
        yield GuardedArray(path, root, f"data/{key}", described_arrays(path)[f"data/{key}"])
