"""A study's results as Markdown and CSV."""

import csv
import io
import math
import re
from collections.abc import Sequence

from demoweigh.studies.grid import CellResult
from demoweigh.studies.recommendation import describe, recommendation
from demoweigh.studies.results import Estimate, Row, StudyResults, Table
from demoweigh.studies.study import Recipe

FORMAT_VERSION = 1


def study_markdown(results: StudyResults) -> str:
    study = results.study
    measure = "Success in percent" if results.measure == "success" else "Mean return"
    compared = any(row.published for row in results.rows.values())
    parts = [
        f"# Noise study of {_plain(study.task)}",
        f"{measure}: mean (standard error) over {len(study.seeds)} seeds of {study.evaluation_episodes} "
        f"episodes, with the {study.learner} learner. Rows are the noise in the demonstrations and columns "
        "the system noise at evaluation." + " The paper's figure follows the slash." * compared,
        *(f"## {table_title(table)}\n\n{table_markdown(results, table)}" for table in results.tables),
    ]
    if results.failures:
        parts += ["## Failed cells", "\n".join(map(_failure, results.failures))]
    return "\n\n".join([*parts, "## Recommendation", recommendation(results)]) + "\n"


def table_title(table: Table) -> str:
    recipe = table.rows[0].recipe
    assert recipe
    noise = f"{table.kind.capitalize()} noise"
    if table.kind == "both":
        noise = f"Policy noise with σs = {recipe.system_noise:g}"
    numbers = {row.published.table for row in table.rows if row.published}
    return f"{noise}, {table.episodes:,} episodes" + (f" (Table {min(numbers)})" if len(numbers) == 1 else "")


def row_label(table: Table, row: Row) -> str:
    if row.recipe is None:
        return "demonstrator"
    if table.kind == "system":
        return f"σs = {row.recipe.system_noise:g}"
    return f"σp = {row.recipe.policy_noise:g}"


def score_text(results: StudyResults, value: float) -> str:
    return f"{value:.1f}" if results.measure == "success" or abs(value) >= 10 else f"{value:.3g}"


def table_markdown(results: StudyResults, table: Table) -> str:
    levels = results.study.test_noise
    header = ["", *(f"σs = {level:g}" for level in levels), "action variance", "state similarity"]
    lines = [header]
    for row in (results.demonstrator, *table.rows):
        entries = [_entry(results, row, *pair) for pair in zip(row.estimates, levels, strict=True)]
        metrics = ["" if math.isnan(x) else f"{x:.3g}" for x in (row.action_variance, row.state_similarity)]
        lines.append([row_label(table, row) + _shortfall(row), *entries, *metrics])
    return _aligned(lines)


def study_csv(results: StudyResults) -> str:
    """A line for each row and test noise. The demonstrator's lines have no episodes or training noise."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    columns = "test_noise measure mean standard_error seeds failed not_run action_variance state_similarity"
    writer.writerow(
        [*Recipe._fields, *columns.split(), "paper_mean", "paper_standard_error", "format_version"]
    )
    for row in (results.demonstrator, *results.rows.values()):
        for level, estimate in zip(results.study.test_noise, row.estimates, strict=True):
            counts = len(row.scores), row.failed, row.not_run
            ours = [level, results.measure, *estimate, *counts, row.action_variance, row.state_similarity]
            line = [*(row.recipe or [math.nan] * 3), *ours, *_published(row, level), FORMAT_VERSION]
            writer.writerow([_csv_value(value) for value in line])
    return text.getvalue()


def _csv_value(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    return value


def _published(row: Row, level: float) -> Estimate:
    if row.published is None:
        return Estimate(math.nan, math.nan)
    return Estimate(row.published.success.get(level, math.nan), row.published.error.get(level, math.nan))


def _entry(results: StudyResults, row: Row, ours: Estimate, level: float) -> str:
    def show(estimate: Estimate) -> str:
        error = "" if math.isnan(estimate.error) else f" ({score_text(results, estimate.error)})"
        return score_text(results, estimate.mean) + error

    text = show(ours) if len(row.scores) else "failed" if row.failed else "not yet run"
    theirs = _published(row, level)
    return text if math.isnan(theirs.mean) else f"{text} / {show(theirs)}"


def _shortfall(row: Row) -> str:
    if row.complete or not len(row.scores):
        return ""
    gaps = [
        f"{count} {why}" for count, why in ((row.failed, "failed"), (row.not_run, "not yet run")) if count
    ]
    return f" (seeds: {len(row.scores)} done, {', '.join(gaps)})"


def _failure(result: CellResult) -> str:
    cell = result.cell
    what = (
        describe(Recipe(*(cell[key] for key in Recipe._fields))) if "learner" in cell else "The demonstrator"
    )
    return f"- {what}, seed {cell['seed']}: {_plain(str(result.error).splitlines()[-1])}"


def _plain(text: str) -> str:
    """Users' text as a code span, where Markdown and HTML do nothing."""
    return "`" + re.sub(r"[`\x00-\x1f\x7f-\x9f]", " ", text) + "`"


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    """A Markdown table that also reads well as plain text."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = [[text.ljust(width) for text, width in zip(line, widths, strict=True)] for line in lines]
    padded.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
