"""HDF5 groups as columns."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from demoweigh.errors import InputError
from demoweigh.formats.files import last_number, natural, reading
from demoweigh.formats.footage import ImageStore
from demoweigh.formats.hdf5_links import check_links, check_storage

_LARGEST_IMAGE = 1 << 28  # bytes


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    with reading(path), h5py.File(path, "r") as file:
        check_links(file)
        yield file


def numbered(group: h5py.Group) -> Iterator[tuple[str, h5py.Group]]:
    """A group's episodes, with demo_2 before demo_10."""
    for name in sorted(group, key=natural):
        member = h5py.h5o.open(group.id, name.encode())
        if isinstance(member, h5py.h5g.GroupID) and is_episode(name, subgroup := h5py.Group(member)):
            yield name, subgroup


def is_episode(name: str, group: h5py.Group) -> bool:
    """Groups such as `metadata` may stand among the episodes."""
    return last_number(name) is not None or any("act" in key for key in group)


def demos_in(file: h5py.File) -> h5py.Group | None:
    """The group whose subgroups are episodes: data, the file itself, or the only one that there is."""
    data = file.get("data")
    if isinstance(data, h5py.Group) and (not len(data) or _holds_episodes(data)):
        return data
    if _holds_episodes(file):
        return file
    holders = [group for group in file.values() if isinstance(group, h5py.Group) and _holds_episodes(group)]
    return holders[0] if len(holders) == 1 and not _has_actions(file) else None


def _holds_episodes(group: h5py.Group) -> bool:
    """Whether there are subgroups that have actions of their own, and the group has none."""
    return not _has_actions(group) and any(
        isinstance(member := group[name], h5py.Group)
        and (
            _has_actions(member)
            or (last_number(name) is not None and name.startswith(("demo", "ep", "traj")))
        )
        for name in group
    )


def _has_actions(group: h5py.Group) -> bool:
    return "actions" in group or "action" in group


class _Stored:
    """An array on disk. h5py's low-level calls read a short one several times as fast as its Dataset."""

    def __init__(self, id: Any) -> None:
        self.id, self.dtype = id, id.dtype
        self.shape: tuple[int, ...] = id.shape or ()

    @property
    def is_image(self) -> bool:
        """Whether the rows are JPEG or PNG files, of their own length or padded to one."""
        ragged = len(self.shape) == 1 and (
            self.dtype.kind == "S" or h5py.check_vlen_dtype(self.dtype) == np.uint8
        )
        padded = len(self.shape) == 2 and self.dtype == "uint8" and self.shape[1] < _LARGEST_IMAGE
        if not (ragged or padded) or not self.shape[0] or self.dtype.itemsize >= _LARGEST_IMAGE:
            return False
        check_storage(self.id)
        return bytes(h5py.Dataset(self.id)[0]).startswith((b"\xff\xd8\xff", b"\x89PNG"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        values = np.empty(self.shape, self.dtype)
        if values.size:
            if self.id.get_offset() is None:
                self._refuse_absent()
            self.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
        return values

    def _refuse_absent(self) -> None:
        check_storage(self.id)
        array = h5py.Dataset(self.id)
        if array.chunks:
            due = math.prod(-(-size // chunk) for size, chunk in zip(self.shape, array.chunks, strict=True))
            unwritten = self.id.get_num_chunks() < due
        else:
            unwritten = not array.is_virtual and not self.id.get_storage_size()
        # Flags and rewards are often created and left at their fill value. A table never is.
        if unwritten and array.ndim > 1:
            raise InputError(
                f"In {array.file.filename}, {array.name} is declared, but not all its values are in the "
                "file. Record or export it again."
            )


class GroupColumns(Mapping[str, Any]):
    """The arrays at any depth of a group, by their path within it."""

    def __init__(self, group: h5py.Group) -> None:
        self.group = group
        self._opened: dict[str, _Stored] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._opened:
            self._opened[key] = _Stored(h5py.h5d.open(self.group.id, key.encode()))
        return self._opened[key]

    def __iter__(self) -> Iterator[str]:
        names: list[str] = []
        self.group.visit_links(names.append)
        return iter(sorted((n for n in names if isinstance(self.group[n], h5py.Dataset)), key=natural))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def images_in(path: Path, group: h5py.Group) -> ImageStore:
    return ImageStore(path, partial(_camera, group.name))


@contextmanager
def _camera(group: str, path: Path, key: str) -> Iterator[h5py.Dataset]:
    with reading(path), h5py.File(path, "r") as file:  # its links were checked when the set was read
        images = file[group][key]
        check_storage(images.id)
        yield images
