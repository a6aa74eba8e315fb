"""The largest sets that are read. Sizes are judged as declared, before anything is allocated."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.errors import InputError

MAX_VALUES = 1_000_000_000
MAX_WIDTH = 100_000
MAX_STEPS = 100_000_000
MAX_EPISODES = 2_000_000


def refuse_oversize(path: Path, key: str, shape: Sequence[int], already: int = 0) -> None:
    """`shape` has the steps on its first axis. `already` counts the values that were read before."""
    steps, width = math.prod(shape[:1]), math.prod(shape[1:])
    if steps > MAX_STEPS or width > MAX_WIDTH or already + steps * width > MAX_VALUES:
        raise InputError(
            f"In {path}, {key} has the shape {tuple(shape)}, which takes the set past the limit of "
            f"{MAX_VALUES:,} values, {MAX_STEPS:,} steps or {MAX_WIDTH:,} values a step. "
            "Choose fewer keys, or split the set."
        )


def refuse_overload(path: Path, what: str, values: int) -> None:
    """For what is read in one piece, whatever its shape."""
    if values > MAX_VALUES:
        raise InputError(
            f"In {path}, {what} holds {values:,} values, past the limit of {MAX_VALUES:,}. "
            "Store the set in smaller pieces."
        )


def refuse_crowd(path: Path, episodes: int) -> None:
    if episodes > MAX_EPISODES:
        raise InputError(
            f"{path} divides into {episodes:,} episodes, past the limit of {MAX_EPISODES:,}. "
            "Check what marks its episodes, or split the set."
        )


def loaded(path: Path, key: str, column: Any, already: int = 0) -> np.ndarray:
    """A column's values, if they are within the limits. Eight bytes of padded text count as one."""
    refuse_oversize(path, key, column.shape, already)
    refuse_overload(path, key, math.prod(column.shape) * column.dtype.itemsize // 8)
    return np.asarray(column)
