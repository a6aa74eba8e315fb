"""Networks that take a batch, and run in whichever of NumPy and JAX holds their arrays.

Training compiles them with JAX. Acting runs the same code in NumPy, where a small batch costs a few
microseconds and nothing is compiled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from jax.tree_util import register_dataclass

Array = Any  # of NumPy or of JAX
Activation = Literal["tanh", "relu"]

INPUT_LIMIT = 10.0  # standard deviations


@register_dataclass
@dataclass(frozen=True, eq=False)
class Scale:
    """The centre and spread of each column."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, centre: Array, spread: Array) -> "Scale":
        return cls(np.asarray(centre, dtype=np.float32), np.asarray(spread, dtype=np.float32))

    @classmethod
    def identity(cls, width: int) -> "Scale":
        return cls.of(np.zeros(width), np.ones(width))

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray | None = None, constant: float = 1.0) -> "Scale":
        """Standardise [N, width] values. A column that only jitters gets the spread `constant`."""
        rows = np.asarray(values, dtype=np.float64)
        centre = np.average(rows, axis=0, weights=weights)
        spread = np.sqrt(np.average(np.square(rows - centre), axis=0, weights=weights))
        return cls.of(centre, np.where(spread > 1e-6 * np.maximum(np.abs(centre), 1.0), spread, constant))

    def apply(self, values: Array) -> Array:
        return (values - self.centre) / self.spread

    def bounded(self, values: Array) -> Array:
        """Scaled values for a network's input, which no outlier can swamp."""
        xp = values.__array_namespace__()
        return xp.minimum(xp.maximum(self.apply(values), -INPUT_LIMIT), INPUT_LIMIT)

    def undo(self, values: Array) -> Array:
        return values * self.spread + self.centre


@register_dataclass
@dataclass(frozen=True, eq=False)
class Mlp:
    matrices: tuple[Array, ...]
    biases: tuple[Array, ...]
    activation: Activation = field(metadata={"static": True})

    @classmethod
    def create(
        cls, widths: Sequence[int], activation: Activation, rng: np.random.Generator, last_gain: float = 1.0
    ) -> "Mlp":
        """`widths` runs from the input to the output. Each layer keeps the variance of its input."""
        gains = [1.0] * (len(widths) - 2) + [last_gain]
        matrices = tuple(
            (rng.standard_normal(shape) * gain / np.sqrt(shape[0])).astype(np.float32)
            for shape, gain in zip(pairwise(widths), gains, strict=True)
        )
        return cls(matrices, tuple(np.zeros(width, dtype=np.float32) for width in widths[1:]), activation)

    def __call__(self, inputs: Array) -> Array:
        return self.last(self.hidden(inputs))

    def respond(self, inputs: Array) -> tuple[Array, Array]:
        """What a critic should read, which for vectors is the inputs themselves, and the outputs."""
        return inputs, self(inputs)

    def hidden(self, inputs: Array) -> Array:
        xp = inputs.__array_namespace__()
        for matrix, bias in zip(self.matrices[:-1], self.biases, strict=False):
            inputs = inputs @ matrix + bias
            inputs = xp.tanh(inputs) if self.activation == "tanh" else xp.where(inputs > 0, inputs, 0)
        return inputs

    def last(self, hidden: Array) -> Array:
        return hidden @ self.matrices[-1] + self.biases[-1]
