"""LeRobot v2.0, v2.1 and v3.0: Parquet tables of steps, with videos beside them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.formats import lerobot_review as review
from demoweigh.formats.arrow import parquet_images, read_parquet
from demoweigh.formats.assembly import Assembly, as_rate
from demoweigh.formats.boundaries import grouped, restarts
from demoweigh.formats.files import listed, stale_metadata
from demoweigh.formats.footage import StoredImages
from demoweigh.formats.keys import Columns
from demoweigh.formats.lerobot_files import LeRobotFiles
from demoweigh.formats.options import ReadOptions
from demoweigh.progress import track

_NEWEST = 3


def read(path: Path, options: ReadOptions) -> Dataset:
    files = LeRobotFiles(path)
    version = _version(files)
    if (storage := files.info.get("storage_format")) not in (None, "lerobot") and not files.data_files:
        raise InputError(
            f"{path} keeps its steps in {storage} storage, which is not read. Give its Parquet form."
        )
    assembly = Assembly(path, options, filmed=bool(files.video_keys))
    tables, wrong = _read_tables(files, assembly)
    file_ends = np.cumsum([len(table["episode_index"]) for table in tables.values()])
    arrays = _concatenated(list(tables.values()))
    order, ids, ends = grouped(path, arrays.pop("episode_index"), arrays.get("frame_index"))
    arrays, rows = {key: values[order] for key, values in arrays.items()}, np.arange(ends[-1])[order]
    starts, paths = np.append(0, ends[:-1]), list(tables)
    images = parquet_images(path, paths, file_ends)
    known = [
        _known(
            files,
            int(id),
            arrays,
            start,
            {key: StoredImages(images, key, rows[start:stop]) for key in assembly.keys.cameras},
        )
        for id, start, stop in zip(ids, starts, ends, strict=True)
    ]
    assembly.add_many(arrays, ids, ends.tolist(), known)
    assembly.episodes.sort(key=lambda episode: int(episode.id))
    holders = {
        int(id): paths[n]
        for id, n in zip(ids, np.searchsorted(file_ends, rows[starts], "right"), strict=True)
    }
    masks, wrong_splits = review.splits(files, [episode.id for episode in assembly.episodes])
    assembly.findings += [
        *stale_metadata(wrong + review.disagreements(files, assembly.episodes, holders) + wrong_splits),
        *review.stale_statistics(
            files, {k: arrays[k] for k in (*assembly.keys.state, *assembly.keys.action)}, ids, ends
        ),
        *review.missing_videos(files, assembly.episodes),
    ]
    names = {key: _flattened(feature.get("names")) for key, feature in files.features.items()}
    return assembly.finish(f"lerobot-{version}", names, fps=as_rate(files.info.get("fps")), masks=masks)


def _version(files: LeRobotFiles) -> str:
    declared = re.fullmatch(r"v?(\d+)(\.\d+)?.*", str(files.info.get("codebase_version")))
    if declared is None:
        return "v3.0" if (files.root / "meta" / "episodes").is_dir() else "v2.1"
    if int(declared[1]) > _NEWEST:
        raise InputError(
            f"{files.root} is LeRobot {declared[0]}, newer than this release reads. Upgrade demoweigh."
        )
    return f"v{declared[1]}{declared[2] or '.0'}"


def _read_tables(
    files: LeRobotFiles, assembly: Assembly
) -> tuple[dict[Path, dict[str, np.ndarray]], list[str]]:
    """The needed columns of each file, each with an episode_index, and what is wrong with the columns."""
    tables: dict[Path, dict[str, np.ndarray]] = {}
    wrong: list[str] = []
    wanted = None
    for path in track(files.data_files, "Reading tables"):
        columns = read_parquet(path, wanted)
        if columns and not any(column.shape[0] for column in columns.values()):
            assembly.empty.append(path.stem)
            continue
        if wanted is None:
            wrong += review.wrong_features(files, columns)
            wanted = [*assembly.choose(columns).needed(to_cut=True), "episode_index", "task_index"]
        table = assembly.fetch(columns, path.name, flat=True, also=("episode_index", "task_index"))
        tables[path] = table
    if not tables:
        raise InputError(
            f"{files.root} has no Parquet file with any steps under data/. Download or copy the whole set."
        )
    counts = {path: len(table[assembly.keys.action[0]]) for path, table in tables.items()}
    renumbered = []
    for path, numbers in episode_numbers(files, tables, counts).items():
        if (tables[path].get("episode_index", numbers).reshape(-1) != numbers).any():
            renumbered.append(path.name)
        tables[path]["episode_index"] = numbers
    return tables, wrong + [f"episode_index is wrong in {listed(renumbered)}"] * bool(renumbered)


def episode_numbers(
    files: LeRobotFiles, tables: Mapping[Path, Columns], counts: Mapping[Path, int]
) -> dict[Path, np.ndarray]:
    """Each row's episode. Where the tables do not tell episodes apart, whatever else does is used."""
    own = {path: _numbers_in(files, path, tables[path].get("episode_index"), n) for path, n in counts.items()}
    told = {path: numbers for path, numbers in own.items() if numbers is not None}
    distinct = len(np.unique(np.concatenate(list(told.values())))) if len(told) == len(own) else 0
    if distinct > 1:
        return told
    lengths = _lengths(files, list(tables.values()), list(counts.values()))
    if len(lengths) == 1 == distinct:
        return told
    if len(lengths) == 1 < len(files.episodes):
        raise InputError(
            f"{next(iter(tables))} has no episode_index column, and the metadata does not account for its "
            f"{lengths[0]} rows. Add the column."
        )
    numbers = np.repeat(
        list(files.episodes) if len(files.episodes) == len(lengths) else range(len(lengths)), lengths
    )
    return dict(zip(counts, np.split(numbers, np.cumsum(list(counts.values()))[:-1]), strict=True))


