"""A study's tables as one picture: a row of panels for each set size."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from demoweigh.report.study_tables import row_label, score_text, table_title
from demoweigh.studies.results import StudyResults, Table


def draw_heat_map(results: StudyResults, path: Path) -> None:
    levels, down = results.study.test_noise, len(results.study.episodes)
    across = len(results.tables) // down
    tallest = 1 + max(len(table.rows) for table in results.tables)
    size = across * (0.75 * len(levels) + 2.2) + 0.8, down * (0.45 * tallest + 1.2)
    figure = Figure(figsize=(min(size[0], 60), min(size[1], 60)), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False).ravel()
    means = np.concatenate([_means(results, table).ravel() for table in results.tables])
    known = means[~np.isnan(means)]
    shading = Normalize(known.min(), known.max()) if len(known) else Normalize(0, 100)
    for axes, table in zip(panels, results.tables, strict=True):
        _draw_table(axes, results, table, shading)
    label = "success, %" if results.measure == "success" else "mean return"
    figure.colorbar(panels[0].images[0], ax=panels, label=label, shrink=0.8)
    figure.savefig(path, dpi=110)


def _means(results: StudyResults, table: Table) -> np.ndarray:
    """Only rows with all their seeds are drawn."""
    rows = results.demonstrator, *table.rows
    return np.array(
        [[estimate.mean if row.complete else np.nan for estimate in row.estimates] for row in rows]
    )


def _draw_table(axes: Axes, results: StudyResults, table: Table, shading: Normalize) -> None:
    rows, levels, means = (
        (results.demonstrator, *table.rows),
        results.study.test_noise,
        _means(results, table),
    )
    axes.imshow(means, norm=shading, cmap="viridis", aspect="auto")
    for (down, across), mean in np.ndenumerate(means):
        text = ("failed" if rows[down].failed else "not yet") if np.isnan(mean) else score_text(results, mean)
        published = rows[down].published
        if published and levels[across] in published.success:
            text += f"\npaper {published.success[levels[across]]:.0f}"
        colour = "white" if shading(mean) < 0.55 else "black"
        axes.text(across, down, text, ha="center", va="center", fontsize=8, color=colour, in_layout=False)
    axes.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])
    axes.set_yticks(range(len(rows)), [row_label(table, row) for row in rows])
    axes.set_xlabel("system noise at evaluation")
    axes.set_title(table_title(table), fontsize=10)
