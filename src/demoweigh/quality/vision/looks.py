"""A sample of each episode's frames, boiled down to a thumbnail and a measure of sharpness."""

import hashlib
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Footage
from demoweigh.errors import InputError
from demoweigh.formats.footage import as_image
from demoweigh.progress import track
from demoweigh.quality.checks.timeline import Timeline
from demoweigh.quality.vision.cache import Arrays, Cache

SIDE = 28  # of a thumbnail
SHARPNESS_SIDE = 256  # blur that is finer than this is lost on a policy too
LOOKS_A_SECOND = 4
MOST_LOOKS = 150_000  # of one camera
SMALL_FRAME = 128 * 128  # pixels
MOST_THREADS = 8


@dataclass(frozen=True, eq=False)
class Looks:
    """The frames at `steps` [n], as uint8 `thumbnails` [n, SIDE, SIDE, 1 or 3] and their `sharpness` [n]."""

    steps: np.ndarray
    thumbnails: np.ndarray
    sharpness: np.ndarray

    def only(self, chosen: np.ndarray) -> "Looks":
        return Looks(self.steps[chosen], self.thumbnails[chosen], self.sharpness[chosen])

    @cached_property
    def digest(self) -> str:
        """Stands for the frames' content."""
        return hashlib.sha256(self.thumbnails.tobytes() + self.sharpness.tobytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class Camera:
    """The `looks` at every `stride`th step and the last, by position, for episodes whose footage reads."""

    name: str
    dataset: Dataset
    stride: int
    looks: dict[int, Looks]
    cache: Cache

    def footage(self, position: int) -> Footage:
        return self.dataset.episodes[position].cameras[self.name]

    def closely(self, position: int, start: int, stop: int) -> Looks | None:
        return _look(self.footage(position), range(start, stop), self.cache)


def watch(dataset: Dataset, name: str) -> Camera:
    cache = Cache(dataset.paths)
    filmed = {p: episode.cameras[name] for p, episode in enumerate(dataset) if name in episode.cameras}
    stride = max(_stride(dataset, next(iter(filmed.values()))), math.ceil(dataset.steps / MOST_LOOKS))
    # Decoding video releases the interpreter's lock. Reading small stored images only fights over it.
    threads = min(os.cpu_count() or 1, MOST_THREADS) if any(f.video for f in filmed.values()) else 1
    with ThreadPoolExecutor(threads) as pool:
        found = pool.map(lambda p: _look(filmed[p], range(0, dataset.lengths[p], stride), cache), filmed)
        watched = zip(filmed, track(found, "Watching the footage", len(filmed)), strict=True)
        return Camera(name, dataset, stride, {p: looks for p, looks in watched if looks}, cache)


def _stride(dataset: Dataset, example: Footage) -> int:
    """Where pictures are all the state there is, every one is read if that is cheap."""
    usual = round(Timeline(dataset).rate / LOOKS_A_SECOND)
    if dataset.state_dim:
        return usual
    try:
        small = all(math.prod(frame.shape[:2]) <= SMALL_FRAME for frame in example.frames([0]))
    except InputError:
        return usual
    return 1 if small else usual


def _look(footage: Footage, wanted: range, cache: Cache) -> Looks | None:
    """At the `wanted` steps that there are, and the last. None if the footage is empty or cannot be read."""
    try:
        if not (stop := min(footage.count(), wanted.stop)):
            return None
        steps = np.unique(np.append(np.arange(wanted.start, stop, wanted.step), stop - 1))
        if footage.video is None:
            return Looks(steps, **_summaries(footage, steps))
        path, start = footage.video
        status = path.stat()
        key = str(path.resolve()), status.st_size, status.st_mtime_ns, float(start), steps.tolist()
        return Looks(steps, **cache.get(key, lambda: _summaries(footage, steps)))
    except InputError:
        return None


def _summaries(footage: Footage, steps: np.ndarray) -> Arrays:
    from PIL.Image import Resampling

    thumbnails, sharpness = [], []
    for frame in footage.frames(steps.tolist()):
        image = as_image(frame)
        if (factor := max(image.size) // SHARPNESS_SIDE) > 1:
            image = image.reduce(factor)
        thumbnails.append(np.atleast_3d(np.asarray(image.resize((SIDE, SIDE), Resampling.BILINEAR))))
        sharpness.append(_sharpness(np.asarray(image.convert("L"), np.float32)))
    return {"thumbnails": np.array(thumbnails), "sharpness": np.array(sharpness, np.float32)}


def _sharpness(grey: np.ndarray) -> float:
    """How abrupt the edges are for their height, in the less sharp direction: about 1 for a clean edge.

    Fourth powers let the edges outweigh sensor noise. Neither contrast nor the number of edges matters.
    """
    ratios = []
    for lines in (grey, grey.T):
        bend, rise = lines[4:] + lines[:-4] - 2 * lines[2:-2], lines[8:] - lines[:-8]
        fine, coarse = (float(np.einsum("ij,ij->", v * v, v * v)) for v in (bend, rise))
        ratios.append((fine / coarse) ** 0.25 if coarse else np.inf)
    return min(ratios) if np.isfinite(min(ratios)) else 0.0
