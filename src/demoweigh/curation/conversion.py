"""Episodes on their way to another format: the audited state and action, and everything else beside them."""

import base64
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from demoweigh.curation.groups import is_stepwise
from demoweigh.curation.plan import Cut, Plan
from demoweigh.curation.recordings import Recording, recordings
from demoweigh.curation.targets import ATTRIBUTES_FILE
from demoweigh.data.episode import Episode, Footage
from demoweigh.errors import InputError
from demoweigh.formats.files import listed
from demoweigh.formats.footage import picture
from demoweigh.formats.keys import find_roles
from demoweigh.progress import track

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Camera:
    """`stored` holds the cut's frames as the source has them, unless they are in a video."""

    cut: Cut
    footage: Footage
    stored: np.ndarray | None

    def frames(self, steps: Sequence[int] | None = None) -> Iterator[np.ndarray]:
        steps = range(len(self.cut)) if steps is None else steps
        if self.stored is not None:
            return (picture(self.stored[step]) for step in steps)
        return self.footage.frames([self.cut.start + step for step in steps])

    def encoded(self) -> Iterator[bytes]:
        """Each frame as an image file: the source's own where it has one, and otherwise a PNG."""
        if self.stored is not None and _is_encoded(self.stored):
            yield from map(bytes, self.stored)
            return
        for frame in self.frames():
            file = io.BytesIO()
            Image.fromarray(frame[..., 0] if frame.shape[2] == 1 else frame).save(
                file, "PNG", compress_level=1
            )
            yield file.getvalue()


@dataclass(frozen=True, eq=False)
class Take:
    """A trimmed episode. `signals` are its rewards, times and outcome, under names that readers know."""

    episode: Episode
    signals: dict[str, np.ndarray]
    extras: dict[str, np.ndarray]
    cameras: dict[str, Camera]

    def vectors(self, state: str, action: str) -> dict[str, np.ndarray]:
        """The states and actions under a format's names. A set of images alone has no states to write."""
        both = {state: self.episode.states, action: self.episode.actions}
        return {key: values for key, values in both.items() if values.size}


class Conversion:
    """Iterates over the takes, and at their end saves in `folder` whatever is not stepwise."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self._episodes: list[dict[str, Any]] = []
        self._shared: dict[str, Mapping[str, Any]] = {}
        self._aside: set[str] = set()
        plan.note_findings("missing_video")
        episodes = [cut.episode for cut in plan.cuts]
        self._known = {
            name
            for name in ("rewards", "timestamps", "success")
            if all(getattr(e, name) is not None for e in episodes)
        }
        self._has_endings = any(episode.ending != "unknown" for episode in episodes)
        keys = dict.fromkeys(key for episode in episodes for key in episode.cameras)
        short = {key: re.sub(r"^(obs|observations?)[./](images?[./])?", "", key) for key in keys}
        names = short if len(set(short.values())) == len(short) else {key: key for key in keys}
        self.camera_names = {key: name.replace("/", "_") for key, name in names.items()}

    def __iter__(self) -> Iterator[Take]:
        pairs = zip(self.plan.cuts, recordings(self.plan), strict=True)
        for cut, recording in track(pairs, "Converting episodes", len(self.plan.cuts)):
            yield self._take(cut, recording)
        self._save_attributes()

    def uniform(self, format: str, videos_may_lack: bool = False) -> Iterator[Take]:
        """The takes, for a format in which every episode has the same columns. The others are set aside."""
        outlines = [
            {(key, c.shape[1:]) for key, c in recording.columns.items() if _covers(c.shape, cut)}
            for cut, recording in zip(self.plan.cuts, recordings(self.plan), strict=True)
        ]
        self._aside = {key for key, _ in set.union(*outlines) - set.intersection(*outlines)}
        first = None
        for take in self:
            held = {name for name, c in take.cameras.items() if not (videos_may_lack and c.footage.video)}
            first = held if first is None else first
            if held != first:
                raise InputError(
                    f"Episode {take.episode.id} differs from the first in {listed(sorted(held ^ first))}, "
                    f"and {format} needs the same cameras in all. Use --format robomimic or minari."
                )
            yield take

    def _save_attributes(self) -> None:
        dataset = self.plan.dataset
        described = {
            "format_version": FORMAT_VERSION,
            "state": dataset.state.names,
            "action": dataset.action.names,
            "cameras": self.camera_names,
            "masks": self.plan.masks,
            "sources": self._shared,
            "episodes": self._episodes,
        }
        (self.folder / ATTRIBUTES_FILE).write_text(json.dumps(described, default=_plain))

    def _take(self, cut: Cut, recording: Recording) -> Take:
        episode, attributes = cut.trimmed(), dict(recording.attributes)
        cameras = cut.episode.cameras
        columns, final = {}, {} if episode.final_state is None else {"state": episode.final_state}
        for key in self._uncarried(recording.columns, cut):
            values = np.asarray(recording.columns[key])
            if not _covers(values.shape, cut):
                attributes[key] = values
                continue
            if key in self._aside and key not in cameras:
                if not any(np.array_equal(values, own) for own in (cut.episode.states, cut.episode.actions)):
                    attributes[key] = values[cut.steps]
                    self.plan.note(f"Not every episode has {key} alike, so it is kept in {ATTRIBUTES_FILE}.")
                continue
            columns[key] = values[cut.steps]
            if len(values) > cut.stop and key not in cameras:
                final[key] = values[cut.stop]
        self._episodes.append({"id": cut.episode.id, "attributes": attributes, "after_last_step": final})
        self._shared[cut.source.name if cut.source else ""] = recording.shared
        return Take(
            episode,
            self._signals(episode),
            {k: _storable(v) for k, v in columns.items() if k not in cameras or not _is_eight_bit(v)},
            {
                self.camera_names[key]: Camera(cut, footage, columns.get(key))
                for key, footage in cameras.items()
            },
        )

    def _uncarried(self, columns: Mapping[str, Any], cut: Cut) -> list[str]:
        """The keys whose values are not all in the episode's own states, actions and rewards."""
        carried: set[str] = set()
        for layout in (self.plan.dataset.state, self.plan.dataset.action):
            if sum(math.prod(columns[k].shape[1:]) for k in layout.keys if k in columns) == len(layout.names):
                carried.update(layout.keys)
        reward = find_roles(columns).get("reward")
        if reward and "rewards" in self._known and columns[reward].shape[:1] == (len(cut.episode),):
            carried.add(reward)
        return [key for key in columns if key not in carried]

    def _signals(self, episode: Episode) -> dict[str, np.ndarray]:
        last = np.arange(len(episode)) == len(episode) - 1
        signals: dict[str, np.ndarray] = {
            name: getattr(episode, name) for name in ("rewards", "timestamps") if name in self._known
        }
        if "success" in self._known:
            signals["success"] = last & bool(episode.success)
        if self._has_endings:
            signals["terminations"] = last & (episode.ending == "terminated")
            signals["truncations"] = last & (episode.ending == "truncated")
        return signals


