"""Where a LeRobot set keeps its tables, metadata and videos. The files are trusted over the metadata."""

import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from demoweigh.formats.arrow import read_rows
from demoweigh.formats.files import files_under, last_number, read_json, reading
from demoweigh.formats.footage import Video

BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")
_FIELD = re.compile(r"\{(\w+)(?::(0?\d?d))?\}")
_VIDEOS = (".mp4", ".mkv", ".avi", ".mov", ".webm")


class LeRobotFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.info = read_json(root / "meta" / "info.json")
        features = self.info.get("features")
        self.features: dict[str, dict[str, Any]] = {
            key: feature
            for key, feature in (features.items() if isinstance(features, dict) else ())
            if isinstance(feature, dict)
        }

    @cached_property
    def data_files(self) -> list[Path]:
        """Every table that is there, whatever the template says."""
        return files_under(self.root / "data", (".parquet",)) or [
            file
            for file in files_under(self.root, (".parquet",))
            if file.relative_to(self.root).parts[0] not in ("meta", "scores", "weights.parquet")
        ]

    @cached_property
    def episodes(self) -> dict[int, dict[str, Any]]:
        """What the metadata says of each episode, without its statistics."""
        rows = self.records("episodes")
        return {int(row.get("episode_index", number)): row for number, row in enumerate(rows)}

    @cached_property
    def tasks(self) -> dict[int, str]:
        rows = self.records("tasks")
        return {
            int(row.get("task_index", number)): str(row.get("task", row.get("__index_level_0__", "")))
            for number, row in enumerate(rows)
        }

    @cached_property
    def video_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.get("dtype") == "video"]

    def records(self, name: str) -> list[dict[str, Any]]:
        """The rows of meta/`name`, kept as JSON lines, as one table or as a folder of tables."""
        meta = self.root / "meta"
        tables = files_under(meta / name, (".parquet",)) or list(meta.glob(f"{name}.parquet"))
        if tables or not (lines := meta / f"{name}.jsonl").exists():
            return [row for table in tables for row in read_rows(table, skip="stats/")]
        with reading(lines):
            return [dict(json.loads(line)) for line in lines.read_bytes().splitlines() if line.strip()]

    def declared_path(self, episode: int, video_key: str | None = None) -> str | None:
        """Where the template puts an episode's table or video, relative to the root.

        None if the template cannot be filled in, or leads out of the set.
        """
        template = self.info.get("video_path" if video_key else "data_path")
        row, prefix = self.episodes.get(episode, {}), f"videos/{video_key}" if video_key else "data"
        size = self.info.get("chunks_size")
        values = {name: row.get(f"{prefix}/{name}") for name in ("chunk_index", "file_index")}
        values |= {"episode_index": episode, "video_key": video_key}
        values["episode_chunk"] = episode // (size if isinstance(size, int) and size > 0 else 1000)
        try:
            filled = _FIELD.sub(lambda field: format(values[field[1]], field[2] or ""), template or "")
        except (KeyError, TypeError, ValueError):
            return None
        relative = os.path.normpath(filled)
        return None if not filled or relative.startswith(("..", os.sep)) else relative

    def video(self, episode: int, key: str) -> Video | None:
        """An episode's footage, if it is on disk: where it is declared, or else under its own number."""
        declared = self.declared_path(episode, key)
        if declared and (path := self.root / declared).is_file():
            row = self.episodes.get(episode, {})
            start, stop = (row.get(f"videos/{key}/{end}_timestamp") for end in ("from", "to"))
            shared = "file_index" in self.info["video_path"] and start is not None and stop is not None
            return Video(path, (float(start), float(stop)) if shared else None)  # type: ignore[arg-type]
        found = self._episode_videos.get((key, episode))
        return Video(found) if found else None

    @cached_property
    def _episode_videos(self) -> dict[tuple[str, int | None], Path]:
        return {
            (key, last_number(file.stem)): file
            for file in files_under(self.root / "videos", _VIDEOS)
            if "episode" in file.name
            for key in self.video_keys
            if key in file.parts or file.name.startswith(f"{key}_episode")
        }
