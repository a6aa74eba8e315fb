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
from demoweigh.errors import InputError
from demoweigh.learn.networks import Scale
from demoweigh.learn.policy import Architecture, Policy

FORMAT_VERSION = 1

Tree = TypeVar("Tree")


def save_tree(path: Path, tree: Any, notes: dict[str, Any]) -> None:
    """Store each array under its path in `tree`, beside JSON `notes`."""
    arrays = {_name(keys): np.array(leaf) for keys, leaf in jax.tree.leaves_with_path(tree)}
    header = json.dumps({"format_version": FORMAT_VERSION, **notes})
    with staged_file(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {"demoweigh": header}))


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays, notes = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
        notes = json.loads(notes["demoweigh"])
        version = int(notes["format_version"])
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _unusable(path, error) from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, from a newer demoweigh. Upgrade to read it.")
    return arrays, notes


def filled(template: Tree, arrays: dict[str, np.ndarray], path: Path) -> Tree:
    """`template` with every array replaced by the stored one of the same name."""

    def stored(keys: Any, leaf: Any) -> np.ndarray:
        if _name(keys) not in arrays or arrays[_name(keys)].shape != np.shape(leaf):
            raise _unusable(path, f"it has no {_name(keys)} of shape {np.shape(leaf)}")
        return arrays[_name(keys)]

    return jax.tree.map_with_path(stored, template)


def save_policy(path: Path, policy: Policy, env: dict[str, Any] | None) -> None:
    """`env` is the task's id and options, where the policy has a task."""
    notes = {"architecture": asdict(policy.architecture), "discrete": policy.discrete, "env": env}
    save_tree(path, policy, notes)


def read_policy(path: Path) -> tuple[Policy, dict[str, Any] | None]:
    arrays, notes = read_arrays(path)
    try:
        settings = notes["architecture"] | {"hidden": tuple(notes["architecture"]["hidden"])}
        bounds, rng = (arrays["low"], arrays["high"]), np.random.default_rng(0)
        scales = (Scale.identity(len(arrays[f"{side}_scale.centre"])) for side in ("state", "action"))
        template = Policy.create(
            Architecture(**settings), next(scales), next(scales), bounds, notes["discrete"], rng
        )
        return filled(template, arrays, path), notes["env"]
    except (KeyError, TypeError) as error:
        raise _unusable(path, f"it holds no policy: {error}") from error


def _name(keys: Any) -> str:
    return jax.tree_util.keystr(keys, simple=True, separator=".")


def _unusable(path: Path, cause: object) -> InputError:
    return InputError(f"{path} cannot be used ({cause}). Give a folder or file that demoweigh train wrote.")
