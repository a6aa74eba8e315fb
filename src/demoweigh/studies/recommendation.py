"""What a study says to collect, in plain words."""

from collections.abc import Callable

import numpy as np

from demoweigh.studies.results import Row, StudyResults
from demoweigh.studies.study import Recipe


def recommended(results: StudyResults) -> Recipe | None:
    """The fewest episodes, then the least noise, that score within 1% or one standard error of the best."""
    rows = _complete(results)
    if not rows:
        return None
    best = max(row.overall.mean for row in rows.values())
    margin = max(_error_of_a_difference(results), abs(best) / 100)
    close = (recipe for recipe, row in rows.items() if row.overall.mean >= best - margin)
    return min(close, key=_cost)


def recommendation(results: StudyResults) -> str:
    rows, choice = _complete(results), recommended(results)
    if choice is None:
        return "No setting has finished all its seeds, so there is nothing to recommend yet."
    best = max(rows, key=lambda recipe: rows[recipe].overall.mean)
    if results.measure == "success" and rows[best].overall.mean == 0:
        return "No clone ever succeeded, so no setting can be recommended. Try more episodes or more updates."
    plainest = min((recipe for recipe in rows if recipe.episodes == choice.episodes), key=_cost)
    score = _scorer(results)
    sentences = [
        f"Collect {describe(choice)}.",
        f"Averaged over the test noises, its clone scores {score(rows[choice])}"
        + (
            f", and the demonstrator {score(results.demonstrator)}." if results.demonstrator.complete else "."
        ),
    ]
    if rows[best].overall.mean > rows[choice].overall.mean:
        sentences.append(
            f"The best setting, {describe(best)}, scores {score(rows[best])}: too little more to count on."
        )
    if plainest != choice:
        sentences.append(f"With {describe_noise(plainest)} instead, it scores {score(rows[plainest])}.")
    return " ".join(sentences + _caveats(results, choice))


def describe(recipe: Recipe) -> str:
    return f"{recipe.episodes:,} episode{'s' * (recipe.episodes > 1)} with {describe_noise(recipe)}"


def describe_noise(recipe: Recipe) -> str:
    levels = {"system": recipe.system_noise, "policy": recipe.policy_noise}
    return " and ".join(f"{kind} noise {level:g}" for kind, level in levels.items() if level) or "no noise"


def _caveats(results: StudyResults, choice: Recipe) -> list[str]:
    study, caveats = results.study, []
    if (
        results.measure == "success"
        and results.rows[choice].overall.mean < results.demonstrator.overall.mean / 2
    ):
        caveats.append("That is under half the demonstrator's rate, so also try a larger learner.")
    if len(study.episodes) > 1 and choice.episodes == max(study.episodes):
        caveats.append("Fewer episodes did worse, and more than were tried may do better still.")
    for kind in ("system", "policy"):
        levels = getattr(study, f"{kind}_noise")
        if len(levels) > 1 and getattr(choice, f"{kind}_noise") == max(levels):
            caveats.append(f"This is the most {kind} noise that was tried, so try more.")
    if len(study.seeds) == 1:
        caveats.append("One seed cannot tell a difference from chance: run at least three.")
    if unfinished := len(results.rows) - len(_complete(results)):
        caveats.append(f"This leaves out {unfinished} of {len(results.rows)} settings, which are unfinished.")
    return caveats


def _complete(results: StudyResults) -> dict[Recipe, Row]:
    return {recipe: row for recipe, row in results.rows.items() if row.complete}


def _cost(recipe: Recipe) -> tuple[float, ...]:
    return recipe.episodes, recipe.policy_noise, recipe.system_noise


def _error_of_a_difference(results: StudyResults) -> float:
    """From the median row, since one row's own standard error, of a few seeds, is erratic."""
    errors = [row.overall.error for row in _complete(results).values()]
    return float(np.sqrt(2) * np.nan_to_num(np.median(errors)))


def _scorer(results: StudyResults) -> Callable[[Row], str]:
    if results.measure == "success":
        return lambda row: f"{row.overall.mean:.1f}%"
    return lambda row: f"a return of {row.overall.mean:.4g}"
