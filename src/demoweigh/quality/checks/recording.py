"""Faults of the recorder: its clock, and footage that does not match the table."""

import numpy as np

from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.progress import track
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import CannotRun, Outcome
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import Timeline, ranges

UNEVEN = 0.25  # of the usual interval
RATE_TOLERANCE = 0.05
GAP_MARGIN = 0.5  # of the logarithm
JITTER_MARGIN = 0.12
CLOCK_REMEDY = "Check the recorder's load and clock. Resample the episode, or leave these steps out."


def irregular_timing(signals: Signals) -> Outcome:
    dataset, time = signals.dataset, signals.time
    if not time.timed.any():
        raise CannotRun("the set has no timestamps")
    stalled = time.timed & (time.intervals == 0)
    if stalled.sum() >= time.timed.sum() / 2:
        message = "The timestamps do not advance from step to step."
        return [Finding("irregular_timing", message, "Store them as float64 seconds from the start.")], None
    error = np.abs(time.log_pace)
    findings = _timing_of_the_set(time, stalled)
    if time.peak(stalled).sum() > max(1, len(dataset) / 2):
        stalled[:] = False
    if len(dataset) >= norm.FEWEST_EPISODES:
        centre, reach = norm.norm(signals, time.peak(error), GAP_MARGIN)
        jitter = norm.departure(signals, time.mean(error), JITTER_MARGIN)
    else:
        centre, reach = np.full((2, len(dataset)), 2 * np.quantile(error, 0.95) + GAP_MARGIN / 2)
        jitter = np.zeros(len(dataset))
    gaps = np.where(stalled, norm.FAULT, (error - centre[time.episode]) / reach[time.episode])
    departure = np.maximum(time.peak(gaps), jitter)
    for episode in np.flatnonzero(departure >= 1):
        rows = time.of(episode)
        uneven = (gaps[rows] >= 1) | ((jitter[episode] >= 1) & (error[rows] >= JITTER_MARGIN))
        for start, stop in ranges(uneven, gap=time.steps(1.0)):
            message = _describe_intervals(time.intervals[rows][start:stop], time.usual_interval)
            id = dataset.ids[episode]
            findings.append(
                Finding("irregular_timing", message, CLOCK_REMEDY, "warning", id, start - 1, stop)
            )
    return findings, norm.at_most_warning(departure)


def _describe_intervals(intervals: np.ndarray, usual: float) -> str:
    if not intervals.all():
        return "The timestamps stand still, run backwards or are missing here."
    spread = " to ".join(dict.fromkeys(f"{value:.3g}" for value in (intervals.min(), intervals.max())))
    return f"Steps are {spread} s apart here, against the usual {usual:.3g} s."


def _timing_of_the_set(time: Timeline, stalled: np.ndarray) -> list[Finding]:
    usual, findings = time.usual_interval, []
    if time.fps and abs(usual * time.fps - 1) > RATE_TOLERANCE:
        message = f"The set declares {time.fps:g} frames a second, and its timestamps show {1 / usual:.3g}."
        findings.append(Finding("irregular_timing", message, "Correct the declared rate, or resample."))
    uneven = (np.abs(time.log_pace) > UNEVEN) | stalled
    if time.peak(uneven).sum() > max(1, len(time.lengths) / 2):
        findings.append(
            Finding(
                "irregular_timing",
                f"Timing is uneven in {time.peak(uneven).sum()} of {len(time.lengths)} episodes: "
                f"{uneven.mean():.1%} of steps are off the usual {usual:.3g} s, and intervals run from "
                f"{time.intervals[time.timed].min():.3g} to {time.intervals.max():.3g} s.",
                "Resample to a fixed rate if your trainer or its video loader assumes one.",
            )
        )
    return findings


def video_length(signals: Signals) -> Outcome:
    dataset = signals.dataset
    filmed = [(index, episode) for index, episode in enumerate(dataset) if episode.cameras]
    if not filmed:
        raise CannotRun("the set has no video or images on disk")
    found = {index: _mismatch(episode) for index, episode in track(filmed, "Counting frames")}
    wrong = {index: finding for index, finding in found.items() if finding}
    if len(wrong) > max(1, len(filmed) / 2):
        example = max(wrong.values(), key=lambda finding: finding.severity == "fault")
        message = (
            f"Footage and table disagree in {len(wrong)} of {len(filmed)} episodes. "
            f"In episode {example.episode}: {example.message}"
        )
        return [Finding("video_length", message, example.remedy, example.severity)], None
    departure = np.zeros(len(dataset))
    departure[list(wrong)] = [norm.FAULT if finding.severity == "fault" else 1 for finding in wrong.values()]
    return list(wrong.values()), departure


def _mismatch(episode: Episode) -> Finding | None:
    """The camera that is furthest out. One frame more than there are steps shows the final state."""
    steps, counts = len(episode), {}
    remedy = "Encode the footage again from the raw recording, or drop the episode."
    for camera, footage in episode.cameras.items():
        try:
            count = footage.count()
        except InputError as error:
            return Finding(
                "video_length",
                f"Camera {camera} is unreadable. {error}",
                remedy,
                "fault",
                episode.id,
                0,
                steps,
            )
        if count not in (steps, steps + 1):
            counts[camera] = count
    if not counts:
        return None
    camera = min(counts, key=counts.__getitem__)
    message = f"Camera {camera} has {counts[camera]} frames for {steps} steps."
    if counts[camera] < steps:
        return Finding("video_length", message, remedy, "fault", episode.id, counts[camera], steps)
    return Finding("video_length", message, remedy, "warning", episode.id, steps - 1, steps)
