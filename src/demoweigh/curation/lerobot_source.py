"""A LeRobot set's episodes as whole tables, with what its metadata says of them."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.errors import InputError
from demoweigh.formats.arrow import read_parquet
from demoweigh.formats.boundaries import grouped
from demoweigh.formats.files import files_under, reading
from demoweigh.formats.lerobot import episode_numbers
from demoweigh.formats.lerobot_files import LeRobotFiles


class LeRobotSource:
    def __init__(self, root: Path) -> None:
        self.root, self.files = root, LeRobotFiles(root)
        self._whole = lru_cache(maxsize=1)(_read)

    @cached_property
    def schema(self) -> pa.Schema:
        """Every column that any table has, in a type that holds all of its values."""
        schemas = [pq.read_schema(path) for path in self._rows[0]]
        with reading(self.root):
            return pa.unify_schemas(schemas, promote_options="permissive")

    def table(self, id: str) -> pa.Table:
        """An episode's rows in order. They may lie in several files."""
        paths, starts, episodes = self._rows
        rows = episodes[id]
        holders = np.searchsorted(starts, rows, "right") - 1
        breaks = np.flatnonzero((np.diff(rows) != 1) | (np.diff(holders) != 0)) + 1
        parts = [
            self._whole(paths[holders[first]]).slice(rows[first] - starts[holders[first]], stop - first)
            for first, stop in zip([0, *breaks], [*breaks, len(rows)], strict=True)
        ]
        return pa.concat_tables([self._no_rows, *parts], promote_options="permissive")

    def is_depth(self, key: str) -> bool:
        feature = self.files.features.get(key, {})
        described = feature.get("info") or feature.get("video_info") or {}
        return bool(described.get("video.is_depth_map") or described.get("is_depth_map"))

    def spans_outside(self, kept: Collection[str]) -> dict[Path, list[tuple[float, float]]]:
        """Where shared video files hold the footage of episodes that are not `kept`."""
        spans = defaultdict(list)
        for number in self.files.episodes:
            for key in self.files.video_keys if str(number) not in kept else ():
                if (video := self.files.video(number, key)) and video.span:
                    spans[video.path].append(video.span)
        return spans

    @cached_property
    def camera_statistics(self) -> dict[str, dict[str, dict[str, Any]]]:
        """The stored statistics of each episode's cameras, by id and key."""
        cameras = [key for key, f in self.files.features.items() if f.get("dtype") in ("video", "image")]
        found: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
        with suppress(InputError):  # damaged statistics are measured again
            for row in self.files.records("episodes_stats") if cameras else ():
                stored = row.get("stats") or {}
                found[str(row.get("episode_index"))] |= {key: stored[key] for key in cameras if key in stored}
        for path in files_under(self.root / "meta" / "episodes", (".parquet",)):
            file = pq.ParquetFile(path)
            names = [
                n for n in file.schema_arrow.names if n.removeprefix("stats/").rpartition("/")[0] in cameras
            ]
            for row in file.read(["episode_index", *names]).to_pylist() if names else ():
                for name in names:
                    key, _, statistic = name.removeprefix("stats/").rpartition("/")
                    found[str(row.get("episode_index"))][key][statistic] = row[name]
        return found

    @cached_property
    def _no_rows(self) -> pa.Table:
        # Schema.empty_table cannot make the JSON type within lerobot's language columns.
        return pa.Table.from_batches([], self.schema)

    @cached_property
    def _rows(self) -> tuple[list[Path], np.ndarray, dict[str, np.ndarray]]:
        """The tables, the row at which each starts when they are joined, and each episode's rows."""
        tables, counts = {}, {}
        for path in self.files.data_files:
            columns = read_parquet(path, ("episode_index", "frame_index"))
            if count := len(next(iter(columns.values()))) if columns else pq.read_metadata(path).num_rows:
                tables[path], counts[path] = columns, count
        numbers = episode_numbers(self.files, tables, counts)
        frames: list[Any] = [table.get("frame_index") for table in tables.values()]
        steps: np.ndarray | None = None if any(f is None for f in frames) else np.concatenate(frames)
        order, ids, ends = grouped(self.root, np.concatenate(list(numbers.values())), steps)
        rows = np.split(np.arange(ends[-1])[order], ends[:-1])
        return list(numbers), np.cumsum([0, *map(len, numbers.values())]), dict(zip(ids, rows, strict=True))


def _read(path: Path) -> pa.Table:
    with reading(path), pq.ParquetFile(path, pre_buffer=False) as file:
        return file.read(use_threads=file.metadata.num_rows > 50_000)
