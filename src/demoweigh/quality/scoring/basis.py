"""Say what the scores rest on, what they could not decide, and which labels would decide it."""

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.assessment import Behaviour
from demoweigh.quality.scoring.evidence import Evidence
from demoweigh.quality.scoring.steps import tasks_of

MOST_TO_LABEL = 8


def list_behaviours(dataset: Dataset, evidence: Evidence) -> tuple[tuple[Behaviour, ...], np.ndarray]:
    """Every task's behaviours, and each episode's index [E] among them. Most tasks have one."""
    split = {dataset.episodes[groups[0][0]].task: groups for groups in evidence.rivals}
    behaviours: list[Behaviour] = []
    index, overall = np.zeros(len(dataset), dtype=int), evidence.shortfall
    for task, members in tasks_of(dataset).items():
        index[members] = len(behaviours)
        groups = split.get(task, [members[np.argsort(overall[members], kind="stable")]])
        for number, group in enumerate(groups):
            index[group] = len(behaviours) + number
        for number, group in enumerate(groups, start=len(behaviours)):
            ids = tuple(dataset.ids[p] for p in members[index[members] == number])
            behaviours.append(Behaviour(task, ids, dataset.ids[group[0]]))
    return tuple(behaviours), index


def episodes_to_label(dataset: Dataset, evidence: Evidence) -> tuple[str, ...]:
    """Typical episodes of the rival behaviours that neither outcomes nor labels speak for."""
    judged = evidence.outcomes.by_return | evidence.outcomes.failed
    wanted = []
    for groups in evidence.rivals:
        if not judged[np.concatenate(groups)].any():
            unlabelled = [group for group in groups if np.isnan(evidence.labels[group]).all()]
            wanted += [p for group in unlabelled for p in group[: 2 if len(groups) == 2 else 1]]
    return tuple(dataset.ids[p] for p in wanted[:MOST_TO_LABEL])


def state_basis(evidence: Evidence, use_outcomes: bool, to_label: tuple[str, ...]) -> tuple[str, ...]:
    compared, labelled = np.isfinite(evidence.error_ratio), np.isfinite(evidence.labels).sum()
    sentences = []
    if not compared.all():
        sentences.append(
            f"{(~compared).sum()} of {len(compared)} episodes could not be compared with others, which takes "
            "three distinct, moving episodes of one task."
        )
    sentences.append(_outcome_sentence(evidence, use_outcomes))
    if labelled:
        sentences.append(f"Your labels ({labelled}) were kept as given, and spread to similar episodes.")
    if to_label:
        sizes = [str(len(group)) for group in evidence.rivals[0]]
        split = (
            f"The set falls into {len(sizes)} distinct behaviours ({', '.join(sizes)} episodes)"
            if len(evidence.rivals) == 1
            else f"{len(evidence.rivals)} tasks fall into distinct behaviours"
        )
        undecided = (
            "and some have no label yet"
            if labelled
            else "and nothing in the data says which is better, so episodes are weighted within each"
        )
        sentences.append(f"{split}, {undecided}. Watch and label episodes {', '.join(to_label)} (--labels).")
    return tuple(sentences)


def _outcome_sentence(evidence: Evidence, use_outcomes: bool) -> str:
    outcomes = evidence.outcomes
    if not use_outcomes:
        return "Rewards and success flags were ignored, as asked."
    used = [
        name
        for name, marks in (("successes", outcomes.failed), ("rewards", outcomes.by_return))
        if marks.any()
    ]
    if not used:
        return "Rewards and success flags are absent or tell no episodes apart, so they are no evidence."
    return f"The recorded {' and '.join(used)} count towards the scores (--ignore-outcomes turns that off)."
