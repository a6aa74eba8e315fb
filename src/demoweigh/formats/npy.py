"""NumPy files: state-action tables, and the archives of imitation and stable-baselines."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.formats.assembly import Assembly
from demoweigh.formats.boundaries import checked_ends
from demoweigh.formats.files import NotDemonstrations
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.footage import ImageStore
from demoweigh.formats.imitation import add_trajectory
from demoweigh.formats.keys import Columns
from demoweigh.formats.limits import refuse_crowd, refuse_oversize
from demoweigh.formats.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Dataset:
    return _read_archive(path, options) if path.suffix.lower() == ".npz" else _read_table(path, options)


def _read_table(path: Path, options: ReadOptions) -> Dataset:
    with path.open("rb") as file:
        shape, dtype = _header(file)
    if dtype.hasobject:
        raise NotDemonstrations(_pickled(path))
    if len(shape) not in (2, 3) or dtype.kind not in "biuf" or shape[-1] < 2:
        raise NotDemonstrations(
            f"{path} holds {dtype} of shape {shape}. Save numbers with a row for each step: the state, "
            "then the action."
        )
    width = options.state_width
    if width is None or width >= shape[-1]:
        raise (InputError if width else NotDemonstrations)(
            f"{path} has {shape[-1]} values a row and cannot say how many of them are the state. "
            f"Give --state-width, from 1 to {shape[-1] - 1}; the rest are the action."
        )
    refuse_oversize(path, "the table", (int(np.prod(shape[:-1], dtype=object)), shape[-1]))
    table = np.array(np.load(path, mmap_mode="r", allow_pickle=False)).reshape(-1, shape[-1])
    columns = {"state": table[:, :width], "action": table[:, width:]}
    if len(shape) == 3:
        refuse_crowd(path, shape[0])
        columns["episode_lengths"] = np.full(shape[0], shape[1])
    return assemble_flat(path, columns, options).finish("npy")


def _read_archive(path: Path, options: ReadOptions) -> Dataset:
    with zipfile.ZipFile(path) as archive:
        members = {
            n.removesuffix(".npy"): _Member(archive, n) for n in archive.namelist() if n.endswith(".npy")
        }
        columns = {key: member for key, member in members.items() if not member.dtype.hasobject}
        if any(key.startswith(("obs", "act", "state", "arr_")) for key in members.keys() - columns.keys()):
            raise NotDemonstrations(_pickled(path))
        if {"obs", "acts", "indices"} <= columns.keys():
            return _read_imitation(path, columns, options)
        format = "stable-baselines" if "episode_starts" in columns else "npz"
        return assemble_flat(path, columns, options, ImageStore(path, _camera)).finish(format)


def _read_imitation(path: Path, columns: Columns, options: ReadOptions) -> Dataset:
    assembly = Assembly(path, options)
    arrays: dict[str, np.ndarray] = {
        key: assembly.read(key, columns[key]) for key in ("obs", "acts", "rews", "terminal") if key in columns
    }
    ends = checked_ends(path, "indices", assembly.read("indices", columns["indices"]), len(arrays["acts"]))
    refuse_crowd(path, len(ends))
    if len(arrays["obs"]) != ends[-1] + len(ends):
        raise InputError(
            f"{path} has {len(arrays['obs'])} observations, and its {len(ends)} episodes of "
            f"{ends[-1]} actions need {ends[-1] + len(ends)}. Export it again."
        )
    for number, (start, stop) in enumerate(zip([0, *ends], ends, strict=False)):
        episode = {key: values[start:stop] for key, values in arrays.items() if key in ("acts", "rews")}
        episode["obs"] = arrays["obs"][start + number : stop + number + 1]
        add_trajectory(assembly, episode, "terminal" not in arrays or arrays["terminal"][number], number)
    return assembly.finish("imitation")


class _Member:
    """An array in an archive, of which only the header has been read."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.archive, self.name = archive, name
        with archive.open(name) as file:
            self.shape, self.dtype = _header(file)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        with self.archive.open(self.name) as file:
            return np.lib.format.read_array(file, allow_pickle=False)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    return shape, dtype


def _pickled(path: Path) -> str:
    return (
        f"{path} holds pickled Python objects, which are never loaded because they can run code. "
        "Save plain arrays instead: np.savez(path, obs=..., actions=..., episode_ends=...)."
    )


@contextmanager
def _camera(path: Path, key: str) -> Iterator[np.ndarray]:
    with np.load(path, allow_pickle=False) as archive:
        yield archive[key]
