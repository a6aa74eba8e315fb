"""All that a source holds for each episode, beyond the state and action that an audit reads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.curation.groups import open_source
from demoweigh.curation.lerobot_source import LeRobotSource
from demoweigh.curation.plan import Cut, Plan
from demoweigh.errors import InputError
from demoweigh.formats import minari, rlds, tfrecord
from demoweigh.formats.aloha import is_episode_file
from demoweigh.formats.arrow import Ragged, Unread, table_columns
from demoweigh.formats.files import last_number, read_json
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.hdf5 import demos_in
from demoweigh.formats.keys import choose_keys
from demoweigh.formats.lerobot_files import BOOKKEEPING
from demoweigh.formats.options import ReadOptions
from demoweigh.formats.sources import episode_files, find_sources
from demoweigh.formats.stacks import unstacked

_READ_WHOLE_BYTES = 64 << 20
_ROW = "row number"


@dataclass(frozen=True)
class Recording:
    """`columns` are read by `np.asarray`. `shared` holds what the source says of all its episodes."""

    columns: Mapping[str, Any] = field(default_factory=dict)
    attributes: Mapping[str, Any] = field(default_factory=dict)
    shared: Mapping[str, Any] = field(default_factory=dict)


def recordings(plan: Plan) -> Iterator[Recording]:
    """One for each cut, uncut. Each can be read until the next is asked for."""
    if not plan.dataset.paths:
        yield from (Recording() for _ in plan.cuts)
    readers = {"lerobot": _lerobot, "minari": _minari, "rlds": _rlds, "hdf5_layouts": _hdf5}
    readers |= {"zarr": _zarr, "table": _table, "npy": _numpy, "imitation": _trajectories}
    for path, numbered in plan.by_source():
        yield from readers[find_sources(path)[0].reader](path, [cut for _, cut in numbered], plan)


def _lerobot(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    source = LeRobotSource(path)
    if depth := [key for key in source.files.video_keys if source.is_depth(key)]:
        raise InputError(
            f"{depth[0]} in {path} is a depth video, which only LeRobot can hold. Keep that format."
        )
    for cut in cuts:
        columns = _arrow_columns(path, source.table(cut.source_id))
        described = source.files.episodes.get(int(cut.source_id), {})
        if "task_index" in columns and len(np.unique(columns["task_index"])) > 1:
            columns["task"] = np.array([source.files.tasks.get(n, "") for n in columns["task_index"].flat])
        kept = {
            key: values for key, values in columns.items() if key == "timestamp" or key not in BOOKKEEPING
        }
        yield Recording(kept, described, source.files.info | {"tasks": source.files.tasks})


def _minari(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    shared = minari.metadata(path)
    if (file := path / "data" / "main_data.hdf5").exists():
        with open_source(file) as root:
            yield from (_group(root[f"episode_{cut.source_id}"], shared) for cut in cuts)
        return
    for folder in (path / "data" / cut.source_id for cut in cuts):
        attributes = read_json(file) if (file := folder / "metadata.json").exists() else {}
        yield Recording(_arrow_columns(folder, minari.episode_table(folder)), attributes, shared)


def _hdf5(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    if path.is_dir():
        files = {name: f for f in episode_files(path) for name in (str(last_number(f.stem)), f.stem)}
        for cut in cuts:
            with open_source(files[cut.source_id]) as root:
                yield _group(root, {})
        return
    with open_source(path) as root:
        if (demos := demos_in(root)) is not None:
            shared = {**root.attrs, **demos.attrs}
            yield from (_group(demos[cut.source_id], shared) for cut in cuts)
        elif is_episode_file(root):
            yield _group(root, {})
        else:
            whole = _group(root, {})
            yield from _flat(path, whole.columns, whole.attributes, cuts, plan)


def _zarr(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    from demoweigh.formats.zarr import GuardedArray, described_arrays, open_store

    with open_store(path) as root:
        arrays = {
            key: GuardedArray(path, root, key, metadata).opened
            for key, metadata in described_arrays(path).items()
        }
        shared = {f"{key}/{name}": value for key, a in arrays.items() for name, value in a.attrs.items()}
        columns = {key.removeprefix("data/"): arrays[key] for key in sorted(arrays)}
        yield from _flat(path, columns, {**root.attrs, **shared}, cuts, plan)


def _table(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    from demoweigh.formats.csv_columns import csv_columns

    if path.suffix.lower() == ".parquet":
        return _flat(path, _arrow_columns(path, pq.ParquetFile(path).read()), {}, cuts, plan)
    columns = csv_columns(path, ReadOptions.of(plan.dataset.read_options))
    for key, column in columns.items():
        try:
            columns[key] = np.asarray(column)
        except InputError:  # an unused column of notes that happens to begin with a number
            columns[key] = np.array(column.body.cells[key].to_pylist())
    return _flat(path, columns, {}, cuts, plan)


def _numpy(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    if path.suffix.lower() == ".npy":
        return (Recording() for _ in cuts)
    columns = {}
    with np.load(path, allow_pickle=False) as archive:
        for key in archive:
            try:
                columns[key] = archive[key]
            except ValueError:
                plan.note(f"{key} in {path.name} was left out: it is a pickle, which is never loaded.")
    if {"obs", "acts", "indices"} <= columns.keys():
        flags = columns.get("terminal")
        return (Recording({}, {} if flags is None else {"terminal": flags[int(c.source_id)]}) for c in cuts)
    return _flat(path, columns, {}, cuts, plan)


def _trajectories(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    from demoweigh.formats.arrow import read_ipc
    from demoweigh.formats.imitation import shards

    table = pa.concat_tables(map(read_ipc, shards(path)))
    rest = table.drop_columns([key for key in ("obs", "acts", "rews") if key in table.column_names])
    for cut in cuts:
        row = {key: rest[key][int(cut.source_id)].as_py() for key in rest.column_names}
        yield Recording({key: np.array(value) for key, value in row.items()})


def _rlds(path: Path, cuts: Sequence[Cut], plan: Plan) -> Iterator[Recording]:
    fields = rlds.step_fields(path)
    shared, wanted = read_json(path / "dataset_info.json"), {cut.source_id for cut in cuts}
    seen: dict[str, int] = {}
    for split, shard in rlds.split_shards(path, ReadOptions.of(plan.dataset.read_options).subset):
        content = tfrecord.mapped(shard)
        for record in tfrecord.records(shard, content):
            seen[split] = seen.get(split, -1) + 1
            if f"{split}/{seen[split]}" in wanted:
                features = tfrecord.features(content[record])
                columns = rlds.step_columns(features, fields)
                rest = {
                    k: tfrecord.decode(f)
                    for k, f in features.items()
                    if k.removeprefix("steps/") not in columns
                }
                yield Recording(columns, rest, shared)


def _flat(
    path: Path, columns: Mapping[str, Any], shared: Mapping[str, Any], cuts: Sequence[Cut], plan: Plan
) -> Iterator[Recording]:
    """The reader is given row numbers as the action, so that it says which rows each episode has."""
    options, filmed = ReadOptions.of(plan.dataset.read_options), bool(cuts[0].episode.cameras)
    columns = unstacked(path, columns, options, filmed) or columns
    keys = choose_keys(path, columns, options, filmed)
    state = tuple(key for key in keys.state if key in plan.dataset.state.keys)  # less any stored ends
    steps, options = columns[keys.action[0]].shape[0], replace(options, state=state, action=(_ROW,))
    found = assemble_flat(path, {**columns, _ROW: np.arange(steps)}, options, filmed=filmed).episodes
    rows = {episode.id: (number, episode.actions[:, 0]) for number, episode in enumerate(found)}
    stepwise = {key: _near(column) for key, column in columns.items() if column.shape[:1] == (steps,)}
    rest = {key: np.asarray(column[...]) for key, column in columns.items() if key not in stepwise}
    episodic = {key: rest.pop(key) for key in list(rest) if rest[key].shape[:1] == (len(found),)}
    for cut in cuts:
        number, own = rows[cut.source_id]
        first, last = int(own.min()), int(own.max())
        yield Recording(
            {key: column[first : last + 1][own - first] for key, column in stepwise.items()},
            {key: values[number] for key, values in episodic.items()},
            {**shared, **rest},
        )


def _near(column: Any) -> Any:
    """A small column is read at once; a large one, an episode at a time."""
    return (
        np.asarray(column) if math.prod(column.shape) * column.dtype.itemsize < _READ_WHOLE_BYTES else column
    )


def _group(group: h5py.Group, shared: Mapping[str, Any]) -> Recording:
    names: list[str] = []
    group.visit_links(names.append)
    members = {name: member for name in names if (member := group.get(name)) is not None}
    attributes = {f"{name}/{key}": value for name, m in members.items() for key, value in m.attrs.items()}
    arrays = {name: m for name, m in members.items() if isinstance(m, h5py.Dataset) and m.shape is not None}
    return Recording(arrays, {**group.attrs, **attributes}, shared)


def _arrow_columns(path: Path, table: pa.Table) -> dict[str, np.ndarray]:
    """Encoded images stay encoded, and rows of unequal width become text."""
    columns = table_columns(path, table)
    for key, column in columns.items():
        if isinstance(column, Unread | Ragged):
            flat = table
            while key not in flat.column_names and key.replace("/", ".") not in flat.column_names:
                flat = flat.flatten()
            cells = flat[key if key in flat.column_names else key.replace("/", ".")].to_pylist()
            if isinstance(column, Unread):
                columns[key] = np.array([c["bytes"] if isinstance(c, dict) else c for c in cells], object)
            else:
                columns[key] = np.array([str(cell) for cell in cells])
    return columns
