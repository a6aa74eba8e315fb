"""Operations along time on flat [..., N] arrays, which never reach from one episode into the next."""

from functools import cached_property

import numpy as np

from demoweigh.data.dataset import Dataset

Index = int | np.integer


class Timeline:
    """Where each of a set's N steps stands in its episode, and how steps relate to seconds."""

    def __init__(self, dataset: Dataset) -> None:
        self.lengths = dataset.lengths
        self.starts = dataset.offsets[:-1]
        self.stops = dataset.offsets[1:]
        self.episode = dataset.episode_of_step
        self.rows = np.arange(dataset.steps)
        self.position = self.rows - self.starts[self.episode]
        self.remaining = self.stops[self.episode] - 1 - self.rows
        self.fps = dataset.fps if dataset.fps and 0 < dataset.fps < np.inf else None
        self._timestamps = [episode.timestamps for episode in dataset]
        self._windows: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    @cached_property
    def rate(self) -> float:
        """Steps a second, for sizing windows. Where it is unknown, an episode is taken to last 12 s."""
        return max(self.fps, 10.0) if self.fps else float(np.clip(np.median(self.lengths) / 12, 10, 30))

    @cached_property
    def timed(self) -> np.ndarray:
        """[N]: whether the source says how long after the step before it each step came."""
        return np.array([stamps is not None for stamps in self._timestamps])[self.episode] & (
            self.position > 0
        )

    @cached_property
    def intervals(self) -> np.ndarray:
        """[N]: seconds since the step before; 0 where that is unknown or the clock did not advance."""
        pairs = zip(self._timestamps, self.lengths, strict=True)
        clock = np.concatenate(
            [np.zeros(n) if stamps is None else stamps for stamps, n in pairs], dtype=float
        )
        with np.errstate(invalid="ignore", over="ignore"):
            intervals = self.change(clock)
        return np.where((intervals > 0) & (intervals < 1e30), intervals, 0)

    @cached_property
    def usual_interval(self) -> float:
        return float(np.median(self.intervals[self.intervals > 0])) if self.intervals.any() else 1.0

    @cached_property
    def log_pace(self) -> np.ndarray:
        """[N]: the logarithm of each interval over the usual one; 0 where there is no interval."""
        return np.log(np.where(self.intervals > 0, self.intervals, self.usual_interval)) - np.log(
            self.usual_interval
        )

    def steps(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate))

    def duration(self, steps: float) -> str:
        if self.fps:
            return f"{steps / self.fps:.{1 if steps >= self.fps else 2}f} s"
        return f"{steps:.0f} step{'' if round(steps) == 1 else 's'}"

    def of(self, episode: Index) -> slice:
        return slice(self.starts[episode], self.stops[episode])

    def shifted(self, steps: int) -> np.ndarray:
        """[N]: the row that many steps later, held at the ends of the episode."""
        return self.rows + np.clip(steps, -self.position, self.remaining)

    def change(self, values: np.ndarray) -> np.ndarray:
        """The change since the step before; 0 at the start of an episode."""
        change = np.empty_like(values)
        np.subtract(values[..., 1:], values[..., :-1], out=change[..., 1:])
        change[..., self.starts] = 0
        return change

    def smooth(self, values: np.ndarray, width: int, episode: Index | None = None) -> np.ndarray:
        """The moving mean over all steps, or one episode's. At the ends the window stops sliding."""
        if width == 1:
            return values
        if width not in self._windows:
            size = np.minimum(width, self.lengths)[self.episode]
            low = self.rows - np.clip(width // 2, size - 1 - self.remaining, self.position)
            self._windows[width] = low, low + size, (1 / size).astype(np.float32)
        low, high, share = self._windows[width]
        if episode is not None:
            rows = self.of(episode)
            low, high, share = low[rows] - rows.start, high[rows] - rows.start, share[rows]
        total = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        np.cumsum(values, axis=-1, dtype=np.float64, out=total[..., 1:])
        return (total.take(high, axis=-1) - total.take(low, axis=-1)).astype(np.float32) * share

    def peak(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def trough(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.starts, axis=-1)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1, dtype=int if values.dtype == bool else None)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.lengths

    def median(self, values: np.ndarray, samples: int = 41) -> np.ndarray:
        """Each episode's median, from evenly spaced steps."""
        return np.median(values[..., self.spaced(samples)], axis=-1)

    def spaced(self, samples: int) -> np.ndarray:
        """[E, samples]: rows spread evenly over each episode."""
        share = (np.arange(samples) + 0.5) / samples
        return self.starts[:, None] + (self.lengths[:, None] * share).astype(int)

    def runs(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each unbroken run of True, and the row after its last."""
        first = mask & ((self.position == 0) | ~np.roll(mask, 1))
        last = mask & ((self.remaining == 0) | ~np.roll(mask, -1))
        return np.flatnonzero(first), np.flatnonzero(last) + 1


def ranges(mask: np.ndarray, gap: int = 0) -> list[tuple[int, int]]:
    """The half-open runs of True in one episode, joined across gaps of up to `gap` steps."""
    steps = np.flatnonzero(mask)
    pieces = np.split(steps, np.flatnonzero(np.diff(steps) > gap + 1) + 1)
    return [(int(piece[0]), int(piece[-1]) + 1) for piece in pieces if len(piece)]
