"""Stretches in which nothing moves: before the task, after it, and in the middle of it."""

from dataclasses import dataclass

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Channels, Signals, shared

SPEED_SECONDS = 0.3
# Shares of the usual speed.
FROZEN, STILL, IDLE, ACTIVE = 0.01, 0.04, 0.12, 0.3
LARGEST_IDLE_DRIFT = 0.3  # of a channel's standard deviation
RUN_UP_SECONDS = 0.2
SHORTEST_IDLE_SECONDS = 0.5
SHORTEST_HOLD_SECONDS = 2.0
ORDINARY_REST_SECONDS = {IDLE: 0.7, STILL: 0.4, FROZEN: 0.0}
SHORTEST_PAUSE_SECONDS = 0.5
PAUSE_MARGIN = 0.7  # of the logarithm
LONE_PAUSE_SECONDS = 3.0


@dataclass(frozen=True, eq=False)
class Motion:
    """`speed` [N] is the fastest channel's, over the `span` steps ahead, as a share of the usual speed.

    `drift` [N] is the furthest that any state or action has got from its first value.
    """

    speed: np.ndarray
    drift: np.ndarray
    span: int


@shared
def motion_of(signals: Signals) -> Motion:
    span = signals.time.steps(SPEED_SECONDS)
    (speed, drift), of_actions = (_motion(signals, c, span) for c in (signals.states, signals.actions))
    if not speed.any():
        raise CannotRun("the states never change, so rest cannot be told from motion")
    # Noisy actions never rest. Taken for motion, they would make the other episodes' rests look unusual.
    time = signals.time
    settled = np.where(time.remaining > 2 * span, time.smooth(of_actions[0], 2 * span), np.inf)
    noise = np.repeat(time.trough(settled), time.lengths)
    return Motion(
        np.maximum(speed, of_actions[0] - 3 * noise * (noise > IDLE)), np.maximum(drift, of_actions[1]), span
    )


def _motion(signals: Signals, channels: Channels, span: int) -> tuple[np.ndarray, np.ndarray]:
    time = signals.time
    ahead = time.shifted(span)
    speed, drift = np.zeros((2, len(ahead)), dtype=np.float32)
    inside = signals.sample[time.remaining[signals.sample] > 0]
    for values in channels.values:
        ticks = values[inside + 1] - values[inside]
        if len(ticks) and ticks.min() > 0.9 * ticks.max() > 0:
            continue  # a clock
        np.maximum(speed, np.abs(values.take(ahead) - values), out=speed)
        np.maximum(drift, np.abs(values - np.repeat(values[time.starts], time.lengths)), out=drift)
    moving = speed[signals.sample]
    moving = moving[moving > 0.25 * moving.mean()]
    return (speed / np.median(moving) if len(moving) else speed), drift


