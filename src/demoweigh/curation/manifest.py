"""The record of a curation: where each episode went, and why."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.records import check_version, reading_back, typed

FILE_NAME = "manifest.json"
FORMAT_VERSION = 1
_SHAPE = {"dataset": {"read_options": dict}, "episodes": [dict], "masks": dict, "notes": [str]}


@dataclass(frozen=True)
class Entry:
    """`new_id` holds steps `start` to `stop` of the source's episode `id`, or is None if it was dropped."""

    id: str
    steps: int
    new_id: str | None
    start: int
    stop: int
    reason: str


@dataclass(frozen=True)
class Described:
    """A data set, and how to read it to get the same fingerprint."""

    format: str
    names: list[str]
    episodes: int
    steps: int
    fingerprint: str
    read_options: dict[str, Any]

    @classmethod
    def of(cls, dataset: Dataset) -> "Described":
        """Whole paths are left out, because the manifest travels with a set that may be published."""
        names, options = [path.resolve().name for path in dataset.paths], dict(dataset.read_options)
        return cls(dataset.format, names, len(dataset), dataset.steps, dataset.fingerprint, options)


@dataclass(frozen=True)
class Manifest:
    """`masks` lists the source's named subsets by new id, and `notes` whatever did not go as asked.

    `selection` is the episode list or the mask's name, where the output is only that.
    """

    source: Described
    dataset: Described
    episodes: tuple[Entry, ...]
    masks: dict[str, list[str]]
    notes: tuple[str, ...]
    selection: str | None = None

    @property
    def kept(self) -> list[Entry]:
        return [entry for entry in self.episodes if entry.new_id is not None]

    @property
    def dropped(self) -> list[Entry]:
        return [entry for entry in self.episodes if entry.new_id is None]

    @property
    def trimmed(self) -> list[Entry]:
        return [entry for entry in self.kept if entry.stop - entry.start < entry.steps]

    def save(self, folder: Path) -> None:
        record = {"format_version": FORMAT_VERSION, **asdict(self)}
        (folder / FILE_NAME).write_text(json.dumps(record, indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        file = folder / FILE_NAME
        with reading_back(file, "manifest", "Give the folder that demoweigh curate wrote."):
            record = json.loads(file.read_bytes())
            check_version(record, FORMAT_VERSION)
            typed(record, _SHAPE)
            source, dataset = Described(**record["source"]), Described(**record["dataset"])
            episodes = tuple(Entry(**entry) for entry in record["episodes"])
            return cls(
                source, dataset, episodes, record["masks"], tuple(record["notes"]), record["selection"]
            )
