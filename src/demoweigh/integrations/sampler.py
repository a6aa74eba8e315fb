"""A sampler for torch's DataLoader that draws frames in proportion to their weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from demoweigh.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from numpy.typing import ArrayLike


class WeightedFrameSampler:
    """Yields data set index i in proportion to `weights[i]`, among `indices` where those are given.

    An epoch has as many draws as there are frames, and each frame comes up its expected number of times,
    rounded up or down; equal weights give a plain shuffle. The order depends only on `seed` and the epoch,
    and every pass moves to the next epoch. Each of `world_size` processes gets its own share of the same
    order. Leave `rank` and `world_size` alone under accelerate, which does the sharing itself.
    """

    def __init__(
        self,
        weights: ArrayLike,
        indices: ArrayLike | None = None,
        *,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        values = np.asarray(weights, dtype=np.float64)
        if values.ndim != 1 or not np.isfinite(values).all() or (values < 0).any():
            raise InputError("A sampler needs one weight for each frame, finite and not negative.")
        if seed < 0 or not 0 <= rank < world_size:
            raise InputError(
                f"The seed ({seed}) must not be negative, and the rank ({rank}) must be from 0 to one "
                f"less than world_size ({world_size})."
            )
        self.indices = np.arange(len(values)) if indices is None else np.asarray(indices, dtype=np.int64)
        if ((self.indices < 0) | (self.indices >= len(values))).any():
            raise InputError(f"The frames to draw from must be numbered from 0 to {len(values) - 1}.")
        self.weights = values[self.indices]
        if not self.weights.any():
            raise InputError("No frame that is left to train on has a weight above 0. Select other episodes.")
        self.seed, self.rank, self.world_size = seed, rank, world_size
        self._epoch = self._start = 0

    def __len__(self) -> int:
        return -(-len(self.indices) // self.world_size)

    def __iter__(self) -> Iterator[int]:
        epoch, start = self._epoch, self._start
        self._epoch, self._start = epoch + 1, 0
        yield from map(int, self._order(epoch)[self.rank :: self.world_size][start:])

    def _order(self, epoch: int) -> np.ndarray:
        """Systematic resampling: evenly spaced points on the running total of the shuffled weights."""
        rng = np.random.default_rng([self.seed, epoch])
        draws = len(self) * self.world_size
        drawable = rng.permutation(np.flatnonzero(self.weights))
        edges = np.cumsum(self.weights[drawable] / self.weights.max())
        points = (rng.random() + np.arange(draws)) * (edges[-1] / draws)
        return rng.permutation(self.indices[drawable[np.searchsorted(edges[:-1], points, side="right")]])

    def set_epoch(self, epoch: int) -> None:
        """Make `epoch` the next pass. A resumed position within that epoch is kept."""
        if epoch != self._epoch:
            self._epoch, self._start = epoch, 0

    def resume_after(self, frames: int) -> None:
        """Continue an earlier run in which this rank's training loop used up `frames` frames."""
        self._epoch, self._start = divmod(frames, len(self))

    def state_dict(self) -> dict[str, int]:
        """Where the next pass begins, under the names that lerobot's own sampler uses."""
        return {"epoch": self._epoch, "start_index": self._start}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self._epoch, self._start = state["epoch"], state["start_index"]

    def __repr__(self) -> str:
        relative = self.weights / self.weights.max()
        effective = relative.sum() ** 2 / np.square(relative).sum()
        return (
            f"<WeightedFrameSampler: {len(self.indices)} frames, {(self.weights == 0).sum()} never drawn, "
            f"effective sample size {effective:.0f}>"
        )
