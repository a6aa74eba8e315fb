"""Each episode's score, verdict and reason."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.quality.assessment import EpisodeAssessment, Verdict
from demoweigh.quality.scoring import shortfall
from demoweigh.quality.scoring.evidence import Evidence
from demoweigh.quality.scoring.weighting import Weighting

GRAVITY = {"note": 0, "warning": 1, "fault": 2}  # on the checks' scale of suspicion
PER_SUSPICION, PER_LOST = 0.3, 0.5
MOST_LOST = 0.6  # of an episode's steps, its idle start apart, before it is dropped
WORTH_KEEPING = 0.2  # of a good episode's weight


@dataclass(frozen=True)
class _Case:
    """`lost` is the share of the steps that findings take away, and `worth` the weight that is left."""

    label: float | None
    shortfall: float
    lost: float
    worth: float
    idle: Finding | None
    gravest: Finding | None

    @property
    def verdict(self) -> Verdict:
        if self.label is not None:
            return "keep" if self.label >= 0.5 else "drop"
        doubtful = self.gravest is not None and self.gravest.severity == "warning"
        if (self.lost >= MOST_LOST and not doubtful) or (
            self.shortfall >= shortfall.DROP and self.worth < WORTH_KEEPING
        ):
            return "drop"
        if self.shortfall >= shortfall.REVIEW or self.gravest:
            return "review"
        return "trim" if self.idle else "keep"

    def score(self, suspicion: float) -> float:
        if self.label is not None:
            return self.label
        gravity = max(suspicion, GRAVITY[self.gravest.severity] if self.gravest else 0)
        overall = np.hypot(self.shortfall, PER_SUSPICION * gravity + PER_LOST * self.lost)
        return round(float(shortfall.score(overall)), 6)


def assess_episodes(
    dataset: Dataset,
    evidence: Evidence,
    findings: Sequence[Finding],
    suspicion: np.ndarray,
    weighting: Weighting,
    behaviour: np.ndarray,
) -> Iterator[EpisodeAssessment]:
    """`suspicion` and `behaviour` are [E]."""
    by_episode = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: finding.start or 0):
        by_episode[finding.episode].append(finding)
    overall, mean_weight = evidence.shortfall, weighting.values.mean()
    worth = np.add.reduceat(weighting.values, dataset.offsets[:-1]) / dataset.lengths
    for p, episode in enumerate(dataset):
        own = by_episode[episode.id]
        idle = next((f for f in own if f.check == "idle_start"), None)
        keep_from = (idle.stop or 0) if idle else 0
        rest = weighting.surviving[dataset.offsets[p] + keep_from : dataset.offsets[p + 1]]
        grave = [f for f in own if f is not idle and f.severity != "note"]
        case = _Case(
            label=None if np.isnan(evidence.labels[p]) else float(evidence.labels[p]),
            shortfall=overall[p],
            lost=1 - rest.sum() / max(len(rest), 1),
            worth=worth[p],
            idle=idle,
            gravest=max(grave, key=lambda f: GRAVITY[f.severity], default=None),
        )
        yield EpisodeAssessment(
            episode.id,
            len(episode),
            case.score(suspicion[p]),
            case.verdict,
            _reason(case, evidence, p),
            float(worth[p] / mean_weight),
            keep_from if case.verdict != "keep" else 0,
            int(behaviour[p]),
            case.label,
            tuple(own),
        )


def _reason(case: _Case, evidence: Evidence, p: int) -> str:
    if case.label is not None:
        words = {0.0: "bad", 1.0: "good"}
        return f"You labelled it {words.get(case.label, case.label)}."
    if case.lost >= MOST_LOST:
        return case.gravest.message if case.gravest else "Most of its steps hold unusable values."
    if case.shortfall >= shortfall.REVIEW:
        return _shortfall_reason(case, evidence, p)
    finding = case.gravest or case.idle
    return finding.message if finding else "Nothing stands out."


def _shortfall_reason(case: _Case, evidence: Evidence, p: int) -> str:
    outcomes, sloppiness = evidence.outcomes, evidence.sloppiness[p]
    if outcomes.failed[p]:
        return "It did not succeed, and other episodes of its task did."
    if evidence.correction[p] > max(outcomes.shortfall[p], sloppiness):
        return "It is more like the episodes that you labelled bad than like those that you labelled good."
    if outcomes.shortfall[p] > sloppiness:
        return f"Its return, {outcomes.returns[p]:.4g}, is well below that of the best episodes of its task."
    spared = case.shortfall >= shortfall.DROP and case.verdict != "drop"
    return (
        f"Its actions are {evidence.error_ratio[p]:.1f} times as erratic as those of the careful episodes "
        f"that do the same thing{', but it visits states that none of them does' if spared else ''}."
    )
