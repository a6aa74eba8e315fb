"""Tremor, which is roughness that lasts, and jumps, which are over in a step."""

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.bursts import find_bursts, level
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals

TREMOR_SECONDS = 0.8
FINEST_TREMOR = 0.004  # of a channel's standard deviation, like the two below
SMALLEST_USE = 0.05
SMALLEST_JUMP = 0.15
TREMOR_MARGIN = 0.7  # of the logarithm, like the two below
POOLED_TREMOR_MARGIN = 0.5
JUMP_MARGIN = 1.0


def tremor(signals: Signals) -> Outcome:
    """Shaking in the actions, or in the states alone, where it may be a disturbance that was handled well."""
    width = signals.time.steps(TREMOR_SECONDS)
    findings, departures = [], []
    for channels in (signals.actions, signals.states):
        levels = [_roughness(signals, values, width) for values in channels.values]
        margins = np.full(len(levels), TREMOR_MARGIN)
        bursts, departure = find_bursts(signals, levels, margins, width, POOLED_TREMOR_MARGIN)
        in_actions = channels is signals.actions
        departures.append(departure if in_actions else norm.at_most_warning(departure))
        findings += [
            Finding(
                "tremor",
                f"Shaking in {channels.describe(burst.channels)} for "
                f"{signals.time.duration(burst.stop - burst.start)}, {burst.ratio:.1f} times as rough "
                "as the roughest part of an ordinary episode.",
                "Leave these steps out of training, and check the input device, the gains and the sensors.",
                norm.severity(burst.departure) if in_actions else "warning",
                signals.dataset.ids[burst.episode],
                burst.start,
                burst.stop,
            )
            for burst in bursts
        ]
    return findings, np.max(departures, axis=0)


def _roughness(signals: Signals, values: np.ndarray, width: int) -> np.ndarray:
    """The level of the second difference. An episode that uses a joint more than most may bend it more."""
    time = signals.time
    bend = np.abs(time.change(time.change(values)))
    bend[time.position < 2] = 0
    bend = np.roll(bend, -1)
    floor = max(FINEST_TREMOR, 0.5 * bend[signals.sample].mean())
    course = time.smooth(values, width)
    use = time.peak(course) - time.trough(course)
    allowance = np.maximum(use / (1.5 * np.median(use) + SMALLEST_USE), 1).astype(np.float32)
    return level(signals, bend / np.repeat(allowance, time.lengths), floor, width)


def jump(signals: Signals) -> Outcome:
    time = signals.time
    around = time.shifted(-2), time.shifted(2)
    findings, departures = [], []
    for channels in (signals.actions, signals.states):
        graded = channels.graded(signals.sample)
        if not len(graded):
            continue
        levels = []
        for channel in graded:
            size = np.abs(time.change(channels.values[channel]))
            sudden = np.maximum(size - 2 * np.maximum(size[around[0]], size[around[1]]), 0)
            if channels is signals.states:
                sudden[time.position == 1] = 0
            levels.append(level(signals, sudden, SMALLEST_JUMP, 1))
        # Where a fifth of the episodes jump as far, it belongs to the task, as a contact or a reset does.
        common = np.quantile([time.peak(values) for values in levels], [0.5, 0.8], axis=1, method="lower")
        margins = JUMP_MARGIN + 2 * (common[1] - common[0])
        bursts, departure = find_bursts(signals, levels, margins, 1, JUMP_MARGIN)
        departures.append(departure)
        findings += [
            Finding(
                "jump",
                f"A sudden jump in {channels.describe(graded[burst.channels])}, "
                "far larger than the steps around it and than other episodes make.",
                "Look for lost tracking, dropped frames or a reset during recording; leave these steps out.",
                norm.severity(burst.departure),
                signals.dataset.ids[burst.episode],
                max(burst.start - 1, 0),
                burst.stop,
            )
            for burst in bursts
        ]
    if not departures:
        raise CannotRun("no state or action varies continuously")
    return findings, np.max(departures, axis=0)
