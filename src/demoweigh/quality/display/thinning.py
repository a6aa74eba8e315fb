"""Signals reduced to a bounded number of points, in a way that loses no spike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FEWEST_POINTS = 16
MOST_POINTS = 1600
MISSING = 255  # the other 255 levels of a byte span an episode's own range


def share_points(lengths: np.ndarray, favoured: np.ndarray, budget: int) -> np.ndarray:
    """[E]: how many points each episode gets, about `budget` in all.

    The episodes at the positions `favoured` are served in that order from up to half of it, and the rest
    share alike. An episode gets a point for every step, or else an even number.
    """
    full = np.minimum(lengths, MOST_POINTS)
    if full.sum() <= budget:
        return full
    served = favoured[np.cumsum(full[favoured]) <= budget / 2]
    share = (budget - full[served].sum()) // (len(lengths) - len(served))
    points = np.minimum(full, max(FEWEST_POINTS, share - share % 2))
    points[served] = full[served]
    return points


@dataclass(frozen=True, eq=False)
class Thinning:
    """An episode with fewer `points` than `lengths` is cut into equal runs and keeps their extremes."""

    lengths: np.ndarray
    points: np.ndarray

    def levels(self, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A flat signal [N] as a byte for each point, and the range [E, 2] that each episode's bytes span."""
        values = self._thinned(finite_or_nan(signal))
        starts = np.cumsum(self.points) - self.points
        ranges = np.nan_to_num(np.column_stack([f.reduceat(values, starts) for f in (np.fmin, np.fmax)]))
        low, span = (np.repeat(v, self.points) for v in (ranges[:, 0], np.ptp(ranges, axis=1)))
        levels = np.rint((values - low) / np.where(span > 0, span, 1) * (MISSING - 1))
        return np.where(np.isnan(levels), MISSING, levels).astype(np.uint8), ranges

    def _thinned(self, signal: np.ndarray) -> np.ndarray:
        if self.points.sum() == len(signal):
            return signal
        starts, paired = self._runs
        low, high = np.minimum.reduceat(signal, starts), np.maximum.reduceat(signal, starts)
        rising = signal[starts] <= signal[np.append(starts[1:], len(signal)) - 1]
        pairs = np.column_stack([np.where(rising, low, high), np.where(rising, high, low)])
        return pairs[np.column_stack([np.ones_like(paired), paired])]

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of every run, and whether it gives two points or is a single step."""
        thinned = self.points < self.lengths
        runs = np.where(thinned, self.points // 2, self.lengths)
        episode = np.repeat(np.arange(len(runs)), runs)
        number = np.arange(len(episode)) - (np.cumsum(runs) - runs)[episode]
        first_row = (np.cumsum(self.lengths) - self.lengths)[episode]
        return first_row + number * self.lengths[episode] // runs[episode], thinned[episode]


def finite_or_nan(values: np.ndarray) -> np.ndarray:
    """float32, with NaN for whatever is too large to be drawn."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    single[~(np.abs(single) < 1e37)] = np.nan
    return single
