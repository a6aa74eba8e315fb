"""Episodes that stop before the task is done, or start after it has begun."""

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
MOMENT_SECONDS = 0.5


def cut_off(signals: Signals) -> Outcome:
    """An ending or a start far from the others, above all in mid-motion and with less work done than usual.

    Being short supports the case but cannot make it. An episode that is nearly as long as usual, or
    that the source marks as terminated, gets a warning at most.
    """
    norm.require_episodes(signals)
    dataset, time, motion = signals.dataset, signals.time, motion_of(signals)
    travel = time.total(np.minimum(motion.speed, 3))
    less = norm.departure(signals, -np.log([time.lengths, travel + 1]), AMOUNT_MARGIN).mean(axis=0)
    (ending, elsewhere), (start, _) = _oddness(signals, at_end=True), _oddness(signals, at_end=False)
    # An odd ending after about the usual work may be a second way to finish, above all at the usual place.
    missing = np.maximum(less - 0.4 * np.clip(1 - elsewhere, 0, 1), 0) * (time.lengths < time.lengths.max())
    usual = norm.norm(signals, time.lengths, 0)[0]
    mild = (time.lengths > NEARLY_WHOLE * usual) | [episode.ending == "terminated" for episode in dataset]
    departure = np.minimum(
        np.maximum(ending, start) + np.minimum(0.8 * less, MOST_FROM_AMOUNT), 0.9 + 5 * missing
    )
    departure = np.where(mild, norm.at_most_warning(departure), departure)
    findings = []
    for episode in np.flatnonzero(departure >= 1):
        length, at_end = time.lengths[episode], ending[episode] >= start[episode]
        moment = min(time.steps(MOMENT_SECONDS), length)
        verb = "end" if at_end else "start"
        message = (
            f"It does not {verb} where and how the other episodes {verb}, and lasts "
            f"{time.duration(length)} against their {time.duration(usual[episode])}."
        )
        remedy = "Watch it. If part of the task is missing, drop the episode or record it again."
        severity = norm.severity(departure[episode])
        first = length - moment if at_end else 0
        findings.append(signals.finding("cut_off", message, remedy, severity, episode, first, first + moment))
    return findings, departure


def _oddness(signals: Signals, at_end: bool) -> tuple[np.ndarray, np.ndarray]:
    """[E] twice: how far each ending, or each start, departs from the norm in all, and in its state alone.

    A start is treated as the ending of the episode played backwards. Starts vary on purpose, so one
    counts only if it is both far off and in mid-motion. The first frames, often stale, are passed over.
    """
    time, motion = signals.time, motion_of(signals)
    last = time.stops - 1 if at_end else time.starts + np.minimum(time.lengths - 1, 2)
    distances = np.zeros((2, len(last)))
    for members, peers in signals.groups:
        distances[:, members] = _distances(signals, last, members, signals.some_of(peers, MOST_PEERS), at_end)
    far, elsewhere = norm.departure(signals, np.log(distances + 0.5), PLACE_MARGIN)
    speed = motion.speed[np.maximum(last - motion.span, time.starts) if at_end else last]
    moving = norm.departure(signals, np.log(speed + 0.1), SPEED_MARGIN)
    return far + np.clip(moving, 0, 1) / 4 if at_end else np.minimum(far, moving), elsewhere


def _distances(
    signals: Signals, last: np.ndarray, members: np.ndarray, peers: np.ndarray, at_end: bool
) -> list[np.ndarray]:
    """How far each member's `last` row is from the peers', in the whole pose and in the state alone.

    A channel counts for more the better it tells endings from the steps on the way to them.
    """
    theirs = _pose(signals, last[peers], at_end)
    centre, spread = norm.centre_and_spread(theirs)
    spread = np.hypot(spread, TIGHTEST_ENDING)
    on_the_way = _pose(signals, signals.time.spaced(12)[peers, 2:].ravel(), at_end)
    off_before = np.minimum(np.abs(on_the_way - centre) / spread, 5).mean(axis=1)
    off_at_the_end = np.minimum(np.abs(theirs - centre) / spread, 3).mean(axis=1)
    telling = np.maximum(off_before / np.maximum(off_at_the_end, 0.6) - 1, 0) ** 2
    scale = np.sqrt(telling / max(telling.sum(), 1), dtype=float)[:, None] / spread
    ours, theirs = (_pose(signals, last[members], at_end) - centre) * scale, (theirs - centre) * scale
    same = members[:, None] == peers
    states = slice(len(signals.states.values))
    return [_to_nearest_third(ours[part], theirs[part], same) for part in (slice(None), states)]


def _to_nearest_third(ours: np.ndarray, theirs: np.ndarray, same: np.ndarray) -> np.ndarray:
    """The radius that takes in a third of the peers, so that a task may end in two or three ways."""
    squares = np.square(ours).sum(axis=0)[:, None] - 2 * ours.T @ theirs + np.square(theirs).sum(axis=0)
    squares[same] = np.inf
    third = theirs.shape[1] // 3
    return np.sqrt(np.maximum(np.partition(squares, third)[:, third], 0))


def _pose(signals: Signals, rows: np.ndarray, at_end: bool) -> np.ndarray:
    """The state, the action, and the change of state over the second before it."""
    time, states = signals.time, signals.states.values
    second = time.steps(1.0)
    before = rows + np.clip(-second if at_end else second, -time.position[rows], time.remaining[rows])
    return np.concatenate(
        [states[:, rows], signals.actions.values[:, rows], states[:, rows] - states[:, before]]
    )
