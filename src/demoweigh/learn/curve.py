"""The picture of a run's progress."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

PANELS = {
    "Loss": ("loss", "validation_loss"),
    "Return of training episodes": ("return",),
    "Discriminator loss": ("discriminator_loss",),
    "Effective share of the demonstrations": ("effective_share",),
}


def draw_curve(log: Sequence[Mapping[str, float]], path: Path) -> None:
    panels = {title: kept for title, names in PANELS.items() if (kept := [n for n in names if n in log[0]])}
    figure = Figure(figsize=(4.8 * len(panels), 3.4), layout="constrained")
    steps = np.array([row["steps"] for row in log])
    for axes, (title, names) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name in names:
            values = np.array([row[name] for row in log])
            known = np.isfinite(values)
            axes.plot(steps[known], values[known], ".-", markersize=2, label=name.replace("_", " "))
        axes.set(title=title, xlabel="Updates" if title == "Loss" else "Steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if len(names) > 1:
            axes.legend()
    figure.savefig(path, dpi=110)
