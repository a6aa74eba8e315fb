"""A comparison of data sets, as a table and as JSON."""

import json
import math
from dataclasses import asdict

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from demoweigh.numerics.intervals import Interval
from demoweigh.quality.comparison import Comparison
from demoweigh.report.terminal import printable

FORMAT_VERSION = 1


def comparison_json(result: Comparison) -> str:
    record = asdict(result, dict_factory=lambda pairs: {key: _defined(value) for key, value in pairs})
    return json.dumps({"format_version": FORMAT_VERSION, **record}, allow_nan=False)


def _defined(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else value


def comparison_view(result: Comparison) -> Group:
    """A row for each set, so that any number of them fit a terminal."""
    paper = _table(
        f"As in the paper, at ε = {result.epsilon:g}", "Horizon", "Action variance", "Similarity × 10⁴"
    )
    others = _table(
        f"Other episodes only, within {result.radius or 0:g}",
        "Episodes",
        "Action variance",
        "Steps covered, %",
    )
    for row in result.sets:
        name = Text(printable(row.name))
        paper.add_row(name, _cell(row.horizon), _cell(row.action_variance), _cell(row.state_similarity, 1e4))
        others.add_row(name, f"{row.episodes:,}", _cell(row.other_action_variance), _cell(row.covered, 100))
    undefined = Text("Other episodes only: undefined, since no set has two episodes of one task.\n")
    return Group(paper, others if result.radius else undefined, Text(printable(_notes(result)), "dim"))


def _table(title: str, *columns: str) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    table.add_column("Set", overflow="fold")
    for column in columns:
        table.add_column(column, justify="right", overflow="fold")
    return table


def _cell(interval: Interval | None, unit: float = 1.0) -> Text:
    if interval is None:
        return Text("undefined")
    value, low, high = (_number(unit * number) for number in (interval.value, interval.low, interval.high))
    return Text(value) if math.isnan(interval.low) else Text.assemble(value, (f"\n{low} to {high}", "dim"))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


def _notes(result: Comparison) -> str:
    sets, recipe = result.sets, result.recipe
    notes = ["Ranges are 95% intervals over episodes."]
    notes.append(
        "Scaled by the first set, with the robomimic recipe." if recipe else "All sets share one scaling."
    )
    if result.camera_note:
        notes.append(result.camera_note)
    steps = [row.steps for row in sets]
    if max(steps) > 1.5 * min(steps):
        notes.append(
            f"The sets have {min(steps):,} to {max(steps):,} steps, and size alone moves these metrics: "
            "a smaller set has the higher similarity and the lower coverage."
        )
    if any(row.sampled for row in sets):
        notes.append("The largest sets are estimated from a sample of their steps.")
    return " ".join(notes)
