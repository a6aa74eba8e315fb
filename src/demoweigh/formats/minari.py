"""Minari: a group or a folder for each episode, with one more observation than there are actions."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from demoweigh.atomic import staged_directory
from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.frames import SCREEN, Frames
from demoweigh.errors import InputError
from demoweigh.formats.assembly import Assembly, as_rate, as_text
from demoweigh.formats.files import files_under, natural, read_json, stale_metadata, wrong_totals
from demoweigh.formats.footage import ImageStore
from demoweigh.formats.hdf5 import GroupColumns, images_in, numbered, opened
from demoweigh.formats.hdf5_output import writing
from demoweigh.formats.options import ReadOptions
from demoweigh.progress import track

FORMAT_VERSION = 1  # of what is kept under "demoweigh" in metadata.json, for which Minari has no field
_MINARI_VERSION = "0.5.3"
_FRAMES_A_CHUNK = 64
_ONE_PER_ACTION = ("actions", "rewards", "terminations", "truncations")


def metadata(path: Path) -> dict[str, Any]:
    file = path / "data" / "metadata.json"
    return read_json(file) if file.exists() else {}


def read(path: Path, options: ReadOptions) -> Dataset:
    declared = metadata(path)
    ours = declared.get("demoweigh", {})
    if ours.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer demoweigh. Upgrade to read it.")
    observed = _embedded(declared, "observation_space")
    assembly = Assembly(path, options, order=list(_parts(observed, "observations")))
    if (file := path / "data" / "main_data.hdf5").exists():
        _read_groups(file, assembly, bool(ours))
    else:
        _read_tables(path / "data", assembly, observed)
    episodes = assembly.episodes
    totals = {"total_episodes": len(episodes) + len(assembly.empty), "total_steps": sum(map(len, episodes))}
    assembly.findings += stale_metadata(wrong_totals(declared, "metadata.json", **totals))
    spec = _embedded(declared, "env_spec")
    space = None if options.action else _embedded(declared, "action_space").get("type")
    return assembly.finish(
        "minari",
        names=ours.get("names"),
        discrete={"Discrete": True, "MultiDiscrete": True, "MultiBinary": True, "Box": False}.get(
            space or ""
        ),
        env=ours.get("env")
        or ({"id": spec["id"], "kwargs": spec.get("kwargs") or {}} if "id" in spec else {}),
        fps=as_rate(ours.get("fps")),
    )


def _embedded(declared: dict[str, Any], key: str) -> dict[str, Any]:
    """Spaces and specs are JSON inside a string. They stay plain data: nothing they name is imported."""
    value = declared.get(key) or {}
    return (json.loads(value) if isinstance(value, str) else value) or {}


def _parts(space: dict[str, Any], key: str) -> Iterator[str]:
    """The keys of a space's arrays, in the order in which Gymnasium flattens a live observation."""
    yield key
    members = space.get("subspaces", {})
    if isinstance(members, list):  # HDF5 and Arrow name the members of a tuple differently
        members = {name: member for n, member in enumerate(members) for name in (f"_index_{n}", str(n))}
    for name, member in members.items():
        yield from _parts(member, f"{key}/{name}")


def _read_groups(path: Path, assembly: Assembly, ours: bool) -> None:
    with opened(path) as file:
        for name, group in track(numbered(file), "Reading episodes", len(file)):
            known: dict[str, Any] = {}
            if ours and "unrecorded" in group.attrs:
                known = dict.fromkeys(group.attrs["unrecorded"].split())
            if ours and "task" in group.attrs:
                known["task"] = as_text(group.attrs["task"])
            assembly.add(name.removeprefix("episode_"), GroupColumns(group), images_in(path, group), **known)


def _read_tables(data: Path, assembly: Assembly, space: dict[str, Any]) -> None:
    from demoweigh.formats.arrow import table_columns

    folders = sorted((f for f in data.iterdir() if f.is_dir() and not f.name.startswith(".")), key=natural)
    for folder in track(folders, "Reading episodes"):
        columns = table_columns(folder, episode_table(folder))
        for key, column in columns.items():
            if key.startswith(_ONE_PER_ACTION):
                columns[key] = column[:-1]  # padding, to match the observations
            elif key.startswith("observations") and isinstance(column, np.ndarray):
                columns[key] = column.reshape(len(column), *_shape(space, key, column.shape[1:]))
        assembly.add(folder.name, columns, ImageStore(folder, _camera))


def episode_table(folder: Path) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from demoweigh.formats.arrow import read_ipc

    parts = files_under(folder, (".arrow", ".parquet"))
    if not parts:
        raise InputError(f"The episode folder {folder} holds no table. Copy the set again.")
    return pa.concat_tables(read_ipc(p) if p.suffix == ".arrow" else pq.ParquetFile(p).read() for p in parts)


