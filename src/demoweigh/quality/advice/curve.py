"""Coverage against the number of episodes."""

from collections.abc import Sequence

import numpy as np

from demoweigh.quality.advice.records import CoveragePoint
from demoweigh.quality.advice.survey import Survey

POINTS = 16
WORTHWHILE_GAIN = 0.02


def coverage_curve(surveys: Sequence[Survey]) -> tuple[CoveragePoint, ...]:
    """Hold a step's episode out and draw n of the others: the chance that one comes within the radius.

    That is exact over every order of the episodes, so the curve is smooth and needs no shuffling.
    """
    others = sum(len(survey.episodes) for survey in surveys) - 1
    counts, kinds = np.unique(np.concatenate([survey.visitors for survey in surveys]), return_inverse=True)
    steps = np.concatenate([np.full(len(s.probes), len(s.shuffled) / len(s.probes)) for s in surveys])
    missed = np.cumprod((1 - counts[:, None] / (others - np.arange(others))).clip(0), axis=1)
    covered = 1 - np.average(missed, axis=0, weights=np.bincount(kinds, steps))
    sizes = np.unique(np.append(np.linspace(0, others, POINTS + 1).round().clip(1), others // 2).astype(int))
    return tuple(CoveragePoint(int(size), float(covered[size - 1])) for size in sizes)


def outlook(curve: Sequence[CoveragePoint]) -> str:
    whole = curve[-1]
    half = next(point for point in curve if point.episodes == whole.episodes // 2)
    if whole.covered < 0.5:
        trend = "The episodes seldom meet, so many more are needed, or a narrower task."
    elif whole.covered - half.covered >= WORTHWHILE_GAIN:
        trend = "It is still rising: new episodes still reach new states."
    else:
        trend = "It has levelled off, so more of the same will add little."
    return (
        f"Coverage of a held-out episode is {half.covered:.0%} with {half.episodes:,} episodes "
        f"and {whole.covered:.0%} with {whole.episodes:,}. {trend}"
    )
