"""Excuse findings that are only a behaviour's way of moving, or the right answer to a disturbance.

The checks compare an episode with the set's norm, which is the majority's. A livelier second behaviour trips
them in every episode, and so does a careful demonstrator who is being shoved about. Weighting either down
would lose what is most worth keeping.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.quality.checks import CheckResult
from demoweigh.quality.scoring.evidence import Evidence
from demoweigh.quality.scoring.shortfall import REVIEW

ROUGH = {"tremor", "jump", "wrong_action"}
USUAL = 0.7  # suspicion that a behaviour's typical careful episode must reach
WORSE = 0.7  # suspicion beyond that, from which a finding stands all the same
AGREED = 0.06  # the error below which an action is what the other episodes would have done


def excuse_styles(
    dataset: Dataset, checks: Sequence[CheckResult], evidence: Evidence
) -> tuple[CheckResult, ...]:
    """The same results, with excused findings turned into notes and their suspicion lowered."""
    position = {id: p for p, id in enumerate(dataset.ids)}

    def agreed(finding: Finding) -> bool:
        p = position[finding.episode or ""]
        errors = evidence.step_error[dataset.offsets[p] : dataset.offsets[p + 1]][
            finding.start : finding.stop
        ]
        return finding.check in ROUGH and bool(errors.mean() < AGREED)

    def excused(result: CheckResult) -> CheckResult:
        if result.suspicion is None or result.check not in {*ROUGH, "cut_off"}:
            return result
        usual = _usual_suspicion(result.suspicion, evidence)
        suspicion, findings = np.maximum(result.suspicion - usual, 0.0), []
        for finding in result.findings:
            if finding.episode is not None and usual[position[finding.episode]]:
                finding = _note(finding, "this is usual for the episodes that behave like this one")
            elif finding.episode is not None and agreed(finding):
                finding = _note(finding, "the actions are what the other episodes do in these states")
            findings.append(finding)
        standing = {f.episode for f in findings if f.severity != "note"}
        cleared = [position[f.episode] for f in findings if f.episode and f.episode not in standing]
        suspicion[cleared] = np.minimum(suspicion[cleared], USUAL)
        return replace(result, findings=tuple(findings), suspicion=suspicion)

    return tuple(map(excused, checks))


def _usual_suspicion(suspicion: np.ndarray, evidence: Evidence) -> np.ndarray:
    """[E]: the part of each episode's suspicion that is usual for its behaviour, or for the episodes that
    outcomes and labels favour; otherwise 0."""
    usual = np.zeros(len(suspicion))
    steady, favoured = evidence.sloppiness < REVIEW, np.flatnonzero(evidence.shortfall < REVIEW)
    groups = [(members, members[steady[members]]) for rivals in evidence.rivals for members in rivals]
    if (evidence.labels < 0.5).any() or (evidence.outcomes.shortfall >= REVIEW).any():
        groups.append((favoured, favoured))
    for members, careful in groups:
        if len(careful) > 1 and (level := np.median(suspicion[careful])) >= USUAL:
            usual[members[suspicion[members] < level + WORSE]] = level
    return usual


def _note(finding: Finding, because: str) -> Finding:
    return replace(finding, severity="note", remedy=f"Nothing: {because}.")
