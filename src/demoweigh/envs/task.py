"""A Gymnasium task, named by its id and described by its spaces."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from demoweigh.data.dataset import Dataset
from demoweigh.envs import atari
from demoweigh.errors import InputError, import_extra


@dataclass(frozen=True, eq=False)
class Task:
    """`id` is what the user typed: `Hopper-v4`, or `module:Id` for a task that `module` registers.

    The state of an Atari game is its stacked frames, flattened, and its `kwargs` hold every option.
    """

    id: str
    kwargs: Mapping[str, Any]
    spec: EnvSpec
    state_dim: int
    action_space: gym.spaces.Box | gym.spaces.Discrete

    @classmethod
    def named(cls, id: str, **kwargs: Any) -> "Task":
        spec = _registered(id)
        if atari.is_game(spec):
            options = atari.options_of(spec, kwargs)
            choices: Any = atari.make_games(spec, options, 1, 1).single_action_space
            return cls(id, options, spec, atari.PIXELS, choices)
        if _runs_in_envpool(spec, kwargs):
            pool = import_extra("envpool", "mujoco").make_spec(spec.id)
            observations, actions = pool.gymnasium_observation_space, pool.gymnasium_action_space
        elif spec.entry_point is None:
            with _making(spec):
                envs = gym.make_vec(spec.id, 1, **kwargs)
            observations, actions = envs.single_observation_space, envs.single_action_space
            envs.close()
        else:
            with make_single(spec, kwargs) as env:
                observations, actions = env.observation_space, env.action_space
        if not observations.is_np_flattenable or len(observations.shape or ()) > 2:
            raise InputError(
                f"{id} observes {observations}. Only vectors and Atari's screens can be learned from."
            )
        if not isinstance(actions, gym.spaces.Box | gym.spaces.Discrete):
            raise InputError(f"{id} acts in {actions}. Wrap it so that its actions are a Box or Discrete.")
        return cls(id, kwargs, spec, gym.spaces.flatdim(observations), actions)

    @property
    def in_envpool(self) -> bool:
        return _runs_in_envpool(self.spec, self.kwargs)

    @property
    def is_game(self) -> bool:
        return atari.is_game(self.spec)

    @property
    def discrete(self) -> bool:
        return isinstance(self.action_space, gym.spaces.Discrete)

    @property
    def action_dim(self) -> int:
        return int(np.prod(self.action_space.shape or ()))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest action, each [action_dim]; inclusive, and infinite where unbounded."""
        space = self.action_space
        if isinstance(space, gym.spaces.Discrete):
            return np.array([space.start]), np.array([space.start + space.n - 1])
        return space.low.reshape(-1), space.high.reshape(-1)

    def clip(self, actions: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(actions, self.bounds[0]), self.bounds[1])

    def refuse_other_sizes(self, what: str, state_dim: int, action_dim: int) -> None:
        if (state_dim, action_dim) != (self.state_dim, self.action_dim):
            raise InputError(
                f"{what} has {state_dim} state and {action_dim} action values a step, and {self.id} has "
                f"{self.state_dim} and {self.action_dim}. Name the task and version that it was made in "
                "with --env."
            )

    def refuse_misfit(self, demonstrations: Dataset, actions: np.ndarray) -> None:
        """Refuse demonstrations that cannot have come from this task. `actions` are those to be used."""
        name = demonstrations.name
        if self.is_game:
            atari.refuse_other_recording(demonstrations, self.spec, self.kwargs)
        else:
            self.refuse_other_sizes(name, demonstrations.state_dim, demonstrations.action_dim)
            self._refuse_other_version(demonstrations)
        if self.discrete and (self.clip(np.round(actions)) != actions).any():
            raise InputError(
                f"{self.id} takes whole-number actions from {self.bounds[0][0]} to {self.bounds[1][0]}, and "
                f"{name} has others, from {actions.min():g} to {actions.max():g}. Check --env."
            )
        if demonstrations.discrete and not self.discrete:
            raise InputError(f"{name} has discrete actions and {self.id} continuous ones. Check --env.")

    def _refuse_other_version(self, demonstrations: Dataset) -> None:
        """Equal widths can hide other physics: Walker2d-v5 has twice the foot friction of v4."""
        recorded = gym.registry.get(str(demonstrations.env.get("id")).rpartition(":")[2])
        # Gymnasium registers the versions that it has dropped with a function that only raises an error.
        if not recorded or not isinstance(recorded.entry_point, str):
            return
        if recorded.name == self.spec.name and recorded.version != self.spec.version:
            raise InputError(
                f"{demonstrations.name} was recorded in {recorded.id}, which is not the same task as "
                f"{self.id}. Pass --env {recorded.id}."
            )


def make_single(spec: EnvSpec, kwargs: Mapping[str, Any]) -> gym.Env:
    with _making(spec):
        return gym.make(spec.id, disable_env_checker=True, **kwargs)


@contextmanager
def _making(spec: EnvSpec) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*out of date")
            yield
    except (gym.error.Error, ImportError, TypeError) as error:
        raise InputError(f"Gymnasium could not make {spec.id}: {error}") from error


def _runs_in_envpool(spec: EnvSpec, kwargs: Mapping[str, Any]) -> bool:
    """envpool runs Gymnasium's own MuJoCo tasks, unless they were given options, which it names otherwise."""
    stock = str(spec.entry_point).startswith("gymnasium.envs.mujoco.") and spec.namespace is None
    return stock and not kwargs and spec.id in import_extra("envpool", "mujoco").list_all_envs()


def _registered(id: str) -> EnvSpec:
    module, _, name = id.rpartition(":")
    if module:
        _import_users(module)
    if atari.names_a_game(name):
        atari.import_ale()
    if name not in gym.registry:
        close = difflib.get_close_matches(name, gym.registry, n=4)
        raise InputError(
            f"No task is registered as {name}. "
            + (f"Close names: {', '.join(close)}. " if close else "")
            + "For a task of your own, pass --env module:Id, where importing the module registers Id."
        )
    return gym.registry[name]


def _import_users(module: str) -> None:
    """Import `module`, looking in the current folder too, as `python -m` would."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        importlib.import_module(module)
    except (ImportError, TypeError) as error:
        raise InputError(
            f"The task's module {module} could not be imported ({error}). Install it, or run from its folder."
        ) from error
