"""ALOHA and ACT: a folder with an HDF5 file for each episode."""

from pathlib import Path

import h5py

from demoweigh.data.dataset import Dataset
from demoweigh.formats.assembly import Assembly
from demoweigh.formats.files import last_number
from demoweigh.formats.hdf5 import GroupColumns, images_in, opened
from demoweigh.formats.options import ReadOptions
from demoweigh.progress import track

_FPS = 50.0  # fixed in ALOHA's code, and not stored
_JOINTS = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper")


def is_episode_file(root: h5py.File) -> bool:
    return "observations/qpos" in root and not {"terminals", "timeouts"} & set(root)


def read_episode_files(path: Path, files: list[Path], options: ReadOptions) -> Dataset:
    numbers = [last_number(file.stem) for file in files]
    by_number = None not in numbers and len(set(numbers)) == len(files)
    assembly, original = Assembly(path, options), True
    for file, number in track(zip(files, numbers, strict=True), "Reading episodes", len(files)):
        with opened(file) as root:
            original &= "sim" in root.attrs
            assembly.add(str(number) if by_number else file.stem, GroupColumns(root), images_in(file, root))
    joints = [f"{arm}_{joint}" for arm in ("left", "right") for joint in _JOINTS]
    names = {"observations/qpos": joints, "action": joints} if original else {}
    return assembly.finish("aloha", names, fps=_FPS if original else None)
