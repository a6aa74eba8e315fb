"""The episodes of a new LeRobot set, from LeRobot sources or from any other format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from demoweigh.curation import lerobot_statistics as statistics
from demoweigh.curation.lerobot_source import LeRobotSource
from demoweigh.curation.plan import Cut, Plan
from demoweigh.curation.videos import videos_of
from demoweigh.errors import InputError
from demoweigh.formats.arrow import to_numpy
from demoweigh.progress import track

if TYPE_CHECKING:
    from demoweigh.curation.conversion import Conversion

_SIGNALS = {"rewards": "next.reward", "success": "next.success", "timestamps": "source.timestamp"}
_LANGUAGE = "language_persistent"
_IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})


@dataclass(frozen=True, eq=False)
class Chapter:
    """A cut's rows, whose task numbers are already the new set's.

    `described` is its entry in the source's list of episodes, and `cameras` holds their statistics.
    """

    table: pa.Table
    described: Mapping[str, Any]
    cameras: statistics.Statistics


@dataclass
class Book:
    """What the chapters share. `videos` maps a feature to the key of its camera in the source."""

    info: dict[str, Any]
    features: dict[str, dict[str, Any]]
    videos: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, dict[str, Any]] = field(default_factory=dict)

    def task_number(self, text: str, described: Mapping[str, Any] | None = None) -> int:
        rest = {k: v for k, v in (described or {}).items() if k != "__index_level_0__"}
        return self.tasks.setdefault(text, rest | {"task_index": len(self.tasks), "task": text})["task_index"]


def copied(plan: Plan, sources: Mapping[Any, LeRobotSource], book: Book, restamp: bool) -> Iterator[Chapter]:
    """With `restamp`, times that lerobot could not find in the videos are corrected."""
    for path, numbered in plan.by_source():
        source = sources[path]
        rows = dict(zip(source.files.tasks, source.files.records("tasks"), strict=False))
        tasks = {old: book.task_number(text, rows[old]) for old, text in sorted(source.files.tasks.items())}
        for _, cut in track(numbered, "Copying episodes"):
            table = _with_new_tasks(source.table(cut.source_id), cut, tasks, book)
            stamps = _timestamps(table, cut, book.info["fps"])
            if restamp and _overshoots(stamps, cut, book.info["fps"]):
                plan.note("Timestamps that began late, and ran past the end of the video, now begin at 0.")
                stamps = stamps - stamps[0]
            table = _retimed(table[cut.steps], stamps)
            names = [f"{name}.path" if name in book.videos else name for name in table.column_names]
            table = table if names == table.column_names else table.rename_columns(names)
            described = source.files.episodes.get(int(cut.source_id), {})
            yield Chapter(table, described, dict(_camera_statistics(source, cut)))


def converted(conversion: "Conversion", book: Book) -> Iterator[Chapter]:
    """Videos stay videos. Stored images become image columns, so nothing is compressed with loss."""
    dataset = conversion.plan.dataset
    for key, layout in (("observation.state", dataset.state), ("action", dataset.action)):
        if layout.names:
            book.features[key] = {"shape": [len(layout.names)], "names": list(layout.names)}
    filmed = {key for cut in conversion.plan.cuts for key in videos_of(cut)}
    book.videos |= {
        f"observation.images.{n}": key for key, n in conversion.camera_names.items() if key in filmed
    }
    for take in conversion.uniform("LeRobot", videos_may_lack=True):
        episode, cameras = take.episode, {}
        arrays = take.vectors("observation.state", "action")
        arrays |= {_SIGNALS.get(name, name): values for name, values in take.signals.items()}
        arrays |= {f"source.{key.replace('/', '.')}": values for key, values in take.extras.items()}
        arrays["timestamp"] = (np.arange(len(episode)) / book.info["fps"]).astype(np.float32)
        arrays["task_index"] = np.full(len(episode), book.task_number(episode.task))
        columns = {key: _to_arrow(values) for key, values in arrays.items()}
        for name, camera in take.cameras.items():
            key = f"observation.images.{name}"
            sample = list(camera.frames(statistics.sampled_steps(0, len(episode))))
            cameras[key] = statistics.of_frames(sample)
            kind = "video" if key in book.videos else "image"
            book.features[key] = {
                "dtype": kind,
                "shape": sample[0].shape,
                "names": ["height", "width", "channels"],
            }
            if kind == "image":
                columns[key] = pa.array([{"bytes": image} for image in camera.encoded()], _IMAGE)
        yield Chapter(pa.table(columns), {}, cameras)


def with_column(table: pa.Table, name: str, values: np.ndarray, type: pa.DataType) -> pa.Table:
    """Set a column, in the type that it already has if that is of the same kind."""
    if name not in table.column_names:
        return table.append_column(name, pa.array(values).cast(type, safe=False))
    old = table.schema.field(name)
    same = old.type == type or (pa.types.is_floating(old.type) and pa.types.is_floating(type))
    field = old if same else pa.field(name, type)
    return table.set_column(
        table.column_names.index(name), field, pa.array(values).cast(field.type, safe=False)
    )


def numbers_in(table: pa.Table, name: str) -> np.ndarray | None:
    values = to_numpy(table[name].combine_chunks()) if name in table.column_names else None
    return values if values is not None and values.dtype.kind in "biuf" else None


def _timestamps(table: pa.Table, cut: Cut, fps: float) -> np.ndarray:
    """The kept steps' times, which begin where the episode's did. Even times stay exact."""
    stamps = numbers_in(table, "timestamp")
    if stamps is None:
        return np.arange(len(cut)) / fps
    stamps = stamps.reshape(-1).astype(float)
    if np.allclose(stamps - stamps[0], np.arange(len(stamps)) / fps, rtol=1e-6, atol=1e-5):
        return stamps[: len(cut)]
    return stamps[cut.steps] - np.nan_to_num(stamps[cut.start] - stamps[0])


def _retimed(table: pa.Table, stamps: np.ndarray) -> pa.Table:
    """Give the rows new times. lerobot's subtasks, plans and memories begin at times on the same clock."""
    before, table = numbers_in(table, "timestamp"), with_column(table, "timestamp", stamps, pa.float32())
    if before is None or _LANGUAGE not in table.column_names:
        return table
    lists = pa.concat_arrays(table[_LANGUAGE].chunks)
    if not len(notes := lists.flatten()):
        return table
    # lerobot compares them in float32, so one that began on a frame must take that frame's time exactly.
    old, new = before.reshape(-1).astype(np.float32).tolist(), stamps.astype(np.float32).tolist()
    moved, clock = dict(zip(old, new, strict=True)), notes.type.get_field_index("timestamp")
    parts = notes.flatten()
    begins = [moved.get(time, time + new[0] - old[0]) for time in parts[clock].cast(pa.float32()).to_pylist()]
    parts[clock] = pa.array(begins, parts[clock].type)
    notes = pa.StructArray.from_arrays(parts, fields=list(notes.type))
    lists = type(lists).from_arrays(lists.offsets, notes, lists.type, mask=lists.is_null())
    return table.set_column(table.column_names.index(_LANGUAGE), table.field(_LANGUAGE), lists)


