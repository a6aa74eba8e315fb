"""Stretches in which some quantity is far larger than the other episodes ever make it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import ranges

PIECES = 12
WORTH_A_LOOK = 0.5
PROBES = 6
NEIGHBOURS = 5
MOST_PROBED = 1500


@dataclass(frozen=True, eq=False)
class Burst:
    """`channels` are those most affected, worst first; `ratio` compares with an ordinary episode's peak."""

    episode: int
    start: int
    stop: int
    channels: np.ndarray
    departure: float
    ratio: float


def find_bursts(
    signals: Signals,
    traces: Sequence[np.ndarray],
    width: int,
    margin: float | np.ndarray,
    pooled_margin: float,
) -> tuple[list[Burst], np.ndarray]:
    """The bursts in signed [N] `traces`, singly or all together, and each episode's departure.

    A trace's level is the moving mean of log(1 + |trace|) over `width` steps, which one spike or switch
    cannot raise much. Each episode's peak level is compared with the norm of such peaks.
    """
    time = signals.time
    levels = [time.smooth(np.log(1 + np.abs(trace)), width).astype(np.float32) for trace in traces]
    levels.append(sum(levels[1:], start=levels[0]) / len(levels))
    margins = np.append(np.broadcast_to(margin, len(traces)), pooled_margin)[:, None]
    peaks = np.array([time.peak(level) for level in levels])
    centre, reach = _norm_of_peaks(signals, levels, peaks, margins)
    departures = (peaks - centre) / reach
    overall = norm.strongest(signals, departures)
    if len(overall) < norm.FEWEST_EPISODES:
        overall = norm.at_most_warning(overall)
    usual = np.array([np.median(level[signals.sample[:2000]]) for level in levels])[:, None]
    bursts = []
    for episode in np.flatnonzero(overall >= WORTH_A_LOOK):
        rows = time.of(episode)
        own = np.array([level[rows] for level in levels])
        sizes = np.log(1 + np.abs([trace[rows] for trace in traces]))
        sizes = np.vstack([sizes, sizes.mean(axis=0)])
        excess = own - centre[:, [episode]]
        scaled = excess / reach[:, [episode]] * (overall[episode] / departures[:, episode].max())
        for wide, tight in _extents(own - usual, sizes - usual, scaled, width):
            worst = scaled[:, wide].max(axis=1)
            ratio = float(np.exp(excess[worst.argmax(), wide].max()))
            bursts.append(Burst(int(episode), *tight, norm.leading(worst[:-1]), float(worst.max()), ratio))
    if width > 1:
        bursts = _unrepeated(signals, traces, bursts)
    overall[overall >= WORTH_A_LOOK] = 0
    np.maximum.at(overall, [burst.episode for burst in bursts], [burst.departure for burst in bursts])
    return [burst for burst in bursts if burst.departure >= 1], overall


def _norm_of_peaks(
    signals: Signals, levels: Sequence[np.ndarray], peaks: np.ndarray, margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With too few episodes for a norm, the worse of a dozen pieces of the recording stand in for them."""
    time = signals.time
    if len(signals.dataset) >= norm.FEWEST_EPISODES:
        return norm.norm(signals, peaks, margins)
    cuts = np.unique(np.append(time.starts, time.spaced(PIECES // len(time.starts))))
    pieces = np.array([np.maximum.reduceat(level, cuts) for level in levels])
    centre = np.quantile(pieces, 0.8, axis=1, keepdims=True)
    reach = 2 * np.hypot(2 * norm.centre_and_spread(pieces)[1], margins)
    return np.broadcast_to(centre, peaks.shape), np.broadcast_to(reach, peaks.shape)


def _extents(
    levels: np.ndarray, sizes: np.ndarray, departures: np.ndarray, width: int
) -> Iterator[tuple[slice, tuple[int, int]]]:
    """Each range that passes the threshold, out to half its height, and that range less its quiet ends.

    `levels` and the unsmoothed `sizes` are measured from their usual values. All are [C, T].
    """
    alarming = departures >= min(1.0, departures.max())
    leading = alarming.any(axis=1)
    half = levels.max(axis=1, keepdims=True) / 2
    loud = (sizes >= half)[leading].any(axis=0)
    for start, stop in ranges(((levels >= half) | alarming)[leading].any(axis=0), gap=max(width, 3)):
        if alarming[:, start:stop].any():
            steps = start + np.flatnonzero(loud[start:stop])
            yield slice(start, stop), (int(steps[0]), int(steps[-1]) + 1) if len(steps) else (start, stop)


def _unrepeated(signals: Signals, traces: Sequence[np.ndarray], bursts: list[Burst]) -> list[Burst]:
    """Without the bursts that other episodes repeat, sign for sign, when they pass through the same states.

    Those belong to the physics or to a way of doing the task, such as a gait that chatters.
    """
    time, sample, states = signals.time, signals.sample, signals.states.values
    if not bursts or len(sample) <= NEIGHBOURS:
        return bursts
    points, owners = states[:, sample], time.episode[sample]
    squares = np.square(points).sum(axis=0) / 2
    bursts = sorted(bursts, key=lambda burst: -burst.departure)
    repeated = set()
    for burst in bursts[:MOST_PROBED]:
        trace = traces[burst.channels[0]]
        rows = time.starts[burst.episode] + np.arange(burst.start, burst.stop)
        rows = rows[np.argsort(-np.abs(trace[rows]), kind="stable")[:PROBES]]
        distance = np.where(owners == burst.episode, np.inf, squares) - states[:, rows].T @ points
        nearest = np.argpartition(distance, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        echo = np.median(trace[sample[nearest]] * (owners[nearest] != burst.episode), axis=1)
        if np.mean(echo * trace[rows] > 0.25 * np.square(trace[rows])) >= 0.5:
            repeated.add(burst)
    return sorted((b for b in bursts if b not in repeated), key=lambda burst: (burst.episode, burst.start))
