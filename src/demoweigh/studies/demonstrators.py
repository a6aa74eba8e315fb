"""The task and the demonstrator that a study names."""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from demoweigh.envs.noisy_rollouts import scripted
from demoweigh.envs.rollouts import Actor
from demoweigh.envs.task import Task
from demoweigh.errors import InputError

Demonstrator = Callable[[], Actor | None]
"""Makes a fresh actor. None stands for the task's script."""


class Setup(NamedTuple):
    """`demonstrator_hash` covers the file that the demonstrator comes from."""

    task: Task
    demonstrator: Demonstrator
    demonstrator_hash: str


def load_setup(task_id: str, options: Mapping[str, Any], demonstrator: str, folder: Path) -> Setup:
    """`demonstrator` is "scripted", the folder of a trained run, or module:name. `folder` holds them."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    task = Task.named(task_id, **options)
    if demonstrator == "scripted":
        scripted(task)
        return Setup(task, lambda: None, "")
    run = folder / Path(demonstrator).expanduser()
    make, source = (
        _trained(run, task) if run.exists() or ":" not in demonstrator else _coded(demonstrator, task)
    )
    return Setup(task, make, hashlib.sha256(source.read_bytes()).hexdigest()[:16] if source else "")


def _trained(run: Path, task: Task) -> tuple[Demonstrator, Path]:
    from demoweigh.learn.storage import read_policy

    path = run if run.is_file() else run / "policy.safetensors"
    if not path.is_file():
        raise InputError(
            f'The demonstrator {run} holds no trained policy. Give "scripted", a folder that demoweigh '
            "train wrote, or module:function."
        )
    policy, _ = read_policy(path)
    task.refuse_other_sizes(str(run), policy.state_dim, policy.action_dim)
    return lambda: policy, path


def _coded(name: str, task: Task) -> tuple[Demonstrator, Path | None]:
    """A function maps one observation to one action. A class, built without arguments, is an `Actor`."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"The demonstrator {name} could not be imported ({error}). Put its module beside the study file."
        ) from error
    if not callable(found):
        raise InputError(f"The demonstrator {name} must be a function from an observation to an action.")

    def act(states: np.ndarray) -> np.ndarray:
        actions = np.array([np.ravel(found(state)) for state in states])
        if actions.shape[1] != task.action_dim:
            raise InputError(
                f"{name} gave {actions.shape[1]} action values, and {task.id} takes {task.action_dim}."
            )
        return actions

    source = getattr(sys.modules[name.partition(":")[0]], "__file__", None)
    make: Any = found if inspect.isclass(found) else lambda: act
    return make, Path(source) if source else None
