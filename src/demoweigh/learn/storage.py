"""Policies and training states in safetensors files, which hold arrays and text and can run no code."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors
import safetensors.numpy

from demoweigh.atomic import staged_file
from demoweigh.data.records import NULL, check_version, reading_back, typed
from demoweigh.learn.networks import Scale
from demoweigh.learn.policy import Architecture, Policy

FORMAT_VERSION = 1
REMEDY = "Give a folder or file that demoweigh train wrote."

Tree = TypeVar("Tree")


def save_tree(path: Path, tree: Any, notes: dict[str, Any]) -> None:
    """Store each array under its path in `tree`, beside JSON `notes`."""
    arrays = {_name(keys): np.array(leaf) for keys, leaf in jax.tree.leaves_with_path(tree)}
    header = json.dumps({"format_version": FORMAT_VERSION, **notes})
    with staged_file(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {"demoweigh": header}))


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with reading_back(path, "file of a run", REMEDY), safetensors.safe_open(path, "numpy") as file:
        notes = json.loads((file.metadata() or {})["demoweigh"])
        check_version(notes, FORMAT_VERSION)
        return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118


def filled(template: Tree, arrays: dict[str, np.ndarray]) -> Tree:
    """`template` with every array replaced by the stored one of the same name."""

    def stored(keys: Any, leaf: Any) -> np.ndarray:
        if _name(keys) not in arrays or arrays[_name(keys)].shape != np.shape(leaf):
            raise ValueError(f"it has no {_name(keys)} of shape {np.shape(leaf)}")
        return arrays[_name(keys)]

    return jax.tree.map_with_path(stored, template)


def save_policy(path: Path, policy: Policy, env: dict[str, Any] | None) -> None:
    """`env` is the task's id and options, where the policy has a task."""
    notes = {"architecture": asdict(policy.architecture), "discrete": policy.discrete, "env": env}
    save_tree(path, policy, notes)


def read_policy(path: Path) -> tuple[Policy, dict[str, Any] | None]:
    arrays, notes = read_arrays(path)
    with reading_back(path, "policy", REMEDY):
        if typed(notes, {"discrete": bool, "env": (NULL, dict)})["env"]:
            typed(notes["env"], {"id": str, "kwargs": dict})
        settings: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in notes["architecture"].items()}
        architecture = Architecture(**settings)
        if not {*architecture.hidden, *architecture.channels} <= {
            n for a in arrays.values() for n in a.shape
        }:
            raise ValueError("its layers are not those that it declares")
        if any(np.isnan(array).any() for array in arrays.values()):
            raise ValueError("it holds NaN")
        bounds, rng = (arrays["low"], arrays["high"]), np.random.default_rng(0)
        scales = (Scale.identity(len(arrays[f"{side}_scale.centre"])) for side in ("state", "action"))
        template = Policy.create(architecture, next(scales), next(scales), bounds, notes["discrete"], rng)
        return filled(template, arrays).on_host(), notes["env"]


def _name(keys: Any) -> str:
    return jax.tree_util.keystr(keys, simple=True, separator=".")
