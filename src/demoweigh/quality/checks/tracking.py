"""Stretches in which the actions do not fit the motion."""

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.bursts import find_bursts
from demoweigh.quality.checks.response import FINEST_ERROR, Response, response_of
from demoweigh.quality.checks.result import Outcome
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.witnesses import Suspect

DRIFT_SECONDS = 2.5
LARGEST_DRIFT = 3  # times the usual error
WRONG_SECONDS = 0.6
WRONG_MARGIN = 0.8  # of the logarithm, like the one below
POOLED_WRONG_MARGIN = 0.6


def wrong_action(signals: Signals) -> Outcome:
    time, response = signals.time, response_of(signals)
    width = time.steps(WRONG_SECONDS)
    traces = [_surprise(signals, response, channel) for channel in range(len(response.channels))]
    suspects = [
        None if signals.is_target[channel] else Suspect(signals.actions.values[channel], error)
        for channel, error in zip(response.channels, response.error, strict=True)
    ]
    bursts, departure = find_bursts(signals, traces, width, WRONG_MARGIN, POOLED_WRONG_MARGIN, suspects)
    findings = [
        signals.finding(
            "wrong_action",
            f"For {time.duration(burst.stop - burst.start)} the motion does not follow "
            f"{signals.actions.describe(response.channels[burst.channels])}: the mismatch is "
            f"{burst.ratio:.1f} times the worst of an ordinary episode.",
            "Watch this part: the action was recorded wrongly, or the robot was blocked. Leave it out.",
            norm.severity(burst.departure),
            *burst.place,
        )
        for burst in bursts
    ]
    return findings, departure


def _surprise(signals: Signals, response: Response, channel: int) -> np.ndarray:
    """[N]: the error over what is usual at that speed, less two parts that are no wrong action.

    Its constant part is a matter of calibration, and a slight, slow drift comes from friction and sag.
    """
    time, rows = signals.time, signals.sample[:3000]
    error = response.error[channel]
    error = (error - np.repeat(time.median(error), time.lengths)) * response.judged
    slight = np.clip(error / response.scale[channel], -LARGEST_DRIFT, LARGEST_DRIFT) * response.scale[channel]
    error -= time.smooth(slight, time.steps(DRIFT_SECONDS)) * response.judged
    lasting = np.abs(time.smooth(error, max(time.steps(0.2), 3)))
    size = np.maximum(lasting, np.abs(error) / 2, dtype=np.float32)
    effort = time.smooth(response.effort[channel], time.steps(WRONG_SECONDS)).astype(np.float32)
    fast = rows[effort[rows] >= np.quantile(effort[rows], 0.85)]
    at_rest = max(np.quantile(size[rows[effort[rows] <= np.median(effort[rows])]], 0.7), FINEST_ERROR)
    slope = np.quantile(size[fast] / (effort[fast] + FINEST_ERROR), 0.7)
    return np.copysign(size, error, dtype=np.float32) / (at_rest + slope * effort)
