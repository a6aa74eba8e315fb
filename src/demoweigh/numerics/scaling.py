"""Standardising columns so that units, rotations, dead sensors and glitches do not distort distances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

ROTATION_RESOLUTION = 1e-5  # radians
WILD_RANGES = 100.0
MOST_CATEGORIES = 64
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
    """Indicators for each column of [N, d] categories. Very many levels are a scale, such as motor ticks."""
    for channel in channels(categories):
        finite = np.isfinite(channel.values)
        levels = np.unique(channel.values[finite])
        if 0 < len(levels) <= MOST_CATEGORIES:
            yield Channel(channel.source, np.where(finite, channel.values == levels[:, None], np.nan))
        else:
            yield channel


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
    suspects = [
        channel
        for group in (states, actions)
        if any(memory[channel] > 0.5 for channel in group)
        for channel in group
        if memory[channel] <= chance and _memory(np.abs(channel.values), follows) <= chance
    ]
    if not suspects:
        return states, actions
    noise = np.stack([_unit(column[:-1], follows) for channel in suspects for column in channel.values])
    related = np.zeros(len(noise), dtype=bool)
    for signal in (column for channel in memory if memory[channel] > chance for column in channel.values):
        for cause in (signal[:-1], np.diff(signal)):
            related |= np.abs(np.einsum("cn,n->c", noise, _unit(cause, follows))) > chance
    owners = [channel for channel in suspects for _ in channel.values]
    jitter = set(suspects) - set(compress(owners, related))
    return [c for c in states if c not in jitter], [c for c in actions if c not in jitter]


def _memory(values: np.ndarray, follows: np.ndarray) -> float:
    """The largest size of any column's correlation with its own next value."""
    return max(
        abs(np.einsum("n,n->", _unit(column[:-1], follows), _unit(column[1:], follows))) for column in values
    )


def _unit(column: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The steps in `where`, centred and of length 1 or 0, so that dot products are correlations."""
    kept = column[where]
    kept -= kept.mean()
    kept *= 1 / (np.sqrt(np.einsum("n,n->", kept, kept)) or 1.0)
    return kept
