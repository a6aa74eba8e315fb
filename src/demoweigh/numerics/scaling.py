"""Standardising columns so that units, rotations, dead sensors and glitches do not distort distances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

ROTATION_RESOLUTION = 1e-5  # radians
WILD_RANGES = 100.0
CHANCE_SIGMAS = 4.5
FEWEST_STEPS_TO_JUDGE_JITTER = 100


@dataclass(frozen=True, eq=False)
class Channel:
    """One measured quantity: `values` is [columns, N], made from the source's column `source` onward.

    Standardised, its columns have a total variance of `freedom`. A spread under `resolution` is rounding.
    """

    source: int
    values: np.ndarray
    freedom: int = 1
    resolution: float = 0.0


def channels(
    values: np.ndarray, quaternions: Sequence[int] = (), angles: Sequence[int] = ()
) -> list[Channel]:
    """Split [N, d] values into quantities. Rotations become coordinates that have no seam and no sign."""
    found = []
    inside_quaternion = {first + offset for first in quaternions for offset in (1, 2, 3)}
    columns = np.array(values.T, dtype=np.float64, order="C")
    precision = float(np.finfo(values.dtype).eps) if values.dtype.kind == "f" else 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        for source, column in enumerate(columns):
            if source in quaternions:
                found.append(
                    Channel(source, _two_axes(*columns[source : source + 4]), 3, ROTATION_RESOLUTION)
                )
            elif source in angles:
                found.append(
                    Channel(source, np.stack([np.cos(column), np.sin(column)]), 1, ROTATION_RESOLUTION)
                )
            elif source not in inside_quaternion:
                smallest = np.abs(column).min(initial=np.inf, where=np.isfinite(column))
                found.append(Channel(source, column[None], 1, precision * smallest))
    return found


def _two_axes(x: np.ndarray, y: np.ndarray, z: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Two columns of the rotation matrix. Stored w first, the same formula still tells rotations apart."""
    first = [(w * w + x * x - y * y - z * z) / 2, x * y + z * w, x * z - y * w]
    second = [x * y - z * w, (w * w - x * x + y * y - z * z) / 2, y * z + x * w]
    return np.stack(first + second)


def one_hot(categories: np.ndarray) -> Iterator[Channel]:
    """A channel of indicators for each column of [N, d] category numbers."""
    for source, column in enumerate(categories.T):
        finite = np.isfinite(column)
        indicators = column == np.unique(column[finite])[:, None]
        yield Channel(source, np.where(finite, indicators, np.nan))


def plausible(column: np.ndarray) -> np.ndarray:
    """False at NaN, infinity, and rare values that lie a hundred ranges outside all the others."""
    finite = np.isfinite(column)
    values = column[finite]
    rare = max(2, len(values) // 1000)
    if len(values) < 20 * rare:
        return finite
    values.sort()
    low, high = float(values[rare]), float(values[-1 - rare])
    reach = WILD_RANGES * max(high - low, 1e-3 * max(abs(low), abs(high)))
    return finite & (column >= low - reach) & (column <= high + reach) if high > low else finite


def standardise(channel: Channel, valid: np.ndarray) -> bool:
    """Centre and scale in place by the `valid` steps, and zero the others. False if it is constant."""
    values, count = channel.values, max(int(valid.sum()), 1)
    values[:, ~valid] = 0.0
    if not values.size:
        return False
    exponent = int(np.frexp(max(values.max(), -values.min()))[1])
    np.ldexp(values, -exponent, out=values)  # exact, and keeps the squares of huge values finite
    values -= values[:, [valid.argmax()]]
    values -= values.sum(axis=1, keepdims=True, where=valid) / count
    values[:, ~valid] = 0.0
    spread = np.sqrt(np.einsum("cn,cn->", values, values) / count)
    if np.ldexp(spread, exponent) <= channel.resolution:
        return False
    values /= spread / np.sqrt(channel.freedom)
    return True


def without_jitter(
    states: list[Channel], actions: list[Channel], follows: np.ndarray
) -> tuple[list[Channel], list[Channel]]:
    """Leave out standardised channels that are pure noise beside others that move with purpose.

    Size cannot tell, since it depends on the unit. Noise is known by having no relation, beyond chance,
    to its own last value or size, nor to the level or change of any channel that has such a memory.
    `follows` [N − 1] is true where a step and the next are valid and in one episode.
    """
    pairs = int(follows.sum())
    if pairs < FEWEST_STEPS_TO_JUDGE_JITTER:
        return states, actions
    chance = CHANCE_SIGMAS / np.sqrt(pairs)
    memory = {channel: _memory(channel.values, follows) for channel in states + actions}
    signals = [column for channel in memory if memory[channel] > chance for column in channel.values]

    def informative(channel: Channel) -> bool:
        if memory[channel] > chance or _memory(np.abs(channel.values), follows) > chance:
            return True
        return any(
            _correlation(column[:-1], related, follows) > chance
            for signal in signals
            for related in (signal[:-1], np.diff(signal))
            for column in channel.values
        )

    def kept(group: list[Channel]) -> list[Channel]:
        purposeful = any(memory[channel] > 0.5 for channel in group)
        return list(filter(informative, group)) if purposeful else group

    return kept(states), kept(actions)


def _memory(values: np.ndarray, follows: np.ndarray) -> float:
    return max(_correlation(column[:-1], column[1:], follows) for column in values)


def _correlation(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> float:
    """The size of the correlation over the steps in `where`; 0 if either side is constant there."""
    first, second = first[where], second[where]
    first -= first.mean()
    second -= second.mean()
    norm = np.sqrt(np.einsum("n,n->", first, first) * np.einsum("n,n->", second, second))
    return float(abs(np.einsum("n,n->", first, second)) / norm) if norm > 0 else 0.0
