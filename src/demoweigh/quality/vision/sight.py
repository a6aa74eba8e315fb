"""From a set's cameras to image features and findings about the video."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.formats.files import listed
from demoweigh.progress import track
from demoweigh.quality.checks import CheckResult
from demoweigh.quality.checks.duplicates import duplicate
from demoweigh.quality.checks.run import result_of
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.features import Pictured
from demoweigh.quality.scoring.steps import Steps, comparable_steps, tasks_of
from demoweigh.quality.vision import keypoints
from demoweigh.quality.vision.encoder import DEFAULT_ENCODER, Encoder
from demoweigh.quality.vision.faults import check_video
from demoweigh.quality.vision.looks import Camera, watch
from demoweigh.quality.vision.selection import standardised, telling_keypoints

PIXELS = "pixels"  # in place of an encoder's name


@dataclass(frozen=True, eq=False)
class Sight:
    """What the `cameras` showed. `seen` is the set with any image features that proved useful.

    Where the set has no state, `outline` has features that change whenever the picture does. `usable` says
    whether any camera has sound footage of most episodes, and `searched` whether any task also had enough
    episodes to choose features by.
    """

    cameras: tuple[str, ...]
    encoder: str
    checks: tuple[CheckResult, ...]
    seen: Dataset
    outline: Pictured | None
    usable: bool
    searched: bool

    @property
    def features(self) -> int:
        return self.seen.pictures.shape[1] if isinstance(self.seen, Pictured) else 0


def cameras_of(dataset: Dataset) -> list[str]:
    return sorted({name for episode in dataset for name in episode.cameras})


def see(dataset: Dataset, wanted: Sequence[str] = (), encoder: str | None = None) -> Sight | None:
    """Through the `wanted` cameras. If none is named, a set without a state is seen through all that it has,
    by default without an encoder, and any other set not at all."""
    names = list(dict.fromkeys(_camera_called(dataset, name) for name in wanted))
    names = names or ([] if dataset.state_dim else cameras_of(dataset))
    if not names:
        if encoder is not None:
            raise InputError(f"--encoder needs a camera to look through. {_choices(dataset)}")
        return None
    encoder = encoder or (DEFAULT_ENCODER if wanted else PIXELS)
    model = None if encoder == PIXELS else Encoder(encoder)
    checks, cameras = check_video(Signals(dataset), [watch(dataset, name) for name in names])
    # An episode that a chosen camera did not see cannot be compared, so a camera must have seen most.
    cameras = [camera for camera in cameras if len(camera.looks) > len(dataset) / 2]
    outline = None if dataset.state_dim else _outline(dataset, cameras)
    tasks = _comparable(dataset if outline is None else outline) if cameras else []
    seen = _with_keypoints(dataset, tasks, outline, cameras, model) if cameras else dataset
    return Sight(tuple(names), encoder, checks, seen, outline, usable=bool(cameras), searched=bool(tasks))


def _camera_called(dataset: Dataset, name: str) -> str:
    """By its whole key, or by the last part of it."""
    known = cameras_of(dataset)
    matches = [name] if name in known else [key for key in known if key.endswith((f".{name}", f"/{name}"))]
    if len(matches) != 1:
        raise InputError(f"{dataset.name} has no single camera {name} on disk. {_choices(dataset)}")
    return matches[0]


def _choices(dataset: Dataset) -> str:
    if known := cameras_of(dataset):
        return f"Give --camera one of {listed(known, 20)}."
    return "The set has no video or images at all: copy or download them, or leave the option out."


def _outline(dataset: Dataset, cameras: list[Camera]) -> Pictured:
    rows = np.arange(dataset.steps)
    patterns = [keypoints.outline(camera).at(dataset, rows).reshape(len(rows), -1) for camera in cameras]
    return Pictured.of(dataset, standardised(np.hstack(patterns or [np.zeros((len(rows), 1))])))


def _comparable(dataset: Dataset) -> list[Steps]:
    """A copy would let any feature of its original's scene pass for a useful one."""
    copies = result_of("duplicate", lambda: duplicate(Signals(dataset))).findings
    return list(comparable_steps(dataset, {copy.episode for copy in copies}))


def _with_keypoints(
    dataset: Dataset,
    tasks: list[Steps],
    outline: Pictured | None,
    cameras: list[Camera],
    encoder: Encoder | None,
) -> Dataset:
    """Each task has its own, in the same columns. One that has neither a state nor any has the outline."""
    members = tasks_of(dataset)
    sightings = [keypoints.pixel_keypoints(camera) for camera in cameras if tasks]
    sightings += [keypoints.encoder_keypoints(camera, encoder) for camera in cameras if tasks and encoder]
    found = []
    for steps in track(tasks, "Choosing image features"):
        rows = np.isin(dataset.episode_of_step, members[dataset.episodes[steps.episodes[0]].task])
        if (values := telling_keypoints(dataset, steps, sightings, np.flatnonzero(rows))).size:
            found.append((rows, values))
    rest = ~np.any([np.zeros(dataset.steps, bool), *(rows for rows, _ in found)], axis=0)
    if outline is not None and rest.any():
        found.append((rest, outline.pictures[rest]))
    if not found:
        return dataset
    pictures = np.zeros((dataset.steps, max(values.shape[1] for _, values in found)))
    for rows, values in found:
        pictures[rows, : values.shape[1]] = values
    return Pictured.of(dataset, pictures)
