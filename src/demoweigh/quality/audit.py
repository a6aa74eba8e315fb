"""The whole audit of a data set: metrics, checks, scores, weights and advice."""

from collections.abc import Mapping

from threadpoolctl import threadpool_limits

from demoweigh.data.dataset import Dataset
from demoweigh.data.weights import Weights
from demoweigh.quality.advice import advise
from demoweigh.quality.assessment import Assessment
from demoweigh.quality.checks import run_checks
from demoweigh.quality.metrics import measure
from demoweigh.quality.scoring.basis import episodes_to_label, list_behaviours, state_basis
from demoweigh.quality.scoring.evidence import gather_evidence, gravest_suspicion
from demoweigh.quality.scoring.styles import excuse_styles
from demoweigh.quality.scoring.verdicts import assess_episodes
from demoweigh.quality.scoring.weighting import weigh_steps


# The matrices are small. Threads within BLAS gain nothing on them, and spin when the machine is busy.
@threadpool_limits.wrap(1, "blas")
def assess(dataset: Dataset, epsilon: float, labels: Mapping[str, float], use_outcomes: bool) -> Assessment:
    metrics = measure(dataset, epsilon)
    checks = run_checks(dataset)
    evidence = gather_evidence(dataset, checks, labels, use_outcomes)
    checks = excuse_styles(dataset, checks, evidence)
    findings = [*dataset.findings, *(f for result in checks for f in result.findings), *evidence.findings]
    weighting = weigh_steps(dataset, evidence, findings)
    suspicion = gravest_suspicion(checks, len(dataset))
    behaviours, behaviour = list_behaviours(dataset, evidence)
    episodes = tuple(assess_episodes(dataset, evidence, findings, suspicion, weighting, behaviour))
    to_label = episodes_to_label(dataset, evidence)
    return Assessment(
        dataset,
        metrics,
        checks,
        tuple(finding for finding in findings if finding.episode is None),
        episodes,
        Weights.of(dataset, weighting.values),
        behaviours,
        state_basis(evidence, use_outcomes, to_label),
        to_label,
        advise(dataset, metrics, exclude=[e.id for e in episodes if e.verdict == "drop"]),
    )
