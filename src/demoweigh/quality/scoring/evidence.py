"""Gather what is known about each episode: checks, agreement with the others, outcomes and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.progress import track
from demoweigh.quality.checks import CheckResult
from demoweigh.quality.scoring.agreement import Agreement, measure_agreement
from demoweigh.quality.scoring.behaviours import are_rivals
from demoweigh.quality.scoring.frontier import frontier_weights
from demoweigh.quality.scoring.outcomes import Outcomes, judge_outcomes
from demoweigh.quality.scoring.shortfall import REVIEW
from demoweigh.quality.scoring.sloppiness import judge_sloppiness, stray_stretches
from demoweigh.quality.scoring.spreading import label_correction
from demoweigh.quality.scoring.steps import comparable_steps

PER_SUSPICION = 0.3
SHORTEST_STRAY_SECONDS, SHORTEST_STRAY_STEPS = 0.4, 6


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are [E], in source order, but for `frontier` [N]: the least weight that each step keeps.

    `suspicion` is the gravest that any check raised. `error_ratio` compares the episode with the careful
    ones of its behaviour, and is NaN where there was nothing to compare with. `sloppiness` is the
    shortfall that it amounts to, and `correction` what other episodes' labels add. Each of `rivals` lists one task's competing behaviours, as episode
    positions with the most typical first.
    """

    outcomes: Outcomes
    labels: np.ndarray
    suspicion: np.ndarray
    error_ratio: np.ndarray
    sloppiness: np.ndarray
    correction: np.ndarray
    frontier: np.ndarray
    rivals: list[list[np.ndarray]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def shortfall(self) -> np.ndarray:
        """Of the episode as a whole, apart from what the checks found in it."""
        inferred = np.hypot(self.sloppiness, self.outcomes.shortfall) + self.correction
        best_label = np.nanmax(self.labels, initial=0.5)
        return np.maximum(np.where(np.isfinite(self.labels), best_label - self.labels, inferred), 0.0)


def gather_evidence(
    dataset: Dataset, checks: Sequence[CheckResult], labels: Mapping[str, float], use_outcomes: bool
) -> Evidence:
    count = len(dataset)
    evidence = Evidence(
        judge_outcomes(dataset) if use_outcomes else Outcomes.none(count),
        _label_array(dataset, labels),
        np.max([np.zeros(count), *(c.suspicion for c in checks if c.suspicion is not None)], axis=0),
        np.full(count, np.nan),
        np.zeros(count),
        np.zeros(count),
        np.zeros(dataset.steps),
    )
    for steps in track(comparable_steps(dataset), "Comparing episodes"):
        _add_task(evidence, dataset, measure_agreement(steps))
    return evidence


def _label_array(dataset: Dataset, labels: Mapping[str, float]) -> np.ndarray:
    known = set(dataset.ids)
    for id, quality in labels.items():
        if id not in known:
            raise InputError(
                f"{dataset.name} has no episode {id} to label. Its ids look like {dataset.ids[0]}."
            )
        if not (isinstance(quality, int | float | np.number) and 0 <= quality <= 1):
            raise InputError(f"The label of episode {id} must be a number from 0 to 1, not {quality!r}.")
    return np.array([labels.get(id, np.nan) for id in dataset.ids], dtype=np.float64)


def _add_task(evidence: Evidence, dataset: Dataset, agreement: Agreement) -> None:
    members = agreement.steps.episodes
    labels, outcome = evidence.labels[members], evidence.outcomes.shortfall[members]
    ratios, sloppiness = judge_sloppiness(agreement, trusted=(outcome < REVIEW) & ~(labels < 0.5))
    evidence.error_ratio[members], evidence.sloppiness[members] = ratios, sloppiness
    shortfall = np.hypot(sloppiness, outcome)
    rivals = are_rivals(agreement.steps, agreement.grouping, sloppiness < REVIEW)
    if rivals:
        evidence.rivals.append(_behaviours(agreement, shortfall))
    if np.isfinite(labels).any():
        flagged = evidence.suspicion[members] >= 1
        evidence.correction[members] = label_correction(agreement, labels, shortfall, flagged, rivals)
    otherwise_good = (np.maximum(outcome, evidence.correction[members]) < REVIEW) & ~(labels < 0.5)
    careful = (shortfall + evidence.correction[members] < REVIEW) & otherwise_good
    evidence.frontier[agreement.steps.rows] = frontier_weights(
        agreement, ratios, careful, otherwise_good & ~careful
    )
    shortest = max(SHORTEST_STRAY_STEPS, round(SHORTEST_STRAY_SECONDS * (dataset.fps or 0)))
    for start, stop in stray_stretches(agreement, careful, shortest):
        evidence.findings.append(_stray_finding(dataset, start, stop))


def _behaviours(agreement: Agreement, shortfall: np.ndarray) -> list[np.ndarray]:
    """Largest first; in each, careful episodes near its centre come first."""
    behaviour, profile = agreement.grouping.behaviour, agreement.grouping.profile
    groups = []
    for number in range(behaviour.max() + 1):
        member = np.flatnonzero(behaviour == number)
        typical = profile[member] @ profile[member].mean(axis=0) - 5 * shortfall[member]
        groups.append(agreement.steps.episodes[member[np.argsort(-typical, kind="stable")]])
    return sorted(groups, key=len, reverse=True)


def _stray_finding(dataset: Dataset, start: int, stop: int) -> Finding:
    position = dataset.episode_of_step[start]
    offset = int(dataset.offsets[position])
    return Finding(
        "disagreement",
        "The actions here are far from what the other episodes agree on in the same states.",
        "Watch this stretch. If it was deliberate, label the episode good to restore its weight.",
        episode=dataset.ids[position],
        start=start - offset,
        stop=stop - offset,
    )
