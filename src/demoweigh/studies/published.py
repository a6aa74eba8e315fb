"""The figures of Tables 2 to 8 in Belkhale, Cui and Sadigh, "Data Quality in Imitation Learning" (2023)."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from demoweigh.studies.study import Recipe, Study

SCRIPTED = {"PMObstacle-v0": {0.01: 100.0, 0.02: 100.0, 0.03: 99.0, 0.04: 96.0}}


@dataclass(frozen=True)
class Published:
    """One row of a table: the success rate in percent and its standard error, by test noise."""

    table: int
    success: dict[float, float]
    error: dict[float, float]


def published_row(study: Study, recipe: Recipe | None) -> Published | None:
    """The paper's row for a recipe, or for the script, if the study has the paper's task and demonstrator."""
    if study.demonstrator != "scripted" or study.task_options:
        return None
    if recipe is None:
        return Published(2, SCRIPTED[study.task], {}) if study.task in SCRIPTED else None
    return _rows().get((study.task, recipe))


@cache
def _rows() -> dict[tuple[str, Recipe], Published]:
    rows = {}
    for row in csv.DictReader((Path(__file__).parent / "presets" / "published.csv").read_text().splitlines()):
        recipe = Recipe(int(row["episodes"]), float(row["system_noise"]), float(row["policy_noise"]))
        success, error = (
            dict(zip(map(float, row["test_noise"].split()), map(float, row[key].split()), strict=True))
            for key in ("success", "standard_error")
        )
        rows[row["task"], recipe] = Published(int(row["table"]), success, error)
    return rows
