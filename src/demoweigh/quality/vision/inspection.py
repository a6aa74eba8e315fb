"""Stretches of black, frozen and blurred video, judged against what is usual for the camera.

Each method takes an episode's position, looks at some or all of it, and the `slack`: how many steps a stretch
may reach beyond either end of what the looks show. It gives half-open ranges of steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.checks.timeline import ranges
from demoweigh.quality.vision.looks import Camera, Looks

# In grey levels of a thumbnail, in which most noise of sensors and codecs has averaged out.
DARK, SAME, LEAP = 24, 5, 12
DARK_SHARE = 0.2  # of the camera's usual brightest spot
BLURRED_SHARE = 0.7  # of its usual sharpness
SHORTEST_SECONDS = 0.4
SOME_TRAVEL, MUCH_TRAVEL = 0.1, 0.75  # standard deviations of a state
MARGIN = 2.0  # times what other episodes show
USUAL = 0.6  # the quantile over episodes

Stretch = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Inspection:
    camera: Camera
    signals: Signals

    def black(self, position: int, looks: Looks, slack: int) -> Iterator[Stretch]:
        return _stretches(looks, self._is_black(looks), 1)

    def blurred(self, position: int, looks: Looks, slack: int) -> Iterator[Stretch]:
        soft = (looks.sharpness < self._least_sharpness) & ~self._is_black(looks)
        return _stretches(looks, soft, self._shortest - 2 * slack)

    def frozen(self, position: int, looks: Looks, slack: int) -> Iterator[Stretch]:
        """A still picture is explained by a robot at rest, or by one that is as often out of view in other
        episodes. A picture that then leaps to catch up is not."""
        others = [travel for p, travel in self._unseen_travel.items() if p != position]
        usual = MARGIN * np.quantile(others or [MUCH_TRAVEL], USUAL)
        for first, last in self._stills(looks):
            start, stop = int(looks.steps[first]), int(looks.steps[last]) + 1
            travel = self._travel(position, start - slack, stop + slack)
            if start == 0 and stop > self.camera.looks[position].steps[-1]:
                shortest, least = self._shortest, MUCH_TRAVEL
            elif self.signals.dataset.is_game:
                shortest, least = max(self._shortest, int(MARGIN * self._usual_still)), MUCH_TRAVEL
            else:
                leaps = slack or self._catches_up(looks, last)
                shortest, least = self._shortest, SOME_TRAVEL if leaps else max(MUCH_TRAVEL, usual)
            if stop - start + 2 * slack >= shortest and travel > least:
                yield start + (start > 0), stop  # the first of the like frames is a true one

    def _stills(self, looks: Looks) -> Iterator[tuple[int, int]]:
        """The first and last look of each run in which no part of the picture departs from how it began.

        A key frame redraws a frozen picture, so one small change between two quiet ones does not count.
        """
        pixels = looks.thumbnails.astype(np.int16)
        changes = _changes(pixels)
        quiet = np.pad(changes <= SAME, 1)
        redrawn = (changes > SAME) & (changes <= 2 * LEAP) & quiet[:-2] & quiet[2:]
        for first, last in ranges((quiet[1:-1] | redrawn) & ~self._is_black(looks)[1:]):
            drawn = first
            for look in range(first + 1, last + 2):
                if look <= last and redrawn[look - 1]:
                    drawn = look
                elif look > last or np.abs(pixels[look] - pixels[drawn]).max() > SAME:
                    if look - 1 > first:
                        yield first, look - 1
                    first = drawn = look

    def _catches_up(self, looks: Looks, last: int) -> bool:
        after = looks.only(np.arange(last, min(last + 5, len(looks.steps))))
        if len(after.steps) < 3 or self._is_black(after).any():
            return False
        leap, *later = _changes(after.thumbnails.astype(np.int16))
        return bool(leap >= max(LEAP, 3 * np.median(later)))

    def _travel(self, position: int, start: int, stop: int) -> float:
        values = self._motion[:, self.signals.time.of(position)]
        return float(np.ptp(values[:, max(start, 0) : stop], axis=1).max())

    def _is_black(self, looks: Looks) -> np.ndarray:
        return looks.thumbnails.max(axis=(1, 2, 3)) <= self._darkest

    @property
    def _shortest(self) -> int:
        return self.signals.time.steps(SHORTEST_SECONDS)

    @cached_property
    def _motion(self) -> np.ndarray:
        """[C, N]: the state, or else the action, without switches and flags if there is anything else."""
        channels = self.signals.states if self.signals.dataset.state_dim else self.signals.actions
        graded = channels.graded(self.signals.sample)
        return channels.values[graded] if len(graded) else channels.values

    @cached_property
    def _darkest(self) -> float:
        peaks = np.concatenate([looks.thumbnails.max(axis=(1, 2, 3)) for looks in self.camera.looks.values()])
        return float(np.clip(DARK_SHARE * np.quantile(peaks, 0.9), SAME, DARK))

    @cached_property
    def _least_sharpness(self) -> float:
        """Against the softer frames of ordinary episodes, since a moving camera often blurs a little."""
        lit = [looks.sharpness[~self._is_black(looks)] for looks in self.camera.looks.values()]
        levels = [np.quantile(values, [0.1, 0.5]) for values in lit if len(values)]
        soft, middling = np.quantile(levels or [np.zeros(2)], USUAL, axis=0)
        return float(BLURRED_SHARE * (soft if len(levels) >= 3 else middling))

    @cached_property
    def _still_stretches(self) -> dict[int, list[Stretch]]:
        """By position, each widened by half of what may lie unseen beyond its ends."""
        half = self.camera.stride // 2
        return {
            p: [(looks.steps[a] - half, looks.steps[b] + 1 + half) for a, b in self._stills(looks)]
            for p, looks in self.camera.looks.items()
        }

    @cached_property
    def _unseen_travel(self) -> dict[int, float]:
        every = self._still_stretches.items()
        return {p: max((self._travel(p, *still) for still in own), default=0.0) for p, own in every}

    @cached_property
    def _usual_still(self) -> float:
        longest = [max((b - a for a, b in own), default=0) for own in self._still_stretches.values()]
        return float(np.quantile(longest, USUAL))


def _changes(pixels: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(pixels, axis=0)).max(axis=(1, 2, 3))


def _stretches(looks: Looks, marked: np.ndarray, shortest: int) -> Iterator[Stretch]:
    spans = ((int(looks.steps[first]), int(looks.steps[stop - 1]) + 1) for first, stop in ranges(marked))
    return ((start, stop) for start, stop in spans if stop - start >= shortest)
