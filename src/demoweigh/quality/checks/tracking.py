"""Actions that do not fit the motion: for a while, or by a delay."""

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.bursts import find_bursts
from demoweigh.quality.checks.response import FINEST_ERROR, Response, response_of
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals

WRONG_SECONDS = 0.8
WRONG_MARGIN = 0.8  # of the logarithm, like the three below
POOLED_WRONG_MARGIN = 0.6
LAG_MARGIN = 0.5
POOLED_LAG_MARGIN = 0.2
LONGEST_LAG_SECONDS = 0.6
LONGEST_LAG_STEPS = 20


def wrong_action(signals: Signals) -> Outcome:
    time, response = signals.time, response_of(signals)
    width = time.steps(WRONG_SECONDS)
    traces = [_surprise(signals, response, channel) for channel in range(len(response.channels))]
    bursts, departure = find_bursts(signals, traces, width, WRONG_MARGIN, POOLED_WRONG_MARGIN)
    findings = [
        signals.finding(
            "wrong_action",
            f"For {time.duration(burst.stop - burst.start)} the motion does not follow "
            f"{signals.actions.describe(response.channels[burst.channels])}: the mismatch is "
            f"{burst.ratio:.1f} times the worst of an ordinary episode.",
            "Watch this part: the action was recorded wrongly, or the robot was blocked. Leave it out.",
            norm.severity(burst.departure),
            burst.episode,
            burst.start,
            burst.stop,
        )
        for burst in bursts
    ]
    return findings, departure


def _surprise(signals: Signals, response: Response, channel: int) -> np.ndarray:
    """[N]: the error over what is usual at that speed, less its constant part, which is calibration."""
    time, rows = signals.time, signals.sample[:3000]
    error = response.error[channel]
    error = (error - np.repeat(time.median(error), time.lengths)) * response.judged
    lasting = np.abs(time.smooth(error, max(time.steps(0.2), 3)))
    size = np.maximum(lasting, np.abs(error) / 2, dtype=np.float32)
    effort = time.smooth(response.effort[channel], time.steps(WRONG_SECONDS)).astype(np.float32)
    fast = rows[effort[rows] >= np.quantile(effort[rows], 0.85)]
    at_rest = max(np.quantile(size[rows[effort[rows] <= np.median(effort[rows])]], 0.7), FINEST_ERROR)
    slope = np.quantile(size[fast] / (effort[fast] + FINEST_ERROR), 0.7)
    return np.copysign(size, error, dtype=np.float32) / (at_rest + slope * effort)


def lag(signals: Signals) -> Outcome:
    """Episodes whose actions fit the motion much better once they are moved in time."""
    norm.require_episodes(signals, 3)
    time, response = signals.time, response_of(signals)
    reach = min(time.steps(LONGEST_LAG_SECONDS), LONGEST_LAG_STEPS, int(np.median(time.lengths)) // 6)
    if reach < 1:
        raise CannotRun("the episodes are too short to measure a delay")
    misfit = _misfit_by_shift(signals, response, reach)
    misfit = np.concatenate([misfit, misfit.mean(axis=0, keepdims=True)])
    gain = misfit[:, reach] - misfit.min(axis=1)
    margins = np.append(np.full(len(gain) - 1, LAG_MARGIN), POOLED_LAG_MARGIN)[:, None]
    departures = norm.departure(signals, gain, margins)
    departure = norm.strongest(signals, departures)
    findings = []
    for episode in np.flatnonzero(departure >= 1):
        channel = -1 if departures[-1, episode] >= 1 else departures[:, episode].argmax()
        shift = int(misfit[channel, :, episode].argmin()) - reach
        which = "the actions" if channel == -1 else signals.actions.describe([response.channels[channel]])
        findings.append(
            signals.finding(
                "lag",
                f"The motion follows {which} {'at least ' * (abs(shift) == reach)}{time.duration(abs(shift))} "
                f"{'later' if shift < 0 else 'sooner'} than in the other episodes.",
                "Realign the actions with the states, or drop the episode; check the clocks and the network.",
                norm.severity(departure[episode]),
                episode,
            )
        )
    return findings, departure


def _misfit_by_shift(signals: Signals, response: Response, reach: int) -> np.ndarray:
    """[C, 2 reach + 1, E]: the log of the error's spread if each action came from that many steps away."""
    time = signals.time
    inner = (response.judged & (time.position >= reach) & (time.remaining >= reach)).astype(np.float32)
    count = np.maximum(time.total(inner), 1)
    misfit = np.empty((len(response.channels), 2 * reach + 1, len(count)))
    for index, channel in enumerate(response.channels):
        implied = signals.actions.values[channel] - response.error[index]
        padded = np.pad(signals.actions.values[channel], reach)
        for shift in range(2 * reach + 1):
            error = (padded[shift : shift + len(inner)] - implied) * inner
            variance = time.total(error * error) / count - np.square(time.total(error) / count)
            misfit[index, shift] = np.log(np.maximum(variance, 0) + (response.scale[index] / 2) ** 2) / 2
    # By chance alone, a few steps fit better at one of so many shifts.
    return misfit * (count / (count + 2 * reach + 10))
