"""Evidence from the rewards and success flags that a file records."""

from dataclasses import dataclass

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.features import features_of
from demoweigh.quality.scoring.regression import FOLDS, Basis, Equations
from demoweigh.quality.scoring.steps import tasks_of

FAILURE = 0.7
PER_RELATIVE_RETURN = 2.2  # a return a quarter below the best is the shortfall at which episodes are dropped
CLEAR_GAP = 0.2  # of the returns' range
FEWEST_FOR_STARTS = 20


@dataclass(frozen=True, eq=False)
class Outcomes:
    """All [E]. `returns` is NaN where unknown, `failed` marks recorded failures, and `by_return` marks the
    episodes whose `shortfall` rests on their return."""

    shortfall: np.ndarray
    returns: np.ndarray
    failed: np.ndarray
    by_return: np.ndarray

    @classmethod
    def none(cls, episodes: int) -> "Outcomes":
        return cls(np.zeros(episodes), np.full(episodes, np.nan), *np.zeros((2, episodes), dtype=bool))


def judge_outcomes(dataset: Dataset) -> Outcomes:
    """Episodes are compared within their task. Equal or absent outcomes are no evidence."""
    outcomes = Outcomes.none(len(dataset))
    features = features_of(dataset)
    for positions in tasks_of(dataset).values():
        positions = positions[np.argsort(features.episode_rank[positions])]
        rewards = [_usable(dataset.episodes[p].rewards) for p in positions]
        success = np.array([dataset.episodes[p].success for p in positions], dtype=float)
        if not (success == 1).any():
            success = _reached_goal(rewards)
        returns = np.array([np.nan if r is None else r.sum() for r in rewards])
        # Once a task is done, a higher return often only means that it took longer.
        ranked = np.isfinite(returns) & (success != 1)
        shortfall = np.zeros(len(positions))
        if ranked.any() and np.ptp(returns[ranked]) > 1e-6 * np.abs(returns[ranked]).max():
            starts = features.states[dataset.offsets[positions[ranked]]]
            shortfall[ranked] = _return_shortfall(returns[ranked], starts)
            outcomes.by_return[positions[ranked]] = True
        failed = (success == 0) & (success == 1).any()
        outcomes.shortfall[positions] = np.where(failed, FAILURE + 0.1 * shortfall, shortfall)
        outcomes.returns[positions], outcomes.failed[positions] = returns, failed
    return outcomes


def _usable(rewards: np.ndarray | None) -> np.ndarray | None:
    if rewards is None or not (np.abs(rewards.astype(np.float64)) < 1e100).all():
        return None
    return rewards.astype(np.float64)


def _reached_goal(rewards: list[np.ndarray | None]) -> np.ndarray:
    """[E]: 1, 0 or NaN. Where rewards climb to one level and end there, that level marks a goal. The return
    then measures only how far away it was, or how long the episode stayed."""
    reached = np.full(len(rewards), np.nan)
    known = [r for r in rewards if r is not None]
    climb = max(r.max() for r in known) - np.median([r[0] for r in known]) if known else 0.0
    if climb <= 0:
        return reached
    missed = (max(r.max() for r in known) - np.array([r[-2:].max() for r in known])) / climb
    # A gait's reward swings with every stride, and a game's with every point.
    restless = np.mean([np.abs(np.diff(r[len(r) // 2 :])).sum() > 3 * climb for r in known])
    near = missed < 0.15
    rose = np.array([r[-2:].max() - r[0] > 0.05 * climb for r in known])
    settles = restless < 0.1 and (near & rose).sum() > max(near.sum() / 2, 1)
    if settles and (near.mean() >= 0.5 or (missed[~near] > 0.5).all()):
        reached[[r is not None for r in rewards]] = missed < 0.3
    return reached


def _return_shortfall(returns: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """How far each return lies below the best, beyond what a hard start accounts for."""
    returns = returns / np.abs(returns).max()
    advantage, luck = _beyond_start(returns, starts)
    best, spread = _leaders(advantage)
    scale = max(abs(best), np.abs(returns).mean()) + spread + luck
    shortfall = PER_RELATIVE_RETURN * np.maximum(best - advantage, 0.0) / scale
    # The small second term orders the episodes that the first leaves tied.
    return np.minimum(shortfall, 1.0) + 0.1 * (advantage.max() - advantage) / max(np.ptp(advantage), 1e-9)


def _leaders(returns: np.ndarray) -> tuple[float, float]:
    """The return to measure against, and how loosely.

    Episodes that stand apart at the top set a sharp standard. One smooth spread may be a single
    demonstrator's luck, and sets a loose one. No episode sets it alone."""
    ordered = np.sort(returns)
    gaps = np.flatnonzero(np.diff(ordered[:-1]) > CLEAR_GAP * np.ptp(ordered))
    top = ordered[gaps[-1] + 1 :] if len(gaps) else ordered[-max(len(ordered) // 4, 2) :]
    middle = 0.0 if len(gaps) else np.ptp(np.quantile(ordered, [0.25, 0.75]))
    return float(np.median(top)), float(3 * top.std() + 2 * middle)


def _beyond_start(returns: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, float]:
    """Where the first state predicts the return, the returns with that part removed, and the range of the
    part: beside it, a difference in what is left means less."""
    if len(returns) < FEWEST_FOR_STARTS:
        return returns, 0.0
    starts = ((starts - starts.mean(axis=0)) / np.maximum(starts.std(axis=0), 0.1)).astype(np.float32)
    basis = Basis.over(starts, 32)
    features, fold = basis(starts), np.arange(len(starts)) % FOLDS
    centred = returns - returns.mean()
    models = Equations.of(basis, features, centred[:, None], fold).best_coefficients()
    unexplained = centred - np.einsum("ew,ew->e", features, models[fold, :, 0])
    if np.mean(unexplained**2) > 0.7 * np.mean(centred**2):
        return returns, 0.0
    return returns.mean() + unexplained, 2 * float(np.ptp(centred - unexplained))
