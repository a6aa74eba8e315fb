"""Tell different behaviours apart from careful and sloppy versions of one.

Episodes are first cut into more groups than there are likely to be behaviours. A group is then joined to a
steadier one when a model fitted to it predicts that group about as well as it predicts its own other
episodes: averaging out sloppiness gives the careful behaviour back, while averaging a different behaviour
gives only itself. Failing to join two groups loses some gain. Joining them wrongly would favour the more
repeatable behaviour, which may be the worse.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from demoweigh.quality.scoring.regression import (
    ERROR_FLOOR,
    FOLDS,
    Basis,
    Equations,
    folds_within,
    mean_square,
)
from demoweigh.quality.scoring.steps import Steps

MOST_GROUPS = 6
MOST_CLUSTERED = 600
JOIN_WITHIN = 1.5  # times a group's error on itself
ERRATIC, WILD = 4.0, 12.0  # times the steadiest group's error
FEW = 0.2  # of the steps
COHESIVE = 0.45
SEPARATE = 0.65  # distance to an episode's own behaviour, over that to the nearest other


@dataclass(frozen=True, eq=False)
class Grouping:
    """For each episode: its `group` [E], or -1, and `behaviour` [E]; the `error` [E] of the group that
    predicts it best; and a unit vector `profile` [E, width], close to those of episodes that do the same
    things."""

    group: np.ndarray
    behaviour: np.ndarray
    error: np.ndarray
    profile: np.ndarray


def find_behaviours(sample: Steps, basis: Basis, features: np.ndarray) -> Grouping:
    """`features` [n, width] are those of the sample's states."""
    profile = _profiles(sample)
    group = _groups(profile)
    errors = _errors(sample, basis, features, group)
    unit = profile / np.maximum(np.linalg.norm(profile, axis=1, keepdims=True), 1e-9)
    members = [group == g for g in range(errors.shape[1])]
    between = np.array([np.median(errors[member], axis=0) for member in members])
    cohesion = np.array([_cohesion(unit[member]) for member in members])
    root = _without_debris(_roots(between), between, cohesion, np.array(members) @ sample.lengths)
    # An episode stays with its group unless it has none or another predicts it much better.
    best, episodes = errors.argmin(axis=1), np.arange(len(group))
    stays = (group >= 0) & (errors[episodes, group] < JOIN_WITHIN * errors[episodes, best])
    behaviour = np.unique(root[np.where(stays, group, best)], return_inverse=True)[1]
    return Grouping(group, behaviour, errors.min(axis=1), unit)


def are_rivals(steps: Steps, grouping: Grouping, careful: np.ndarray) -> bool:
    """Whether the `careful` [E] episodes fall into clearly separate behaviours with the same starts.

    Slices of one continuous spread are not worth a user's labels. Neither are groups that start in different
    places: they answer different situations, and a policy needs all of them.
    """
    behaviour = np.unique(grouping.behaviour[careful], return_inverse=True)[1]
    member = behaviour[:, None] == np.arange(behaviour.max(initial=0) + 1)
    if member.shape[1] == 1:
        return False
    share, profile = member / member.sum(axis=0), grouping.profile[careful]
    distance = 1 - profile @ (profile.T @ share)
    own = distance[member] / np.maximum(1 - share[member], 0.5)  # leaves the episode itself out
    limit = SEPARATE if member.shape[1] <= 3 else SEPARATE / 2  # any spread looks separate if cut fine enough
    separate = np.median(own / np.maximum(np.where(member, np.inf, distance).min(axis=1), 1e-9)) < limit
    starts = steps.states[steps.starts[careful]].astype(np.float64)
    within = np.square(starts - (share.T @ starts)[behaviour]).sum() / max(len(starts) - member.shape[1], 1)
    total = starts.var(axis=0, ddof=1).sum()
    return bool(separate and total - within < 0.15 * total + 0.02 * starts.shape[1])


def _profiles(sample: Steps) -> np.ndarray:
    """Each episode's mean random features of state and action, whitened so that small steady differences
    count as much as the large swings within every episode."""
    pairs = np.hstack([sample.states, sample.actions])
    features = Basis.over(pairs, 128)(pairs)
    features -= features.mean(axis=0)
    variances, axes = np.linalg.eigh((features.T @ features).astype(np.float64) / len(features))
    return sample.episode_means(features) @ axes / np.sqrt(variances + 0.02)


def _groups(profile: np.ndarray) -> np.ndarray:
    """[E]: groups of two or more, numbered from 0. An episode that is like no other gets -1."""
    stride = -(-len(profile) // MOST_CLUSTERED)
    chosen = profile[::stride]
    group = fcluster(linkage(chosen, "ward"), np.clip(len(chosen) // 3, 2, MOST_GROUPS), "maxclust") - 1
    if stride > 1:
        centres = np.array([chosen[group == g].mean(axis=0) for g in np.unique(group)])
        group = (np.square(centres).sum(axis=1) - 2 * profile @ centres.T).argmin(axis=1)
    shared = np.bincount(group) > 1
    return np.where(shared, np.cumsum(shared) - 1, -1)[group]


def _errors(sample: Steps, basis: Basis, features: np.ndarray, group: np.ndarray) -> np.ndarray:
    """[E, groups]: the typical squared error on each episode of each group's model, which has not seen it."""
    fold, step_group = folds_within(group)[sample.owner], group[sample.owner]
    members = [step_group == g for g in range(group.max() + 1)]
    models = [Equations.of(basis, features[m], sample.actions[m], fold[m]).coefficients() for m in members]
    errors = np.empty((len(fold), len(models)), dtype=np.float32)
    for k in range(FOLDS):
        held = fold == k
        predicted = features[held] @ np.hstack([model[k] for model in models])
        shape = (len(predicted), len(models), sample.actions.shape[1])
        errors[held] = mean_square(predicted.reshape(shape) - sample.actions[held, None])
    return np.exp(sample.episode_means(np.log(errors + ERROR_FLOOR)))


def _cohesion(unit: np.ndarray) -> float:
    """The mean cosine between two different rows."""
    return float(np.square(unit.sum(axis=0)).sum() - len(unit)) / (len(unit) * (len(unit) - 1))


def _roots(errors: np.ndarray) -> np.ndarray:
    """The steadiest group of each group's behaviour. `errors[a, b]` is that of b's model on group a.

    A group joins only one other, so sloppy episodes that lie between two behaviours do not fuse them.
    """
    root, order = np.arange(len(errors)), np.argsort(np.diag(errors), kind="stable")
    for rank, group in enumerate(order[1:], start=1):
        steadier = order[:rank]
        alike = steadier[errors[steadier, group] < JOIN_WITHIN * errors[group, group]]
        if len(alike):
            root[group] = root[alike[errors[alike, group].argmin()]]
    return root


def _without_debris(
    root: np.ndarray, errors: np.ndarray, cohesion: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Erratic episodes that are few, wild, or unlike each other are no behaviour, and join the nearest."""
    own = np.diag(errors)
    few = np.bincount(root, size / size.sum(), len(root)) < FEW
    debris = ((own > ERRATIC * own.min()) & (few | (cohesion < COHESIVE) | (own > WILD * own.min())))[root]
    nearest = np.where(debris, np.inf, errors).argmin(axis=1)
    return np.where(debris, root[nearest], root)
