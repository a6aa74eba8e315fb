"""Action variance, state similarity and horizon (Belkhale, Cui and Sadigh, 2023) of a data set.

None means undefined: there was no valid step to measure, or no neighbour to compare it with.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.layout import Layout
from demoweigh.numerics.neighbours import check_epsilon
from demoweigh.quality.features import Features, features_of
from demoweigh.quality.neighbourhoods import Clusters, Neighbourhoods, task_numbers

EPSILON = 0.2


@dataclass(frozen=True)
class OtherEpisodes:
    """The metrics with a step's own episode left out. `covered` is the share of steps with a neighbour."""

    radius: float | None
    action_variance: float | None
    state_similarity: float | None
    covered: float | None


@dataclass(frozen=True)
class Horizon:
    mean: float
    std: float
    min: int
    median: float
    max: int


@dataclass(frozen=True)
class Sampling:
    """How many steps a large set's metrics were estimated from, and their standard errors."""

    steps: int
    action_variance_error: float
    state_similarity_error: float


@dataclass(frozen=True)
class TaskMetrics:
    task: str
    episodes: int
    steps: int
    action_variance: float | None
    state_similarity: float | None
    other_action_variance: float | None


@dataclass(frozen=True)
class EpisodeMetrics:
    id: str
    action_variance: float | None
    state_similarity: float | None
    other_action_variance: float | None
    covered: float | None


@dataclass(frozen=True, eq=False)
class StepMetrics:
    """[N] arrays in source order, NaN where undefined or not sampled."""

    action_variance: np.ndarray
    cluster_size: np.ndarray
    other_action_variance: np.ndarray
    other_neighbours: np.ndarray


@dataclass(frozen=True, eq=False)
class Metrics:
    """Means over steps, in standardised units. Steps are neighbours only within one task."""

    epsilon: float
    action_variance: float | None
    state_similarity: float | None
    cluster_size: float | None
    action_variance_by_dimension: dict[str, float]
    other_episodes: OtherEpisodes
    horizon: Horizon
    tasks: tuple[TaskMetrics, ...]
    sampling: Sampling | None
    skipped_steps: int
    ignored_columns: tuple[str, ...]
    episodes: tuple[EpisodeMetrics, ...] = field(repr=False)
    steps: StepMetrics = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """Everything but the values for each episode and step, as plain data."""
        summary = asdict(replace(self, episodes=(), steps=None))  # type: ignore[arg-type]
        del summary["episodes"], summary["steps"]
        return summary


def measure(dataset: Dataset, epsilon: float = EPSILON) -> Metrics:
    check_epsilon(epsilon)
    features = features_of(dataset)
    paper = others = Clusters.undefined(dataset.steps)
    radius = sampling = None
    if features.valid.any():
        neighbourhoods = Neighbourhoods(dataset, features)
        paper, radius = neighbourhoods.clusters(epsilon), neighbourhoods.telling_radius()
        if radius is not None:
            others = neighbourhoods.clusters(radius, other_episodes=True)
        if neighbourhoods.sampled:
            sampling = _sampling(paper, int(features.valid.sum()))
    of_episodes = (paper.variance, paper.similarity, others.variance, others.covered)
    lengths = dataset.lengths
    return Metrics(
        epsilon=float(epsilon),
        action_variance=_mean(paper.variance),
        state_similarity=_mean(paper.similarity),
        cluster_size=_mean(paper.sizes),
        action_variance_by_dimension=_by_dimension(dataset.action, features, paper),
        other_episodes=OtherEpisodes(
            radius, _mean(others.variance), _mean(others.similarity), _mean(others.covered)
        ),
        horizon=Horizon(
            float(lengths.mean()),
            float(lengths.std()),
            int(lengths.min()),
            float(np.median(lengths)),
            int(lengths.max()),
        ),
        tasks=_by_task(dataset, paper, others),
        sampling=sampling,
        skipped_steps=int((~features.valid).sum()),
        ignored_columns=features.ignored,
        episodes=tuple(
            map(EpisodeMetrics, dataset.ids, *(_means(v, dataset.episode_of_step) for v in of_episodes))
        ),
        steps=StepMetrics(paper.variance, paper.sizes, others.variance, others.sizes),
    )


def _means(values: np.ndarray, groups: np.ndarray) -> list[float | None]:
    """The mean of the values that are not NaN, in each group."""
    known = ~np.isnan(values)
    totals, counts = np.bincount(groups, np.where(known, values, 0.0)), np.bincount(groups, known)
    return [
        total / count if count else None
        for total, count in zip(totals.tolist(), counts.tolist(), strict=True)
    ]


def _mean(values: np.ndarray) -> float | None:
    return _means(values, np.zeros(len(values), np.intp))[0]


def _by_dimension(action: Layout, features: Features, clusters: Clusters) -> dict[str, float]:
    """A quaternion stands under the name of its first column, as the mean of its three freedoms."""
    if not features.actions.any():
        return {}
    totals = np.bincount(features.action_sources, clusters.column_variance)
    return {
        action.names[source]: float(totals[source]) / (3 if source in action.quaternions else 1)
        for source in np.unique(features.action_sources)
    }


def _by_task(dataset: Dataset, paper: Clusters, others: Clusters) -> tuple[TaskMetrics, ...]:
    numbers = task_numbers(dataset)
    if not numbers.any():
        return ()
    of_step = numbers[dataset.episode_of_step]
    return tuple(
        map(
            TaskMetrics,
            sorted({episode.task for episode in dataset}),
            np.bincount(numbers).tolist(),
            np.bincount(of_step).tolist(),
            *(_means(values, of_step) for values in (paper.variance, paper.similarity, others.variance)),
        )
    )


def _sampling(clusters: Clusters, population: int) -> Sampling:
    """Each sampled step is measured against the whole set, so the errors are those of a plain mean."""
    measured = ~np.isnan(clusters.sizes)
    steps = int(measured.sum())
    shrink = np.sqrt((1 - steps / population) / steps)
    errors = (
        float(values[measured].std(ddof=1) * shrink) for values in (clusters.variance, clusters.similarity)
    )
    return Sampling(steps, *errors)
