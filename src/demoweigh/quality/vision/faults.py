"""Checks of what a camera recorded: black, frozen and blurred video.

Each is sought in a sample of the frames. Where it may show, every frame is read, for an exact range.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from demoweigh.data.finding import Finding, Severity
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import CannotRun, CheckResult, Outcome
from demoweigh.quality.checks.run import result_of
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import ranges
from demoweigh.quality.vision.inspection import Inspection, Stretch
from demoweigh.quality.vision.looks import Camera, Looks

CONTEXT = 4  # steps
NEARLY_ALL = 0.9  # of the episodes
REMEDY = "Check the camera and its cable, and leave these steps out of training on images."


@dataclass(frozen=True)
class _Fault:
    check: str
    find: Callable[[Inspection, int, Looks, int], Iterator[Stretch]]
    shows: str
    severity: Severity


_FAULTS = (
    _Fault("black_video", Inspection.black, "is black", "fault"),
    _Fault("frozen_video", Inspection.frozen, "shows one frame while the episode moves on", "fault"),
    _Fault("blurred_video", Inspection.blurred, "is far less sharp than usual", "warning"),
)


def check_video(signals: Signals, cameras: Sequence[Camera]) -> tuple[tuple[CheckResult, ...], list[Camera]]:
    """The results, and the cameras less their black and frozen frames. A blurred one still shows places."""
    inspections = [Inspection(camera, signals) for camera in cameras if camera.looks]
    found: dict[Inspection, list[Finding]] = {inspection: [] for inspection in inspections}

    def check(fault: _Fault) -> Outcome:
        if not inspections:
            raise CannotRun("no footage could be read")
        findings = []
        for inspection in inspections:
            findings += (own := _findings(fault, inspection))
            found[inspection] += own
        grave = {finding.episode for finding in findings if finding.severity != "note"}
        level = norm.FAULT if fault.severity == "fault" else 1.0
        return findings, np.array([level * (id in grave) for id in signals.dataset.ids])

    results = tuple(result_of(fault.check, partial(check, fault)) for fault in _FAULTS)
    return results, [_without_faults(inspection.camera, findings) for inspection, findings in found.items()]


def _without_faults(camera: Camera, findings: list[Finding]) -> Camera:
    looks, position = dict(camera.looks), {id: p for p, id in enumerate(camera.dataset.ids)}
    for finding in (finding for finding in findings if finding.severity == "fault"):
        if finding.episode is None:
            return replace(camera, looks={})
        p = position[finding.episode]
        looks[p] = looks[p].only(
            (looks[p].steps < (finding.start or 0)) | (looks[p].steps >= (finding.stop or 0))
        )
    return replace(camera, looks={p: own for p, own in looks.items() if len(own.steps)})


def _findings(fault: _Fault, inspection: Inspection) -> list[Finding]:
    camera, signals = inspection.camera, inspection.signals
    slack = camera.stride - 1
    suspects = {
        p: found for p, own in camera.looks.items() if (found := [*fault.find(inspection, p, own, slack)])
    }
    whole = [p for p, found in suspects.items() if found[0] == (0, camera.looks[p].steps[-1] + 1)]
    if len(whole) >= max(NEARLY_ALL * len(camera.looks), 2):
        message = (
            f"Camera {camera.name} {fault.shows}, throughout {len(whole)} of {len(camera.looks)} episodes."
        )
        return [Finding(fault.check, message, "Leave this camera out, or record again.", fault.severity)]
    findings = [
        signals.finding(
            fault.check,
            f"For {signals.time.duration(stop - start)}, camera {camera.name} {fault.shows}.",
            REMEDY,
            fault.severity,
            position,
            start,
            stop,
        )
        for position, found in suspects.items()
        for start, stop in (_confirmed(fault, inspection, position, found) if slack else found)
    ]
    if signals.dataset.is_game and len({finding.episode for finding in findings}) > len(camera.looks) / 2:
        return [replace(f, severity="note", remedy="Nothing: it seems part of the game.") for f in findings]
    return findings


def _confirmed(
    fault: _Fault, inspection: Inspection, position: int, found: list[Stretch]
) -> Iterator[Stretch]:
    camera = inspection.camera
    near, reach = np.zeros(camera.looks[position].steps[-1] + 1, bool), camera.stride + CONTEXT
    for start, stop in found:
        near[max(start - reach, 0) : stop + reach] = True
    for start, stop in ranges(near):
        if looks := camera.closely(position, start, stop):
            yield from fault.find(inspection, position, looks, 0)
