"""Demonstrations whose state lacks what the demonstrator aimed at, with footage that shows it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Footage
from demoweigh.data.layout import Layout
from demoweigh.formats.footage import Video

SIDE, FPS = 128, 20
BIN = np.array([0.9, 0.85])
SHAKE, WANDER = 0.25, 0.2  # of the top speed
TOP_SPEED = 0.02


@dataclass(frozen=True)
class Drawn:
    """Footage that is drawn when it is asked for."""

    draw: Callable[[int], np.ndarray]
    length: int
    video: None = None

    def count(self) -> int:
        return self.length

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        return map(self.draw, steps)


@dataclass(frozen=True)
class Filmed:
    """The footage of `blind` lacks the block, and `informed` has the block's place in its state.

    `sloppy` [E] marks the sloppy episodes.
    """

    dataset: Dataset
    blind: Dataset
    informed: Dataset
    sloppy: np.ndarray


def picking(
    seed: int, episodes: int, *, clutter: int = 0, alike: bool = False, targets: bool = False
) -> Filmed:
    """A hand fetches a block from anywhere on a table and carries it to a bin. The state is the hand's alone.

    The seed also sets the table and the colours. The light differs between episodes, as do the places of
    `clutter` discs, which if `alike` have the striped block's colour. A fifth of the episodes are sloppy:
    half of those shake, and half wander. Actions are velocities, or with `targets` the positions to go to.
    """
    rng = np.random.default_rng(seed)
    grain = rng.normal(rng.uniform(110, 170, 3), 14, (10, 10, 3)).clip(0, 255).astype(np.uint8)
    table = Image.fromarray(grain).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    hues = (rng.uniform(0, 360) + 360 * np.arange(clutter + 1) / (clutter + 1) * (not alike)) % 360
    colours = [f"hsl({hue:.0f}, 70%, 45%)" for hue in hues]
    kinds = np.where(np.arange(episodes) % 5 == 4, 1 + np.arange(episodes) // 5 % 2, 0)
    runs = [_fetch(rng, SHAKE * (kind == 1), WANDER * (kind == 2)) for kind in kinds]
    states, moves, blocks = zip(*runs, strict=True)
    actions = [s[:, :2] + 3 * m if targets else m for s, m in zip(states, moves, strict=True)]
    discs, lights = rng.uniform(0.1, 0.9, (episodes, clutter, 2)), rng.uniform(0.85, 1.15, episodes)
    plain = Dataset.from_arrays(states, actions, fps=FPS)
    plain = replace(plain, state=Layout(("hand",), ("x", "y", "gripper")))

    def filmed(places: Sequence[np.ndarray]) -> Dataset:
        scenes = zip(discs, states, places, lights, strict=True)
        return with_footage(
            plain, [Drawn(partial(_table_top, table, colours, *s), len(s[1])) for s in scenes]
        )

    informed = Dataset.from_arrays(list(map(np.hstack, zip(states, blocks, strict=True))), actions, fps=FPS)
    return Filmed(filmed(blocks), filmed([places - 10 for places in blocks]), informed, kinds > 0)


def images_only(dataset: Dataset) -> Dataset:
    episodes = tuple(replace(episode, states=episode.states[:, :0]) for episode in dataset)
    return replace(dataset, episodes=episodes, state=Layout((), ()))


def with_footage(dataset: Dataset, footage: Sequence[Footage]) -> Dataset:
    pairs = zip(dataset, footage, strict=True)
    return replace(dataset, episodes=tuple(replace(e, cameras={"top": frames}) for e, frames in pairs))


def spoiled(
    frames: Sequence[np.ndarray], check: str, start: int, stop: int, blur: float = 2
) -> list[np.ndarray]:
    """With the fault that `check` should find, from `start` (1 or more) to `stop`."""
    spoil = {
        "black_video": lambda frame: frame // 32,
        "frozen_video": lambda frame: frames[start - 1],
        "blurred_video": lambda frame: np.asarray(
            Image.fromarray(frame).filter(ImageFilter.GaussianBlur(blur))
        ),
    }[check]
    return [spoil(frame) if start <= step < stop else frame for step, frame in enumerate(frames)]


def as_video(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int] = (SIDE, SIDE)) -> Video:
    """Lossy H.264, with a key frame every second."""
    with av.open(str(path), "w") as container:
        options = {"g": str(FPS), "crf": "26", "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", rate=FPS, width=size[0], height=size[1], options=options)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return Video(path)


def _wander(rng: np.random.Generator, steps: int) -> np.ndarray:
    """[steps, 2], of variance 1, which forgets its past in about ten steps."""
    noise = rng.normal(size=(steps, 2))
    for step in range(1, steps):
        noise[step] = 0.9 * noise[step - 1] + np.sqrt(1 - 0.9**2) * noise[step]
    return noise


def _fetch(rng: np.random.Generator, shake: float, wander: float) -> tuple[np.ndarray, ...]:
    """The hand with its gripper, its moves, and the block, at each step."""
    (hand, block), held = rng.uniform([0.1, 0.1], [0.9, 0.7], (2, 2)), False
    errors = (0.03 + shake) * rng.normal(size=(300, 2)) + (0.02 + wander) * _wander(rng, 300)
    rows = []
    for error in errors:
        gap = (BIN if held else block) - hand
        move = TOP_SPEED * (gap / np.hypot(np.linalg.norm(gap), 0.1) + error)
        rows.append((np.append(hand, held), move, block))
        if held and np.linalg.norm(gap) < 0.03:
            break
        hand, block, held = hand + move, block + held * move, held or np.linalg.norm(gap) < 0.03
    return tuple(map(np.array, zip(*rows, strict=True)))


def _table_top(
    table: Image.Image,
    colours: list[str],
    clutter: np.ndarray,
    hands: np.ndarray,
    blocks: np.ndarray,
    light: float,
    step: int,
) -> np.ndarray:
    image = table.copy()
    pen, hand, block = ImageDraw.Draw(image), SIDE * hands[step, :2], SIDE * blocks[step]
    pen.rectangle([*(SIDE * BIN - 10), *(SIDE * BIN + 10)], outline="black", width=2)
    for place, colour in zip(SIDE * clutter, colours[1:], strict=True):
        pen.ellipse([*(place - 7), *(place + 7)], fill=colour)
    pen.rectangle([*(block - 6), *(block + 6)], fill=colours[0])
    for offset in (-4, 0, 4):
        pen.line([*(block + np.array([offset, -6])), *(block + np.array([offset, 6]))], fill="silver")
    shoulder = np.array([SIDE / 2, 1.2 * SIDE])
    elbow = (shoulder + hand) / 2 - [25, 0]
    pen.line([*shoulder, *elbow, *hand], fill="white", width=7, joint="curve")
    pen.ellipse([*(hand - 4), *(hand + 4)], fill="black")
    noise = np.random.default_rng([step, int(1e6 * light)]).integers(-4, 5, (SIDE, SIDE, 3), np.int8)
    return (np.asarray(image) * np.float32(light) + noise).clip(0, 255).astype(np.uint8)
