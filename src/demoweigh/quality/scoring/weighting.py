"""From evidence and findings to a weight for every step."""

from collections.abc import Sequence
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
    # Where nothing at all would be left, nothing is preferred.
    choices = (values, features_of(dataset).valid * 1.0, np.ones(dataset.steps))
    return Weighting(surviving, next(choice for choice in choices if choice.any()))


def _surviving(dataset: Dataset, evidence: Evidence, findings: Sequence[Finding]) -> np.ndarray:
    """A good label overrules the findings, though not a value that cannot be learned from."""
    share = np.ones(dataset.steps)
    position = {id: p for p, id in enumerate(dataset.ids)}
    for finding in findings:
        if finding.episode is None or finding.start is None or finding.stop is None:
            continue
        p = position[finding.episode]
        if finding.check in HARMLESS or (evidence.labels[p] >= 0.5 and finding.check != "non_finite"):
            continue
        steps = share[dataset.offsets[p] : dataset.offsets[p + 1]]
        flagged = steps[finding.start : finding.stop]
        np.minimum(flagged, _left_by(finding, whole=len(flagged) == len(steps)), out=flagged)
    return share * features_of(dataset).valid


def _left_by(finding: Finding, whole: bool) -> float:
    if finding.check in WORTHLESS:
        return 0.0
    return WHOLE_EPISODE_WARNING if whole and finding.severity == "warning" else IN_RANGE[finding.severity]
