"""What to collect next: where a data set is thin, and where its demonstrators disagree."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.advice.curve import coverage_curve, outlook
from demoweigh.quality.advice.phases import disagreement, thin_phase
from demoweigh.quality.advice.records import Advice, CoveragePoint, Range, Suggestion
from demoweigh.quality.advice.spots import thin_grasps, thin_starts
from demoweigh.quality.advice.survey import Survey
from demoweigh.quality.features import features_of
from demoweigh.quality.metrics import Metrics

__all__ = ["Advice", "CoveragePoint", "Range", "Suggestion", "advise"]

FEWEST_EPISODES = 5
MOST_TASKS = 6
LARGEST_RADIUS = 1e15  # its square still fits a float32
MOST_SUGGESTIONS = 6


def advise(dataset: Dataset, metrics: Metrics, exclude: Iterable[str] = ()) -> Advice:
    """Advice from a set and its metrics. Episodes in `exclude`, such as those to drop, get none."""
    radius, floor = metrics.other_episodes.radius, min(metrics.epsilon, LARGEST_RADIUS)
    # The radius from the data shrinks as they grow. Without a floor, no set would ever be enough.
    if radius is None or not (surveys := _surveys(dataset, max(radius, floor), set(exclude))):
        return Advice()
    lists = [
        list(suggestions)
        for survey in surveys[:MOST_TASKS]
        for suggestions in (
            thin_starts(survey),
            thin_grasps(survey),
            disagreement(survey, metrics.steps),
            thin_phase(survey),
        )
    ]
    in_turn = [suggestion for suggestion in chain(*zip_longest(*lists)) if suggestion][:MOST_SUGGESTIONS]
    if metrics.tasks:
        in_turn = [replace(s, message=f'For "{s.task}": {s.message}') for s in in_turn]
    curve = coverage_curve(surveys)
    return Advice(tuple(in_turn), curve, outlook(curve))


def _surveys(dataset: Dataset, radius: float, excluded: set[str]) -> list[Survey]:
    """A survey of each task that has enough episodes to judge by, the task with the fewest first."""
    features = features_of(dataset)
    usable = np.logical_or.reduceat(features.valid, dataset.offsets[:-1])
    by_task = defaultdict(list)
    for position in np.argsort(features.episode_rank):
        if usable[position] and dataset.ids[position] not in excluded:
            by_task[dataset.episodes[position].task].append(position)
    return [
        Survey(dataset, features, np.array(episodes), radius)
        for episodes in sorted(by_task.values(), key=len)
        if len(episodes) >= FEWEST_EPISODES
    ]
