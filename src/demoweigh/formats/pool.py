"""Several data sets as one, each episode's id prefixed with the name of its source."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats.files import listed


def short_name(path: Path) -> str:
    path = Path(os.path.normpath(path.absolute()))
    if re.fullmatch(r"\d+\.\d+\.\d+", path.name):  # RLDS keeps a set in name/version
        return path.parent.name
    return re.sub(
        r"(?<=.)(\.(hdf5?|h5|np[yz]|[ct]sv|parquet|zarr|zip))+$", "", path.name, flags=re.IGNORECASE
    )


def source_names(datasets: Sequence[Dataset]) -> list[str]:
    """A distinct name for each set: its own or, where those clash, the parts of its path that differ."""
    names = [dataset.name for dataset in datasets]
    if len(set(names)) < len(names) and all(len(dataset.paths) == 1 for dataset in datasets):
        paths = [Path(os.path.normpath(dataset.paths[0].absolute())).parts for dataset in datasets]
        shared = set(paths[0]).intersection(*paths)
        names = [
            "-".join(p for p in parts if p not in shared) or name
            for parts, name in zip(paths, names, strict=True)
        ]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return names


def pool(datasets: Sequence[Dataset]) -> Dataset:
    _refuse_unlike(datasets)
    first, names = datasets[0], source_names(datasets)
    several_tasks = len({str(dataset.env["id"]) for dataset in datasets if "id" in dataset.env}) > 1
    episodes: list[Episode] = []
    masks: dict[str, list[str]] = defaultdict(list)
    for name, dataset in zip(names, datasets, strict=True):
        task = str(dataset.env.get("id", "")) if several_tasks else ""
        episodes += [replace(e, id=f"{name}/{e.id}", task=e.task or task) for e in _aligned(dataset, first)]
        for mask, ids in dataset.masks.items():
            masks[mask] += [f"{name}/{id}" for id in ids]
    return replace(
        first,
        episodes=tuple(episodes),
        name=listed(names, 3),
        format="+".join(dict.fromkeys(dataset.format for dataset in datasets)),
        paths=tuple(path for dataset in datasets for path in dataset.paths),
        fps=_agreed([dataset.fps for dataset in datasets]),
        env=_agreed_env([dataset.env for dataset in datasets]),
        masks={mask: tuple(ids) for mask, ids in masks.items()},
        findings=_findings(names, datasets),
    )


def _refuse_unlike(datasets: Sequence[Dataset]) -> None:
    kinds: dict[str, list[str]] = defaultdict(list)
    for dataset in datasets:
        actions = "discrete action" if dataset.discrete else "action"
        kind = f"{dataset.state_dim} state and {dataset.action_dim} {actions} values"
        kinds[kind].append(str(dataset.paths[0]) if dataset.paths else dataset.name)
    if len(kinds) > 1:
        lines = "".join(f"\n  {kind}: {listed(paths, 3)}" for kind, paths in list(kinds.items())[:12])
        raise InputError(f"These sets differ in shape and cannot be one pool. Take each on its own.{lines}")


def _aligned(dataset: Dataset, first: Dataset) -> Sequence[Episode]:
    """The episodes, with columns that have the first set's names put in the first set's order."""
    orders = [
        [own.names.index(name) for name in due.names]
        if own.names != due.names and sorted(own.names) == sorted(due.names)
        else slice(None)
        for own, due in ((dataset.state, first.state), (dataset.action, first.action))
    ]
    state, action = orders
    if state == action == slice(None):
        return dataset.episodes
    return [
        replace(
            e,
            states=e.states[:, state],
            actions=e.actions[:, action],
            final_state=None if e.final_state is None else e.final_state[state],
        )
        for e in dataset
    ]


def _agreed(values: list[Any]) -> Any:
    known = [value for value in values if value]
    return known[0] if known and all(value == known[0] for value in known) else None


def _agreed_env(envs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The id that no set contradicts, and whatever else every set says alike."""
    id = _agreed([env.get("id") for env in envs])
    alike = {key: value for key, value in envs[0].items() if all(env.get(key) == value for env in envs)}
    return alike | {"id": id} if id else {}


def _findings(names: Sequence[str], datasets: Sequence[Dataset]) -> tuple[Finding, ...]:
    """One finding of each kind for the whole pool, however many sources share it."""
    kinds: dict[str, list[Finding]] = defaultdict(list)
    single = []
    for name, dataset in zip(names, datasets, strict=True):
        for finding in dataset.findings:
            if finding.episode is None:
                kinds[finding.check].append(replace(finding, message=f"{name}: {finding.message}"))
            else:
                single.append(replace(finding, episode=f"{name}/{finding.episode}"))
    merged = []
    for found in kinds.values():
        more = f" So it is with {len(found) - 3:,} more sources." if len(found) > 3 else ""
        merged.append(replace(found[0], message=" ".join(f.message for f in found[:3]) + more))
    return (*merged, *single)
