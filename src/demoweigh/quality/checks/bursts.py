"""Stretches in which some quantity is far larger than the other episodes ever make it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import ranges

PIECES = 12


@dataclass(frozen=True, eq=False)
class Burst:
    """`channels` are those most affected, worst first; `ratio` compares with an ordinary episode's peak."""

    episode: int
    start: int
    stop: int
    channels: np.ndarray
    departure: float
    ratio: float


def level(signals: Signals, size: np.ndarray, floor: float, width: int) -> np.ndarray:
    """[N]: the moving mean of log(1 + size / floor), which one spike or switch cannot raise much."""
    logarithm = np.log(1 + size / np.float32(floor))
    return signals.time.smooth(logarithm, width).astype(np.float32) if width > 1 else logarithm


def find_bursts(
    signals: Signals, levels: Sequence[np.ndarray], margins: np.ndarray, width: int, pooled_margin: float
) -> tuple[list[Burst], np.ndarray]:
    """Bursts in [N] `levels`, one channel at a time and in all together, and each episode's departure."""
    pooled = sum(levels[1:], start=levels[0]) / len(levels)
    levels, margins = [*levels, pooled], np.append(margins, pooled_margin)
    peaks = np.array([signals.time.peak(values) for values in levels])
    centre, reach = _norm_of_peaks(signals, levels, peaks, margins[:, None])
    departures = (peaks - centre) / reach
    overall = norm.strongest(signals, departures)
    usual = np.array([np.median(values[signals.sample[:2000]]) for values in levels])
    bursts = []
    for episode in np.flatnonzero(overall >= 1):
        own = np.array([values[signals.time.of(episode)] for values in levels])
        excess = own - centre[:, [episode]]
        scaled = excess / reach[:, [episode]] * (overall[episode] / departures[:, episode].max())
        for start, stop in _extents(own - usual[:, None], scaled, width):
            worst = scaled[:, start:stop].max(axis=1)
            channels = norm.leading(worst[:-1])
            ratio = np.exp(excess[worst.argmax(), start:stop].max())
            bursts.append(Burst(int(episode), start, stop, channels, max(worst.max(), 1), float(ratio)))
    return bursts, overall


def _norm_of_peaks(
    signals: Signals, levels: Sequence[np.ndarray], peaks: np.ndarray, margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With too few episodes for a norm, the rougher of a dozen pieces of the recording stand in for them."""
    time = signals.time
    if len(signals.dataset) >= norm.FEWEST_EPISODES:
        return norm.norm(signals, peaks, margins)
    cuts = np.unique(np.append(time.starts, time.spaced(PIECES // len(time.starts))))
    pieces = np.array([np.maximum.reduceat(values, cuts) for values in levels])
    centre = np.quantile(pieces, 0.75, axis=1, keepdims=True)
    reach = 1.5 * np.hypot(2 * norm.centre_and_spread(pieces)[1], margins)
    return np.broadcast_to(centre, peaks.shape), np.broadcast_to(reach, peaks.shape)


def _extents(raised: np.ndarray, departures: np.ndarray, width: int) -> Iterator[tuple[int, int]]:
    """Ranges that pass the threshold, out to half the peak's height, where a moving mean has its edges."""
    alarming = departures >= min(1.0, departures.max())
    high = (raised >= raised.max(axis=1, keepdims=True) / 2) | alarming
    for start, stop in ranges(high[alarming.any(axis=1)].any(axis=0), gap=max(width, 3)):
        if alarming[:, start:stop].any():
            yield start, stop
