"""Where the signals of the other episodes lie, at each share of the way through an episode."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.display.thinning import finite_or_nan

PHASES = 48
SMALL_SET = 24  # episodes, up to which each has a band of its own
MOST_BANDS = 2400  # tasks times signals
FEWEST_IN_TASK = 10  # from here on, no one episode can widen the band
MOST_MEMBERS = 300


@dataclass(frozen=True, eq=False)
class Bands:
    """Episode i is compared with band `index[i]`, which was taken over `sizes[index[i]]` episodes.

    `edges` is [bands, columns, 2, PHASES]: the 10th and the 90th percentile, NaN where there is none.
    """

    index: np.ndarray
    sizes: list[int]
    edges: np.ndarray


def usual_bands(dataset: Dataset, signals: list[np.ndarray], keep_from: np.ndarray) -> Bands:
    """Bands of flat [N] `signals`. Each episode is stretched from its step `keep_from` to its end."""
    index, groups = _groups([episode.task for episode in dataset], MOST_BANDS // max(1, len(signals)))
    first = np.minimum(keep_from, dataset.lengths - 1)
    steps = np.rint(np.outer(dataset.lengths - 1 - first, np.linspace(0, 1, PHASES))).astype(int)
    rows = (dataset.offsets[:-1] + first)[:, None] + steps
    edges = np.full((len(groups), len(signals), 2, PHASES), np.nan, np.float32)
    for number, members in enumerate(groups):
        if len(members) > 1 and signals:
            sample = rows[members[:: -(-len(members) // MOST_MEMBERS)]]
            edges[number] = _deciles(finite_or_nan(np.stack([signal[sample] for signal in signals])))
    return Bands(index, [len(members) for members in groups], edges)


def _groups(tasks: list[str], most_tasks: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Episodes are compared within their task where it has enough of them, and else with all."""
    everyone, task_of = np.arange(len(tasks)), np.array(tasks, dtype=object)
    if len(tasks) <= SMALL_SET:
        peers = [np.flatnonzero((task_of == task) & (everyone != p)) for p, task in enumerate(tasks)]
        return everyone, [own if len(own) > 1 else np.delete(everyone, p) for p, own in enumerate(peers)]
    large = [task for task, count in Counter(tasks).most_common(most_tasks) if count >= FEWEST_IN_TASK]
    groups = [np.flatnonzero(task_of == task) for task in large]
    index = np.full(len(tasks), len(groups))
    for number, members in enumerate(groups):
        index[members] = number
    return index, [*groups, everyone] if index.max() == len(groups) else groups


def _deciles(values: np.ndarray) -> np.ndarray:
    """[columns, episodes, phases] to [columns, 2, phases], leaving out NaN."""
    known = np.isfinite(values).sum(axis=1, keepdims=True)
    ranks = np.concatenate([known // 10, known - 1 - known // 10], axis=1)
    return np.take_along_axis(np.sort(values, axis=1), ranks, axis=1)
