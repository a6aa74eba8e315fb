"""Checks of what a camera recorded: black, frozen and blurred video.

Each is sought in a sample of the frames. An episode in which it shows is then read frame by frame, so that
the range is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from demoweigh.data.finding import Finding, Severity
from demoweigh.quality.checks import norm
from demoweigh.quality.checks.result import CannotRun, CheckResult, Outcome
from demoweigh.quality.checks.run import result_of
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import ranges
from demoweigh.quality.vision.looks import Camera, Looks

# In grey levels of a thumbnail, in which the noise of sensors and codecs has averaged out.
DARK, SAME = 24, 3
DARK_SHARE = 0.2  # of the camera's usual brightest spot
BLURRED_SHARE = 0.7  # of its usual sharpness
SHORTEST_SECONDS = 0.4
LEAST_TRAVEL = 0.25  # standard deviations of a state
TRAVEL_MARGIN = 2.0  # times what the robot travels unseen in other episodes
NEARLY_ALL = 0.9  # of the episodes
REMEDY = "Check the camera and its cable, and leave these steps out of training on images."

Stretch = tuple[int, int]


@dataclass(frozen=True, eq=False)
class _Inspection:
    """One camera, with what is usual for it. Each check gives an episode's stretches, half-open."""

    camera: Camera
    signals: Signals

    def black(self, position: int, looks: Looks, slack: int) -> Iterator[Stretch]:
        return _stretches(looks, self._is_black(looks), 1)

    def blurred(self, position: int, looks: Looks, slack: int) -> Iterator[Stretch]:
        soft = (looks.sharpness < self._least_sharpness) & ~self._is_black(looks)
        return _stretches(looks, soft, self._shortest - slack)

    def frozen(self, position: int, looks: Looks, slack: int) -> Iterator[Stretch]:
        """A robot at rest, or out of view as it often is, explains a still picture."""
        others = np.delete(self._unseen_travel, list(self.camera.looks).index(position))
        usual = np.quantile(others, 0.6) if len(others) else 2 * LEAST_TRAVEL
        longest = np.quantile(self._longest_still, 0.6) if self.is_game else 0
        for start, stop in self._stills(looks):
            travel = self._travel(position, max(start - slack // 2, 0), stop + slack // 2)
            long_enough = stop - start + slack >= max(self._shortest, TRAVEL_MARGIN * longest)
            moved = travel > max(LEAST_TRAVEL, 0 if self.is_game else TRAVEL_MARGIN * usual)
            throughout = stop - start > looks.steps[-1] and travel > 4 * LEAST_TRAVEL
            if (long_enough and moved) or (throughout and stop - start >= self._shortest):
                yield start + 1 if start else 0, stop  # the first of the like frames is a true one

    def _stills(self, looks: Looks) -> Iterator[Stretch]:
        """Stretches in which no part of the picture departs from how it began."""
        pixels, lit = looks.thumbnails.astype(np.int16), ~self._is_black(looks)
        alike = (np.abs(np.diff(pixels, axis=0)).max(axis=(1, 2, 3)) <= SAME) & lit[1:]
        for first, last in ranges(alike):
            begin = first
            for look in range(first + 1, last + 2):
                if look > last or np.abs(pixels[look] - pixels[begin]).max() > SAME:
                    if look - 1 > begin:
                        yield int(looks.steps[begin]), int(looks.steps[look - 1]) + 1
                    begin = look

    def _travel(self, position: int, start: int, stop: int) -> float:
        """How far the state ranges in a stretch, or the action where there is no state."""
        channels = self.signals.states if self.signals.dataset.state_dim else self.signals.actions
        return float(np.ptp(channels.values[:, self.signals.time.of(position)][:, start:stop], axis=1).max())

    def _is_black(self, looks: Looks) -> np.ndarray:
        return looks.thumbnails.max(axis=(1, 2, 3)) <= self._darkest

    @property
    def is_game(self) -> bool:
        """Games hold the picture, and blank it, whatever the player does."""
        return self.signals.dataset.discrete and not self.signals.dataset.state_dim

    @property
    def _shortest(self) -> int:
        return self.signals.time.steps(SHORTEST_SECONDS)

    @cached_property
    def _darkest(self) -> float:
        peaks = np.concatenate([looks.thumbnails.max(axis=(1, 2, 3)) for looks in self.camera.looks.values()])
        return float(np.clip(DARK_SHARE * np.quantile(peaks, 0.9), SAME, DARK))

    @cached_property
    def _least_sharpness(self) -> float:
        """Against the softer frames of ordinary episodes, since a moving camera often blurs a little."""
        lit = [looks.sharpness[~self._is_black(looks)] for looks in self.camera.looks.values()]
        levels = np.array([np.quantile(values, [0.1, 0.5]) for values in lit if len(values)]).reshape(-1, 2)
        if not len(levels):
            return 0.0
        soft, usual = np.quantile(levels, 0.6, axis=0)
        return float(BLURRED_SHARE * (soft if len(levels) >= 3 else usual))

    @cached_property
    def _unseen_travel(self) -> np.ndarray:
        """For each episode, the most that the robot travels while the picture stands still."""
        every = self.camera.looks.items()
        return np.array(
            [max((self._travel(p, *s) for s in self._stills(own)), default=0) for p, own in every]
        )

    @cached_property
    def _longest_still(self) -> list[int]:
        every = self.camera.looks.values()
        return [max((stop - start for start, stop in self._stills(own)), default=0) for own in every]


@dataclass(frozen=True)
class _Fault:
    """`find` takes an episode's position, its looks, and the steps by which a stretch may be longer."""

    check: str
    find: Callable[[_Inspection, int, Looks, int], Iterator[Stretch]]
    shows: str
    severity: Severity


_FAULTS = (
    _Fault("black_video", _Inspection.black, "is black", "fault"),
    _Fault("frozen_video", _Inspection.frozen, "shows one frame while the episode moves on", "fault"),
    _Fault("blurred_video", _Inspection.blurred, "is far less sharp than usual", "warning"),
)


def check_video(signals: Signals, cameras: Sequence[Camera]) -> tuple[tuple[CheckResult, ...], list[Camera]]:
    """The results, and the cameras less their black and frozen frames. A blurred one still shows places."""
    inspections = [_Inspection(camera, signals) for camera in cameras if camera.looks]
    found: dict[_Inspection, list[Finding]] = {inspection: [] for inspection in inspections}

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


def _findings(fault: _Fault, inspection: _Inspection) -> list[Finding]:
    camera, signals = inspection.camera, inspection.signals
    slack = 2 * (camera.stride - 1)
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
        for position in suspects
        for start, stop in _joined(fault.find(inspection, position, camera.closely(position), 0))
    ]
    if inspection.is_game and len({finding.episode for finding in findings}) > len(camera.looks) / 2:
        return [replace(f, severity="note", remedy="Nothing: it seems part of the game.") for f in findings]
    return findings


def _stretches(looks: Looks, marked: np.ndarray, shortest: int) -> Iterator[Stretch]:
    spans = ((int(looks.steps[first]), int(looks.steps[stop - 1]) + 1) for first, stop in ranges(marked))
    return ((start, stop) for start, stop in spans if stop - start >= shortest)


def _joined(stretches: Iterator[Stretch]) -> list[Stretch]:
    """A codec's key frame can cut a frozen stretch in two."""
    joined: list[Stretch] = []
    for start, stop in stretches:
        joined.append((joined.pop()[0] if joined and start - joined[-1][1] <= 1 else start, stop))
    return joined
