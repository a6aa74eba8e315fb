"""Tremor, which is roughness that lasts, and jumps, which are over in a step."""

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.bursts import find_bursts
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Channels, Signals

TREMOR_SECONDS = 0.8
FINEST_TREMOR = 0.004  # of a channel's standard deviation, like the three below
SMALLEST_USE = 0.05
SMALLEST_JUMP = 0.15
STALE_FIRST_STATE = 1.0
TREMOR_MARGIN = 0.7  # of the logarithm, like the two below
POOLED_TREMOR_MARGIN = 0.5
JUMP_MARGIN = 1.0


def _watched(signals: Signals) -> list[Channels]:
    """Without other episodes to show what the scene normally does, only the robot's own states are judged."""
    few = len(signals.dataset) < norm.FEWEST_EPISODES
    states = signals.states.only(signals.driven) if few else signals.states
    return [channels for channels in (signals.actions, states) if channels.names]


def tremor(signals: Signals) -> Outcome:
    """Shaking in the actions, or in the states alone, where it may be a disturbance that was handled well."""
    width = signals.time.steps(TREMOR_SECONDS)
    findings, departures = [], []
    for channels in _watched(signals):
        traces = [_bend(signals, values, width) for values in channels.values]
        bursts, departure = find_bursts(signals, traces, width, TREMOR_MARGIN, POOLED_TREMOR_MARGIN)
        in_actions = channels is signals.actions
        departures.append(departure if in_actions else norm.at_most_warning(departure))
        findings += [
            signals.finding(
                "tremor",
                f"Shaking in {channels.describe(burst.channels)} for "
                f"{signals.time.duration(burst.stop - burst.start)}, {burst.ratio:.1f} times as rough "
                "as the roughest part of an ordinary episode.",
                "Leave these steps out of training, and check the input device, the gains and the sensors.",
                norm.severity(burst.departure) if in_actions else "warning",
                burst.episode,
                burst.start,
                burst.stop,
            )
            for burst in bursts
        ]
    return findings, np.max(departures, axis=0)


def _bend(signals: Signals, values: np.ndarray, width: int) -> np.ndarray:
    """The second difference over its usual size. An episode that uses a joint more may bend it more."""
    time = signals.time
    bend = time.change(time.change(values))
    bend[time.position < 2] = 0
    bend = np.roll(bend, -1)
    floor = max(FINEST_TREMOR, 0.5 * np.abs(bend[signals.sample]).mean())
    course = time.smooth(values, width)
    use = time.peak(course) - time.trough(course)
    allowance = floor * np.maximum(use / (1.5 * np.median(use) + SMALLEST_USE), 1)
    return bend / np.repeat(allowance.astype(np.float32), time.lengths)


def jump(signals: Signals) -> Outcome:
    time = signals.time
    before, after = time.shifted(-2), time.shifted(2)
    findings, departures = _stale_first_states(signals), []
    for channels in _watched(signals):
        graded = channels.graded(signals.sample)
        if not len(graded):
            continue
        traces = []
        for channel in graded:
            size = np.abs(time.change(channels.values[channel]))
            sudden = np.maximum(size - 2 * np.maximum(size.take(before), size.take(after)), 0)
            if channels is not signals.actions:
                sudden[time.position == 1] = 0
            traces.append(sudden / SMALLEST_JUMP)
        # Where a fifth of the episodes jump as far, it belongs to the task, as a contact does.
        peaks = np.log1p([time.peak(trace) for trace in traces])
        median, common = np.quantile(peaks, [0.5, 0.8], axis=1, method="lower")
        bursts, departure = find_bursts(signals, traces, 1, JUMP_MARGIN + 2 * (common - median), JUMP_MARGIN)
        departures.append(departure)
        findings += [
            signals.finding(
                "jump",
                f"A sudden jump in {channels.describe(graded[burst.channels])}, "
                "far larger than the steps around it and than is usual in this set.",
                "Look for lost tracking, dropped frames or a reset during recording; leave these steps out.",
                norm.severity(burst.departure),
                burst.episode,
                max(burst.start - 1, 0),
                burst.stop,
            )
            for burst in bursts
        ]
    if not departures:
        raise CannotRun("no state or action varies continuously")
    return findings, np.max(departures, axis=0)


def _stale_first_states(signals: Signals) -> list[Finding]:
    """A first frame left over from before the reset is common, and spoils only itself."""
    time, states = signals.time, signals.states.only(signals.driven)
    long = np.flatnonzero(time.lengths >= 5)
    moves = np.abs(np.diff(states.values[:, time.starts[long, None] + np.arange(5)]))
    stale = moves[..., 0] > STALE_FIRST_STATE + 5 * moves[..., 2:].max(axis=-1)
    return [
        signals.finding(
            "jump",
            f"The first step is far from the second in {states.describe(np.flatnonzero(stale[:, index]))}.",
            "It was probably read before the robot was reset. Start recording a step later.",
            "note",
            long[index],
            0,
            1,
        )
        for index in np.flatnonzero(stale.any(axis=0))
    ]
