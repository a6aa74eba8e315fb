"""Episodes that stop before the task is done."""

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import Outcome
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.stillness import motion_of

MOST_PEERS = 200
POINTS_PER_PEER = 24
MOST_POINTS = 4000
NEIGHBOURS = 5
TIGHTEST_ENDING = 0.05
PIECE = 1024
DEBUG = {}


def cut_off(signals: Signals) -> Outcome:
    norm.require_episodes(signals)
    time = signals.time
    distance, left = np.zeros((2, len(time.lengths)))
    for members, peers in signals.groups:
        peers = peers[np.argsort(signals.rank[peers])]
        peers = peers[np.linspace(0, len(peers) - 1, min(len(peers), MOST_PEERS)).astype(int)]
        distance[members], left[members] = _compare_endings(signals, members, peers)
    motion = motion_of(signals)
    speed = motion.speed[np.maximum(time.stops - 1 - motion.span, time.starts)]
    far = norm.departure(signals, np.log(distance + 0.1), 0.5)
    early = norm.departure(signals, left, 0.15)
    moving = norm.departure(signals, np.log(speed + 0.1), 1.0)
    short = norm.departure(signals, -np.log(time.lengths), 0.2)
    DEBUG.update(far=far, early=early, moving=moving, short=short)
    departure = np.minimum(far, early) + short / 2
    findings = []
    return findings, departure


def _compare_endings(
    signals: Signals, members: np.ndarray, peers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each member's last step: its distance to the peers' endings, and the share of their episode
    that the peers still had before them where they came closest to it.
    """
    time = signals.time
    count = int(np.clip(np.median(time.lengths), 2, max(POINTS_PER_PEER, MOST_POINTS // len(peers))))
    share = np.linspace(1, 0, count)
    rows = time.starts[peers, None] + np.round((time.lengths[peers, None] - 1) * (1 - share)).astype(int)
    paths = _pose(signals, rows)
    centre, spread = norm.centre_and_spread(paths[:, :, -1])
    # A channel counts for more the more the endings agree on it.
    scale = np.hypot(spread, TIGHTEST_ENDING + 0.1 * paths.std(axis=(1, 2))[:, None]).astype(np.float32)
    points = (paths.reshape(len(paths), -1) - centre) / scale
    lengths = np.square(points).sum(axis=0)
    nearest = max(2, min(NEIGHBOURS, len(peers) // 4))
    distance, left = np.empty((2, len(members)))
    for start in range(0, len(members), PIECE):
        piece = slice(start, start + PIECE)
        ends = (_pose(signals, time.stops[members[piece]] - 1) - centre) / scale
        squares = np.square(ends).sum(axis=0)[:, None] - 2 * ends.T @ points + lengths
        squares = np.maximum(squares, 0).reshape(-1, *rows.shape)
        squares[members[piece, None] == peers] = np.inf
        to_endings = np.sort(squares[:, :, -1], axis=1)[:, : max(nearest, len(peers) // 5)]
        distance[piece] = np.sqrt(to_endings[:, -1])
        closest = np.argsort(squares.min(axis=2), axis=1, kind="stable")[:, : 2 * nearest]
        left[piece] = np.median(share[np.take_along_axis(squares.argmin(axis=2), closest, axis=1)], axis=1)
    return distance, left


def _pose(signals: Signals, rows: np.ndarray) -> np.ndarray:
    time = signals.time
    before = rows - np.minimum(time.position[rows], time.steps(0.5))
    states = signals.states.values
    return np.concatenate(
        [states[:, rows], signals.actions.values[:, rows], states[:, rows] - states[:, before]]
    )
