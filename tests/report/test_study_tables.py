import csv
import io

import pytest
from PIL import Image

from demoweigh.errors import InputError
from demoweigh.report.study_heat_map import draw_heat_map
from demoweigh.report.study_tables import study_csv, study_markdown
from demoweigh.studies.grid import run_grid
from demoweigh.studies.recommendation import recommendation, recommended
from demoweigh.studies.results import gather
from demoweigh.studies.study import Plan, Recipe, Study

STUDY = Study("PMObstacle-v0", episodes=(10, 1000), test_noise=(0.01, 0.05), system_noise=(0.01, 0.02))


@pytest.fixture
def results(tmp_path):
    """Results in which `means[episodes, system noise]` is spread by −2, 0 and 2 over the three seeds."""

    def make(means, missing=lambda cell: False):
        def score(cell, _):
            mean = means[cell["episodes"], cell["system_noise"]] if "learner" in cell else 98
            if mean is None:
                raise InputError("planted <b>`fault`\x1b")
            scores = [mean + 2 * (cell["seed"] - 1)] * 2
            return {
                "success": scores,
                "return": scores,
                "reports_success": True,
                "action_variance": 0.5,
                "state_similarity": 0.25,
            }

        run_grid(score, [cell for cell in Plan(STUDY).cells() if not missing(cell)], tmp_path, workers=0)
        return gather(Plan(STUDY), tmp_path)

    return make


def grid(*means):
    return dict(zip([(10, 0.01), (10, 0.02), (1000, 0.01), (1000, 0.02)], means, strict=True))


def entries(markdown):
    return [[entry.strip() for entry in line.split("|")[1:-1]] for line in markdown.splitlines()]


def test_a_table_has_mean_and_standard_error_beside_the_papers(results):
    rows = entries(study_markdown(results(grid(60, 70, 80, 90))))
    assert ["demonstrator", "98.0 (1.2) / 100.0", "98.0 (1.2)", "", ""] in rows
    assert ["σs = 0.01", "60.0 (1.2) / 90.3 (7.1)", "60.0 (1.2)", "0.5", "0.25"] in rows


def test_the_csv_holds_the_same_figures(results):
    lines = list(csv.DictReader(io.StringIO(study_csv(results(grid(60, 70, 80, 90))))))
    assert len(lines) == 10
    wanted = {
        "episodes": "1000",
        "mean": "90",
        "standard_error": "1.1547",
        "seeds": "3",
        "paper_mean": "98.7",
    }
    assert wanted.items() <= lines[8].items()
    assert lines[9]["paper_mean"] == lines[0]["episodes"] == ""


def test_failed_and_unfinished_cells_are_shown_and_never_recommended(results, tmp_path):
    partial = results(
        grid(60, None, 95, 90), lambda c: c.get("episodes") == 1000 and c["seed"] + c["system_noise"] > 0.01
    )
    markdown = study_markdown(partial)
    rows = entries(markdown)
    assert ["σs = 0.02", "failed / 99.7 (0.3)", "failed", "", ""] in rows
    assert ["σs = 0.02", "not yet run / 98.7 (0.5)", "not yet run", "", ""] in rows
    assert ["σs = 0.01 (seeds: 1 done, 2 not yet run)", "93.0 / 97.7 (1.5)", "93.0", "0.5", "0.25"] in rows
    assert "- 10 episodes with system noise 0.02, seed 2: `planted <b> fault  `" in markdown
    assert recommended(partial) == Recipe(10, 0.01, 0)
    assert "leaves out 3 of 4 settings" in markdown
    draw_heat_map(partial, tmp_path / "map.png")
    assert Image.open(tmp_path / "map.png").convert("L").getextrema() == (0, 255)


@pytest.mark.parametrize(
    ("means", "start", "detail"),
    [
        (
            grid(60, 70, 80, 90),
            "Collect 1,000 episodes with system noise 0.02.",
            "most system noise that was tried",
        ),
        (
            grid(60, 89, 80, 90),
            "Collect 10 episodes with system noise 0.02.",
            "0.01 instead, it scores 60.0%",
        ),
        (grid(89, 90, 90, 90), "Collect 10 episodes with system noise 0.01.", "too little more to count on"),
        (grid(9, 9, 9, 9), "Collect 10 episodes", "under half the demonstrator's rate"),
        (grid(0, 0, 0, 0), "No clone ever succeeded", "Try more episodes"),
        (grid(None, None, None, None), "No setting has finished", "nothing to recommend"),
    ],
)
def test_the_recommendation_is_the_cheapest_setting_near_the_best(results, means, start, detail):
    text = recommendation(results(means))
    assert text.startswith(start)
    assert detail in text