def _shape(space: dict[str, Any], key: str, stored: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that a Box had before it was flattened into a table."""
    for part in key.split("/")[1:]:
        members = space.get("subspaces", {})
        space = members[int(part)] if isinstance(members, list) else members.get(part, {})
    shape = tuple(space.get("shape", stored))
    return shape if math.prod(shape) == math.prod(stored) else stored


@contextmanager
def _camera(folder: Path, key: str) -> Iterator[np.ndarray]:
    from demoweigh.formats.arrow import is_encoded, to_numpy

    table = episode_table(folder)
    for _ in range(key.count("/")):
        table = table.flatten()
    column = table[key.replace("/", ".")].combine_chunks()
    if is_encoded(column.type):
        yield np.array(column.to_pylist(), dtype=object)
    else:
        pixels: Any = to_numpy(column)
        space = _embedded(metadata(folder.parent.parent), "observation_space")
        yield pixels.reshape(len(pixels), *_shape(space, key, pixels.shape[1:]))


def write(dataset: Dataset, path: Path) -> None:
    """Write a new HDF5 set at `path`, with the episodes numbered from 0.

    Minari requires rewards and a final observation. Where they were not recorded, zeros and the last state
    stand in, and are marked so that `read` does not take them for data.
    """
    with staged_directory(path) as draft:
        (draft / "data").mkdir()
        with writing(draft / "data" / "main_data.hdf5", track_order=True) as file:
            for number, episode in enumerate(dataset):
                _write_episode(file.create_group(f"episode_{number}"), number, episode, dataset.discrete)
        size = (draft / "data" / "main_data.hdf5").stat().st_size
        described = _describe(dataset, path.name) | {"dataset_size": round(size / 1e6, 1)}
        (draft / "data" / "metadata.json").write_text(json.dumps(described, indent=1))


def _write_episode(group: h5py.Group, number: int, episode: Episode, discrete: bool) -> None:
    steps = len(episode)
    last = np.arange(steps) == steps - 1
    final = episode.states[-1] if episode.final_state is None else episode.final_state
    single = discrete and episode.actions.shape[1] == 1
    if isinstance(screen := episode.cameras.get(SCREEN), Frames):
        chunks = (min(_FRAMES_A_CHUNK, steps), *screen.pixels.shape[1:])
        group.create_dataset(
            SCREEN, data=screen.pixels, chunks=chunks, compression="gzip", compression_opts=1
        )
    else:
        group["observations"] = np.vstack([episode.states, final.astype(episode.states.dtype)])
    group["actions"] = episode.actions[:, 0].astype(np.int64) if single else episode.actions
    group["rewards"] = np.zeros(steps) if episode.rewards is None else episode.rewards
    group["terminations"] = last & (episode.ending == "terminated")
    group["truncations"] = last & (episode.ending == "truncated")
    infos = group.create_group("infos")
    if episode.success is not None:
        infos["success"] = np.append(False, last & bool(episode.success))
    unrecorded = " ".join(name for name in ("rewards", "final_state") if getattr(episode, name) is None)
    notes = {"task": episode.task, "unrecorded": unrecorded}
    group.attrs.update({key: text for key, text in notes.items() if text}, id=number, total_steps=steps)


def _describe(dataset: Dataset, name: str) -> dict[str, Any]:
    slug = re.sub(r"[^-\w]+", "-", name)
    layouts = {"observations": dataset.state, "actions": dataset.action}
    described = {
        "dataset_id": slug if re.search(r"-v\d+$", slug) else f"{slug}-v0",
        "minari_version": _MINARI_VERSION,
        "data_format": "hdf5",
        "jpeg_encoding": False,
        "total_episodes": len(dataset),
        "total_steps": dataset.steps,
        "observation_space": json.dumps(_box(dataset.episodes[0].states)),
        "action_space": json.dumps(
            _categories(dataset.actions) if dataset.discrete else _box(dataset.actions)
        ),
        "demoweigh": {
            "format_version": FORMAT_VERSION,
            "env": dict(dataset.env),
            "fps": dataset.fps,
            "names": {key: layout.names for key, layout in layouts.items()},
        },
    }
    if isinstance(screen := dataset.episodes[0].cameras.get(SCREEN), Frames):
        # No env_spec: Gymnasium would build the game without its preprocessing.
        described["observation_space"] = json.dumps(_screen(screen))
    elif "id" in dataset.env:
        spec = _spec(dataset.env["id"].rpartition(":")[2], dataset.env.get("kwargs", {}))
        described["env_spec"] = json.dumps(spec, default=str)
    return described


def _spec(id: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """What Minari needs to build the environment again, as far as Gymnasium knows it."""
    import gymnasium

    plain, spec = {"id": id, "kwargs": kwargs, "additional_wrappers": []}, gymnasium.registry.get(id)
    if spec is None or not isinstance(spec.entry_point, str):
        return plain
    known = {"entry_point": spec.entry_point, "max_episode_steps": spec.max_episode_steps}
    return plain | known | {"kwargs": {**spec.kwargs, **kwargs}}


def _box(rows: np.ndarray) -> dict[str, Any]:
    width = rows.shape[1]
    bounds = {"low": [-math.inf] * width, "high": [math.inf] * width}
    return {
        "type": "Box",
        "dtype": str(rows.dtype if rows.dtype.kind == "f" else "float64"),
        "shape": [width],
    } | bounds


def _screen(screen: Frames) -> dict[str, Any]:
    black = np.zeros_like(screen.pixels[0])
    bounds = {"low": black.tolist(), "high": (black + 255).tolist()}
    return {"type": "Box", "dtype": "uint8", "shape": black.shape} | bounds


def _categories(actions: np.ndarray) -> dict[str, Any]:
    start = np.minimum(actions.min(axis=0), 0).astype(int)
    counts = actions.max(axis=0).astype(int) - start + 1
    if len(counts) == 1:
        return {"type": "Discrete", "dtype": "int64", "start": int(start[0]), "n": int(counts[0])}
    return {"type": "MultiDiscrete", "dtype": "int64", "start": start.tolist(), "nvec": counts.tolist()}
