"""Finds the data sets at or below a path, from names alone, and imports only the reader of each."""

import importlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.formats.files import NotDemonstrations, natural, reading, walk
from demoweigh.formats.options import ReadOptions

_BY_SUFFIX = {
    **dict.fromkeys((".hdf5", ".h5", ".hdf"), "hdf5_layouts"),
    **dict.fromkeys((".npy", ".npz"), "npy"),
    **dict.fromkeys((".csv", ".tsv", ".parquet"), "table"),
    ".zarr.zip": "zarr",
}
_BY_MARKER = {
    "meta/info.json": "lerobot",
    "data/main_data.hdf5": "minari",
    "data/metadata.json": "minari",
    ".zgroup": "zarr",
    "zarr.json": "zarr",
    "features.json": "rlds",
    "state.json": "imitation",
}
_EPISODE_FILE = re.compile(r"episode[_-]?[0-9]+\.(hdf5|h5)")
_KNOWN = "LeRobot, robomimic, ALOHA, Minari, D4RL, Zarr, RLDS, imitation, npz, npy, CSV and Parquet"


@dataclass(frozen=True)
class Source:
    """One data set on disk. `reader` is the module of this package that reads it."""

    path: Path
    reader: str

    def read(self, options: ReadOptions) -> Dataset:
        module = importlib.import_module(f"demoweigh.formats.{self.reader}")
        with reading(self.path):
            return module.read(self.path, options)


def find_sources(path: Path) -> list[Source]:
    with reading(path):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path; a set on the Hub is hf://owner/name.")
        if owner := _owner(path):
            return [owner]
        if not path.is_dir():
            return [_file(path)]
        if sources := _search(path):
            return sources
    raise InputError(f"{path} holds no demonstrations in a known format. These are read: {_KNOWN}.")


def episode_files(folder: Path) -> list[Path]:
    return sorted((file for file in folder.iterdir() if _EPISODE_FILE.fullmatch(file.name)), key=natural)


def _owner(path: Path) -> Source | None:
    """The set to which a path belongs, where people commonly give a part for the whole."""
    whole = Path(os.path.normpath(path.absolute()))
    for part in ("data", "meta", "meta/info.json", "data/main_data.hdf5", "data/metadata.json"):
        if whole.match(part):
            root = whole.parents[part.count("/")]
            if reader := _folder_reader(root):
                return Source(root, reader)
    return None


def _file(path: Path) -> Source:
    reader = _file_reader(path.name)
    if reader is None or not path.is_file():
        advice = f"These are read: {_KNOWN}. For a set of many files, give its folder."
        if path.suffix in (".pkl", ".pickle", ".pt", ".pth"):
            advice = "Pickles are never loaded, because they can run code. Save the arrays with np.savez."
        elif path.suffix in (".xlsx", ".xls", ".ods"):
            advice = "Save the sheet as CSV UTF-8."
        raise NotDemonstrations(f"{path} is not in a known format. {advice}")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Copy or record it again.")
    return Source(path, reader)


def _file_reader(name: str) -> str | None:
    return next((reader for suffix, reader in _BY_SUFFIX.items() if name.lower().endswith(suffix)), None)


def _folder_reader(folder: Path) -> str | None:
    for marker, reader in _BY_MARKER.items():
        described = reader not in ("rlds", "imitation") or (folder / "dataset_info.json").is_file()
        if described and (folder / marker).is_file():
            return reader
    return None


def _search(top: Path) -> list[Source]:
    sources = []
    for parent, folders, names in walk(top):
        folder = Path(parent)
        if reader := _folder_reader(folder):
            sources.append(Source(folder, reader))
        if reader or "audit.json" in names:
            folders.clear()
            continue
        if "manifest.json" in names:  # a curated set, whose step weights are not demonstrations
            names = [name for name in names if name != "weights.parquet"]
        others = [name for name in names if not _EPISODE_FILE.fullmatch(name)]
        if len(others) < len(names):
            sources.append(Source(folder, "hdf5_layouts"))
        sources += [_file(folder / name) for name in sorted(others, key=natural) if _file_reader(name)]
    return sources
