"""A data set's states and actions as standardised arrays, shared by the metrics, scores and advice."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.layout import Layout
from demoweigh.numerics import scaling
from demoweigh.numerics.scaling import Channel


@dataclass(frozen=True, eq=False, repr=False)
class Pictured(Dataset):
    """A set with standardised image features [N, width] beside its state, NaN where nothing was seen.

    They count towards distances and predictions. Its states, names and fingerprint are those of the set.
    """

    pictures: np.ndarray = field(kw_only=True)

    @classmethod
    def of(cls, dataset: Dataset, pictures: np.ndarray) -> "Pictured":
        return cls(**{part.name: getattr(dataset, part.name) for part in fields(Dataset)}, pictures=pictures)


@dataclass(frozen=True, eq=False)
class Features:
    """Read-only float64 [N, width] arrays in source order, finite everywhere.

    Constant and jitter-only columns are left out, while rotations and discrete actions take several
    columns each, so `state_sources` and `action_sources` give each column's place in the data set's
    own vector. Image features come last, at the place after the state's last column. If nothing varies
    there is one column of zeros. A step that holds a NaN, an infinity or an absurd value is False in
    `valid`, is all zeros, and has no part in the scaling.
    `action_freedom` is the total variance of the actions, and `ignored` names the columns left out.
    """

    states: np.ndarray
    actions: np.ndarray
    valid: np.ndarray
    state_sources: np.ndarray
    action_sources: np.ndarray
    offsets: np.ndarray
    action_freedom: int
    ignored: tuple[str, ...]

    def of_rows(self, rows: np.ndarray, offsets: np.ndarray) -> "Features":
        """Some whole episodes, which `offsets` cuts apart, with the scaling of the full set."""
        return replace(
            self,
            states=self.states[rows],
            actions=self.actions[rows],
            valid=self.valid[rows],
            offsets=offsets,
        )

    @cached_property
    def episode_rank(self) -> np.ndarray:
        """[E]: each episode's place in an order set by its content, not by its position, id or units."""
        lengths = np.diff(self.offsets)
        step = np.arange(len(self.valid)) - np.repeat(self.offsets[:-1], lengths)
        mixed = sum(
            np.einsum("nc,c->n", values, np.sin(start + np.arange(values.shape[1])))
            for start, values in ((1.0, self.states), (0.3, self.actions))
        )
        signature = np.add.reduceat(mixed * (2.0 + np.sin(step)), self.offsets[:-1])
        return np.argsort(np.lexsort((signature, lengths)))

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The valid rows in a seeded order that ignores episode order. Any prefix is a fair sample."""
        rows = np.argsort(np.repeat(self.episode_rank, np.diff(self.offsets)), kind="stable")
        return np.random.default_rng(0).permutation(rows[self.valid[rows]])


_computed: WeakKeyDictionary[Dataset, Features] = WeakKeyDictionary()


def features_of(dataset: Dataset) -> Features:
    """The features of a set, computed once for as long as the set lives."""
    if dataset not in _computed:
        _computed[dataset] = _compute(dataset)
    return _computed[dataset]


def _compute(dataset: Dataset) -> Features:
    states = scaling.channels(dataset.states, dataset.state.quaternions, dataset.state.angles)
    if dataset.discrete:
        actions = list(scaling.one_hot(dataset.actions))
    else:
        actions = scaling.channels(dataset.actions, dataset.action.quaternions, dataset.action.angles)
    valid = _usable_steps(states, dataset.steps) & _usable_steps(actions, dataset.steps)
    if isinstance(dataset, Pictured):
        valid &= np.isfinite(dataset.pictures).all(axis=1)
    states = [channel for channel in states if scaling.standardise(channel, valid)]
    actions = [channel for channel in actions if scaling.standardise(channel, valid)]
    follows = valid[:-1] & valid[1:] & (np.diff(dataset.episode_of_step) == 0)
    states, actions = scaling.without_jitter(states, actions, follows)
    valid.flags.writeable = False
    ignored = _left_out(dataset.state, states) + _left_out(dataset.action, actions)
    if isinstance(dataset, Pictured):
        states.append(Channel(dataset.state_dim, np.where(valid, dataset.pictures.T, 0.0)))
    freedom = max(1, sum(channel.freedom for channel in actions))
    state_values, state_sources = _joined(states, dataset.steps)
    del states
    action_values, action_sources = _joined(actions, dataset.steps)
    return Features(
        state_values, action_values, valid, state_sources, action_sources, dataset.offsets, freedom, ignored
    )


def _usable_steps(channels: list[Channel], steps: int) -> np.ndarray:
    """A column with no finite value at all is a missing sensor. It is blanked, and the others decide."""
    valid, recorded = np.ones(steps, dtype=bool), not channels
    for channel in channels:
        for column in channel.values:
            plausible = scaling.plausible(column)
            if plausible.any():
                valid, recorded = valid & plausible, True
            else:
                column[:] = 0.0
    return valid & recorded


def _left_out(layout: Layout, kept: list[Channel]) -> tuple[str, ...]:
    used = {channel.source for channel in kept}
    used |= {first + offset for first in used & set(layout.quaternions) for offset in (1, 2, 3)}
    return tuple(name for column, name in enumerate(layout.names) if column not in used)


def _joined(channels: list[Channel], steps: int) -> tuple[np.ndarray, np.ndarray]:
    channels = channels or [Channel(0, np.zeros((1, steps)))]
    sources = np.array([channel.source for channel in channels for _ in channel.values])
    values = np.empty((steps, len(sources)))
    for start in range(0, steps, 4096):  # a piece at a time, so that the transpose stays in the cache
        piece = slice(start, start + 4096)
        values[piece] = np.concatenate([channel.values[:, piece] for channel in channels]).T
    values.flags.writeable = False
    return values, sources
