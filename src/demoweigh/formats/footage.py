"""Camera frames that stay on disk until they are asked for."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from demoweigh.errors import InputError
from demoweigh.formats.files import reading

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class ImageStore:
    """`open(path, key)` gives a camera's images by row: as arrays, or as encoded bytes."""

    path: Path
    open: Callable[[Path, str], AbstractContextManager[Any]]


@dataclass(frozen=True, eq=False)
class StoredImages:
    """An episode's `rows` of a stored camera."""

    store: ImageStore
    key: str
    rows: Sequence[int] | np.ndarray

    @property
    def video(self) -> None:
        return None

    def count(self) -> int:
        with reading(self.store.path), self.store.open(self.store.path, self.key) as images:
            stored = images.shape[0]
        return int((np.asarray(self.rows) < stored).sum())

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        with reading(self.store.path), self.store.open(self.store.path, self.key) as images:
            for step in steps:
                yield picture(images[int(self.rows[step])])


@dataclass(frozen=True)
class Video:
    """An episode's video: a whole file, or the `span` of seconds that it has in a shared one."""

    path: Path
    span: tuple[float, float] | None = None

    @property
    def video(self) -> tuple[Path, float]:
        return self.path, self.span[0] if self.span else 0.0

    def count(self) -> int:
        return len(self._positions())

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        import av

        positions = self._positions()
        if len(steps) and steps[-1] >= len(positions):
            raise InputError(
                f"{self.path} has {len(positions)} frames of this episode, so no frame {steps[-1]}."
            )
        times, slack, keys = self._timeline()
        with reading(self.path), av.open(str(self.path)) as container:
            stream = container.streams.video[0]
            origin, tick = stream.start_time or 0, float(stream.time_base or 0)
            frame: Any = None
            reached = 0
            for position in (positions[step] for step in steps):
                # Seeking lands on a key frame, so it pays only if one lies ahead.
                if frame is None or keys[position] > reached + 1:
                    container.seek(origin + round(times[position] / tick), stream=stream)
                    decoded = container.decode(stream)
                    frame = next(decoded)
                while (frame.pts - origin) * tick < times[position] - slack:
                    frame = next(decoded)
                reached = position
                yield frame.to_ndarray(format="rgb24")

    def _timeline(self) -> tuple[np.ndarray, float, np.ndarray]:
        with reading(self.path):
            status = self.path.stat()
            return _timeline(self.path, status.st_size, status.st_mtime_ns)

    def _positions(self) -> range:
        times, slack, _ = self._timeline()
        return range(*np.searchsorted(times, np.array(self.span) - slack)) if self.span else range(len(times))


@lru_cache(maxsize=64)
def _timeline(path: Path, size: int, modified: int) -> tuple[np.ndarray, float, np.ndarray]:
    """The second of each frame that lies within the file, half the usual gap, and the number of the key frame
    at or before each. Nothing is decoded."""
    import av

    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        if "mp4" in container.format.name:  # its header lists every frame, so the footage need not be read
            entries = (e for e in stream.index_entries if e.pos + e.size <= size and not e.is_discard)
            frames = [(entry.timestamp, entry.is_keyframe) for entry in entries]
        else:
            frames = [(p.pts, p.is_keyframe) for p in container.demux(stream) if p.pts is not None]
        ticks, is_key = np.array(sorted(frames), np.int64).reshape(-1, 2).T
        times = (ticks - ticks[:1]) * float(stream.time_base or 0)
    slack = float(np.median(np.diff(times))) / 2 if len(times) > 1 else 1e-3
    return times, slack, np.maximum.accumulate(is_key * np.arange(len(times)))


def picture(stored: Any) -> np.ndarray:
    """uint8 [height, width, channels], from encoded bytes or from an array in either axis order."""
    if isinstance(stored, bytes) or stored.ndim == 1:
        import PIL.Image

        with PIL.Image.open(
            io.BytesIO(bytes(stored)), formats=("JPEG", "PNG", "WEBP", "BMP", "TIFF")
        ) as image:
            return np.asarray(image.convert("RGB"))
    pixels = np.atleast_3d(stored)
    if pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(float), posinf=0, neginf=0)
        top = 1.0 if pixels.max() <= 1 else max(pixels.max(), 255.0)
        pixels = np.round(pixels.clip(0) * (255 / top)).astype(np.uint8)
    return pixels


def as_image(frame: np.ndarray) -> "Image":
    """A frame in colour or in grey, without any further channel."""
    from PIL.Image import fromarray

    return fromarray(frame[..., :3] if frame.shape[2] >= 3 else frame[..., 0])
