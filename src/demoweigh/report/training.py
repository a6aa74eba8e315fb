"""What train, evaluate and collect print."""

import math
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.envs.rollouts import returns


def describe_run(
    folder: Path, log: Sequence[Mapping[str, float]], kept: Mapping[str, float], has_task: bool
) -> str:
    last = log[-1]
    unit = "updates" if "loss" in last else "steps"
    lines = [f"Trained for {last['steps']:,} {unit} in {last['seconds']:.0f} s."]
    if kept["steps"] != last["steps"]:
        lines.append(f"It went on to overfit, so the policy kept is that of update {kept['steps']:,}.")
    if "loss" in kept:
        held_out = (
            f", and {kept['validation_loss']:.4g} on held-out episodes" if "validation_loss" in kept else ""
        )
        lines.append(f"Loss: {kept['loss']:.4g}{held_out}.")
    elif scores := [row["return"] for row in log if not math.isnan(row["return"])]:
        lines.append(f"Return of training episodes: {scores[0]:,.1f} at first, {scores[-1]:,.1f} at the end.")
    path = str(folder)
    use = (
        f"demoweigh evaluate {shlex.quote(path)}"
        if has_task
        else f"demoweigh.load_policy({path!r}) in Python"
    )
    return "\n".join([*lines, f"The run is in {folder}. Next: {use}"])


def describe_evaluation(summary: Mapping[str, Any]) -> str:
    limits = " (95% interval {:,.2f} to {:,.2f})".format(*summary["interval"]) if summary["interval"] else ""
    lines = [
        f"{summary['env']}: mean return {summary['mean_return']:,.2f}{limits}.",
        f"Episodes: {summary['episodes']}, of {summary['mean_length']:,.0f} steps on average.",
    ]
    if summary["success_interval"]:
        rates = summary["success_rate"], *summary["success_interval"]
        lines.append("Success: {:.0%} (95% interval {:.0%} to {:.0%}).".format(*rates))
    return "\n".join(lines)


def describe_collection(dataset: Dataset, out: Path) -> str:
    outcomes = [episode.success for episode in dataset]
    successes = f", {outcomes.count(True)} successful" if set(outcomes) != {None} else ""
    return (
        f"Wrote {len(dataset)} episodes ({dataset.steps:,} steps{successes}) to {out}. "
        f"Mean return: {returns(dataset).mean():,.2f}."
    )
