"""Tables 2 to 8 of "Data Quality in Imitation Learning", and what became of its claims.

    python -m benchmarks.study_results [PART]... [--workers N] [--ray ADDRESS]

The parts are scripts, pmobstacle, pmobstacle-paper and square. Each runs the cells that
benchmarks/results/studies does not hold yet, and may be stopped at any time. docs/study-results.md is then
rewritten from whatever is saved; with no parts, that is all that happens.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.tables import RESULTS, ROOT, markdown, publish
from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.task import Task
from demoweigh.numerics.intervals import rate_interval
from demoweigh.report.coverage_figure import draw_figure_4
from demoweigh.report.study_heat_map import draw_heat_map
from demoweigh.report.study_tables import table_markdown, table_title
from demoweigh.studies.grid import Cell, run_grid, saved_result
from demoweigh.studies.published import SCRIPTED
from demoweigh.studies.recommendation import recommendation
from demoweigh.studies.results import Estimate, Row, StudyResults, gather
from demoweigh.studies.study import Plan
from demoweigh.studies.study_file import read_study

PAGE, SAVED, IMAGES = "study-results.md", RESULTS / "studies", ROOT / "docs" / "images"
PLANS = {
    "pmobstacle": Plan(read_study("pmobstacle")),
    "pmobstacle-paper": Plan(
        read_study("pmobstacle", learner="paper", episodes=10, training={"updates": 20_000})
    ),
    "square": Plan(read_study("square")),
}
SCRIPT_CELLS = [
    *({"task": "PMObstacle-v0", "noise": level, "episodes": 20_000} for level in SCRIPTED["PMObstacle-v0"]),
    {"task": "Square-v0", "noise": 0.0, "episodes": 100},
]
CLAIMS = [
    "System noise helps",
    "… up to a point",
    "Policy noise hurts small sets",
    "System noise offsets policy noise",
    "Large sets average policy noise out",
]


def script_successes(cell: Cell, seed: int) -> int:
    run = noisy_episodes(Task.named(cell["task"]), None, cell["episodes"], seed, system_noise=cell["noise"])
    return sum(bool(episode.success) for episode in run)


def study_cell(cell: Cell, _seed: int) -> dict:
    from demoweigh.studies.cell import run_cell

    return run_cell(Path(), cell)


def scripts_table() -> str:
    rows = []
    for cell in SCRIPT_CELLS:
        ours = "not yet run"
        if (saved := saved_result(cell, SAVED / "scripts")) and not saved.error:
            rate = rate_interval(saved.value, cell["episodes"])
            ours = f"{100 * rate.value:.1f} ({100 * rate.low:.1f} to {100 * rate.high:.1f})"
        paper = SCRIPTED.get(cell["task"], {}).get(cell["noise"], "not given")
        rows.append([cell["task"], f"{cell['noise']:g}", f"{cell['episodes']:,}", ours, paper])
    return markdown(["Task", "System noise", "Episodes", "Success, % (95% interval)", "Paper"], rows)


def by_seed(rows: list[Row]) -> np.ndarray:
    """[seeds]: the mean over rows and test noises."""
    return np.mean([row.scores.mean(axis=1) for row in rows], axis=0)


def paper_mean(rows: list[Row]) -> float:
    return float(np.mean([list(row.published.success.values()) for row in rows]))


def label(results: StudyResults) -> list[str]:
    return [results.study.task.removesuffix("-v0"), results.study.learner]


def means_table(studies: list[StudyResults]) -> str:
    lines = []
    for results in studies:
        for number in sorted({row.published.table for row in results.rows.values()}):
            rows = [row for row in results.rows.values() if row.published.table == number]
            sizes = " and ".join(f"{size:,}" for size in sorted({row.recipe.episodes for row in rows}))
            done = sum(len(row.scores) for row in rows)
            ours, gap = f"not yet: {done} of {len(rows) * len(results.study.seeds)} cells run", ""
            if all(row.complete for row in rows):
                mean, error = Estimate.of(by_seed(rows))
                ours, gap = f"{mean:.1f} ({error:.1f})", f"{mean - paper_mean(rows):+.1f}"
            lines.append([number, *label(results), sizes, ours, f"{paper_mean(rows):.1f}", gap])
    return markdown(["Table", "Task", "Learner", "Episodes", "Ours", "Paper", "Difference"], lines)


def contrasts(results: StudyResults) -> Iterator[tuple[str, str, list[Row], list[Row]]]:
    """Each claim, what is compared, and the rows that it puts above others. The peak is the paper's."""
    tables = {(table.kind, table.episodes): list(table.rows) for table in results.tables}
    small, large = min(results.study.episodes), max(results.study.episodes)
    for size in results.study.episodes:
        rows = tables["system", size]
        peak = max(rows, key=lambda row: paper_mean([row]))
        for claim, end in (("System noise helps", rows[0]), ("… up to a point", rows[-1])):
            if end is not peak:
                levels = f"σs {peak.recipe.system_noise:g} over {end.recipe.system_noise:g}"
                yield claim, f"{levels}, {size:,} episodes", [peak], [end]
    if ("both", small) in tables:
        system, policy, both = (tables[kind, small] for kind in ("system", "policy", "both"))
        yield "Policy noise hurts small sets", f"Table 2 over 3, {small} episodes", system, policy
        yield "System noise offsets policy noise", f"Table 4 over 3, {small} episodes", both, policy
    if large > small:
        compared = f"{large:,} over {small} episodes with policy noise"
        yield (
            "Large sets average policy noise out",
            compared,
            tables["policy", large],
            tables["policy", small],
        )


