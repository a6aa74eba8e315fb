"""Frames in memory: an episode's own, and a whole set's as the stacks that a network sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from demoweigh.data.dataset import Dataset

SCREEN = "observations"  # the camera that holds a game's frames


@dataclass(frozen=True, eq=False)
class Frames:
    """Footage of grey frames. `pixels` is uint8 [T + 1, height, width]: the last follows the last action."""

    pixels: np.ndarray

    @property
    def video(self) -> None:
        return None

    def count(self) -> int:
        return len(self.pixels) - 1

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.pixels[step, :, :, None] for step in steps)


class Stacks:
    """Gives rows like a uint8 [N, depth × height × width] array, and holds each frame once.

    A step's row is its own frame after the `depth − 1` before it. Before an episode's start they are black.
    """

    def __init__(self, dataset: Dataset, depth: int, size: int) -> None:
        self._frames = np.zeros((dataset.steps + 1, size), np.uint8)  # the last stays black
        for episode, start in zip(dataset, dataset.offsets, strict=False):
            for row, frame in enumerate(episode.cameras[SCREEN].frames(range(len(episode))), start):
                self._frames[row] = frame.reshape(size)
        rows = np.arange(dataset.steps)[:, None] + np.arange(1 - depth, 1)
        self._rows = np.where(rows >= dataset.offsets[dataset.episode_of_step, None], rows, -1)
        self.shape = dataset.steps, depth * size

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, steps: np.ndarray, axis: Literal[0] = 0) -> np.ndarray:
        rows = self._rows[steps]
        return self._frames[rows].reshape(*rows.shape[:-1], self.shape[1])
