"""Tells apart the formats that come as HDF5 files."""

from pathlib import Path

import h5py

from demoweigh.data.dataset import Dataset
from demoweigh.formats.aloha import read_episode_files
from demoweigh.formats.files import last_number
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.hdf5 import GroupColumns, images_in, opened
from demoweigh.formats.options import ReadOptions
from demoweigh.formats.robomimic import read_groups
from demoweigh.formats.sources import episode_files


def read(path: Path, options: ReadOptions) -> Dataset:
    if path.is_dir():
        return read_episode_files(path, episode_files(path), options)
    with opened(path) as file:
        data = file.get("data")
        if isinstance(data, h5py.Group) and (not len(data) or _holds_episodes(data)):
            return read_groups(path, file, data, options)
        if _holds_episodes(file):
            return read_groups(path, file, file, options)
        if "observations/qpos" in file and not {"terminals", "timeouts"} & set(file):
            return read_episode_files(path, [path], options)
        assembly = assemble_flat(path, GroupColumns(file), options, images_in(path, file))
        return assembly.finish("d4rl" if "terminals" in file else "flat-hdf5")


def _holds_episodes(group: h5py.Group) -> bool:
    """Whether there are subgroups that have actions of their own, and the group has none."""
    if {"action", "actions"} & set(group):
        return False
    for name in group:
        member = group[name]
        if isinstance(member, h5py.Group) and (
            "actions" in member
            or "action" in member
            or (last_number(name) is not None and name.startswith(("demo", "ep", "traj")))
        ):
            return True
    return False