def store_in(group: h5py.Group, arrays: Mapping[str, np.ndarray], cameras: Mapping[str, Camera]) -> None:
    """Write arrays and cameras into an HDF5 group. Frames are compressed without loss."""
    for key, values in arrays.items():
        if values.dtype.kind == "T":
            group.create_dataset(key, data=values.astype(object), dtype=h5py.string_dtype())
        elif values.dtype.kind == "O":
            stored = group.create_dataset(key, (len(values),), h5py.vlen_dtype(np.uint8))
            for row, item in enumerate(values):
                stored[row] = np.frombuffer(item, np.uint8)
        else:
            group[key] = values
    for key, camera in cameras.items():
        for step, frame in enumerate(camera.frames()):
            if step == 0:
                shape, chunk = (len(camera.cut), *frame.shape), (1, *frame.shape)
                stored = group.create_dataset(key, shape, np.uint8, chunks=chunk, compression=1)
            stored[step] = frame


def _covers(shape: tuple[int, ...], cut: Cut) -> bool:
    return is_stepwise(shape, cut) and shape[0] >= len(cut.episode)


def _is_encoded(frames: np.ndarray) -> bool:
    return frames.dtype.kind == "O" or frames.ndim == 2


def _is_eight_bit(frames: np.ndarray) -> bool:
    """Whether a camera's frames hold all of its values. Depth maps and floats are kept as columns too."""
    if not _is_encoded(frames):
        coloured = frames.shape[3:] == (3,)
        return frames.dtype == np.uint8 or (coloured and all(np.array_equal(picture(f), f) for f in frames))
    with Image.open(io.BytesIO(bytes(frames[0]))) as image:
        return image.mode in ("RGB", "L", "P")


def _storable(values: np.ndarray) -> np.ndarray:
    """Numbers stay as they are. Anything else becomes text, or bytes objects if it is not text."""
    if values.dtype.kind in "biuf":
        return values
    items = [bytes(item) if isinstance(item, np.ndarray) else item for item in values.ravel().tolist()]
    try:
        texts = [
            item.decode() if isinstance(item, bytes) else "" if item is None else str(item) for item in items
        ]
        if not any("\0" in text for text in texts):
            return np.array(texts, np.dtypes.StringDType()).reshape(values.shape)
    except UnicodeDecodeError:
        pass
    return np.array([item.encode() if isinstance(item, str) else item for item in items], object)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if not isinstance(value, bytes | memoryview):
        return str(value)
    try:
        return str(value, "utf-8")
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}
