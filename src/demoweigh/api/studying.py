"""Noise studies, and the theory of coverage."""

from functools import partial
from pathlib import Path
from typing import Any

from demoweigh.atomic import staged_file
from demoweigh.data.places import expanded
from demoweigh.errors import InputError
from demoweigh.report.study_tables import study_csv, study_markdown
from demoweigh.studies.grid import Cell, run_grid
from demoweigh.studies.results import StudyResults, gather
from demoweigh.studies.study import Plan, Study
from demoweigh.studies.study_file import read_study
from demoweigh.theory.summary import Coverage, Setting, summarise


def study(
    source: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    ray: str | None = None,
    **changes: Any,
) -> StudyResults:
    """Run the study in a TOML file, or the preset "pmobstacle" or "square", and write its tables to `out`.

    Cells that `out` already holds are not run again. `workers` defaults to every core; `ray` is a
    cluster's address, or "local". Further keywords take the place of the file's keys.
    """
    from demoweigh.report.study_heat_map import draw_heat_map

    design = read_study(source, **changes)
    folder = default_study_folder(source) if out is None else expanded(out)
    _refuse_other_files(folder)
    plan = _checked_plan(design, source)
    run_grid(partial(_run_cell, design.folder), plan.cells(), folder / "cells", workers=workers, ray=ray)
    results = gather(plan, folder / "cells")
    for name, text in (("study.md", study_markdown(results)), ("study.csv", study_csv(results))):
        with staged_file(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    with staged_file(folder / "study.png") as draft:
        draw_heat_map(results, draft)
    return results


def default_study_folder(source: str | Path) -> Path:
    return Path(f"{Path(source).stem}-study")


def coverage(*, figure: str | Path | None = None, **setting: Any) -> Coverage:
    """The paper's bounds and the exact probabilities for a `Setting`. `figure` is a file for Figure 4."""
    result = summarise(Setting(**setting))
    if figure is not None:
        from demoweigh.report.coverage_figure import draw_figure_4

        draw_figure_4(result.setting.dimensions, expanded(figure))
    return result


def _refuse_other_files(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder with --out.")
    if not (folder / "cells").is_dir() and (other := next(folder.glob("[!.]*"), None)):
        raise InputError(f"{folder} already holds other files, such as {other.name}. Choose a new --out.")


def _checked_plan(design: Study, source: str | Path) -> Plan:
    """Load the task and the demonstrator here, so that a mistake is one message and not a failed grid."""
    from demoweigh.envs.noise import check_noise
    from demoweigh.studies.demonstrators import load_setup

    try:
        setup = load_setup(design.task, design.task_options, design.demonstrator, design.folder)
        for key in ("system_noise", "policy_noise", "test_noise"):
            check_noise(key, max(getattr(design, key), default=0.0), setup.task.action_space)
    except InputError as error:
        raise InputError(f"In {source}: {error}") from error
    return Plan(design, setup.source_hash)


def _run_cell(folder: Path, cell: Cell, _seed: int) -> dict[str, Any]:
    """Only the workers import JAX."""
    from demoweigh.studies.cell import run_cell

    return run_cell(folder, cell)