def _numbers_in(files: LeRobotFiles, path: Path, stored: np.ndarray | None, steps: int) -> np.ndarray | None:
    """The name of a one-episode file outranks its column, which home-made writers leave at 0."""
    named = re.fullmatch(r"episode[_-]?([0-9]+)", path.stem)
    if named and (stored is None or (stored == stored.flat[0]).all()):
        return np.full(steps, int(named[1]))
    if stored is not None:
        return stored.reshape(-1)
    relative = str(path.relative_to(files.root))
    lengths = {
        n: row.get("length", 0) for n, row in files.episodes.items() if files.declared_path(n) == relative
    }
    return np.repeat(list(lengths), list(lengths.values())) if sum(lengths.values()) == steps else None


def _lengths(files: LeRobotFiles, tables: list[Columns], counts: list[int]) -> list[int]:
    """From where frame_index starts again, else from the metadata if it adds up, else a file at a time."""
    frames = [table["frame_index"].reshape(-1) for table in tables if "frame_index" in table]
    if len(frames) == len(tables) and (joined := np.concatenate(frames))[0] == joined.min():
        ends = np.flatnonzero(restarts(joined)) + 1
        if len(ends):
            return np.diff(ends, prepend=0, append=len(joined)).tolist()
    declared = [row.get("length", 0) for row in files.episodes.values()]
    return declared if all(isinstance(n, int) for n in declared) and sum(declared) == sum(counts) else counts


def _concatenated(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The columns that every table has."""
    shared = [key for key in tables[0] if all(key in table for table in tables)]
    return {
        key: np.concatenate([t[key].reshape(-1, *tables[0][key].shape[1:]) for t in tables]) for key in shared
    }


def _known(
    files: LeRobotFiles, number: int, arrays: dict[str, np.ndarray], start: int, cameras: dict[str, Any]
) -> dict[str, Any]:
    row = files.episodes.get(number, {})
    videos = {key: video for key in files.video_keys if (video := files.video(number, key))}
    known: dict[str, Any] = {"cameras": cameras | videos}
    task = files.tasks.get(arrays["task_index"].flat[start]) if "task_index" in arrays else None
    if task := task or next(iter(_flattened(row.get("tasks"))), None):
        known["task"] = task
    if isinstance(row.get("success"), bool):
        known["success"] = row["success"]
    return known


def _flattened(names: Any) -> list[str]:
    """Names come as a list, a list within a list, lists by group, or a mapping to positions."""
    if isinstance(names, dict):
        by_position = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if by_position else list(names.values())
    if isinstance(names, list):
        return [name for item in names for name in _flattened(item)]
    return [] if names is None else [str(names)]