def _overshoots(stamps: np.ndarray, cut: Cut, fps: float) -> bool:
    """GR00T's times begin at the second frame, although its videos have a frame for each step and no more."""
    return stamps[0] * fps > 0.5 and any(
        video.count() == len(cut.episode) for video in videos_of(cut).values()
    )


def _with_new_tasks(table: pa.Table, cut: Cut, tasks: Mapping[int, int], book: Book) -> pa.Table:
    """GR00T's annotation columns point into the list of tasks too."""
    old = numbers_in(table, "task_index")
    used, places = np.unique(np.full(len(table), -1) if old is None else old.reshape(-1), return_inverse=True)
    new = [
        tasks[number] if number in tasks else book.task_number(cut.episode.task) for number in used.tolist()
    ]
    table = with_column(table, "task_index", np.array(new)[places], pa.int64())
    for column in table.schema if any(old != new for old, new in tasks.items()) else ():
        if column.name.startswith("annotation.") and pa.types.is_integer(column.type):
            numbers = np.array([tasks.get(number, number) for number in table[column.name].to_pylist()])
            table = with_column(table, column.name, numbers, column.type)
    return table


def _camera_statistics(source: LeRobotSource, cut: Cut) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    for key, footage in cut.episode.cameras.items():
        stored = statistics.as_stored(source.camera_statistics[cut.source_id][key])
        if source.is_depth(key) or (stored and cut.is_whole):
            yield from [(key, stored)] if stored else []
        elif source.files.features.get(key, {}).get("dtype", "image") in ("image", "video"):
            try:
                steps = statistics.sampled_steps(cut.start, min(cut.stop, footage.count()))
                yield from [(key, statistics.of_frames(footage.frames(steps)))] if steps else []
            except InputError:  # damaged footage is the audit's to report, and is copied as it is
                yield from [(key, stored)] if stored else []


def _to_arrow(values: np.ndarray) -> pa.Array:
    """LeRobot stores a row of one value as that value."""
    flat = values.reshape(-1)
    array = pa.array(flat if values.dtype.kind in "biuf" else flat.tolist())
    for size in reversed(values.shape[1:]) if values.shape[1:] != (1,) else ():
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array
