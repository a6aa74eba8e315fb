"""Episodes that repeat another: exactly, after rounding or a trace of noise, or as an excerpt."""

from collections.abc import Iterator

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import Outcome
from demoweigh.quality.checks.signals import Signals

FEWEST_STEPS = 5
TOLERANCE = 0.01  # of a channel's standard deviation
SHARE_OF_USUAL_GAP = 0.1
CANDIDATES = 3


def duplicate(signals: Signals) -> Outcome:
    """Of several copies, the longest is the original, and then the one with the lowest id."""
    norm.require_episodes(signals, 2)
    dataset, time = signals.dataset, signals.time
    order = sorted(range(len(dataset)), key=lambda e: (-time.lengths[e], len(dataset.ids[e]), dataset.ids[e]))
    seniority = np.argsort(order)
    channels = [*signals.states.values, *signals.actions.values]
    key = np.zeros(dataset.steps)
    for index, values in enumerate(channels):
        key += values * np.sin(index + 1.0)
    eligible = (time.lengths >= FEWEST_STEPS) & (time.peak(key) > time.trough(key))
    pairs = [*_sharing_a_step(signals, key, seniority), *_alike(signals, seniority)]
    originals: dict[int, tuple[int, int]] = {}
    for copy, original, offset in sorted(pairs, key=lambda pair: seniority[pair[1]]):
        if copy not in originals and eligible[copy] and _repeats(signals, copy, original, offset):
            originals[copy] = original, offset
    if len(originals) > len(dataset) / 2 and len(originals) > 3 * len(set(originals.values())):
        message = (
            f"{len(originals)} of {len(dataset)} episodes repeat another, so the set holds little variety."
        )
        return [
            Finding("duplicate", message, "Vary the starting state, or add noise while collecting.")
        ], None
    findings = []
    for copy, (original, offset) in sorted(originals.items()):
        length = int(time.lengths[copy])
        part = "" if length == time.lengths[original] else f"steps {offset} to {offset + length} of "
        message = f"It repeats {part}episode {dataset.ids[original]}."
        remedy = "Drop the copy: it counts twice in training and can leak into validation."
        findings.append(Finding("duplicate", message, remedy, "fault", dataset.ids[copy], 0, length))
    return findings, 2 * norm.FAULT * np.isin(np.arange(len(dataset)), list(originals))


def _sharing_a_step(
    signals: Signals, key: np.ndarray, seniority: np.ndarray
) -> Iterator[tuple[int, int, int]]:
    """(copy, original, offset) where an episode's largest move occurs, to the last digit, in a senior one."""
    time = signals.time
    change = np.abs(time.change(key))
    probes = time.trough(np.where(change == time.peak(change)[time.episode], time.rows, len(key)))
    moves = key + np.pi * change
    matches = np.flatnonzero(np.isin(moves, moves[probes]))
    matches = matches[np.lexsort((seniority[time.episode[matches]], moves[matches]))]
    first = np.searchsorted(moves[matches], moves[probes])
    for copy, place in enumerate(first):
        for row in matches[place : place + CANDIDATES]:
            if moves[row] == moves[probes[copy]] and seniority[time.episode[row]] < seniority[copy]:
                yield copy, int(time.episode[row]), int(time.position[row] - time.position[probes[copy]])


def _alike(signals: Signals, seniority: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """(copy, original, 0) for episodes of one length that are far closer than such episodes usually are."""
    time = signals.time
    rows = time.spaced(6)
    outline = np.concatenate([signals.states.values[:, rows], signals.actions.values[:, rows]])
    order = np.lexsort((seniority, outline.sum(axis=(0, 2)), time.lengths))
    gaps = [
        np.sqrt(np.square(outline[:, order[step:]] - outline[:, order[:-step]]).mean(axis=(0, 2)))
        for step in range(1, CANDIDATES + 1)
    ]
    limit = min(TOLERANCE, SHARE_OF_USUAL_GAP * np.quantile(gaps[0], 0.4)) if len(order) > 4 else TOLERANCE
    for step, gap in enumerate(gaps, 1):
        for place in np.flatnonzero(gap <= limit):
            original, copy = sorted(order[[place, place + step]], key=seniority.__getitem__)
            if time.lengths[original] == time.lengths[copy]:
                yield int(copy), int(original), 0


def _repeats(signals: Signals, copy: int, original: int, offset: int) -> bool:
    time = signals.time
    if offset < 0 or offset + time.lengths[copy] > time.lengths[original]:
        return False
    start = time.starts[original] + offset
    rows = slice(start, start + time.lengths[copy])
    difference = np.concatenate(
        [c.values[:, time.of(copy)] - c.values[:, rows] for c in (signals.states, signals.actions)]
    )
    power = np.square(difference).mean(axis=1)
    # Noise on a copy is rough. Two runs of one controller from nearby starts differ smoothly.
    rough = np.square(np.diff(difference)).mean() > power.mean()
    return bool(power.max() <= (2 * TOLERANCE if rough else TOLERANCE / 10) ** 2)
