"""Run every check, so that one failure hides none of the others."""

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.quality.checks.result import CheckResult


def run_checks(dataset: Dataset) -> tuple[CheckResult, ...]:
    """One result for each check, in a fixed order."""
    broken = np.array([not (np.isfinite(e.states).all() and np.isfinite(e.actions).all()) for e in dataset])
    findings = tuple(
        Finding("non_finite", "Holds NaN or infinite values.", "Drop it.", "fault", dataset.ids[index])
        for index in np.flatnonzero(broken)
    )
    return (CheckResult("non_finite", "ran", findings=findings, suspicion=3.0 * broken),)
