"""What a LeRobot set's metadata says that its files do not bear out."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats.files import listed, read_json, wrong_totals
from demoweigh.formats.keys import Columns
from demoweigh.formats.lerobot_files import BOOKKEEPING, LeRobotFiles

_TOLERANCE = 0.05  # of a column's standard deviation


def wrong_features(files: LeRobotFiles, columns: Columns) -> list[str]:
    declared = {key: f for key, f in files.features.items() if f.get("dtype") not in ("video", "image")}
    held = {key.split("/")[0] for key in columns} | set(columns)
    misshapen = [
        key
        for key, feature in declared.items()
        if isinstance(columns.get(key), np.ndarray)
        and columns[key].dtype.kind in "biuf"
        and np.prod(feature.get("shape") or 1) != math.prod(columns[key].shape[1:])
    ]
    return _sentences(
        {
            "the declared features {} match no column": [
                k for k in declared if k not in held and k not in BOOKKEEPING
            ],
            "the declared shape of {} is wrong": misshapen,
            "the tables have no {} column": [key for key in BOOKKEEPING if key not in columns],
        }
    )


def disagreements(files: LeRobotFiles, episodes: Sequence[Episode], holders: Mapping[int, Path]) -> list[str]:
    """`holders` gives the file in which each episode was found."""
    lengths, listing = {int(episode.id): len(episode) for episode in episodes}, files.episodes
    totals = {"total_episodes": len(lengths), "total_frames": sum(lengths.values())}
    if files.tasks:
        totals["total_tasks"] = len(files.tasks)
    videos = {
        (int(e.id), key): e.cameras[key].video
        for e in episodes
        for key in files.video_keys
        if key in e.cameras
    }
    if videos:
        totals["total_videos"] = len(videos)

    def misplaced(number: int, key: str | None, path: Path) -> bool:
        return files.root / (files.declared_path(number, key) or "") != path

    return wrong_totals(files.info, "info.json", **totals) + _sentences(
        {
            "episodes {} are listed but have no rows": [n for n in listing if n not in lengths],
            "episodes {} are not listed": [n for n in lengths if n not in listing],
            "the listed length of episodes {} is wrong": [
                n for n, length in lengths.items() if listing.get(n, {}).get("length", length) != length
            ],
            "data_path does not lead to episodes {}": [
                n for n, path in holders.items() if n in listing and misplaced(n, None, path)
            ],
            "video_path does not lead to the videos of episodes {}": sorted(
                {n for (n, key), video in videos.items() if video and misplaced(n, key, video[0])}
            ),
        }
    )


def splits(files: LeRobotFiles, ids: list[str]) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """The splits as masks, and those that reach past the last episode."""
    masks, wrong = {}, []
    declared = files.info.get("splits")
    for name, span in declared.items() if isinstance(declared, dict) else ():
        if bounds := re.fullmatch(r"([0-9]+):([0-9]+)", str(span)):
            start, stop = map(int, bounds.groups())
            masks[name] = tuple(id for id in ids if start <= int(id) < stop)
            if stop > int(ids[-1]) + 1:
                wrong.append(f"the split {name} is {span}, and the last episode is {ids[-1]}")
    return masks, wrong


def missing_videos(files: LeRobotFiles, episodes: Sequence[Episode]) -> list[Finding]:
    parts = []
    for key in files.video_keys:
        absent = [episode.id for episode in episodes if key not in episode.cameras]
        if absent:
            parts.append(
                f"{key} ({'every episode' if len(absent) == len(episodes) else f'episodes {listed(absent)}'})"
            )
    message = f"Declared videos are not on disk: {'; '.join(parts)}."
    remedy = "Copy or download the videos, or remove those cameras from meta/info.json."
    return [Finding("missing_video", message, remedy)] if parts else []


def stale_statistics(
    files: LeRobotFiles, arrays: Mapping[str, np.ndarray], ids: Sequence[str], ends: np.ndarray
) -> list[Finding]:
    """Compare the stored minimum, maximum, mean and deviation. Stored quantiles are only estimates."""
    try:
        whole = read_json(path) if (path := files.root / "meta" / "stats.json").exists() else {}
        by_episode = {str(r.get("episode_index")): r.get("stats") for r in files.records("episodes_stats")}
    except InputError as error:
        return [Finding("stale_statistics", str(error), "demoweigh curate writes the statistics anew.")]
    stale = []
    for key, column in arrays.items():
        values = column.reshape(len(column), -1)
        if _departures(values, np.array([len(values)]), [whole], key).any():
            stale.append(f"{key} in stats.json")
        if by_episode and (wrong := _departures(values, ends, [by_episode.get(id) for id in ids], key)).any():
            stale.append(f"{key} in episodes_stats.jsonl (episodes {listed(np.array(ids)[wrong])})")
    message = f"The stored statistics do not describe the data: {'; '.join(stale)}."
    remedy = "Compute them again, because trainers normalise with them."
    return [Finding("stale_statistics", message, remedy)] if stale else []


def _departures(values: np.ndarray, ends: np.ndarray, stored: Sequence[Any], key: str) -> np.ndarray:
    """Whether the `stored` statistics of each stretch of rows are wrong. NaN on either side never is."""
    entries = [stats.get(key) if isinstance(stats, dict) else None for stats in stored]
    wrong = np.zeros(len(ends), bool)
    if not any(entries):
        return wrong
    starts, counts = np.append(0, ends[:-1]), np.diff(ends, prepend=0)[:, None]
    with np.errstate(all="ignore"):
        mean = np.add.reduceat(values, starts, dtype=float) / counts
        centred = values - np.repeat(mean, counts[:, 0], axis=0)
        variance = np.add.reduceat(np.square(centred, out=centred), starts) / counts
        real = {"mean": mean, "std": np.sqrt(variance)}
        real |= {"min": np.minimum.reduceat(values, starts), "max": np.maximum.reduceat(values, starts)}
        # The last terms allow for single-precision sums, and for dividing by n - 1.
        slack = _TOLERANCE * np.sqrt(variance.mean(axis=0) + mean.var(axis=0)) + 1e-3 * np.abs(mean) + 1e-5
        for name, truth in real.items():
            claimed = np.array([_claim(entry, name, values.shape[1]) for entry in entries])
            wrong |= (np.abs(claimed - truth) > slack + real["std"] / counts).any(axis=1)
    return wrong


def _claim(entry: Any, name: str, width: int) -> np.ndarray:
    """A stored statistic: NaN if it is absent, and infinite if it cannot be this column's."""
    try:
        return (
            np.array(entry[name], float).reshape(width) if entry and name in entry else np.full(width, np.nan)
        )
    except (TypeError, ValueError):
        return np.full(width, np.inf)


def _sentences(cases: Mapping[str, Sequence[object]]) -> list[str]:
    return [sentence.format(listed(items)) for sentence, items in cases.items() if items]
