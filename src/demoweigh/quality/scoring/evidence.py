"""Gather what is known about each episode: checks, agreement with the others, outcomes and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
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

SHORTEST_STRAY_SECONDS, SHORTEST_STRAY_STEPS = 0.4, 6


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are in source order, and [E] unless marked.

    `error_ratio` compares an episode with the careful ones of its behaviour, and is NaN where there was
    nothing to compare with. `sloppiness` is the shortfall that it amounts to, and `correction` what other
    episodes' labels add. `frontier` [N] is the least weight that a step keeps, and `step_error` [N] how far
    its action is from the other episodes', infinite where unknown. Each of `rivals` lists one task's
    competing behaviours, as episode positions with the most typical first.
    """

    outcomes: Outcomes
    labels: np.ndarray
    error_ratio: np.ndarray
    sloppiness: np.ndarray
    correction: np.ndarray
    frontier: np.ndarray
    step_error: np.ndarray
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
        np.array([labels.get(id, np.nan) for id in dataset.ids], dtype=np.float64),
        np.full(count, np.nan),
        np.zeros(count),
        np.zeros(count),
        np.zeros(dataset.steps),
        np.full(dataset.steps, np.inf),
    )
    flagged = gravest_suspicion(checks, count) >= 1
    # A copy would vouch for its original.
    copies = {f.episode for result in checks if result.check == "duplicate" for f in result.findings}
    for steps in track(comparable_steps(dataset, copies), "Comparing episodes"):
        _add_task(evidence, dataset, measure_agreement(steps), flagged[steps.episodes])
    return evidence


def gravest_suspicion(checks: Sequence[CheckResult], episodes: int) -> np.ndarray:
    return np.max([np.zeros(episodes), *(c.suspicion for c in checks if c.suspicion is not None)], axis=0)


def _add_task(evidence: Evidence, dataset: Dataset, agreement: Agreement, flagged: np.ndarray) -> None:
    members = agreement.steps.episodes
    labels, outcome = evidence.labels[members], evidence.outcomes.shortfall[members]
    ratios, sloppiness = judge_sloppiness(agreement, trusted=(outcome < REVIEW) & ~(labels < 0.5))
    evidence.error_ratio[members], evidence.sloppiness[members] = ratios, sloppiness
    evidence.step_error[agreement.steps.rows] = agreement.error
    shortfall = np.hypot(sloppiness, outcome)
    rivals = are_rivals(agreement.steps, agreement.grouping, sloppiness < REVIEW)
    if rivals:
        evidence.rivals.append(_behaviours(agreement, shortfall))
    if np.isfinite(labels).any():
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
