"""Constant offsets: between an episode's actions and its motion, or of its whole path."""

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.response import response_of
from demoweigh.quality.checks.result import Outcome
from demoweigh.quality.checks.signals import Signals

SAMPLES = 41
SMALLEST_OFFSET = 0.04  # of a channel's standard deviation, like the one below
TIGHTEST_PATH = 0.05
FEWEST_PATHS = 20
MOST_PEERS = 1000
PATH_MARGIN = 1.5
HIGHEST_DOUBT = 0.95


def calibration_offset(signals: Signals) -> Outcome:
    """Episodes in which an action stands a constant distance from what the motion implies.

    An offset that moves the states and the actions alike, or the states under velocity actions, leaves
    only a displaced path. The scene may just have been arranged differently, so that is a note.
    """
    norm.require_episodes(signals, 3)
    time, response = signals.time, response_of(signals)
    offset, wobble = (v[..., 0] for v in norm.centre_and_spread(response.error[:, time.spaced(SAMPLES)]))
    chance = 4 * np.maximum(wobble, response.scale[:, None]) / np.sqrt(np.minimum(time.lengths, SAMPLES))
    departures = np.abs(norm.departure(signals, offset, np.hypot(SMALLEST_OFFSET, np.hypot(wobble, chance))))
    departure = norm.strongest(signals, departures)
    displaced = _displacement(signals)
    findings = []
    for episode in np.flatnonzero((departure >= 1) | (displaced >= 1)):
        if departure[episode] >= 1:
            worst = norm.leading(departures[:, episode])
            severity = norm.severity(departure[episode])
            message = (
                f"Throughout, the motion is offset from {signals.actions.describe(response.channels[worst])} "
                f"by up to {np.abs(offset[worst, episode]).max():.2f} standard deviations of the action."
            )
        else:
            severity = "note"
            message = "From start to end, its path is displaced from those of the other episodes."
        remedy = "Check the calibration of that session. If it was wrong, correct it or drop the episode."
        findings.append(signals.finding("calibration_offset", message, remedy, severity, episode))
    return findings, np.maximum(departure, np.minimum(displaced, HIGHEST_DOUBT))


def _displacement(signals: Signals) -> np.ndarray:
    """[E]: how far the robot's path, its start and end included, lies to one side of its peers'."""
    time, departure = signals.time, np.zeros(len(signals.dataset))
    driven = signals.driven
    if not len(driven):
        return departure
    path = np.array([signals.states.values[channel, time.spaced(SAMPLES)] for channel in driven], dtype=float)
    parts = np.array([part.mean(axis=2) for part in (path, path[..., :1], path[..., -1:])])
    for members, peers in signals.groups:
        if len(peers) < FEWEST_PATHS:
            continue
        peers = signals.some_of(peers, MOST_PEERS)
        centre = np.median(parts[..., peers], axis=-1, keepdims=True)
        whole, start, end = parts[..., members] - centre
        pull = _precision(parts[0][:, peers] - centre[0]) @ whole
        distance = np.sqrt((whole * pull).sum(axis=0))
        at_both_ends = np.minimum((start * pull).sum(axis=0), (end * pull).sum(axis=0))
        usual, spread = norm.centre_and_spread(distance)
        size = np.minimum(distance, 2 * at_both_ends / np.maximum(distance, 1e-9))
        departure[members] = (size - usual) / np.hypot(norm.SIGMAS * spread, PATH_MARGIN)
    return departure


def _precision(deviations: np.ndarray) -> np.ndarray:
    """The inverse covariance of [C, E] deviations, without the outlying ones, shrunk where E is small."""
    channels, count = deviations.shape
    inlying = deviations
    for _ in range(4):
        covariance = inlying @ inlying.T / inlying.shape[1]
        ridge = TIGHTEST_PATH**2 + (2 * channels / count) ** 2 * np.diag(covariance)
        precision = np.linalg.inv(covariance + np.diag(ridge))
        distance = (deviations * (precision @ deviations)).sum(axis=0)
        inlying = deviations[:, distance <= np.quantile(distance, 0.85)]
    return precision
