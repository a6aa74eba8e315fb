"""Arrays of the shape [episodes, steps, ...], as flat rows."""

from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.errors import InputError
from demoweigh.formats.keys import Columns, choose_keys, find_roles
from demoweigh.formats.limits import loaded, refuse_crowd, refuse_oversize
from demoweigh.formats.options import ReadOptions

STORED_LENGTHS = ("traj_lengths", "episode_lengths", "lengths", "episode_lens", "ep_lengths", "ep_lens")
_FEWEST_STEPS = 5  # a shorter second axis is one of arms, agents or coordinates


def unstacked(path: Path, columns: Columns, options: ReadOptions, filmed: bool = False) -> Columns | None:
    """Flat columns and the episodes' lengths, without any padding. None if the columns are flat already."""
    if any(key.endswith("episode_ends") for key in columns):
        return None
    keys = choose_keys(path, columns, options, filmed)
    action, states = columns[keys.action[0]], [columns[key].shape for key in keys.state]
    if len(action.shape) < (3 if action.dtype.kind == "f" else 2) or action.shape[1] < _FEWEST_STEPS:
        return None
    count, steps = action.shape[:2]
    fitting = ((count, steps), (count, steps + 1))
    by_row = keys.roles.keys() - {"success", "task", "episode", "reward"}  # those may be for an episode
    if by_row or not states or not all(len(shape) > 2 and shape[:2] in fitting for shape in states):
        return None
    refuse_crowd(path, count)
    stored = next((key for key in STORED_LENGTHS if key in columns), None)
    lengths = np.full(count, steps) if stored is None else loaded(path, stored, columns[stored]).reshape(-1)
    if len(lengths) != count and lengths.sum() == count:
        return None
    if len(lengths) != count or lengths.max(initial=0) > steps:
        raise InputError(
            f"In {path}, {stored} must give {count} lengths of at most {steps}. Export it again."
        )
    flat = {
        key: _Rows(path, key, column, lengths.astype(int)) if column.shape[:2] in fitting else column
        for key, column in columns.items()
        if key not in STORED_LENGTHS and key != find_roles(columns).get("episode")
    }
    return flat | {"episode_lengths": lengths}


class _Rows:
    """The first `lengths` steps of each episode, one episode after another, read only when used."""

    def __init__(self, path: Path, key: str, column: Any, lengths: np.ndarray) -> None:
        self.path, self.key, self.column, self.lengths = path, key, column, lengths
        self.shape, self.dtype = (int(lengths.sum()), *column.shape[2:]), column.dtype

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        refuse_oversize(self.path, self.key, (self.column.shape[0] * self.column.shape[1], *self.shape[1:]))
        return np.asarray(self.column)[np.arange(self.column.shape[1]) < self.lengths[:, None]]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.asarray(self)[rows]
