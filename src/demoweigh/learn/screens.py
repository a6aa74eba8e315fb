"""The DQN network, for four stacked frames of a game."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass
from scipy.ndimage import uniform_filter

from demoweigh.data.frames import Stacks
from demoweigh.envs.atari import DEPTH, FRAME, PIXELS, SIDE
from demoweigh.learn.convolution import convolved, folded
from demoweigh.learn.networks import Array, Mlp, Scale

# Kernels of 8, 4 and 3 pixels, with strides of 4, 2 and 1.
STRIDES, TAPS = (4, 2, 1), (2, 2, 3)
CELLS, LAST_SIDE = SIDE // 4, 7
LEAST_SPREAD = 6.0  # grey levels
BACKGROUND_STEPS = 2000


def screen_scale(stacks: Stacks | None = None) -> Scale:
    """Standardises each pixel by its neighbourhood in `stacks`, so that a ball outshines a wall of bricks.

    Without `stacks` it scales to 0 to 1.
    """
    if stacks is None:
        return Scale.of(np.zeros(PIXELS), np.full(PIXELS, 255))
    sample = stacks.take(np.linspace(0, len(stacks) - 1, BACKGROUND_STEPS).astype(int), 0)[:, -FRAME:]
    variance = uniform_filter(sample.var(axis=0).reshape(SIDE, SIDE), 3)
    spread = LEAST_SPREAD + 2 * np.sqrt(np.maximum(variance, 0))
    return Scale.of(np.tile(np.median(sample, axis=0), DEPTH), np.tile(spread.ravel(), DEPTH))


def hiding(scale: Scale, rows: Sequence[int]) -> Scale:
    """The same, but the `rows` of each frame, half-open, become 0."""
    spread = np.array(scale.spread).reshape(DEPTH, SIDE, SIDE)
    spread[:, slice(*rows)] = np.inf
    return Scale.of(scale.centre, spread.ravel())


def jittered(stacks: np.ndarray, scale: Scale, reach: int, rng: np.random.Generator) -> np.ndarray:
    """In each of the [..., PIXELS] stacks, what departs from the usual frame moves up to `reach` pixels."""
    if not reach:
        return stacks
    usual, moved = np.asarray(scale.centre).astype(np.int16), stacks.reshape(-1, PIXELS).copy()
    for stack, (down, across) in zip(moved, rng.integers(-reach, reach + 1, (len(moved), 2)), strict=True):
        stack[:] = (np.roll(stack - usual, down * SIDE + across) + usual).clip(0, 255)
    return moved.reshape(stacks.shape)


@register_dataclass
@dataclass(frozen=True, eq=False)
class ScreenNetwork:
    """Takes uint8 rows that start with a stack. `background` and `gain` scale each pixel, and never learn.

    With `motion_only`, each stack is its own background, so whatever stands still in it is unseen.
    Further columns, such as a one-hot action, each switch on an output that is added to the first.
    """

    background: Array
    gain: Array
    kernels: tuple[Array, ...]
    biases: tuple[Array, ...]
    dense: Mlp
    motion_only: bool = field(default=False, metadata={"static": True})

    @classmethod
    def create(
        cls,
        scale: Scale,
        channels: Sequence[int],
        widths: Sequence[int],
        rng: np.random.Generator,
        last_gain: float,
    ) -> "ScreenNetwork":
        """`widths` are those of the dense layers."""
        shapes = [
            (taps, taps, out, stride**2 * into)
            for taps, stride, into, out in zip(TAPS, STRIDES, (DEPTH, *channels), channels, strict=False)
        ]
        kernels = (rng.standard_normal(s, np.float32) * (2 / (s[0] * s[1] * s[3])) ** 0.5 for s in shapes)
        dense = Mlp.create((LAST_SIDE**2 * channels[-1], *widths), "relu", rng, last_gain)
        biases = tuple(np.zeros(width, np.float32) for width in channels)
        return cls(_cells(scale.centre[None]), _cells(1 / scale.spread[None]), tuple(kernels), biases, dense)

    @jax.jit
    def respond(self, rows: Array) -> tuple[Array, Array]:
        """The last hidden layer, and the outputs."""
        background, gain = jax.lax.stop_gradient((self.background, self.gain))
        # Four neighbouring pixels move as one word.
        words = jax.lax.bitcast_convert_type(rows[:, :PIXELS].reshape(len(rows), -1, 4), jnp.uint32)
        cells = _cells(words).view(jnp.uint8).astype(jnp.float32)
        if self.motion_only:
            background = jnp.tile(sum(jnp.split(cells, DEPTH, axis=-1)) / DEPTH, DEPTH)
        pictures = (cells - background) * gain
        pictures = convolved(pictures, self.kernels[0], self.biases[0], channels_last=True)
        for stride, kernel, bias in zip(STRIDES[1:], self.kernels[1:], self.biases[1:], strict=True):
            pictures = convolved(folded(pictures, stride), kernel, bias)
        embedding = self.dense.hidden(pictures.reshape(-1, len(rows)).T.astype(jnp.float32))
        outputs = self.dense.last(embedding)
        if rows.shape[1] > PIXELS:
            outputs = outputs[:, :1] + (outputs[:, 1:] * rows[:, PIXELS:]).sum(1, keepdims=True)
        return embedding, outputs

    def __call__(self, rows: Array) -> Array:
        return self.respond(rows)[1]


Network = Mlp | ScreenNetwork


def _cells(stacks: Array) -> Array:
    """[batch, stack] as [CELLS, CELLS, batch, the values of a 4 × 4 cell in (frame, row, column) order]."""
    blocks = stacks.reshape(len(stacks), DEPTH, CELLS, 4, CELLS, -1)
    return blocks.transpose(2, 4, 0, 1, 3, 5).reshape(CELLS, CELLS, len(stacks), -1)
