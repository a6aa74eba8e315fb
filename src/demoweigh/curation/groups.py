"""Copies of HDF5 episode groups, with every array and attribute, less the steps that are cut."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py

from demoweigh.curation.plan import Cut
from demoweigh.formats.hdf5 import GroupColumns
from demoweigh.formats.hdf5_links import check_links

BLOCK_BYTES = 32 << 20


@contextmanager
def open_source(path: Path) -> Iterator[h5py.File]:
    """Unlike the readers' `opened`, this does not take a failed write elsewhere for a damaged source."""
    with h5py.File(path, "r", locking="best-effort") as file:
        check_links(file, arrays=True)
        yield file


def copy_attributes(source: h5py.HLObject, target: h5py.HLObject) -> None:
    for name, value in source.attrs.items():
        target.attrs.create(name, value, dtype=source.attrs.get_id(name).dtype)


def copy_member(member: h5py.HLObject, parent: h5py.Group, name: str) -> None:
    """Links are followed, because their targets may be dropped or renamed."""
    parent.copy(member, name, expand_soft=True, expand_external=True)


def copy_episodes(
    episodes: Sequence[tuple[Cut, str, str]], source: h5py.Group, target: h5py.Group
) -> Iterator[tuple[Cut, h5py.Group, h5py.Group]]:
    """Copy each cut from its old name to its new one, and yield it with both groups."""
    constant = _constant_keys(source, {len(cut.episode): old for cut, old, _ in episodes})
    for cut, old, new in episodes:
        if cut.is_whole:
            copy_member(source[old], target, new)
        else:
            _copy_steps(source[old], target.create_group(new), cut, constant, "")
        yield cut, source[old], target[new]


def _constant_keys(source: h5py.Group, by_length: Mapping[int, str]) -> set[str]:
    """Arrays that are as long in the shortest episode as in the longest, and match any only by chance."""
    short, long = (GroupColumns(source[by_length[pick(by_length)]]) for pick in (min, max))
    shared = set(short) & set(long) if len(by_length) > 1 else ()
    return {key for key in shared if short[key].shape == long[key].shape}


def is_stepwise(shape: tuple[int, ...] | None, cut: Cut) -> bool:
    return bool(shape) and abs(shape[0] - len(cut.episode)) <= 1  # type: ignore[index]


def _copy_steps(source: h5py.Group, target: h5py.Group, cut: Cut, constant: Collection[str], at: str) -> None:
    copy_attributes(source, target)
    for name, member in source.items():
        if isinstance(member, h5py.Group):
            _copy_steps(member, target.create_group(name), cut, constant, f"{at}{name}/")
        elif is_stepwise(member.shape, cut) and at + name not in constant:
            _copy_rows(member, target, name, cut.rows(len(member)))
        else:
            copy_member(member, target, name)


def _copy_rows(array: h5py.Dataset, parent: h5py.Group, name: str, rows: slice) -> None:
    shape = (rows.stop - rows.start, *array.shape[1:])
    storage = {}
    if array.chunks and math.prod(shape):
        storage = {key: getattr(array, key) for key in ("compression", "compression_opts", "shuffle")}
        storage["chunks"] = tuple(map(min, array.chunks, shape))
    copy = parent.create_dataset(name, shape, array.dtype, **storage)
    copy_attributes(array, copy)
    block = max(BLOCK_BYTES * len(array) // max(array.nbytes, 1), 1)
    for start in range(0, shape[0], block):
        values = array[rows.start + start : min(rows.start + start + block, rows.stop)]
        copy.write_direct(values, dest_sel=slice(start, start + len(values)))
