"""A study's saved cells, gathered into the paper's tables."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from demoweigh.data.records import NUMBER, typed
from demoweigh.numerics.intervals import standard_error
from demoweigh.studies.grid import CellResult, saved_result
from demoweigh.studies.published import Published, published_row
from demoweigh.studies.study import Kind, Plan, Recipe, Study

Measure = Literal["success", "return"]
_METRICS = ("action_variance", "state_similarity")


class Estimate(NamedTuple):
    """A mean over seeds and its standard error. Each is NaN where there are too few seeds."""

    mean: float
    error: float

    @classmethod
    def of(cls, samples: np.ndarray) -> "Estimate":
        return cls(float(samples.mean()) if len(samples) else np.nan, standard_error(samples))


@dataclass(frozen=True, eq=False)
class Row:
    """`scores` is [finished seeds, test noises]. The demonstrator's row has no `recipe` and no metrics."""

    recipe: Recipe | None
    scores: np.ndarray
    failed: int
    not_run: int
    action_variance: float
    state_similarity: float
    published: Published | None

    @property
    def complete(self) -> bool:
        return not self.failed and not self.not_run

    @property
    def estimates(self) -> list[Estimate]:
        return [Estimate.of(column) for column in self.scores.T]

    @property
    def overall(self) -> Estimate:
        """The mean over the test noises."""
        return Estimate.of(self.scores.mean(axis=1))


@dataclass(frozen=True, eq=False)
class Table:
    kind: Kind
    episodes: int
    rows: tuple[Row, ...]


@dataclass(frozen=True, eq=False)
class StudyResults:
    """Scores are success rates in percent or, for a task that does not report success, mean returns."""

    study: Study
    measure: Measure
    demonstrator: Row
    tables: tuple[Table, ...]
    failures: tuple[CellResult, ...]

    @property
    def rows(self) -> dict[Recipe, Row]:
        return {row.recipe: row for table in self.tables for row in table.rows if row.recipe}


def gather(plan: Plan, cells: Path) -> StudyResults:
    """Whatever the folder `cells` holds so far. Nothing is run."""
    study = plan.study
    recipes = [None, *(recipe for _, recipes in study.sweeps() for recipe in recipes)]
    saved = {recipe: _saved(plan, recipe, cells) for recipe in recipes}
    every = [result for results in saved.values() for result in results]
    finished = [result.value for result in every if not result.error]
    measure: Measure = "return" if finished and not any(x["reports_success"] for x in finished) else "success"
    rows = {recipe: _row(study, recipe, results, measure) for recipe, results in saved.items()}
    tables = (Table(kind, rs[0].episodes, tuple(rows[r] for r in rs)) for kind, rs in study.sweeps())
    return StudyResults(study, measure, rows[None], tuple(tables), tuple(x for x in every if x.error))


def _saved(plan: Plan, recipe: Recipe | None, cells: Path) -> list[CellResult]:
    check = partial(_check_value, plan.study, recipe)
    return [x for seed in plan.study.seeds if (x := saved_result(plan.cell(recipe, seed), cells, check))]


def _check_value(study: Study, recipe: Recipe | None, value: Any) -> None:
    metrics = dict.fromkeys(_METRICS if recipe else (), NUMBER)
    typed(value, {"success": [NUMBER], "return": [NUMBER], "reports_success": bool, **metrics}, "its value")
    if not len(value["success"]) == len(value["return"]) == len(study.test_noise):
        raise ValueError("it does not have one score for each test noise")


def _row(study: Study, recipe: Recipe | None, results: list[CellResult], measure: Measure) -> Row:
    values = [result.value for result in results if not result.error]
    action_variance, state_similarity = (
        Estimate.of(np.array([value[key] for value in values if recipe])).mean for key in _METRICS
    )
    return Row(
        recipe,
        np.array([value[measure] for value in values]).reshape(-1, len(study.test_noise)),
        failed=len(results) - len(values),
        not_run=len(study.seeds) - len(results),
        action_variance=action_variance,
        state_similarity=state_similarity,
        published=published_row(study, recipe),
    )
