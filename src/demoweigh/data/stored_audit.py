"""An audit folder, read back by the jobs that act on it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.records import NUMBER, check_version, reading_back, typed
from demoweigh.errors import InputError

FILE_NAME = "audit.json"
FORMAT_VERSION = 1
VERDICTS = ("keep", "trim", "review", "drop")
_SHAPE = {
    "dataset": {"name": str, "fingerprint": str, "paths": [str], "read_options": dict},
    "episodes": [{"id": (int, str), "steps": int, "score": NUMBER, "reason": str, "keep_from": int}],
}


@dataclass(frozen=True)
class StoredEpisode:
    """`keep_from` is the first step to keep: 0 unless there is an idle start to trim."""

    id: str
    steps: int
    score: float
    verdict: str
    reason: str
    keep_from: int
    spoiled: bool = False

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"the verdict of episode {self.id} is {self.verdict!r}, not one of {VERDICTS}")
        if not 0 <= self.keep_from <= self.steps:
            raise ValueError(f"keep_from of episode {self.id} is not a step from 0 to {self.steps}")


@dataclass(frozen=True)
class StoredAudit:
    """`paths` are the files or folders that were audited, and `read_options` the keywords for `load`."""

    folder: Path
    name: str
    fingerprint: str
    paths: tuple[Path, ...]
    read_options: dict[str, Any]
    episodes: tuple[StoredEpisode, ...]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "StoredAudit":
        """Read an audit folder, or its audit.json."""
        file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        with reading_back(file, "audit", "Give the folder that demoweigh audit wrote."):
            record = json.loads(file.read_bytes())
            check_version(record, FORMAT_VERSION)
            return cls._of(file.parent, typed(record, _SHAPE))

    @classmethod
    def _of(cls, folder: Path, record: dict[str, Any]) -> "StoredAudit":
        dataset = record["dataset"]
        episodes = tuple(
            StoredEpisode(
                str(e["id"]),
                e["steps"],
                e["score"],
                e["verdict"],
                e["reason"],
                e["keep_from"],
                e.get("spoiled") is True,
            )
            for e in record["episodes"]
        )
        paths = tuple(map(Path, dataset["paths"]))
        return cls(folder, dataset["name"], dataset["fingerprint"], paths, dataset["read_options"], episodes)

    def check(self, dataset: Dataset) -> None:
        """Refuse a set other than the one that was audited."""
        if self.fingerprint != dataset.fingerprint:
            raise InputError(
                f"{self.folder} is an audit of other data ({self.name}, {len(self.episodes)} episodes) or "
                f"other keys than {dataset.name} ({len(dataset)} episodes). Run demoweigh audit on it again."
            )
        if tuple((e.id, e.steps) for e in self.episodes) != tuple((e.id, len(e)) for e in dataset):
            raise InputError(
                f"The episodes in {self.folder / FILE_NAME} are not those of {dataset.name}: some were "
                "removed, renamed or moved. Run demoweigh audit again."
            )
