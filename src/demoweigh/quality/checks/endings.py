"""Episodes that stop before the task is done."""

import numpy as np

from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import Outcome
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.stillness import motion_of

MOST_PEERS = 300
TIGHTEST_ENDING = 0.1  # of a channel's standard deviation
PLACE_MARGIN = 0.4  # of the logarithm, like the two below
SPEED_MARGIN = 1.0
AMOUNT_MARGIN = 0.2
MOST_FROM_AMOUNT = 0.7
NEARLY_WHOLE = 0.75
LAST_SECONDS = 0.5
PIECE = 4096


def cut_off(signals: Signals) -> Outcome:
    """An ending far from the others, above all in mid-motion and after less of the work than usual.

    Being short supports the case but cannot make it. An episode that is nearly as long as usual, or
    that the source marks as terminated, gets a warning at most.
    """
    norm.require_episodes(signals)
    dataset, time, motion = signals.dataset, signals.time, motion_of(signals)
    distance = np.zeros(len(dataset))
    for members, peers in signals.groups:
        distance[members] = _distance_to_endings(signals, members, signals.some_of(peers, MOST_PEERS))
    speed = motion.speed[np.maximum(time.stops - 1 - motion.span, time.starts)]
    travel = time.total(np.minimum(motion.speed, 3))
    far = norm.departure(signals, np.log(distance + 0.5), PLACE_MARGIN)
    moving = norm.departure(signals, np.log(speed + 0.1), SPEED_MARGIN)
    less = norm.departure(signals, -np.log([time.lengths, travel + 1]), AMOUNT_MARGIN).mean(axis=0)
    place = far + np.clip(moving, 0, 1) / 4
    departure = place + np.minimum(0.8 * less, MOST_FROM_AMOUNT)
    # An odd ending after the usual amount of work may be a second way to finish.
    departure = np.minimum(departure, 0.9 + 5 * np.maximum(less, 0) * (time.lengths < time.lengths.max()))
    usual = norm.norm(signals, time.lengths, 0)[0]
    ended = np.array([episode.ending == "terminated" for episode in dataset])
    departure = np.where(
        ended | (time.lengths > NEARLY_WHOLE * usual), norm.at_most_warning(departure), departure
    )
    findings = [
        signals.finding(
            "cut_off",
            f"It stops{' in mid-motion,' * bool(moving[episode] > 0.5)} away from where other episodes end, "
            f"after {time.duration(time.lengths[episode])} (usually {time.duration(usual[episode])}).",
            "Watch the ending. If the task is unfinished, drop the episode or record it again.",
            norm.severity(departure[episode]),
            episode,
            max(int(time.lengths[episode]) - time.steps(LAST_SECONDS), 0),
        )
        for episode in np.flatnonzero(departure >= 1)
    ]
    return findings, departure


def _distance_to_endings(signals: Signals, members: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """How far each member's ending is from the nearest fifth of the peers', so a task may end in several ways.

    A channel counts for more the better it tells endings from the steps on the way to them.
    """
    time = signals.time
    endings = _pose(signals, time.stops[peers] - 1)
    centre, spread = norm.centre_and_spread(endings)
    spread = np.hypot(spread, TIGHTEST_ENDING)
    on_the_way = _pose(signals, time.spaced(12)[peers, 2:].ravel())
    off_before = np.minimum(np.abs(on_the_way - centre) / spread, 5).mean(axis=1)
    off_at_the_end = np.minimum(np.abs(endings - centre) / spread, 3).mean(axis=1)
    telling = np.maximum(off_before / np.maximum(off_at_the_end, 0.6) - 1, 0) ** 2
    scale = np.sqrt(telling / max(telling.sum(), 1))[:, None] / spread
    endings = ((endings - centre) * scale).astype(np.float64)
    neighbour = max(1, len(peers) // 5)
    distance = np.empty(len(members))
    for start in range(0, len(members), PIECE):
        piece = slice(start, start + PIECE)
        ends = ((_pose(signals, time.stops[members[piece]] - 1) - centre) * scale).astype(np.float64)
        squares = np.square(ends).sum(axis=0)[:, None] - 2 * ends.T @ endings + np.square(endings).sum(axis=0)
        squares[members[piece, None] == peers] = np.inf
        distance[piece] = np.sqrt(np.maximum(np.partition(squares, neighbour)[:, neighbour], 0))
    return distance


def _pose(signals: Signals, rows: np.ndarray) -> np.ndarray:
    """The state, the action, and the change of state over the last second."""
    time, states = signals.time, signals.states.values
    before = rows - np.minimum(time.position[rows], time.steps(1.0))
    return np.concatenate(
        [states[:, rows], signals.actions.values[:, rows], states[:, rows] - states[:, before]]
    )