def _first_and_last(signals: Signals, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's first and last step in `mask`; its length and −1 where it has none."""
    time = signals.time
    first = time.trough(np.where(mask, time.position, time.lengths[time.episode]))
    return first, time.peak(np.where(mask, time.position, -1))


def idle_start(signals: Signals) -> Outcome:
    """The range ends a little before anything moves or drifts, so that it is safe to cut."""
    time, motion = signals.time, motion_of(signals)
    moved = (motion.speed > IDLE) | (motion.drift > LARGEST_IDLE_DRIFT)
    idle = _first_and_last(signals, moved)[0] - time.steps(RUN_UP_SECONDS)
    shortest = time.steps(SHORTEST_IDLE_SECONDS)
    idle[(idle < shortest) | (time.peak(motion.speed) < ACTIVE)] = 0
    departure = np.minimum(norm.departure(signals, np.log(idle + 2 * shortest), 1.2), 1.0)
    findings = [
        signals.finding(
            "idle_start",
            f"Nothing moves for the first {time.duration(idle[episode])}.",
            "Trim it with demoweigh curate, or the policy may learn to wait.",
            "warning" if departure[episode] >= 1 else "note",
            episode,
            0,
            idle[episode],
        )
        for episode in np.flatnonzero(idle)
    ]
    return findings, departure


def idle_end(signals: Signals) -> Outcome:
    time, motion = signals.time, motion_of(signals)
    last = _first_and_last(signals, motion.speed > IDLE)[1]
    hold = np.where(last >= 0, time.lengths - last - motion.span, 0)
    holding = np.flatnonzero(hold >= time.steps(SHORTEST_HOLD_SECONDS))
    remedy = "None is needed: a final hold teaches the policy to stop. Stop recording sooner to save space."
    if len(holding) > max(1, len(hold) / 2):
        message = (
            f"{len(holding)} of {len(hold)} episodes end with a hold, "
            f"typically of {time.duration(np.median(hold[holding]))}."
        )
        return [Finding("idle_end", message, remedy, "note")], None
    findings = [
        signals.finding(
            "idle_end",
            f"Nothing moves for the last {time.duration(hold[episode])}.",
            remedy,
            "note",
            episode,
            time.lengths[episode] - hold[episode],
        )
        for episode in holding
    ]
    return findings, None


def pause(signals: Signals) -> Outcome:
    """Rests between two movements that are longer, for how still they are, than other episodes take."""
    time, motion = signals.time, motion_of(signals)
    first, last = _first_and_last(signals, motion.speed > ACTIVE)
    between = (time.position > first[time.episode]) & (time.position < last[time.episode])
    rated = np.zeros(len(between))
    for limit, seconds in ORDINARY_REST_SECONDS.items():
        starts, stops = time.runs(between & signals.valid & (motion.speed < limit))
        stops = np.minimum(stops + motion.span, time.stops[time.episode[starts]])
        departures = _rate_rests(signals, motion, starts, stops, seconds * time.rate)
        for start, stop, rating in zip(starts, stops, departures, strict=True):
            rated[start:stop] = np.maximum(rated[start:stop], rating)
    departure = time.peak(rated)
    findings = []
    for start, stop in zip(*time.runs(rated >= 1), strict=True):
        episode = time.episode[start]
        findings.append(
            signals.finding(
                "pause",
                f"The state stands still for {time.duration(stop - start)} in the middle of the episode.",
                "Leave these steps out of training, or the policy may learn to stall here.",
                norm.severity(rated[start:stop].max()),
                episode,
                time.position[start],
                time.position[start] + stop - start,
            )
        )
    frozen = (time.peak(motion.speed) < FROZEN) & (time.lengths > motion.span) & time.peak(signals.valid)
    for episode in np.flatnonzero(frozen):
        message = "Nothing moves from start to end."
        findings.append(signals.finding("pause", message, "Drop the episode.", "fault", episode))
    return findings, np.where(frozen, 2 * norm.FAULT, departure)


def _rate_rests(
    signals: Signals, motion: Motion, starts: np.ndarray, stops: np.ndarray, ordinary: float
) -> np.ndarray:
    """How far each rest departs from other episodes' worst, by its length or by the motion it interrupts."""
    time = signals.time
    episode, steps = time.episode[starts], stops - starts
    if len(time.lengths) < norm.FEWEST_EPISODES:
        return norm.at_most_warning(steps / time.steps(LONE_PAUSE_SECONDS))
    before = motion.speed[np.maximum(starts - motion.span, time.starts[episode])]
    abruptness = np.minimum(np.minimum(before, motion.speed[stops - 1]), 1)
    shortest, departures = time.steps(SHORTEST_PAUSE_SECONDS), []
    for size in (steps, 2 * steps * abruptness):
        worst = np.full(len(time.lengths), ordinary)
        np.maximum.at(worst, episode, size)
        centre, reach = norm.norm(signals, np.log(worst + shortest), PAUSE_MARGIN)
        departures.append((np.log(size + shortest) - centre[episode]) / reach[episode])
    return np.minimum(np.max(departures, axis=0), np.square(steps / shortest))
