"""A fair sample of the states, laid out along their two principal directions."""

from dataclasses import dataclass

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.features import features_of

MOST_POINTS = 4000


@dataclass(frozen=True)
class Axis:
    """The `share` of the standardised states' variance along an axis, and the columns that weigh most."""

    share: float
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class StateMap:
    """The flat `rows` [n] lie at `places` [n, 2], each from 0 to 1. The farthest are drawn in to the edge."""

    rows: np.ndarray
    places: np.ndarray
    axes: tuple[Axis, ...]


def state_map(dataset: Dataset) -> StateMap | None:
    """None where fewer than two columns vary."""
    features = features_of(dataset)
    rows = features.shuffled[:MOST_POINTS]
    states = features.states[rows]
    if min(states.shape) < 2 or not np.ptp(states, axis=0).any():
        return None
    states -= states.mean(axis=0)
    variances, directions = np.linalg.eigh(states.T @ states)
    leading = directions[:, :-3:-1]
    leading *= np.sign(leading[np.abs(leading).argmax(axis=0), [0, 1]])
    places = states @ leading
    low, high = np.quantile(places, [0.001, 0.999], axis=0)
    axes = tuple(
        Axis(
            max(0.0, float(variance / variances.sum())), _heaviest(dataset, features.state_sources, direction)
        )
        for variance, direction in zip(variances[:-3:-1], leading.T, strict=True)
    )
    return StateMap(rows, np.clip((places - low) / np.maximum(high - low, 1e-6), 0, 1), axes)


def _heaviest(dataset: Dataset, sources: np.ndarray, direction: np.ndarray) -> tuple[str, ...]:
    loads = np.bincount(sources, direction**2)
    names = (*dataset.state.names, "image features")
    return tuple(names[c] for c in np.argsort(-loads)[:2] if loads[c] > loads.max() / 3)
