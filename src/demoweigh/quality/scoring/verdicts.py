"""Each episode's score, verdict and reason."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.data.weights import Weights
from demoweigh.quality.assessment import EpisodeAssessment, Verdict
from demoweigh.quality.scoring import shortfall
from demoweigh.quality.scoring.evidence import PER_SUSPICION, Evidence

SEVERITY = {"note": 0, "warning": 1, "fault": 2}
MOST_LOST = 0.6  # of an episode's steps, its idle start apart, before it is dropped


def assess_episodes(
    dataset: Dataset,
    evidence: Evidence,
    findings: Sequence[Finding],
    surviving: np.ndarray,
    weights: Weights,
    behaviour: np.ndarray,
) -> Iterator[EpisodeAssessment]:
    by_episode = defaultdict(list)
    for finding in findings:
        by_episode[finding.episode].append(finding)
    overall, sloppiness = evidence.shortfall, evidence.sloppiness
    mean_weights = np.add.reduceat(weights.values, dataset.offsets[:-1]) / dataset.lengths
    for p, episode in enumerate(dataset):
        own = tuple(sorted(by_episode[episode.id], key=lambda finding: finding.start or 0))
        label = float(evidence.labels[p]) if np.isfinite(evidence.labels[p]) else None
        idle = max((f.stop or 0 for f in own if f.check == "idle_start"), default=0)
        lost = 1 - np.mean(
            surviving[dataset.offsets[p] + idle : dataset.offsets[p + 1]] if idle < len(episode) else 0
        )
        gravest = max(own, key=lambda f: (SEVERITY[f.severity], f.check != "idle_start"), default=None)
        severity = SEVERITY[gravest.severity] if gravest and gravest.check != "idle_start" else 0
        verdict = _verdict(label, overall[p], lost, severity, idle)
        flagged = PER_SUSPICION * max(evidence.suspicion[p], severity) + 0.5 * lost
        if label is not None:
            reason = f"You labelled it {dict({0.0: 'bad', 1.0: 'good'}).get(label, f'{label:g}')}."
        elif overall[p] >= shortfall.REVIEW and lost < MOST_LOST:
            reason = _shortfall_reason(evidence, p, sloppiness[p])
        elif gravest and verdict != "keep":
            reason = gravest.message if severity else next(f for f in own if f.check == "idle_start").message
        else:
            reason = "Nothing stands out." if verdict == "keep" else "Most of its steps hold unusable values."
        yield EpisodeAssessment(
            episode.id,
            len(episode),
            round(float(shortfall.score(np.hypot(overall[p], flagged))), 6) if label is None else label,
            verdict,
            reason,
            float(mean_weights[p]),
            idle if verdict in ("trim", "review") else 0,
            int(behaviour[p]),
            label,
            own,
        )


def _verdict(label: float | None, overall: float, lost: float, severity: int, idle: int) -> Verdict:
    if label is not None:
        return "keep" if label >= 0.5 else "drop"
    if overall >= shortfall.DROP or lost >= MOST_LOST:
        return "drop"
    if overall >= shortfall.REVIEW or severity:
        return "review"
    return "trim" if idle else "keep"


def _shortfall_reason(evidence: Evidence, p: int, sloppiness: float) -> str:
    outcomes = evidence.outcomes
    if outcomes.failed[p]:
        return "It did not succeed, and other episodes of its task did."
    if evidence.correction[p] > max(outcomes.shortfall[p], sloppiness):
        return "It is more like the episodes that you labelled bad than like those that you labelled good."
    if outcomes.shortfall[p] > sloppiness:
        return f"Its return, {outcomes.returns[p]:.4g}, is well below that of the best episodes of its task."
    return (
        f"Its actions are {evidence.error_ratio[p]:.1f} times as erratic as those of the careful episodes "
        "that do the same thing."
    )
