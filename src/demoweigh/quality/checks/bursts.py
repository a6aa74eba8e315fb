"""Stretches in which some quantity is far larger than the other episodes ever make it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import ranges
from demoweigh.quality.checks.witnesses import Suspect, Witnesses

PIECES = 12
WORTH_A_LOOK = 0.5
PROBES = 6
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

    @property
    def place(self) -> tuple[int, int, int]:
        return self.episode, self.start, self.stop


def find_bursts(
    signals: Signals,
    traces: Sequence[np.ndarray],
    width: int,
    margin: float | np.ndarray,
    pooled_margin: float,
    suspects: Sequence[Suspect | None],
) -> tuple[list[Burst], np.ndarray]:
    """The bursts in signed [N] `traces`, singly or all together, and each episode's departure.

    A trace's level is the moving mean of log(1 + |trace|) over `width` steps, which one spike or switch
    cannot raise much. Each episode's peak level is compared with the norm of such peaks. `suspects` gives
    the action behind each trace, where other episodes could vouch for it.
    """
    time = signals.time
    margins = np.append(np.broadcast_to(margin, len(traces)), pooled_margin)[:, None]
    few = len(signals.dataset) < norm.FEWEST_EPISODES
    cuts = np.unique(np.append(time.starts, time.spaced(PIECES // len(time.starts)))) if few else time.starts
    summaries = [
        (np.maximum.reduceat(level, cuts), np.median(level[signals.sample[:2000]], keepdims=True))
        for level in _levels(signals, traces, width)
    ]
    pieces, usual = map(np.array, zip(*summaries, strict=True))
    peaks = np.maximum.reduceat(pieces, np.searchsorted(cuts, time.starts), axis=1)
    centre, reach = (
        _norm_of_pieces(pieces, margins, peaks.shape) if few else norm.norm(signals, peaks, margins)
    )
    departures = (peaks - centre) / reach
    overall = norm.strongest(signals, departures)
    overall = norm.at_most_warning(overall) if few else overall
    bursts = []
    for episode in np.flatnonzero(overall >= WORTH_A_LOOK):
        rows = time.of(episode)
        sizes = np.log(1 + np.abs([trace[rows] for trace in traces]))
        sizes = np.vstack([sizes, sizes.mean(axis=0)])
        own = time.smooth(sizes, width, episode)
        excess = own - centre[:, [episode]]
        scaled = excess / reach[:, [episode]] * (overall[episode] / departures[:, episode].max())
        for wide, tight in _extents(own - usual, sizes - usual, scaled, width):
            worst = scaled[:, wide].max(axis=1)
            ratio = float(np.exp(excess[worst.argmax(), wide].max()))
            bursts.append(Burst(int(episode), *tight, norm.leading(worst[:-1]), float(worst.max()), ratio))
    innocent = _innocent(signals, bursts, traces, width > 1, suspects)
    bursts = [burst for burst in bursts if burst not in innocent]
    overall[overall >= WORTH_A_LOOK] = 0
    np.maximum.at(overall, [burst.episode for burst in bursts], [burst.departure for burst in bursts])
    return [burst for burst in bursts if burst.departure >= 1], overall


def _levels(signals: Signals, traces: Sequence[np.ndarray], width: int) -> Iterator[np.ndarray]:
    """Each trace's level in turn, and then their mean."""
    total = np.zeros(len(traces[0]), dtype=np.float32)
    for trace in traces:
        level = signals.time.smooth(np.log(1 + np.abs(trace)), width)
        total += level
        yield level
    yield total / len(traces)


def _norm_of_pieces(
    pieces: np.ndarray, margins: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """With too few episodes for a norm, the worse of a dozen pieces of the recording stand in for them."""
    centre = np.quantile(pieces, 0.8, axis=1, keepdims=True)
    reach = 2 * np.hypot(2 * norm.centre_and_spread(pieces)[1], margins)
    return np.broadcast_to(centre, shape), np.broadcast_to(reach, shape)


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


def _innocent(
    signals: Signals,
    bursts: list[Burst],
    traces: Sequence[np.ndarray],
    signed: bool,
    suspects: Sequence[Suspect | None],
) -> set[Burst]:
    """The bursts that other episodes account for, such as a gait that chatters or the answer to a push."""
    if not bursts or len(signals.dataset) < norm.FEWEST_EPISODES:
        return set()
    others, innocent = Witnesses(signals), set()
    for burst in sorted(bursts, key=lambda burst: -burst.departure)[:MOST_PROBED]:
        trace, suspect = traces[burst.channels[0]], suspects[burst.channels[0]]
        if not signed and not suspect:
            continue
        rows = signals.time.starts[burst.episode] + np.arange(burst.start, burst.stop)
        rows = rows[np.argsort(-np.abs(trace[rows]), kind="stable")[:PROBES]]
        witnesses = others.of(burst.episode, rows)
        if (signed and others.repeat(trace, rows, witnesses)) or (
            suspect and others.vouch_for(suspect, rows, witnesses)
        ):
            innocent.add(burst)
    return innocent
