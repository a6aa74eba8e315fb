"""The metrics of several sets side by side, under one scaling, with intervals over episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.numerics.intervals import Interval, mean_interval
from demoweigh.quality.features import Features, features_of
from demoweigh.quality.neighbourhoods import Clusters, Neighbourhoods

ROBOMIMIC_STATE = ("robot0_eef_pos", "robot0_eef_quat", "object")
ROBOMIMIC_ACTION_GROUPS = (slice(0, 3), slice(3, 6), slice(6, 7))


@dataclass(frozen=True)
class Compared:
    """One set's metrics. None is undefined, and so are the NaN limits that a single episode gives."""

    name: str
    episodes: int
    steps: int
    sampled: bool
    horizon: Interval | None
    action_variance: Interval | None
    state_similarity: Interval | None
    cluster_size: Interval | None
    other_action_variance: Interval | None
    covered: Interval | None


@dataclass(frozen=True)
class Comparison:
    """`radius` is the one for the other-episodes metrics, shared by all the `sets`.

    `camera_note` says what the cameras added to the state, if any was looked through.
    """

    sets: tuple[Compared, ...]
    epsilon: float
    radius: float | None
    recipe: str | None
    camera_note: str | None = None


def compare_subsets(
    pool: Dataset, subsets: Mapping[str, tuple[str, ...]], epsilon: float, recipe: str | None = None
) -> Comparison:
    """Measure each named subset of episode ids on its own, scaled as the pool is or as the recipe says."""
    features = features_of(pool)
    if recipe:
        features = _robomimic_features(pool, _rows(pool, next(iter(subsets.values()))))
    datasets = {name: pool.select(ids) for name, ids in subsets.items()}
    searches = {}
    for name, dataset in datasets.items():
        own = features.of_rows(_rows(pool, dataset.ids), dataset.offsets)
        if not own.valid.any():
            raise InputError(
                f"Every step of {name} holds a NaN or an infinity, or lacks its image. Audit it to see where."
            )
        searches[name] = Neighbourhoods(dataset, own)
    radius = max(filter(None, (search.telling_radius() for search in searches.values())), default=None)
    sets = tuple(_compared(name, datasets[name], searches[name], epsilon, radius) for name in datasets)
    return Comparison(sets, float(epsilon), radius, recipe)


def _rows(pool: Dataset, ids: tuple[str, ...]) -> np.ndarray:
    return np.isin(pool.ids, ids)[pool.episode_of_step]


def _robomimic_features(pool: Dataset, reference: np.ndarray) -> Features:
    """The authors' scaling, by the `reference` steps. Quaternions stay as stored, and actions are summed."""
    if pool.action_dim != 7 or pool.discrete:
        raise InputError(
            f"The robomimic recipe is for 7 action values (translation, rotation, gripper), and {pool.name} "
            f"has {pool.action_dim}. Leave out --recipe."
        )
    valid = features_of(pool).valid
    if not (reference := reference & valid).any():
        return features_of(pool)
    states, actions = (
        np.where(valid[:, None], np.nan_to_num(v, posinf=0, neginf=0), 0).astype(np.float64)
        for v in (pool.states, pool.actions)
    )
    state_scale, action_scale = states[reference].std(axis=0), actions[reference].std(axis=0)
    for group in ROBOMIMIC_ACTION_GROUPS:
        action_scale[group] = action_scale[group].max()
    return replace(
        features_of(pool),
        states=(states - states[reference].mean(axis=0)) / np.where(state_scale > 1e-12, state_scale, 1.0),
        actions=actions / np.where(action_scale > 1e-12, action_scale, 1.0),
        state_sources=np.arange(pool.state_dim),
        action_sources=np.arange(pool.action_dim),
        action_freedom=1,
    )


def _compared(
    name: str, dataset: Dataset, search: Neighbourhoods, epsilon: float, radius: float | None
) -> Compared:
    paper, across = search.clusters(epsilon), search.clusters(epsilon, other_episodes=True)
    others = Clusters.undefined(dataset.steps)
    if radius is not None:
        others = search.clusters(radius, other_episodes=True)
    episode = dataset.episode_of_step
    return Compared(
        name,
        len(dataset),
        dataset.steps,
        search.sampled,
        horizon=_over_episodes(dataset.lengths.astype(float), np.arange(len(dataset))),
        action_variance=_over_episodes(paper.variance, episode),
        state_similarity=_over_episodes(paper.similarity, episode, across.similarity),
        cluster_size=_over_episodes(paper.sizes, episode, across.sizes),
        other_action_variance=_over_episodes(others.variance, episode),
        covered=_over_episodes(others.covered, episode, most=1.0),
    )


def _over_episodes(
    values: np.ndarray, episode: np.ndarray, given: np.ndarray | None = None, most: float = np.inf
) -> Interval | None:
    """The mean over steps, with an interval that takes episodes, not steps, as the independent draws.

    A count of pairs feels an episode twice: in its own steps, and in what it has `given` to the others.
    """
    known = ~np.isnan(values)
    if not known.any():
        return None
    mean = values[known].mean()
    influence = values[known] - mean
    if given is not None:
        influence += given[known] - given[known].mean()
    totals = np.bincount(np.unique(episode[known], return_inverse=True)[1], influence)
    interval = mean_interval(mean + totals * len(totals) / known.sum())
    return Interval(float(mean), *np.clip([interval.low, interval.high], 0.0, most).tolist())
