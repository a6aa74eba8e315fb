"""Atari games in ale-py's vector environment, with every preprocessing option stated."""

import csv
from collections.abc import Mapping
from importlib import resources
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from demoweigh.data.dataset import Dataset
from demoweigh.data.frames import SCREEN
from demoweigh.errors import InputError, import_extra

SIDE, DEPTH = 84, 4
FRAME = SIDE * SIDE
PIXELS = DEPTH * FRAME

# The networks need these frames. Episodes are whole games, and rewards are the game's own points.
FIXED = {
    "img_height": SIDE,
    "img_width": SIDE,
    "grayscale": True,
    "stack_num": DEPTH,
    "continuous": False,
    "episodic_life": False,
    "life_loss_info": False,
    "reward_clipping": False,
}
ADJUSTABLE = {
    "frameskip": 4,
    "maxpool": True,
    "noop_max": 30,
    "use_fire_reset": True,
    "full_action_space": False,
    "max_num_frames_per_episode": 108_000,
}
STICKY = "repeat_action_probability"
_RANGES = {"frameskip": (1, 60), "noop_max": (0, 1000), "max_num_frames_per_episode": (200, 400_000)}


def import_ale() -> ModuleType:
    """Importing ale-py registers its games."""
    ale = import_extra("ale_py", "atari")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    return ale


def names_a_game(name: str) -> bool:
    return name.startswith("ALE/") or "NoFrameskip-v" in name


def is_game(spec: EnvSpec) -> bool:
    return str(spec.entry_point).startswith("ale_py.")


def options_of(spec: EnvSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    """All the options of a game. Its id decides only how sticky the actions are."""
    defaults = ADJUSTABLE | {STICKY: float(spec.kwargs[STICKY])}
    for name, value in given.items():
        if name not in defaults:
            if name not in FIXED or value != FIXED[name]:
                raise InputError(f"{spec.id} cannot take {name}={value}. Choose from {', '.join(defaults)}.")
            continue
        kind, (low, high) = type(defaults[name]), _RANGES.get(name, (0, 1))
        if not isinstance(value, int | float) or not low <= value <= high or kind(value) != value:
            wanted = {bool: "true or false", int: f"a whole number from {low} to {high:,}"}
            raise InputError(f"{name} must be {wanted.get(kind, 'from 0 to 1')}, not {value}.")
    return {name: type(value)(given.get(name, value)) for name, value in (FIXED | defaults).items()}


def make_games(spec: EnvSpec, options: Mapping[str, Any], copies: int, threads: int) -> VectorEnv:
    """The first stack of an episode is three black frames and one of the game."""
    return import_ale().AtariVectorEnv(
        spec.kwargs["game"], copies, num_threads=threads, autoreset_mode="NextStep", **options
    )


def frame_rate(options: Mapping[str, Any]) -> float:
    return 60 / options["frameskip"]


def newest_frames(states: np.ndarray) -> np.ndarray:
    """[copies, SIDE, SIDE], from [copies, PIXELS] stacks."""
    return states[:, -FRAME:].reshape(-1, SIDE, SIDE)


def score_rows(spec: EnvSpec) -> tuple[int, int]:
    """The rows of a frame, half-open, where the game shows its score; (0, 0) if it shows none."""
    table = resources.files(__package__).joinpath("atari_scores.csv").read_text().splitlines()
    rows = {game: (int(top), int(bottom)) for game, top, bottom in csv.reader(table[1:])}
    return rows.get(spec.kwargs["game"], (0, 0))


def refuse_other_recording(demonstrations: Dataset, spec: EnvSpec, options: Mapping[str, Any]) -> None:
    """A discriminator would tell frames that were prepared otherwise from live ones, whatever the play."""
    name, recorded = demonstrations.name, demonstrations.env.get("kwargs") or {}
    if not set(options) <= set(recorded) or not all(SCREEN in e.cameras for e in demonstrations):
        raise InputError(
            f"{name} does not hold frames with one record of how they were prepared, which {spec.id} needs. "
            "Use sets that demoweigh collect recorded, all in the same game and with the same options."
        )
    if (game := _game(str(demonstrations.env.get("id")))) != _game(spec.id):
        raise InputError(f"{name} was recorded in {game}, not in {_game(spec.id)}. Check --env.")
    if changed := [key for key in options if recorded[key] != options[key]]:
        theirs, ours = (", ".join(f"{key}={side[key]}" for key in changed) for side in (recorded, options))
        raise InputError(
            f"{name} was recorded with {theirs}, and this task has {ours}. "
            "Pass the recorded values with --env-option, or record the set again."
        )
    for episode in demonstrations:
        footage = episode.cameras[SCREEN]
        if footage.count() < len(episode) or next(footage.frames([0])).shape != (SIDE, SIDE, 1):
            raise InputError(
                f"Episode {episode.id} of {name} lacks a grey {SIDE} × {SIDE} frame for each of its steps. "
                "Record it again with demoweigh collect."
            )


def _game(id: str) -> str:
    return id.rpartition("/")[2].rpartition("-v")[0].removesuffix("NoFrameskip")
