"""The whole audit of a data set: metrics, checks, scores, weights and advice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from demoweigh.data.dataset import Dataset
from demoweigh.data.weights import Weights
from demoweigh.errors import InputError
from demoweigh.numerics.neighbours import check_epsilon
from demoweigh.quality.advice import advise
from demoweigh.quality.assessment import Assessment
from demoweigh.quality.checks import run_checks
from demoweigh.quality.metrics import measure
from demoweigh.quality.scoring.basis import episodes_to_label, list_behaviours, state_basis
from demoweigh.quality.scoring.evidence import gather_evidence, gravest_suspicion
from demoweigh.quality.scoring.styles import excuse_styles
from demoweigh.quality.scoring.verdicts import assess_episodes
from demoweigh.quality.scoring.weighting import weigh_steps
from demoweigh.quality.vision.sight import see
from demoweigh.quality.vision.wording import camera_suggestions, sight_sentence

MOST_COLUMNS = 4096  # the time grows with the cube


# The matrices are small. Threads within BLAS gain nothing on them, and spin when the machine is busy.
@threadpool_limits.wrap(1, "blas")
def assess(
    dataset: Dataset,
    epsilon: float,
    labels: Mapping[str, float],
    use_outcomes: bool,
    cameras: Sequence[str] = (),
    encoder: str | None = None,
) -> Assessment:
    """Image features count where states are compared. The checks and the weights go by the set itself."""
    check_epsilon(epsilon)
    if (columns := dataset.state_dim + dataset.action_dim) > MOST_COLUMNS:
        raise InputError(
            f"{dataset.name} has {columns:,} state and action values a step, past the audit's limit of "
            f"{MOST_COLUMNS:,}. Choose fewer keys with --state and --action."
        )
    sight = see(dataset, cameras, encoder)
    seen = sight.seen if sight else dataset
    metrics = measure(seen, epsilon)
    checks = (*run_checks(dataset, sight.outline), *sight.checks) if sight else run_checks(dataset)
    evidence = gather_evidence(seen, checks, labels, use_outcomes)
    checks = excuse_styles(dataset, checks, evidence)
    findings = [*dataset.findings, *(f for result in checks for f in result.findings), *evidence.findings]
    weighting = weigh_steps(dataset, evidence, findings)
    suspicion = gravest_suspicion(checks, len(dataset))
    behaviours, behaviour = list_behaviours(dataset, evidence)
    episodes = tuple(assess_episodes(dataset, evidence, findings, suspicion, weighting, behaviour))
    to_label = episodes_to_label(dataset, evidence)
    basis = state_basis(evidence, use_outcomes, to_label)
    advice = advise(seen, metrics, exclude=[e.id for e in episodes if e.verdict == "drop"])
    if sight:
        basis = (sight_sentence(sight), *basis)
    else:
        advice = replace(
            advice, suggestions=camera_suggestions(dataset, metrics, evidence) + advice.suggestions
        )
    return Assessment(
        dataset,
        metrics,
        checks,
        tuple(finding for finding in findings if finding.episode is None),
        episodes,
        Weights.of(dataset, weighting.values),
        behaviours,
        basis,
        to_label,
        advice,
        sight,
    )
