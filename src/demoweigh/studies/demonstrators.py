"""The task and the demonstrator that a study names."""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from demoweigh.data.places import expanded
from demoweigh.envs.noisy_rollouts import scripted
from demoweigh.envs.rollouts import Actor
from demoweigh.envs.task import Task
from demoweigh.errors import InputError

Demonstrator = Callable[[], Actor | None]
"""Makes a fresh actor. None stands for the task's script."""


class Setup(NamedTuple):
    """`source_hash` covers the user's files that the task and the demonstrator come from."""

    task: Task
    demonstrator: Demonstrator
    source_hash: str


def load_setup(task_id: str, options: Mapping[str, Any], demonstrator: str, folder: Path) -> Setup:
    """`demonstrator` is "scripted", the folder of a trained run, or module:name. `folder` holds them."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    task = Task.named(task_id, **options)
    run = folder / expanded(demonstrator)
    sources = _module_file(task_id)
    make: Demonstrator
    if demonstrator == "scripted":
        scripted(task)
        make = lambda: None  # noqa: E731
    elif ":" in demonstrator and not run.exists():
        make = _coded(demonstrator, task)
        sources += _module_file(demonstrator)
    else:
        make, file = _trained(run, task)
        sources.append(file)
    content = b"".join(source.read_bytes() for source in sources)
    return Setup(task, make, hashlib.sha256(content).hexdigest()[:16] if sources else "")


def _module_file(name: str) -> list[Path]:
    """The file of the imported module in module:name, if there is one."""
    file = getattr(sys.modules.get(name.rpartition(":")[0]), "__file__", None)
    return [Path(file)] if file else []


def _trained(run: Path, task: Task) -> tuple[Demonstrator, Path]:
    from demoweigh.learn.runs import policy_file
    from demoweigh.learn.storage import read_policy

    if not run.exists():
        raise InputError(
            f'The demonstrator {run} does not exist. Give "scripted", a folder that demoweigh train wrote, '
            "or module:function."
        )
    path = policy_file(run)
    policy, _ = read_policy(path)
    task.refuse_other_sizes(str(path), policy.state_dim, policy.action_dim)
    return lambda: policy, path


def _coded(name: str, task: Task) -> Demonstrator:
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
        actions = np.array([np.ravel(found(state)) for state in states.copy()])
        if actions.shape[1] != task.action_dim:
            raise InputError(
                f"{name} gave {actions.shape[1]} action values, and {task.id} takes {task.action_dim}."
            )
        return actions

    make: Any = found if inspect.isclass(found) else lambda: act
    return make
