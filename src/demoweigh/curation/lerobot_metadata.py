"""The meta folder of a new LeRobot set."""

import json
import math
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.curation import manifest
from demoweigh.curation.lerobot_episodes import Book, numbers_in
from demoweigh.curation.lerobot_statistics import Statistics, as_lists
from demoweigh.curation.plan import Plan
from demoweigh.data import weights
from demoweigh.formats.arrow import is_encoded
from demoweigh.formats.assembly import as_rate
from demoweigh.formats.files import listed, walk

_SHARED_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_CHUNK, _EPISODE = "chunk-{episode_chunk:03d}", "episode_{episode_index:06d}"
_FILMS = "mp4|mkv|avi|mov|webm"
_REWRITTEN = re.compile(
    rf"(data|videos)/.*\.(parquet|{_FILMS})|meta/(info|stats|tasks|episodes|episodes_stats)[./].*"
    rf"|scores/demoweigh.parquet|{manifest.FILE_NAME}|{weights.FILE_NAME}"
)
# lerobot reads the task text as the index of a pandas frame.
_TASK_INDEX = {"index_columns": ["task"], "column_indexes": [], "columns": [
    {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
]}  # fmt: skip


class Layout:
    """Where a version puts its files. From v3.0 on, episodes share them."""

    def __init__(self, root: Path, version: str, info: Mapping[str, Any]) -> None:
        self.root, self.version, self.is_shared = root, version, version == "v3.0"
        self.chunk_size = math.ceil(as_rate(info.get("chunks_size")) or 1000)
        self.file_bytes = (as_rate(info.get("data_files_size_in_mb")) or 100) * 2**20
        self.data_path = f"data/{_SHARED_FILE if self.is_shared else f'{_CHUNK}/{_EPISODE}'}.parquet"
        within = f"{{video_key}}/{_SHARED_FILE}" if self.is_shared else f"{_CHUNK}/{{video_key}}/{_EPISODE}"
        self.video_path = f"videos/{within}.mp4"

    def data(self, file: int) -> Path:
        return self._filled(self.data_path, file)

    def video(self, key: str, file: int) -> Path:
        return self._filled(self.video_path, file, key)

    def place(self, prefix: str, file: int) -> dict[str, int]:
        chunk, within = divmod(file, self.chunk_size)
        return {f"{prefix}/chunk_index": chunk, f"{prefix}/file_index": within} if self.is_shared else {}

    def _filled(self, template: str, file: int, key: str = "") -> Path:
        if ".." in Path(key).parts or Path(key).is_absolute():
            raise ValueError(f"the camera name {key} leads outside the set")
        chunk, within = divmod(file, self.chunk_size)
        numbers = {"chunk_index": chunk, "file_index": within, "episode_chunk": chunk, "episode_index": file}
        return self.root / template.format(video_key=key, **numbers)


def describe_columns(table: pa.Table, book: Book, plan: Plan) -> dict[str, dict[str, Any]]:
    """The features: those of the videos that there are, and one that is true of each column."""
    features = {key: book.features[key] for key in book.videos}
    for column in table.schema:
        declared = book.features.get(column.name, {})
        features[column.name] = _feature(table, column, {} if declared.get("dtype") == "video" else declared)
    if absent := [k for k, f in book.features.items() if k not in features and f.get("dtype") != "video"]:
        plan.note(
            f"The source declares {listed(absent)}, which no column has. The real columns are declared."
        )
    return {key: features[key] for key in book.features if key in features} | features


def _feature(table: pa.Table, column: pa.Field, declared: dict[str, Any]) -> dict[str, Any]:
    if pa.types.is_struct(column.type) and is_encoded(column.type):
        return {"shape": [1], "names": None} | declared | {"dtype": "image"}
    values = numbers_in(table, column.name)
    if values is None and pa.types.is_list(column.type) and pa.types.is_primitive(column.type.value_type):
        return {"names": None} | declared | {"dtype": str(column.type.value_type), "shape": [-1]}
    if values is None:
        kind = "binary" if is_encoded(column.type) else "string"
        return {"dtype": kind, "shape": [1], "names": None} | declared
    shape = list(values.shape[1:]) or [1]
    fits = math.prod(declared.get("shape") or [1]) == math.prod(shape)
    return declared | {
        "dtype": values.dtype.name,
        "shape": shape,
        "names": declared.get("names") if fits else None,
    }


def write_metadata(
    plan: Plan,
    book: Book,
    layout: Layout,
    rows: Sequence[dict[str, Any]],
    episodes: Sequence[Statistics],
    whole: Statistics,
) -> None:
    (meta := layout.root / "meta").mkdir()
    (meta / "info.json").write_text(json.dumps(_info(plan, book, layout), indent=4))
    (meta / "stats.json").write_text(json.dumps(as_lists(whole), indent=4))
    if layout.is_shared:
        tasks = _table(list(book.tasks.values())).replace_schema_metadata({"pandas": json.dumps(_TASK_INDEX)})
        pq.write_table(tasks, meta / "tasks.parquet")
        full = [
            row | _flattened(own, whole) | layout.place("meta/episodes", 0)
            for row, own in zip(rows, episodes, strict=True)
        ]
        (chunk := meta / "episodes" / "chunk-000").mkdir(parents=True)
        pq.write_table(_table(full), chunk / "file-000.parquet")
        return
    _write_lines(meta / "tasks.jsonl", book.tasks.values())
    _write_lines(meta / "episodes.jsonl", rows)
    if layout.version == "v2.1":
        lines = ({"episode_index": number, "stats": as_lists(own)} for number, own in enumerate(episodes))
        _write_lines(meta / "episodes_stats.jsonl", lines)


def _info(plan: Plan, book: Book, layout: Layout) -> dict[str, Any]:
    info = {"codebase_version": None} | book.info
    info |= {
        "codebase_version": layout.version,
        "total_episodes": len(plan.cuts),
        "total_frames": plan.steps,
        "total_tasks": len(book.tasks),
        "total_chunks": math.ceil(len(plan.cuts) / layout.chunk_size),
        "chunks_size": layout.chunk_size,
        "splits": _splits(plan),
        "data_path": layout.data_path,
        "video_path": layout.video_path if book.videos else None,
        "features": book.features,
    }
    sizes = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
    other = ("total_videos", "total_chunks") if layout.is_shared else sizes
    return {key: value for key, value in (info | sizes | info).items() if key not in other}


def _splits(plan: Plan) -> dict[str, str]:
    """A split is a range of episodes, which not every mask of another format is."""
    masks = {name: numbers for name, numbers in plan.masks.items() if numbers}
    ranges = {name: f"{min(n)}:{max(n) + 1}" for name, n in masks.items() if max(n) - min(n) < len(n)}
    if scattered := [name for name in masks if name not in ranges]:
        plan.note(
            f"The subsets {listed(scattered)} are not ranges of episodes. Only the manifest lists them."
        )
    return ranges or {"train": f"0:{len(plan.cuts)}"}


def _flattened(own: Statistics, whole: Statistics) -> dict[str, Any]:
    return {f"stats/{key}/{name}": own[key][name].tolist() for key in own for name in whole[key]}


def _table(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    return pa.table({key: [row.get(key) for row in rows] for key in keys})


def _write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


def carry_other_files(plan: Plan, folder: Path) -> None:
    """Copy what else the source holds. A file about episodes is renumbered if it can be, and else left."""
    root, numbered = next(plan.by_source())
    numbers, left = {int(cut.source_id): number for number, cut in numbered}, []
    for parent, _, names in walk(root):
        for path in (Path(parent, name) for name in names):
            relative = path.relative_to(root)
            if _REWRITTEN.fullmatch(relative.as_posix()) or not path.is_file():
                continue
            if (len(relative.parts) > 1 and relative.parts[0] != "meta") or not _carry(
                path, folder / relative, numbers
            ):
                left.append(relative.as_posix())
    if left:
        plan.note(f"Files that may refer to the old episodes were left out: {listed(left)}.")


def _carry(path: Path, out: Path, numbers: Mapping[int, int]) -> bool:
    if re.search(rf"episode[_-]?\d|\.({_FILMS})$", path.name):
        return False
    if path.suffix == ".parquet" and "episode_index" in pq.read_schema(path).names:
        return False
    out.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix != ".jsonl" or b'"episode_index"' not in (content := path.read_bytes()):
        shutil.copyfile(path, out)
        return True
    rows = [json.loads(line) for line in content.splitlines() if line.strip()]
    kept = [row for row in rows if row.get("episode_index") in numbers]
    _write_lines(out, (row | {"episode_index": numbers[row["episode_index"]]} for row in kept))
    return True
