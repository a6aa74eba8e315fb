"""Actions that do not fit the motion: for a while, by a delay, or by a constant."""

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.bursts import find_bursts, level
from demoweigh.quality.checks.response import Response, response_of
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals

WRONG_SECONDS = 0.6
WRONG_MARGIN = 0.8  # of the logarithm, like the three below
POOLED_WRONG_MARGIN = 0.6
LAG_MARGIN = 0.5
POOLED_LAG_MARGIN = 0.2
LONGEST_LAG_SECONDS = 0.6
LONGEST_LAG_STEPS = 20
SMALLEST_OFFSET = 0.04  # of a channel's standard deviation


def wrong_action(signals: Signals) -> Outcome:
    time, response = signals.time, response_of(signals)
    width = time.steps(WRONG_SECONDS)
    levels = [
        level(signals, np.abs(error) * response.judged, scale, width)
        for error, scale in zip(_varying_error(signals, response), response.scale, strict=True)
    ]
    margins = np.full(len(levels), WRONG_MARGIN)
    bursts, departure = find_bursts(signals, levels, margins, width, POOLED_WRONG_MARGIN)
    findings = [
        Finding(
            "wrong_action",
            f"For {time.duration(burst.stop - burst.start)} the motion does not follow "
            f"{signals.actions.describe(response.channels[list(burst.channels)])}: the mismatch is "
            f"{burst.ratio:.1f} times the worst of an ordinary episode.",
            "Watch this part: the action was recorded wrongly, or the robot was blocked. Leave it out.",
            norm.severity(burst.departure),
            signals.dataset.ids[burst.episode],
            burst.start,
            burst.stop,
        )
        for burst in bursts
    ]
    return findings, departure


def _varying_error(signals: Signals, response: Response) -> np.ndarray:
    """[C, N]: the error less each episode's constant part, which is a matter of calibration."""
    if len(signals.dataset) < norm.FEWEST_EPISODES:
        return response.error
    constant = signals.time.median(response.error)
    return response.error - np.repeat(constant, signals.time.lengths, axis=1)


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
            Finding(
                "lag",
                f"The motion follows {which} {'at least ' * (abs(shift) == reach)}{time.duration(abs(shift))} "
                f"{'later' if shift < 0 else 'sooner'} than in the other episodes.",
                "Realign the actions with the states, or drop the episode; check the clocks and the network.",
                norm.severity(departure[episode]),
                signals.dataset.ids[episode],
                0,
                int(time.lengths[episode]),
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


def calibration_offset(signals: Signals) -> Outcome:
    """Episodes in which an action stands a constant distance from what the motion implies."""
    norm.require_episodes(signals, 3)
    time, response = signals.time, response_of(signals)
    error = response.error[:, time.spaced(41)]
    offset, wobble = (values[..., 0] for values in norm.centre_and_spread(error))
    chance = 4 * np.maximum(wobble, response.scale[:, None]) / np.sqrt(np.minimum(time.lengths, 41))
    signed = norm.departure(signals, offset, np.hypot(SMALLEST_OFFSET, np.hypot(wobble, chance)))
    departures = np.abs(signed)
    departure = norm.strongest(signals, departures)
    findings = []
    for episode in np.flatnonzero(departure >= 1):
        order = np.argsort(-departures[:, episode], kind="stable")
        worst = order[departures[order, episode] >= 0.7 * departures[order[0], episode]]
        findings.append(
            Finding(
                "calibration_offset",
                f"Throughout, the motion is offset from {signals.actions.describe(response.channels[worst])} "
                f"by up to {np.abs(offset[worst, episode]).max():.2f} standard deviations of the action, "
                "unlike in the other episodes.",
                "Check the calibration of that session, then correct the offset or drop the episode.",
                norm.severity(departure[episode]),
                signals.dataset.ids[episode],
                0,
                int(time.lengths[episode]),
            )
        )
    return findings, departure
