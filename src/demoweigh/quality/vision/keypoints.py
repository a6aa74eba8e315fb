"""Where things are in a picture: the centre of whatever stands out from the usual scene, in many channels.

Most keypoints follow the robot, a shadow or nothing at all. `selection.py` finds the few that matter.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.progress import track
from demoweigh.quality.vision.cache import Arrays
from demoweigh.quality.vision.encoder import Encoder
from demoweigh.quality.vision.looks import SIDE, Camera, Looks

ENCODED_FRAMES = 2000  # of a camera
FEWEST_ENCODED, MOST_ENCODED = 6, 64  # of an episode
BACKGROUND_THUMBNAILS, BACKGROUND_FRAMES = 600, 48
FAINT = 0.01  # of a channel's usual response; a keypoint with less is drawn to the middle
CHUNK = 256
_HUES = np.array(
    [hue for hue in product((-1, 0, 1), repeat=3) if len(set(hue)) > 1]
    + sorted({*permutations((2, -1, -1)), *permutations((-2, 1, 1))}),
    np.float32,
)


@dataclass(frozen=True, eq=False)
class Sightings:
    """`values` [n, C, 2] holds C pairs of numbers for the frames at the ascending flat `rows` [n]."""

    rows: np.ndarray
    values: np.ndarray

    def at(self, dataset: Dataset, rows: np.ndarray, pairs: slice = slice(None)) -> np.ndarray:
        """[len(rows), C, 2], interpolated within each episode. NaN in an episode without a sighting."""
        episode = dataset.episode_of_step[rows]
        first, stop = (np.searchsorted(self.rows, dataset.offsets[episode + end]) for end in (0, 1))
        following = np.searchsorted(self.rows, rows, side="right")
        before, after = (np.clip(index, first, stop - 1) for index in (following - 1, following))
        share = (rows - self.rows[before]) / np.maximum(self.rows[after] - self.rows[before], 1)
        share = np.where(stop > first, share * (after > before), np.nan).astype(np.float32)[:, None, None]
        return (1 - share) * self.values[before, pairs] + share * self.values[after, pairs]


def pixel_keypoints(camera: Camera) -> Sightings:
    """Of each hue in the whole picture; and of what is bright, dark, rare or moving in each part of it."""
    dataset, looks = camera.dataset, camera.looks
    colour = any(own.thumbnails.shape[-1] > 1 for own in looks.values())
    usual = np.concatenate(
        [_lit_alike(own.thumbnails, colour) for own in _spread(looks, BACKGROUND_THUMBNAILS)]
    )
    background, unrest = np.median(usual, axis=0), usual.mean(axis=1).std(axis=0) + 0.01

    def moments(own: Looks) -> Iterable[np.ndarray]:
        for start in range(0, len(own.steps), CHUNK):
            change = _lit_alike(own.thumbnails[max(start - 1, 0) : start + CHUNK], colour) - background
            grey = change.mean(axis=1)
            moving = np.abs(np.diff(grey, axis=0, prepend=grey[:1]))
            found = [_moments(np.stack([grey, -grey, np.abs(grey) / unrest, moving], axis=1), parts=3)]
            if colour:
                found.append(
                    _moments((_HUES @ change.reshape(-1, 3, SIDE**2)).reshape(len(grey), -1, SIDE, SIDE))
                )
            yield np.concatenate(found, axis=1)[min(start, 1) :]

    return _sightings(
        dataset, looks, np.concatenate([part for own in looks.values() for part in moments(own)])
    )


def encoder_keypoints(camera: Camera, encoder: Encoder) -> Sightings:
    """Of each of the encoder's channels, in a few frames of each episode."""
    each = int(np.clip(ENCODED_FRAMES // len(camera.looks), FEWEST_ENCODED, MOST_ENCODED))
    chosen = {p: own.only(_evenly(len(own.steps), each)) for p, own in camera.looks.items()}

    def maps(position: int) -> np.ndarray:
        return encoder(camera.footage(position).frames(chosen[position].steps.tolist()))

    def compute() -> Arrays:
        some = sorted(chosen, key=lambda p: chosen[p].digest)[:BACKGROUND_FRAMES]
        encoded = {p: maps(p) for p in track(some, "Learning the scene")}
        share = -(-BACKGROUND_FRAMES // len(some))
        sample = [
            own.take(n + _evenly(len(own), share), axis=0, mode="wrap")
            for n, own in enumerate(encoded.values())
        ]
        background = np.median(np.concatenate(sample), axis=0)
        every = (encoded.pop(p) if p in encoded else maps(p) for p in track(chosen, "Encoding frames"))
        return {"moments": np.concatenate([_moments(own - background) for own in every])}

    key = encoder.identity, [own.digest for own in chosen.values()]
    return _sightings(camera.dataset, chosen, camera.cache.get(key, compute)["moments"])


def outline(camera: Camera) -> Sightings:
    """The coarsest pattern of light and dark, which changes when anything in the picture moves."""
    dataset, looks = camera.dataset, camera.looks
    waves = np.cos(np.pi * np.outer(np.arange(3), np.arange(SIDE) + 0.5) / SIDE).astype(np.float32)
    patterns = [waves @ own.thumbnails.mean(axis=3, dtype=np.float32) @ waves.T for own in looks.values()]
    return Sightings(_rows(dataset, looks), np.concatenate(patterns).reshape(-1, 9)[:, 1:].reshape(-1, 4, 2))


def _lit_alike(thumbnails: np.ndarray, colour: bool) -> np.ndarray:
    """[n, 3 or 1, SIDE, SIDE], each divided by its own brightness."""
    pixels = thumbnails.transpose(0, 3, 1, 2).astype(np.float32)
    pixels /= pixels.mean(axis=(1, 2, 3), keepdims=True) + 10
    return np.broadcast_to(pixels, (len(pixels), 3 if colour else 1, SIDE, SIDE))


def _moments(maps: np.ndarray, parts: int = 0) -> np.ndarray:
    """[n, C, side, side] -> [n, C × regions, 3]: the mass of what is above 0, and that mass times x and y.

    A fourth power lets the strongest spot decide. Each side is taken whole, and cut into `parts`.
    """
    mass, side = np.square(np.square(np.maximum(maps, 0))), maps.shape[-1]
    windows = np.array(
        [np.ones(side), *(np.arange(side) * parts // side == n for n in range(parts))], np.float32
    )
    placed = windows * np.linspace(-1, 1, side, dtype=np.float32)
    plain, across = ((mass.reshape(-1, side) @ w.T).reshape(-1, side, len(w)) for w in (windows, placed))
    return np.stack([windows @ plain, windows @ across, placed @ plain], axis=-1).reshape(len(maps), -1, 3)


def _sightings(dataset: Dataset, looks: Mapping[int, Looks], moments: np.ndarray) -> Sightings:
    """Each channel's place, and then its strength, which shows a lamp or the kind of an object."""
    mass = moments[..., :1]
    places = moments[..., 1:] / (mass + FAINT * np.median(mass, axis=0) + 1e-20)
    strengths = np.concatenate([mass**0.25, np.zeros_like(mass)], axis=2)
    return Sightings(_rows(dataset, looks), np.concatenate([places, strengths], axis=1))


def _rows(dataset: Dataset, looks: Mapping[int, Looks]) -> np.ndarray:
    return np.concatenate([dataset.offsets[p] + own.steps for p, own in looks.items()])


def _spread(looks: Mapping[int, Looks], count: int) -> list[Looks]:
    """About `count` looks, from all over episodes that are chosen by their content."""
    some = sorted(looks.values(), key=lambda own: own.digest)[: count // 6]
    return [own.only(_evenly(len(own.steps), count // len(some))) for own in some]


def _evenly(length: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(0, length - 1, count).round().astype(int))
