"""Writes the robomimic family: a group for each demo, numbered from demo_0 without gaps."""

import json
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from demoweigh.curation.conversion import Conversion, store_in
from demoweigh.curation.groups import copy_attributes, copy_episodes, copy_member, open_source
from demoweigh.curation.plan import Plan
from demoweigh.curation.targets import DEMOS_FILE, Target
from demoweigh.formats.hdf5 import GroupColumns, demos_in, is_episode
from demoweigh.formats.hdf5_output import writing
from demoweigh.progress import track

_ROBOSUITE, _GYM = 1, 2  # robomimic's numbers for kinds of environment


def are_alike(sources: Sequence[Path]) -> bool:
    """Each demo has arrays of its own, so any can share a file."""
    return True


def copy(plan: Plan, target: Target, folder: Path) -> Plan:
    with writing(folder / DEMOS_FILE) as new:
        data = new.create_group("data")
        for order, (source, numbered) in enumerate(plan.by_source()):
            with open_source(source) as file:
                demos = demos_in(file) or file
                if order == 0:
                    _copy_surroundings(file, demos, new)
                elif str(dict(demos.attrs).get("env_args")) != str(dict(data.attrs).get("env_args")):
                    plan.note("The sources' env_args differ. The new file has those of the first.")
                names = [(cut, cut.source_id, f"demo_{number}") for number, cut in numbered]
                for cut, old, demo in track(copy_episodes(names, demos, data), "Copying demos", len(names)):
                    demo.attrs["num_samples"] = len(cut)
                    _move_initial_state(old, demo, cut.start)
        _finish(plan, new)
    return plan


def convert(plan: Plan, target: Target, folder: Path) -> Plan:
    with writing(folder / DEMOS_FILE) as new:
        data = new.create_group("data")
        data.attrs["env_args"] = json.dumps(_environment(plan))
        for number, take in enumerate(Conversion(plan, folder)):
            episode, demo = take.episode, data.create_group(f"demo_{number}")
            arrays = take.vectors("obs/state", "actions") | take.signals
            arrays["dones"] = (np.arange(len(episode)) == len(episode) - 1).astype(np.int64)
            if episode.final_state is not None:
                arrays["next_obs/state"] = np.vstack([episode.states[1:], episode.final_state])
            arrays |= {f"source/{key}": values for key, values in take.extras.items()}
            store_in(demo, arrays, {f"obs/{name}": camera for name, camera in take.cameras.items()})
            demo.attrs["num_samples"] = len(episode)
            if episode.task:
                demo.attrs["ep_meta"] = json.dumps({"lang": episode.task})
        _finish(plan, new)
    return plan


def write_mask(file: h5py.File, name: str, demos: list[str]) -> None:
    file[f"mask/{name}"] = np.array([demo.encode() for demo in demos], dtype="S")


def _finish(plan: Plan, new: h5py.File) -> None:
    new["data"].attrs["total"] = plan.steps
    for name, numbers in plan.masks.items():
        attributes = dict(new.pop(f"mask/{name}").attrs) if f"mask/{name}" in new else {}
        write_mask(new, name, [f"demo_{number}" for number in numbers])
        new[f"mask/{name}"].attrs.update(attributes)


def _copy_surroundings(file: h5py.File, demos: h5py.Group, new: h5py.File) -> None:
    """Everything in the file that is not a demo."""
    copy_attributes(file, new)
    copy_attributes(demos, new["data"])
    for name, member in demos.items():
        if not (isinstance(member, h5py.Group) and is_episode(name, member)):
            copy_member(
                member, new if isinstance(member, h5py.Group) and name not in new else new["data"], name
            )
    for name in set(file) - {demos.name[1:], *new} if demos != file else ():
        copy_member(file[name], new, name)


def _move_initial_state(old: h5py.Group, demo: h5py.Group, start: int) -> None:
    """Isaac Lab records states after each step, so a trimmed demo starts from the last one that was cut."""
    if start and isinstance(old.get("initial_state"), h5py.Group):
        for key in GroupColumns(old["initial_state"]):
            if f"states/{key}" in old:
                first = demo[f"initial_state/{key}"]
                first[...] = old[f"states/{key}"][start - 1].reshape(first.shape)


def _environment(plan: Plan) -> dict[str, object]:
    env, fps = plan.dataset.env, plan.dataset.fps
    kwargs = env.get("kwargs", {}) if env or not fps else {"control_freq": fps}
    kind = _ROBOSUITE if "robots" in kwargs else _GYM
    return {"env_name": env.get("id", ""), "type": kind, "env_kwargs": kwargs}
