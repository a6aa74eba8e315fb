"""The robomimic family: robomimic, MimicGen, LIBERO, Isaac Lab and raw robosuite. A group is an episode."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.formats.assembly import Assembly, as_rate, as_text
from demoweigh.formats.files import listed, stale_metadata, wrong_totals
from demoweigh.formats.hdf5 import GroupColumns, images_in, numbered
from demoweigh.formats.limits import loaded
from demoweigh.formats.options import ReadOptions
from demoweigh.progress import track


def read_groups(path: Path, file: h5py.File, data: h5py.Group, options: ReadOptions) -> Dataset:
    env = _environment(data)
    task = _attribute(data, "problem_info").get("language_instruction", "")
    assembly, miscounted, clocked = Assembly(path, options), [], None
    for name, group in track(numbered(data), "Reading episodes", len(data)):
        clocked = _has_clock(group) if clocked is None else clocked
        columns = _Demo(path, group, bool(clocked))
        known: dict[str, Any] = {"task": as_text(_attribute(group, "ep_meta").get("lang") or task)}
        if (success := _success(group)) is not None:
            known["success"] = success
        elif env.get("kwargs", {}).get("reward_shaping") is False and "rewards" in columns:
            known["success"] = bool((assembly.read("rewards", columns["rewards"]) > 0).any())
        before = len(assembly.episodes)
        assembly.add(name, columns, images_in(path, group), **{k: v for k, v in known.items() if v != ""})
        steps = sum(map(len, assembly.episodes[before:]))
        if group.attrs.get("num_samples", steps) != steps:
            miscounted.append(name)
    masks, wrong = _masks(file, {episode.id for episode in assembly.episodes}, assembly)
    wrong += wrong_totals(data.attrs, "the data group", total=sum(map(len, assembly.episodes)))
    wrong += [f"num_samples is wrong for {listed(miscounted)}"] if miscounted else []
    assembly.findings += stale_metadata(wrong)
    names = {"states": [f"states[{i + 1}]" for i in range(clocked - 1)]} if clocked else {}
    format = "robosuite" if "env" in data.attrs and "env_args" not in data.attrs else "robomimic"
    settings = env.get("kwargs") or _attribute(data, "env_args").get("env_kwargs") or {}
    fps = as_rate(settings.get("control_freq"))
    return assembly.finish(format, names, masks=masks, env=env, fps=fps)


class _Demo(GroupColumns):
    """A demo's arrays, with simulator states made to pair with the action that follows them."""

    def __init__(self, path: Path, group: h5py.Group, clocked: bool) -> None:
        super().__init__(group)
        self.path, self.clocked = path, clocked

    def __getitem__(self, key: str) -> Any:
        column = super().__getitem__(key)
        if key == "states" and self.clocked:
            return loaded(self.path, key, column)[:, 1:]
        # Isaac Lab records its states after each step, and the first one apart.
        if key.startswith("states/") and (first := key.replace("states", "initial_state", 1)) in self:
            start = loaded(self.path, first, self[first]).reshape(1, *column.shape[1:])
            return np.concatenate([start, loaded(self.path, key, column)])
        return column


def _success(group: h5py.Group) -> bool | None:
    """An outcome that is stored once for the demo: as an attribute or an array, a number or a word."""
    stored = group.attrs["success"] if "success" in group.attrs else "success" in group and group["success"]
    if stored is False or isinstance(stored, h5py.Group) or np.size(stored) != 1:
        return None
    return as_text(np.asarray(stored).item()).casefold() not in ("false", "no", "0", "0.0", "")


def _has_clock(group: h5py.Group) -> int | None:
    """The width of `states` if it is MuJoCo's, whose first column is the time; 0 if not; None if unclear."""
    states = group.get("states")
    if not isinstance(states, h5py.Dataset) or states.ndim != 2 or states.shape[1] < 2:
        return 0 if len(group) else None
    if "model_file" in group.attrs:
        return states.shape[1]
    ticks = np.diff(states[:1000, 0])
    return (
        states.shape[1] if len(ticks) > 1 and ticks[0] > 0 and np.allclose(ticks, ticks[0], rtol=1e-3) else 0
    )


def _attribute(group: h5py.Group, name: str) -> dict[str, Any]:
    """A JSON object kept in an attribute. These only describe the data, so other text is passed over."""
    if name not in group.attrs:
        return {}
    try:
        value = json.loads(as_text(group.attrs[name]))
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _environment(data: h5py.Group) -> dict[str, Any]:
    arguments = _attribute(data, "env_args")
    id = arguments.get("env_name") or as_text(data.attrs.get("env"))
    return {"id": id, "kwargs": arguments.get("env_kwargs") or _attribute(data, "env_info")} if id else {}


def _masks(
    file: h5py.File, ids: set[str], assembly: Assembly
) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    stored = GroupColumns(file["mask"]) if isinstance(file.get("mask"), h5py.Group) else {}
    named = {name: [as_text(id) for id in assembly.read(name, stored[name]).reshape(-1)] for name in stored}
    absent = sorted({id for members in named.values() for id in members} - ids - set(assembly.empty))
    masks = {name: tuple(id for id in members if id in ids) for name, members in named.items()}
    return masks, [f"masks name {listed(absent)}, which the file does not hold"] if absent else []
