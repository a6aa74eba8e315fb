"""Start states and grasp positions that few episodes come near: lone ones, and the gaps between them.

Both are sought in the few columns that the advice names, so a person can act on all that was measured.
"""

from collections.abc import Iterator

import numpy as np

from demoweigh.quality.advice.grasps import GRIPPER, grasp_rows
from demoweigh.quality.advice.records import Kind, Range, Suggestion, located
from demoweigh.quality.advice.survey import NAMED_COLUMNS, SAMPLE, Survey, spread, squared_distances

FEWEST_POINTS = 5
MOST_POINTS = 2000
CANDIDATES = 1000
LONELIER_THAN_USUAL = 4.0
OVERSHOOT = 2.0  # n even draws fall short of each end of their range by one part in n − 1; look twice as far
PLAUSIBLE_DEVIATIONS = 2.5
MOST_GAPS = 3


def thin_starts(survey: Survey) -> Iterator[Suggestion]:
    """Where episodes finish is no gap: there is nothing left to do from there."""
    firsts, lasts = np.array([rows[[0, -1]] for rows in survey.rows_by_episode]).T
    return _thin_spots(survey, "start", firsts, lasts, survey.nameable_columns)


def thin_grasps(survey: Survey) -> Iterator[Suggestion]:
    names, rows = survey.dataset.state.names, grasp_rows(survey)
    if len(rows) >= max(FEWEST_POINTS, len(survey.episodes) / 2):
        on_the_arm = [column for column in survey.nameable_columns if not GRIPPER.search(names[column])]
        yield from _thin_spots(survey, "grasp", rows, rows, on_the_arm)


def _thin_spots(
    survey: Survey, kind: Kind, rows: np.ndarray, settled: np.ndarray, columns: list[int]
) -> Iterator[Suggestion]:
    """`rows` holds one step of each episode, and `settled` one near which no more are needed.

    Columns are scaled by their spread over the whole set.
    """
    if not columns:
        return
    raw = np.column_stack([survey.raw(np.concatenate([rows, settled]), column) for column in columns])
    whole_set = survey.features.shuffled[:SAMPLE]
    unit = spread(np.column_stack([survey.raw(whole_set, column) for column in columns]))
    scaled = raw / np.where(unit > 0, unit, np.inf)
    centre = scaled.mean(axis=0)
    scaled -= centre
    if not (chosen := _spanning_columns(scaled[: len(rows)])):
        return
    points = scaled[: len(rows), chosen]
    margin = OVERSHOOT / (len(points) - 1) * np.ptp(points, axis=0)
    bounds = np.stack([points.min(axis=0) - margin, points.max(axis=0) + margin])
    some = np.random.default_rng(0).permutation(len(rows))[:MOST_POINTS]
    gaps = _gaps(points[some], scaled[len(rows) + some][:, chosen], bounds, survey.radius)
    for box in (*_lone_group(points[some], survey.radius), *gaps):
        inside = int(((box[0] <= points) & (points <= box[1])).all(axis=1).sum())
        lows, highs = ((box.clip(*bounds) + centre[chosen]) * unit[chosen]).tolist()
        where = tuple(map(Range, (survey.dataset.state.names[columns[c]] for c in chosen), lows, highs))
        closest = rows[np.argsort(np.linalg.norm(points - box.mean(axis=0), axis=1), kind="stable")]
        step = int(survey.step(closest[0]))
        count = f"Only {inside} of {len(rows):,} episodes" if inside else "No episode"
        message = (
            f"{count} {kind}{'' if inside > 1 else 's'}{located(where).removeprefix(',')}. "
            "If the policy must work there, record some."
        )
        yield Suggestion(
            kind, message, survey.ids(closest[: inside or 3]), where, survey.task, (step, step + 1)
        )


def _spanning_columns(points: np.ndarray) -> list[int]:
    """Up to three columns, each the one that varies most in ways that those before it do not."""
    chosen: list[int] = []
    left = points - points.mean(axis=0)
    least = max(0.1 * left.var(axis=0).max(), 1e-12)
    while len(chosen) < NAMED_COLUMNS and left.var(axis=0).max() > least:
        chosen.append(int(left.var(axis=0).round(9).argmax()))
        direction = left[:, chosen[-1]] / np.linalg.norm(left[:, chosen[-1]])
        left = left - np.outer(direction, direction @ left)
    return sorted(chosen)


def _lone_group(points: np.ndarray, radius: float) -> Iterator[np.ndarray]:
    """The low and high corner around a handful of points that lie far from the rest, if there are any."""
    apart, handful = _distances(points, points), max(3, len(points) // 10)
    reach = np.partition(apart, handful, axis=1)[:, handful]
    if reach.max() > max(radius, LONELIER_THAN_USUAL * np.median(reach)):
        group = points[apart[reach.argmax()] < reach.max() / 2]
        yield np.stack([group.min(axis=0) - reach.max() / 10, group.max(axis=0) + reach.max() / 10])


def _gaps(points: np.ndarray, settled: np.ndarray, bounds: np.ndarray, radius: float) -> Iterator[np.ndarray]:
    """Corners around the places farthest from every point, each counted as filled before the next.

    Candidates fill the `bounds`, less the corners that the points' covariance makes implausible.
    """
    candidates = np.random.default_rng(0).uniform(bounds[0], bounds[1], (CANDIDATES, points.shape[1]))
    offsets, precision = candidates - points.mean(axis=0), np.linalg.pinv(np.atleast_2d(np.cov(points.T)))
    deviations = np.sqrt(np.einsum("ci,ij,cj->c", offsets, precision, offsets).clip(0))
    candidates = candidates[
        deviations <= max(deviations.min(), PLAUSIBLE_DEVIATIONS * (1 + 2 * OVERSHOOT / len(points)))
    ]
    gaps = _distances(candidates, np.vstack([points, settled])).min(axis=1)
    for _ in range(MOST_GAPS):
        widest = candidates[gaps.argmax()]
        if gaps.max() <= radius:
            return
        yield widest + np.array([[-0.5], [0.5]]) * gaps.max() / np.sqrt(len(widest))
        gaps = np.minimum(gaps, np.linalg.norm(candidates - widest, axis=1))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(squared_distances(first, second).clip(0))
