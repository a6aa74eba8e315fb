"""One demonstration, validated when built."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from demoweigh.errors import InputError

Ending = Literal["terminated", "truncated", "unknown"]


class Footage(Protocol):
    """One camera's frames for one episode. Nothing is read from disk until a method is called."""

    @property
    def video(self) -> tuple[Path, float] | None:
        """The video file and the second at which the episode starts in it; None for stored images."""

    def count(self) -> int:
        """How many frames are really there."""

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        """The frames at ascending `steps`, each uint8 [height, width, channels]."""


@dataclass(frozen=True, eq=False)
class Episode:
    """Row t pairs a state with the action taken from it.

    `states` is [T, state_dim] and `actions` is [T, action_dim], also when actions are discrete.
    `rewards` and `timestamps` (seconds) are [T]. `final_state` follows the last action. Whatever the
    source does not record is None.
    """

    id: str
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray | None = None
    timestamps: np.ndarray | None = None
    final_state: np.ndarray | None = None
    ending: Ending = "unknown"
    success: bool | None = None
    task: str = ""
    cameras: Mapping[str, Footage] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, axes in (("states", 2), ("actions", 2), ("rewards", 1), ("timestamps", 1)):
            values = getattr(self, name)
            if values is None:
                continue
            if values.ndim != axes or values.dtype.kind not in "biuf":
                raise InputError(
                    f"The {name} of episode {self.id} must be numbers with {axes} axes, "
                    f"not {values.dtype} of shape {values.shape}."
                )
            if len(values) != len(self.states):
                raise InputError(
                    f"Episode {self.id} has {len(self.states)} states but {len(values)} {name}. "
                    "Each step needs one of each: check the keys, or record the episode again."
                )
        if len(self.states) == 0:
            raise InputError(f"Episode {self.id} has no steps. Remove it, or record it again.")

    def __len__(self) -> int:
        return len(self.actions)

    def renamed(self, id: str) -> "Episode":
        return replace(self, id=id)
