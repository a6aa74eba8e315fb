"""Tremor, which is roughness that lasts, and jumps, which are over in a step."""

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.bursts import Burst, find_bursts
from demoweigh.quality.checks.response import response_of
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Channels, Signals
from demoweigh.quality.checks.witnesses import Suspect

TREMOR_SECONDS = 0.8
FINEST_TREMOR = 0.004  # of a channel's standard deviation, like the three below
SMALLEST_USE = 0.05
SMALLEST_JUMP = 0.15
STALE_FIRST_STATE = 1.0
TREMOR_MARGIN = 0.55  # of the logarithm, like the two below
POOLED_TREMOR_MARGIN = 0.4
JUMP_MARGIN = 1.0


def _watched(signals: Signals) -> list[Channels]:
    """Without other episodes to show what the scene normally does, only the robot's own states are judged."""
    few = len(signals.dataset) < norm.FEWEST_EPISODES
    states = signals.states.only(signals.driven) if few else signals.states
    return [channels for channels in (signals.actions, states) if channels.names]


def _feedback(signals: Signals, channels: Channels) -> list[Suspect | None]:
    """The channels that are actions which must swing when the robot is pushed. Position targets need not."""
    if channels is not signals.actions:
        return [None] * len(channels.values)
    pairs = zip(signals.is_target, channels.values, strict=True)
    return [None if target else Suspect(values, signals.time.change(values)) for target, values in pairs]


def _pushed(signals: Signals, burst: Burst) -> bool:
    """Whether the motion that the actions do not explain adds up, as pushes do and sensor noise does not."""
    if signals.is_target.any():
        return False
    try:
        response = response_of(signals)
    except CannotRun:
        return True
    error = response.error[:, signals.time.of(burst.episode)][:, burst.start : burst.stop]
    total, span = np.cumsum(error, axis=1), int(np.clip(error.shape[1] // 2, 1, 8))
    summed = np.square(total[:, span:] - total[:, :-span]).sum() / max(error.shape[1] - span, 1)
    return bool(summed > 0.45 * span * np.square(error).sum() / error.shape[1])


def tremor(signals: Signals) -> Outcome:
    """Shaking in the actions, or in the states alone.

    States that were really pushed about leave the actions right and are worth learning from, so that is
    only a note.
    """
    width = signals.time.steps(TREMOR_SECONDS)
    findings, departures = [], []
    for channels in _watched(signals):
        traces = [_bend(signals, values, width) for values in channels.values]
        feedback = _feedback(signals, channels)
        bursts, departure = find_bursts(signals, traces, width, TREMOR_MARGIN, POOLED_TREMOR_MARGIN, feedback)
        in_actions = channels is signals.actions
        departures.append(departure if in_actions else norm.at_most_warning(departure))
        for burst in bursts:
            message = (
                f"Shaking in {channels.describe(burst.channels)} for "
                f"{signals.time.duration(burst.stop - burst.start)}, {burst.ratio:.1f} times as rough "
                "as the roughest part of an ordinary episode."
            )
            remedy = (
                "Leave these steps out of training, and check the input device, the gains and the sensors."
            )
            severity = norm.severity(burst.departure) if in_actions else "warning"
            if not in_actions and _pushed(signals, burst):
                severity, remedy = (
                    "note",
                    "Check the sensors. If the robot was really disturbed, keep these steps.",
                )
            findings.append(signals.finding("tremor", message, remedy, severity, *burst.place))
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
        traces = [trace for channel in graded for trace in _leaps(signals, channels, channel, before, after)]
        # Where a fifth of the episodes jump as far, it belongs to the task, as a contact does.
        peaks = np.log1p([time.peak(trace) for trace in traces])
        median, common = np.quantile(peaks, [0.5, 0.8], axis=1, method="lower")
        feedback = _feedback(signals, channels)
        suspects = [feedback[channel] for channel in graded.repeat(2)]
        margins = JUMP_MARGIN + 2 * (common - median)
        bursts, departure = find_bursts(signals, traces, 1, margins, JUMP_MARGIN, suspects)
        departures.append(departure)
        findings += [
            signals.finding(
                "jump",
                f"A sudden jump in {channels.describe(graded[burst.channels // 2])}, "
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


def _leaps(
    signals: Signals, channels: Channels, channel: int, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[N] twice: how far a change exceeds those two steps away, and the part that comes straight back."""
    change = signals.time.change(channels.values[channel])
    if channels is not signals.actions:
        change[signals.time.position == 1] = 0
    size, following = np.abs(change), np.roll(change, -1)
    around = np.maximum(size.take(before), size.take(after))
    spike = np.minimum(size, np.abs(following)) * (change * following < 0)
    spike -= 2 * np.maximum(np.roll(size, 1), size.take(after))
    brisk = max(SMALLEST_JUMP, np.quantile(size[signals.sample[:3000]], 0.8))
    return np.maximum(size - 2 * around, 0) / brisk, np.maximum(spike, 0) / brisk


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
