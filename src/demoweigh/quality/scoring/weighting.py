"""From evidence and findings to a weight for every step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.quality.features import features_of
from demoweigh.quality.scoring import shortfall
from demoweigh.quality.scoring.evidence import Evidence

# What is left of a step's weight in a flagged range. A warning about a whole episode is the least certain.
IN_RANGE = {"note": 1.0, "warning": 0.1, "fault": 0.02}
WHOLE_EPISODE_WARNING = 0.5
HOLD_SECONDS = 2.0  # enough to teach a policy to stop; the rest of an unusual final hold only repeats it
WORTHLESS = {"idle_start", "duplicate"}
# The states and actions in these findings' ranges are right, whatever else is wrong.
HARMLESS = {
    "cut_off",
    "saturated_dimension",
    "irregular_timing",
    "video_length",
    "missing_video",
    "stale_metadata",
    "stale_statistics",
}


@dataclass(frozen=True, eq=False)
class Weighting:
    """Both are [N], from 0 to 1: what the findings leave of each step, and its weight."""

    surviving: np.ndarray
    values: np.ndarray


def weigh_steps(dataset: Dataset, evidence: Evidence, findings: Sequence[Finding]) -> Weighting:
    surviving = _surviving(dataset, evidence, findings)
    whole = np.where(evidence.labels == 0, 0.0, shortfall.weight(evidence.shortfall))
    values = surviving * np.maximum(whole[dataset.episode_of_step], evidence.frontier)
    hold = round(HOLD_SECONDS * (dataset.fps or 20))
    for finding, steps in _ranges(dataset, evidence, findings, values):
        if finding.check == "idle_end":
            steps[hold:] *= IN_RANGE["warning"]
    # Where nothing at all would be left, nothing is preferred.
    choices = (values, features_of(dataset).valid * 1.0, np.ones(dataset.steps))
    return Weighting(surviving, next(choice for choice in choices if choice.any()))


def _surviving(dataset: Dataset, evidence: Evidence, findings: Sequence[Finding]) -> np.ndarray:
    share, length = features_of(dataset).valid * 1.0, dict(zip(dataset.ids, dataset.lengths, strict=True))
    for finding, steps in _ranges(dataset, evidence, findings, share):
        if finding.check not in HARMLESS:
            np.minimum(steps, _left_by(finding, len(steps) / length[finding.episode or ""]), out=steps)
    return share


def _ranges(
    dataset: Dataset, evidence: Evidence, findings: Sequence[Finding], values: np.ndarray
) -> Iterator[tuple[Finding, np.ndarray]]:
    """Each finding's range, as a view of `values` [N]. A good label overrules all but non-finite values."""
    position = {id: p for p, id in enumerate(dataset.ids)}
    for finding in findings:
        if finding.episode is None or finding.start is None:
            continue
        p = position[finding.episode]
        if finding.check == "non_finite" or not evidence.labels[p] >= 0.5:
            yield finding, values[dataset.offsets[p] : dataset.offsets[p + 1]][finding.start : finding.stop]


def _left_by(finding: Finding, share_of_episode: float) -> float:
    if finding.check in WORTHLESS:
        return 0.0
    if finding.severity == "warning" and share_of_episode > 0.6:
        return WHOLE_EPISODE_WARNING
    return IN_RANGE[finding.severity]
