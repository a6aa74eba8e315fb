"""Episodes whose actions fit the motion much better once they are moved in time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.response import Response, response_of
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import Index

STEPS_TRIED = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 18, 22, 26, 30)
LONGEST_SECONDS = 1.0
MARGIN = 0.35  # of the logarithm, like the one below
POOLED_MARGIN = 0.12


def lag(signals: Signals) -> Outcome:
    norm.require_episodes(signals, 3)
    time, response = signals.time, response_of(signals)
    longest = min(time.steps(LONGEST_SECONDS), np.median(time.lengths) / 6)
    tried = [steps for steps in STEPS_TRIED if steps <= longest]
    if not tried:
        raise CannotRun("the episodes are too short to measure a delay")
    shifts = [0, *tried, *(-steps for steps in tried)]
    misfit = _misfit(signals, response, shifts)
    misfit = np.concatenate([misfit, misfit.mean(axis=0, keepdims=True)])
    gain = misfit[:, 0] - misfit.min(axis=1)
    margins = np.append(np.full(len(gain) - 1, MARGIN), POOLED_MARGIN)[:, None]
    departures = norm.departure(signals, gain, margins)
    departure = norm.strongest(signals, departures)
    findings = []
    for episode in np.flatnonzero(departure >= 1):
        pooled = departures[-1, episode] >= 1
        channels = (
            np.arange(len(response.channels)) if pooled else departures[:-1, episode].argmax(0, keepdims=True)
        )
        shift = _best_shift(signals, response, episode, channels, tried[-1])
        which = "the actions" if pooled else signals.actions.describe(response.channels[channels])
        message = (
            f"The motion follows {which} {'at least' if abs(shift) == tried[-1] else 'about'} "
            f"{time.duration(abs(shift))} {'later' if shift < 0 else 'sooner'} than in the other episodes."
        )
        remedy = "Realign the actions with the states, or drop the episode; check the clocks and the network."
        findings.append(signals.finding("lag", message, remedy, norm.severity(departure[episode]), episode))
    return findings, departure


def _best_shift(
    signals: Signals, response: Response, episode: Index, channels: np.ndarray, reach: int
) -> int:
    """The delay to report, from every whole number of steps, each with its own constant offset."""
    rows = signals.time.of(episode)
    actions = signals.actions.values[response.channels[channels], rows]
    implied = (actions - response.error[channels, rows])[:, None, reach:-reach]
    error = sliding_window_view(actions, implied.shape[-1], axis=1) - implied
    error = (error - np.median(error, axis=2, keepdims=True)) / response.scale[channels, None, None]
    misfit = np.log1p(np.square(error)).sum(axis=(0, 2))
    misfit[reach] = np.inf
    return int(misfit.argmin()) - reach


def _misfit(signals: Signals, response: Response, shifts: list[int]) -> np.ndarray:
    """[C, shifts, E]: the mean log error if each action came from that many steps away.

    The logarithm keeps one glitch from outweighing the rest of an episode.
    """
    time, reach = signals.time, max(shifts)
    inner = (response.judged & (time.position >= reach) & (time.remaining >= reach)).astype(np.float32)
    misfit = np.empty((len(response.channels), len(shifts), len(time.lengths)))
    for index, channel in enumerate(response.channels):
        action, error = signals.actions.values[channel], response.error[index]
        implied = action - error + np.repeat(time.median(error), time.lengths)
        padded, weight = np.pad(action, reach), inner / response.scale[index]
        for place, shift in enumerate(shifts):
            size = padded[reach + shift : reach + shift + len(action)] - implied
            size *= weight
            size *= size
            size += 1
            misfit[index, place] = time.total(np.log(size, out=size)) / 2
    # By chance alone a few steps fit better at one of so many shifts, so short episodes count for less.
    return misfit / (time.total(inner) + len(shifts) + 10)
