"""Writes Minari sets, in the source's own storage where that was Minari too."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.curation.conversion import Conversion, store_in
from demoweigh.curation.groups import copy_attributes, copy_episodes, open_source
from demoweigh.curation.plan import Cut, Plan
from demoweigh.curation.targets import Target
from demoweigh.formats import minari
from demoweigh.formats.files import read_json
from demoweigh.formats.hdf5_output import writing
from demoweigh.progress import track

_GROUPS = Path("data", "main_data.hdf5")
_REWARD_STATISTICS = {f"rewards_{f.__name__}": f for f in (np.sum, np.mean, np.std, np.min, np.max)}


def are_alike(sources: Sequence[Path]) -> bool:
    keys = ("observation_space", "action_space", "data_format", "jpeg_encoding")
    return len({str([minari.metadata(source).get(key) for key in keys]) for source in sources}) == 1


def copy(plan: Plan, target: Target, folder: Path) -> Plan:
    (folder / "data").mkdir()
    for source, numbered in plan.by_source():
        if (source / _GROUPS).exists():
            _copy_groups(source / _GROUPS, numbered, folder / _GROUPS)
        else:
            for number, cut in track(numbered, "Copying episodes"):
                _copy_table(source / "data" / cut.source_id, cut, folder / "data" / str(number), number)
    if not all(cut.is_whole for cut in plan.cuts):
        plan.note("A trimmed episode's seed and options lead to the state before its trimmed_steps.")
    _describe(plan, folder, target.out, minari.metadata(plan.dataset.paths[0]))
    return plan


def convert(plan: Plan, target: Target, folder: Path) -> Plan:
    """Whatever is neither state nor action, cameras included, goes under each episode's infos."""
    inner = folder / "set"
    minari.write(replace(plan.dataset, episodes=tuple(cut.trimmed() for cut in plan.cuts)), inner)
    (inner / "data").rename(folder / "data")
    inner.rmdir()
    with writing(folder / _GROUPS) as file:
        for number, take in enumerate(Conversion(plan, folder)):
            arrays = {f"source/{key}": values for key, values in take.extras.items()}
            if take.episode.timestamps is not None:
                arrays["timestamps"] = take.episode.timestamps
            store_in(file[f"episode_{number}/infos"], arrays, take.cameras)
    _describe(plan, folder, target.out, minari.metadata(folder))
    return plan


def _copy_groups(source: Path, numbered: list[tuple[int, Cut]], path: Path) -> None:
    with open_source(source) as file, writing(path, track_order=True) as new:
        copy_attributes(file, new)
        names = [(cut, f"episode_{cut.source_id}", f"episode_{number}") for number, cut in numbered]
        copies = track(copy_episodes(names, file, new), "Copying episodes", len(names))
        for (cut, _, group), (number, _) in zip(copies, numbered, strict=True):
            group.attrs.update(_attributes(group.attrs, cut, number))
            if not cut.is_whole and "rewards" in group:  # where Minari 0.4 keeps the same statistics
                stored, rewards = group["rewards"].attrs, group["rewards"][()]
                stored.update(
                    {f.__name__: f(rewards) for f in _REWARD_STATISTICS.values() if f.__name__ in stored}
                )


def _copy_table(source: Path, cut: Cut, folder: Path, number: int) -> None:
    table = minari.episode_table(source)
    table = table[cut.rows(len(table))].combine_chunks()  # Minari reads one batch for each episode
    folder.mkdir()
    if any(source.glob("*.parquet")):
        pq.write_table(table, folder / "part-0.parquet", row_group_size=len(table))
    else:
        with pa.ipc.new_file(folder / "part-0.arrow", table.schema) as writer:
            writer.write_table(table)
    described = read_json(file) if (file := source / "metadata.json").exists() else {}
    (folder / "metadata.json").write_text(json.dumps(described | _attributes(described, cut, number)))


def _attributes(old: Any, cut: Cut, number: int) -> dict[str, Any]:
    changed: dict[str, Any] = {"id": number, "total_steps": len(cut)}
    if not cut.is_whole:
        changed["trimmed_steps"] = int(old.get("trimmed_steps", 0)) + cut.start
        if (rewards := cut.episode.rewards) is not None:
            changed |= {k: float(f(rewards[cut.steps])) for k, f in _REWARD_STATISTICS.items() if k in old}
    return changed


def _describe(plan: Plan, folder: Path, out: Path, described: dict[str, Any]) -> None:
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    totals = {"total_episodes": len(plan.cuts), "total_steps": plan.steps, "dataset_id": _dataset_id(out)}
    if (folder / _GROUPS).exists():
        with writing(folder / _GROUPS) as file:  # Minari 0.4 keeps its metadata here
            file.attrs.update({key: value for key, value in totals.items() if key in file.attrs})
            if not described:
                return
    described |= totals | {"dataset_size": round(size / 1e6, 1)}
    (folder / "data" / "metadata.json").write_text(json.dumps(described, indent=1))


def _dataset_id(out: Path) -> str:
    """Minari finds a set by its path below its own root."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari" / "datasets").resolve()
    name = out.resolve().relative_to(root).as_posix() if out.resolve().is_relative_to(root) else out.name
    slug = re.sub(r"[^-\w/]+", "-", name)
    return slug if re.search(r"-v\d+$", slug) else f"{slug}-v0"
