"""Episodes' videos, cut by stream copy so that step t still shows frame t."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from demoweigh.curation.plan import Cut, Plan
from demoweigh.curation.reel import Reel
from demoweigh.errors import InputError
from demoweigh.formats.footage import Video
from demoweigh.progress import track

MOST_SECONDS_LOST = 0.5  # from either end of an episode, where its footage cannot be cut in the right place
MOST_THREADS = 4  # beyond this the disk is the limit

Spans = Mapping[Path, Sequence[tuple[float, float]]]


def videos_of(cut: Cut) -> dict[str, Video]:
    return {key: camera for key, camera in cut.episode.cameras.items() if isinstance(camera, Video)}


class Cutter:
    """`foreign` holds the footage that must not be copied.

    With `shared` files, an episode may begin anywhere in its file, after the frames that its first one is
    decoded from. Otherwise each episode has a file of its own, which must begin with a key frame.
    """

    def __init__(self, foreign: Spans, shared: bool) -> None:
        self.foreign, self.shared = foreign, shared
        self._reel = cache(Reel)
        self._forbidden = cache(self._count_forbidden)

    def fit(self, plan: Plan) -> Plan:
        """The plan, with each cut moved to the nearest place at which every camera can be cut."""
        cuts = tuple(self._fitted(cut, plan.dataset.fps or 30) for cut in plan.cuts)
        pairs = list(zip(plan.cuts, cuts, strict=True))
        if earlier := sum(new.start < old.start for old, new in pairs):
            plan.note(f"Episodes that keep some idle steps, to start at a key frame: {earlier:,}.")
        if shorter := sum(new.start > old.start or new.stop < old.stop for old, new in pairs):
            plan.note(f"Episodes that lose a few steps, whose frames depend on other footage: {shorter:,}.")
        return replace(plan, cuts=cuts)

    def copy(self, plan: Plan, key: str, place: Callable[[int], Path]) -> dict[int, tuple[int, float]]:
        """Write one camera's files, and return each episode's file number and first second.

        `place` gives the path of a file from its number, which is the episode's unless files are shared.
        """
        files = list(self._files(plan, key))
        numbers = range(len(files)) if self.shared else [next(iter(members)) for members in files]
        outs = [place(number) for number in numbers]
        placed: dict[int, tuple[int, float]] = {}
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
        try:
            written = pool.map(partial(self._write, plan, key), files, outs)
            for file, starts in zip(numbers, track(written, "Copying video", len(files)), strict=True):
                placed |= {number: (file, second) for number, second in starts.items()}
        finally:
            pool.shutdown(cancel_futures=True)
        return placed

    def _write(self, plan: Plan, key: str, members: dict[int, Cut], out: Path) -> dict[int, float]:
        """Write one file, and return the first second of each of its episodes."""
        out.parent.mkdir(parents=True, exist_ok=True)
        number, first = next(iter(members.items()))
        video = videos_of(first)[key]
        if _is_untouched(first, video):
            shutil.copyfile(video.path, out)
            return {number: 0.0}
        reel = self._reel(video.path)
        wanted = {number: self._wanted(cut, videos_of(cut)[key]) for number, cut in members.items()}
        runs = _merged([_needed(reel, frames) for frames in wanted.values()])
        seconds = np.zeros(len(reel))
        for run, times in zip(runs, reel.copy(runs, out), strict=True):
            seconds[run.start : run.stop] = times
        if reel.loses_sound:
            plan.note("Sound in a codec that MP4 cannot hold was left out of the videos.")
        return {number: float(seconds[frames.start]) for number, frames in wanted.items()}

    def _files(self, plan: Plan, key: str) -> Iterator[dict[int, Cut]]:
        """The episodes of each new file. Only footage from one source file is ever joined."""
        files: dict[object, dict[int, Cut]] = defaultdict(dict)
        for number, cut in enumerate(plan.cuts):
            video = videos_of(cut).get(key)
            if video and (_is_untouched(cut, video) or self._wanted(cut, video)):
                joined = self.shared and video.span and self._reel(video.path).can_join
                files[video.path if joined else number][number] = cut
        return iter(files.values())

    def _wanted(self, cut: Cut, video: Video) -> range:
        """The cut's frames. A video that is longer than its episode keeps its spare frames."""
        frames = self._reel(video.path).frames(video.span)
        return frames[cut.start :] if cut.stop == len(cut.episode) else frames[cut.steps]

    def _fitted(self, cut: Cut, fps: float) -> Cut:
        steps = len(cut.episode)
        can_start, can_end = np.ones(steps, bool), np.ones(steps, bool)
        videos = videos_of(cut).values()
        if all(_is_untouched(cut, video) for video in videos):
            return cut
        for video in videos:
            starts, ends = self._cuttable(cut, video)
            can_start &= starts
            can_end &= ends
        earlier, later = np.flatnonzero(can_start[: cut.start + 1]), np.flatnonzero(can_start)
        start = int(earlier[-1] if len(earlier) else later[0] if len(later) else steps)
        stop = int(np.flatnonzero(can_end).max(initial=-1)) + 1
        if start >= stop or max(start - cut.start, steps - stop) > max(MOST_SECONDS_LOST * fps, 4):
            raise InputError(
                f"The video of episode {cut.episode.id} cannot be parted from its neighbours' without "
                f"re-encoding: {next(iter(videos)).path} has no key frame near the boundary. Use --format "
                "episode-list, which needs no cut, or encode the videos again with more key frames."
            )
        if (start, stop) == (cut.start, cut.stop):
            return cut
        moved = f"Its video can be cut only to steps {start} to {stop}."
        return replace(cut, start=start, stop=stop, reason=f"{cut.reason} {moved}".strip())

    def _cuttable(self, cut: Cut, video: Video) -> tuple[np.ndarray, np.ndarray]:
        """Whether each step can be the episode's first, and whether it can be its last."""
        reel, steps = self._reel(video.path), len(cut.episode)
        span, forbidden = reel.frames(video.span), self._forbidden(video.path)
        frames = np.arange(span.start, span.stop)[:steps]
        starts, ends = np.full(steps, not span), np.ones(steps, bool)
        entry, exit = reel.entry[frames], reel.exit[frames]
        starts[: len(frames)] = forbidden[frames] == forbidden[entry] if self.shared else entry == frames
        starts[0] |= video.span is None
        ends[: len(frames)] = forbidden[exit + 1] == forbidden[frames + 1]
        if span:
            ends[-1] = forbidden[reel.exit[span[-1]] + 1] == forbidden[span.stop]
        return starts, ends

    def _count_forbidden(self, path: Path) -> np.ndarray:
        """How many foreign frames come before each frame, and before the end."""
        reel = self._reel(path)
        foreign = np.zeros(len(reel), bool)
        for frames in map(reel.frames, self.foreign.get(path, ())):
            foreign[frames.start : frames.stop] = True
        return np.append(0, np.cumsum(foreign))


def _is_untouched(cut: Cut, video: Video) -> bool:
    return video.span is None and cut.start == 0 and video.path.suffix == ".mp4"


def _needed(reel: Reel, frames: range) -> range:
    return range(reel.entry[frames.start], reel.exit[frames[-1]] + 1)


def _merged(runs: list[range]) -> list[range]:
    merged: list[range] = []
    for run in sorted(runs, key=lambda run: run.start):
        if merged and run.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, run.stop))
        else:
            merged.append(run)
    return merged
