"""Writes LeRobot v2.0, v2.1 and v3.0: the tables and the videos, in the standard layout."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.curation import lerobot_statistics as statistics
from demoweigh.curation.lerobot_episodes import Book, Chapter, converted, copied, numbers_in, with_column
from demoweigh.curation.lerobot_metadata import Layout, carry_other_files, describe_columns, write_metadata
from demoweigh.curation.lerobot_source import LeRobotSource
from demoweigh.curation.plan import Plan
from demoweigh.curation.targets import Target
from demoweigh.curation.videos import Cutter, videos_of
from demoweigh.errors import InputError
from demoweigh.formats.assembly import as_rate
from demoweigh.formats.files import listed

_WIDEST_SUMMARISED = 4096  # values a step; wider columns are pictures of some kind


def are_alike(sources: Sequence[Path]) -> bool:
    def outline(source: LeRobotSource) -> list[Any]:
        features = {k: (f.get("shape"), f.get("names")) for k, f in source.files.features.items()}
        return [features, source.files.info.get("fps"), {f.name: f.type for f in source.schema}]

    first, *others = (outline(LeRobotSource(source)) for source in sources)
    return all(other == first for other in others)


def _cutter(plan: Plan, target: Target) -> Cutter:
    foreign: dict[Path, list[tuple[float, float]]] = {}
    for path, numbered in plan.by_source():
        if (path / "meta" / "info.json").is_file():
            foreign |= LeRobotSource(path).spans_outside({cut.source_id for _, cut in numbered})
    return Cutter(foreign, shared=target.version == "v3.0")


def copy(plan: Plan, target: Target, folder: Path) -> Plan:
    cutter = _cutter(plan, target)
    plan = cutter.fit(plan)
    sources = {path: LeRobotSource(path) for path, _ in plan.by_source()}
    first = next(iter(sources.values())).files
    fps = _rate(as_rate(first.info.get("fps")) or plan.dataset.fps, plan)
    book = Book(first.info | {"fps": fps}, dict(first.features))
    for key in first.video_keys:
        if any(key in videos_of(cut) for cut in plan.cuts):
            book.videos[key] = key
        else:
            plan.note(f"The source has no videos of {key}, so the new set does not declare that camera.")
    chapters = copied(plan, sources, book, restamp=target.format != plan.dataset.format)
    _write(plan, chapters, book, Layout(folder, target.version, book.info), cutter)
    carry_other_files(plan, folder)
    return plan


def convert(plan: Plan, target: Target, folder: Path) -> Plan:
    from demoweigh.curation.conversion import Conversion

    book, cutter = Book({"robot_type": None, "fps": _rate(plan.dataset.fps, plan)}, {}), _cutter(plan, target)
    plan = cutter.fit(plan)
    _write(
        plan,
        converted(Conversion(plan, folder), book),
        book,
        Layout(folder, target.version, book.info),
        cutter,
    )
    return plan


def _rate(fps: float | None, plan: Plan) -> float:
    if fps is None:
        raise InputError(
            f"LeRobot needs a frame rate, which {plan.dataset.name} does not record. Give --fps."
        )
    return int(fps) if fps == int(fps) else fps


def _write(plan: Plan, chapters: Iterator[Chapter], book: Book, layout: Layout, cutter: Cutter) -> None:
    rows, episode_statistics, first_row = [], [], 0
    values: dict[str, list[np.ndarray]] = defaultdict(list)
    with ExitStack() as files:
        tables = _Tables(layout, files)
        for number, chapter in enumerate(chapters):
            table = _numbered(chapter.table, number, first_row)
            table = _with_scalars(table) if layout.is_shared else table
            if number == 0:
                book.features = describe_columns(table, book, plan)
                schema = _schema(table, book.features)
            numeric = _summarised(table, book.features)
            for key, column in numeric.items():
                values[key].append(column.copy())  # a view would keep the whole source table alive
            cameras = {key: own | {"count": np.array([len(table)])} for key, own in chapter.cameras.items()}
            episode_statistics.append(statistics.of_columns(numeric) | cameras)
            row = _row(chapter, book, number) | tables.add(_conformed(table, schema), number)
            first_row += len(table)
            if layout.is_shared:
                row |= {"dataset_from_index": first_row - len(table), "dataset_to_index": first_row}
            rows.append(row)
    book.info["total_videos"] = sum(
        _copy_videos(plan, key, book, layout, cutter, rows) for key in book.videos
    )
    whole = _whole_statistics(values, episode_statistics)
    write_metadata(plan, book, layout, rows, episode_statistics, whole)


class _Tables:
    """Data files: one for each episode, or as many episodes as fit, with a row group for each."""

    def __init__(self, layout: Layout, files: ExitStack) -> None:
        self.layout, self.files = layout, files
        self.count, self.room = 0, 0.0

    def add(self, table: pa.Table, number: int) -> dict[str, int]:
        if self.room <= 0 or not self.layout.is_shared:
            self.files.close()
            (path := self.layout.data(self.count)).parent.mkdir(parents=True, exist_ok=True)
            writer = pq.ParquetWriter(path, table.schema, use_dictionary=False)
            self.writer, self.count, self.room = (
                self.files.enter_context(writer),
                self.count + 1,
                self.layout.file_bytes,
            )
        self.writer.write_table(table, row_group_size=len(table))
        self.room -= table.nbytes
        return self.layout.place("data", self.count - 1)


def _numbered(table: pa.Table, number: int, first_row: int) -> pa.Table:
    frames = np.arange(len(table))
    numbers = {
        "frame_index": frames,
        "episode_index": np.full_like(frames, number),
        "index": first_row + frames,
    }
    for name, values in numbers.items():
        table = with_column(table, name, values, pa.int64())
    return table


def _with_scalars(table: pa.Table) -> pa.Table:
    """The loader of v3.0 cannot read a list of one number, which v2 sets often have for a gripper."""
    for place, column in enumerate(table.schema):
        values = numbers_in(table, column.name) if pa.types.is_nested(column.type) else None
        if values is not None and values.shape[1:] == (1,) and not table[place].null_count:
            table = table.set_column(place, column.name, table[place].combine_chunks().flatten())
    return table


def _schema(table: pa.Table, features: Mapping[str, Mapping[str, Any]]) -> pa.Schema:
    """What pandas and `datasets` noted of the source's tables is stale. Only images need declaring."""
    metadata = {
        k: v for k, v in (table.schema.metadata or {}).items() if k not in (b"pandas", b"huggingface")
    }
    if images := {key: {"_type": "Image"} for key, f in features.items() if f["dtype"] == "image"}:
        metadata[b"huggingface"] = json.dumps({"info": {"features": images}})
    return table.schema.with_metadata(metadata)


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Table.cast would damage lerobot's language columns where a field is always null, even to their type."""
    columns = [table[f.name] if table[f.name].type == f.type else table[f.name].cast(f.type) for f in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def _summarised(table: pa.Table, features: Mapping[str, Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """The columns that have statistics. lerobot takes those of any key with "image" in it for a camera's."""
    shapes = {key: features[key]["shape"] for key in table.column_names if "image" not in key}
    narrow = [key for key, shape in shapes.items() if 0 < math.prod(shape) <= _WIDEST_SUMMARISED]
    columns = {key: numbers_in(table, key) for key in narrow if features[key]["dtype"] != "image"}
    return {
        key: values.reshape(len(table), *shapes[key])
        for key, values in columns.items()
        if values is not None and values.size == len(table) * math.prod(shapes[key])
    }


def _row(chapter: Chapter, book: Book, number: int) -> dict[str, Any]:
    """An episode's entry, with any fields of the source's that do not say where things lie."""
    places = ("data/", "videos/", "meta/", "dataset_from_index", "dataset_to_index")
    kept = {key: value for key, value in chapter.described.items() if not key.startswith(places)}
    tasks = kept.get("tasks")
    if not (tasks and isinstance(tasks, list) and all(isinstance(t, str) and t in book.tasks for t in tasks)):
        texts = list(book.tasks)
        tasks = [texts[task] for task in chapter.table["task_index"].unique().to_pylist()]
    return kept | {"episode_index": number, "tasks": tasks, "length": len(chapter.table)}


def _copy_videos(plan: Plan, key: str, book: Book, layout: Layout, cutter: Cutter, rows: list[Any]) -> int:
    placed = cutter.copy(plan, book.videos[key], lambda file: layout.video(key, file))
    if absent := [cut.episode.id for number, cut in enumerate(plan.cuts) if number not in placed]:
        plan.note(f"The source has no video of {key} for episodes {listed(absent)}, so nor has the new set.")
    for number, row in enumerate(rows) if layout.is_shared else ():
        file, start = placed.get(number, (len(rows) + number, 0.0))  # a file that is not there
        row |= layout.place(f"videos/{key}", file)
        row[f"videos/{key}/from_timestamp"] = start
        row[f"videos/{key}/to_timestamp"] = start + row["length"] / book.info["fps"]
    return len(placed)


def _whole_statistics(
    values: Mapping[str, list[np.ndarray]], episodes: list[statistics.Statistics]
) -> statistics.Statistics:
    whole: statistics.Statistics = {}
    for key in dict.fromkeys(key for own in episodes for key in own):
        if key in values:
            whole |= statistics.of_columns({key: np.concatenate(values[key])})
        else:
            whole[key] = statistics.pooled([own[key] for own in episodes if key in own])
    return whole
