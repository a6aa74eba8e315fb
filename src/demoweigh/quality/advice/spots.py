"""Start states and grasp positions that few episodes come near.

The candidates are the recorded ones and the points halfway between them, so the advice finds gaps
as well as lone episodes, and never points outside what has been seen.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np

from demoweigh.quality.advice.records import Kind, Range, Suggestion, located
from demoweigh.quality.advice.survey import Survey, squared_distances

MOST_CANDIDATES = 400
NEAREST = 3
THINNER_THAN_USUAL = 1.5
MOST_SPOTS = {"start": 3, "grasp": 2}
GRIPPER = re.compile(r"grip|finger|jaw|claw|thumb|index|middle|ring\b|little|pinky", re.IGNORECASE)

Distances = Callable[[np.ndarray], np.ndarray]


def thin_starts(survey: Survey) -> Iterator[Suggestion]:
    """A start counts as covered by any step of an episode, since a policy learns from them all."""
    rows = np.array([rows[0] for rows in survey.rows_by_episode])
    return _thin_spots(survey, "start", rows, survey.features.states[rows], survey.nearest)


def thin_grasps(survey: Survey) -> Iterator[Suggestion]:
    """A grasp is covered only by other grasps: passing through a place teaches nothing about closing there."""
    rows = _grasp_rows(survey)
    if len(rows) <= max(NEAREST, len(survey.episodes) // 2):
        return iter(())
    names = survey.dataset.state.names
    on_the_arm = np.array([not GRIPPER.search(names[source]) for source in survey.features.state_sources])
    points = survey.features.states[rows] * on_the_arm
    return _thin_spots(survey, "grasp", rows, points, lambda spots: _distances(spots, points))


def _grasp_rows(survey: Survey) -> np.ndarray:
    """In each episode that uses the gripper, the first step halfway to its farthest from how it began."""
    grippers = _gripper_values(survey)
    spread = grippers[survey.shuffled[:5000]].std(axis=0)
    grippers = grippers[:, spread > 0] / spread[spread > 0]
    grasps = []
    for rows in survey.rows_by_episode if grippers.size else ():
        moved = np.linalg.norm(grippers[rows] - grippers[rows[0]], axis=1)
        if moved.max() > 1:
            grasps.append(rows[np.argmax(moved > moved.max() / 2)])
    return np.array(grasps, np.intp)


def _gripper_values(survey: Survey) -> np.ndarray:
    """[N, grippers]: columns named as such, or else a two-valued last action beside continuous ones."""
    dataset = survey.dataset
    for layout, values in ((dataset.action, dataset.actions), (dataset.state, dataset.states)):
        if named := [column for column, name in enumerate(layout.names) if GRIPPER.search(name)]:
            return values[:, named].astype(np.float64)
    levels = [len(np.unique(column)) for column in dataset.actions[survey.shuffled[:5000]].T]
    is_switch = len(levels) > 3 and levels[-1] == 2 and levels[0] > 2
    return dataset.actions[:, [-1] if is_switch else []].astype(np.float64)


def _thin_spots(
    survey: Survey, kind: Kind, rows: np.ndarray, points: np.ndarray, to_episodes: Distances
) -> Iterator[Suggestion]:
    """Take the thinnest candidate, count it as filled, and repeat. `points` are the states at `rows`."""
    pairs = _candidate_pairs(points)
    candidates = points[pairs].mean(axis=1)
    nearest = np.sort(to_episodes(candidates), axis=1)[:, :NEAREST]
    usual = np.median(nearest.mean(axis=1))
    for _ in range(MOST_SPOTS[kind]):
        thinness = nearest.mean(axis=1)
        best = int(thinness.argmax())
        if thinness[best] <= max(THINNER_THAN_USUAL * usual, survey.radius):
            return
        yield _suggestion(survey, kind, rows, points, pairs[best], float(thinness[best]))
        to_filled = np.repeat(_distances(candidates, candidates[[best]]), NEAREST, axis=1)
        nearest = np.sort(np.hstack([nearest, to_filled]), axis=1)[:, :NEAREST]


def _candidate_pairs(points: np.ndarray) -> np.ndarray:
    """[C, 2] indices, whose midpoints are the candidates. A recorded point is paired with itself."""
    count, rng = len(points), np.random.default_rng(0)
    if count * (count + 1) // 2 <= MOST_CANDIDATES:
        return np.column_stack(np.triu_indices(count))
    recorded = rng.permutation(count)[: MOST_CANDIDATES // 2]
    between = rng.integers(count, size=(MOST_CANDIDATES - len(recorded), 2))
    return np.vstack([np.column_stack([recorded, recorded]), between])


def _suggestion(
    survey: Survey, kind: Kind, rows: np.ndarray, points: np.ndarray, pair: np.ndarray, gap: float
) -> Suggestion:
    spot = points[pair].mean(axis=0)
    columns = survey.telling_columns(points.var(axis=0) + (spot - points.mean(axis=0)) ** 2)
    where = []
    for column in columns:
        seen = survey.raw(np.concatenate([rows[pair], rows]), column)
        reach = gap / 2 / np.sqrt(len(columns)) * survey.raw(survey.shuffled[:5000], column).std()
        low, high = np.clip(seen[:2].mean() + np.array([-reach, reach]), seen.min(), seen.max())
        where.append(Range(survey.dataset.state.names[column], float(low), float(high)))
    closest = rows[np.argsort(_distances(spot[None], points)[0], kind="stable")[:NEAREST]]
    examples, step = survey.ids(closest), int(survey.step(closest)[0])
    place = located(where).removeprefix(",") or f" as episode {examples[0]} does"
    message = f"Few episodes {kind}{place}. If the policy must work there, record more."
    return Suggestion(kind, message, examples, tuple(where), survey.task, (step, step + 1))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(squared_distances(first, second).clip(0))
