"""Tells apart the formats that come as HDF5 files."""

from pathlib import Path

from demoweigh.data.dataset import Dataset
from demoweigh.formats.aloha import is_episode_file, read_episode_files
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.hdf5 import GroupColumns, demos_in, images_in, opened
from demoweigh.formats.options import ReadOptions
from demoweigh.formats.robomimic import read_groups
from demoweigh.formats.sources import episode_files


def read(path: Path, options: ReadOptions) -> Dataset:
    if path.is_dir():
        return read_episode_files(path, episode_files(path), options)
    with opened(path) as file:
        if (demos := demos_in(file)) is not None:
            return read_groups(path, file, demos, options)
        if is_episode_file(file):
            return read_episode_files(path, [path], options)
        assembly = assemble_flat(path, GroupColumns(file), options, images_in(path, file))
        return assembly.finish("d4rl" if "terminals" in file else "flat-hdf5")