def claims_table(studies: list[StudyResults]) -> str:
    lines: dict[str, list[list[str]]] = {}
    for results in studies:
        for claim, compared, above, below in contrasts(results):
            ours, verdict = "", "not yet run"
            if all(row.complete for row in above + below):
                mean, error = Estimate.of(by_seed(above) - by_seed(below))
                ours = f"{mean:+.1f} ({error:.1f})"
                verdict = (
                    "not shown" if abs(mean) <= max(2 * error, 1) else "held" if mean > 0 else "reversed"
                )
            paper = f"{paper_mean(above) - paper_mean(below):+.1f}"
            lines.setdefault(claim, []).append([claim, *label(results), compared, ours, paper, verdict])
    header = ["Claim", "Task", "Learner", "Compared", "Ours", "Paper", "Verdict"]
    return markdown(header, [line for claim in sorted(lines, key=CLAIMS.index) for line in lines[claim]])


def write_page() -> None:
    IMAGES.mkdir(exist_ok=True)
    studies = {name: gather(plan, SAVED / name) for name, plan in PLANS.items()}
    for name, results in studies.items():
        draw_heat_map(results, IMAGES / f"study-{name}.png")
        tables = sorted(results.tables, key=lambda table: table.rows[0].published.table)
        parts = [f"### {table_title(table)}\n\n{table_markdown(results, table)}" for table in tables]
        publish(
            PAGE, name, "\n\n".join([*parts, f"**The study's recommendation.** {recommendation(results)}"])
        )
    publish(PAGE, "scripts", scripts_table())
    publish(PAGE, "means", means_table(list(studies.values())))
    publish(PAGE, "claims", claims_table(list(studies.values())))
    draw_figure_4(4, IMAGES / "coverage-figure-4.png")


def main() -> None:
    parts: dict[str, tuple[Callable, list]] = {"scripts": (script_successes, SCRIPT_CELLS)}
    parts |= {name: (study_cell, plan.cells()) for name, plan in PLANS.items()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--ray")
    options = parser.parse_args()
    if unknown := set(options.names) - set(parts):
        parser.error(f"{unknown.pop()} is not one of {', '.join(parts)}")
    for name in options.names:
        for result in run_grid(*parts[name], SAVED / name, workers=options.workers, ray=options.ray):
            if result.error:
                print(f"{result.cell} failed:\n{result.error}")
    write_page()


if __name__ == "__main__":
    main()
