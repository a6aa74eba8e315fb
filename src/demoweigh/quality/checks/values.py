"""Values that are missing, stuck, or pinned at a limit."""

from collections.abc import Iterator

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals, describe
from demoweigh.quality.checks.timeline import ranges

SHORTEST_STUCK_STEPS = 20
SATURATED_SHARE = 0.25
SATURATION_MARGIN = 0.4


def _tables(signals: Signals) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    dataset = signals.dataset
    yield "state", dataset.states, np.array(dataset.state.names)
    yield "action", dataset.actions, np.array(dataset.action.names)


def non_finite(signals: Signals) -> Outcome:
    """NaN, infinity, and the absurd finite values that loggers write in their place."""
    dataset, time = signals.dataset, signals.time
    findings, broken = [], []
    for kind, values, names in _tables(signals):
        missing = ~np.isfinite(values)
        absent = missing.all(axis=0)
        broken.append((kind, missing & ~absent, names))
        if absent.any():
            message = f"There is no finite value at all in {describe(kind, names[absent])}."
            findings.append(Finding("non_finite", message, "Leave that out, or record again.", "fault"))
    spoiled = time.peak(~signals.valid)
    for episode in np.flatnonzero(spoiled):
        rows = time.of(episode)
        for start, stop in ranges(~signals.valid[rows], gap=time.steps(0.2)):
            columns = [
                (kind, names[missing[rows][start:stop].any(axis=0)]) for kind, missing, names in broken
            ]
            where = " and ".join(describe(kind, names) for kind, names in columns if len(names))
            what = f"NaN or infinite values in {where}" if where else "Values far outside all the others"
            findings.append(
                signals.finding(
                    "non_finite",
                    f"{what} for {time.duration(stop - start)}.",
                    "Repair these steps or drop the episode: one such value can ruin a training run.",
                    "fault",
                    episode,
                    start,
                    stop,
                )
            )
    for recorded in dataset:
        if recorded.rewards is not None and not np.isfinite(recorded.rewards).all():
            remedy = "Repair them if your method learns from rewards."
            findings.append(
                Finding("non_finite", "Some rewards are NaN or infinite.", remedy, "note", recorded.id)
            )
    return findings, 2 * norm.FAULT * spoiled


def dead_dimension(signals: Signals) -> Outcome:
    """Columns that never change in the set, or are stuck in one episode but busy in the rest."""
    if signals.dataset.steps < 2:
        raise CannotRun("there is only one step")
    findings = []
    for kind, values, names in _tables(signals):
        dead = np.fmax.reduce(values) == np.fmin.reduce(values)
        if dead.any():
            whole = dead.all()
            findings.append(
                Finding(
                    "dead_dimension",
                    f"{dead.sum()} of {len(dead)} {kind} dimensions never change: "
                    f"{describe(kind, names[dead])}.",
                    f"Check that the right {kind} key was read and recorded."
                    if whole
                    else "Leave them out, or make sure that your trainer does not divide by their spread.",
                    "fault" if whole else "note",
                )
            )
    stuck = [(channels, _stuck(signals, channels.values)) for channels in (signals.states, signals.actions)]
    affected = np.any([mask.any(axis=0) for _, mask in stuck], axis=0)
    for episode in np.flatnonzero(affected):
        parts = [c.describe(np.flatnonzero(mask[:, episode])) for c, mask in stuck if mask[:, episode].any()]
        findings.append(
            signals.finding(
                "dead_dimension",
                f"No change at all in {' and '.join(parts)}, unlike in nearly all other episodes.",
                "Check for a disconnected sensor or motor, and drop the episode if so.",
                "warning",
                episode,
            )
        )
    return findings, 1.5 * affected


def _stuck(signals: Signals, values: np.ndarray) -> np.ndarray:
    """[C, E]: constant in this episode, though it changes at many steps of nearly all its peers."""
    time = signals.time
    busy = np.array([time.mean(time.change(channel) != 0) for channel in values])
    stuck = (busy == 0) & (time.lengths >= SHORTEST_STUCK_STEPS) & time.peak(signals.valid)
    for members, peers in signals.groups:
        stuck[:, members] &= (busy[:, peers] > 0.25).mean(axis=1, keepdims=True) >= 0.75
    return stuck


def saturated_dimension(signals: Signals) -> Outcome:
    """Values that rest on the set's lowest or highest, other than switches and categories."""
    dataset, time = signals.dataset, signals.time
    findings, departure = [], np.zeros(len(dataset))
    for channels in (signals.states, signals.actions):
        graded = channels.graded(signals.sample)
        if not len(graded):
            continue
        pinned = np.array([_pinned(channels.values[channel]) for channel in graded])
        share = pinned.mean(axis=1)
        often = np.flatnonzero((share >= SATURATED_SHARE) & (pinned.sum(axis=1) >= SHORTEST_STUCK_STEPS))
        if len(often):
            findings.append(
                Finding(
                    "saturated_dimension",
                    f"Up to {share.max():.0%} of steps are at a limit in {channels.describe(graded[often])}.",
                    "That is normal for a gripper or a bang-bang controller. Otherwise widen the limits.",
                    "note",
                )
            )
        if channels is signals.actions and len(dataset) >= norm.FEWEST_EPISODES:
            shares = time.total(pinned) / (time.lengths + SHORTEST_STUCK_STEPS)
            departures = norm.departure(signals, shares, SATURATION_MARGIN + share[:, None])
            departure = norm.at_most_warning(norm.strongest(signals, departures))
            for episode in np.flatnonzero(departure >= 1):
                worst = departures[:, episode].argmax()
                steps = np.flatnonzero(pinned[worst][time.of(episode)])
                findings.append(
                    signals.finding(
                        "saturated_dimension",
                        f"{len(steps) / time.lengths[episode]:.0%} of steps are at a limit in "
                        f"{channels.describe([graded[worst]])}, against {share[worst]:.0%} in the whole set.",
                        "Watch the episode: the demonstrator may have fought a limit.",
                        "warning",
                        episode,
                        steps[0],
                        int(steps[-1]) + 1,
                    )
                )
    return findings, departure


def _pinned(values: np.ndarray) -> np.ndarray:
    return (values == values.min()) | (values == values.max())
