"""Figure 4 of "Data Quality in Imitation Learning": coverage against the ratio of policy to system noise."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from demoweigh.atomic import staged_file
from demoweigh.errors import InputError
from demoweigh.theory.generalisation import paired_coverage, single_step_coverage

SAMPLES = (2, 10, 50, 100)
SUFFIXES = (".png", ".svg", ".pdf")


def draw_figure_4(dimensions: int, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The figure {path} must end in one of {', '.join(SUFFIXES)}.")
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes, ratios = figure.subplots(), np.linspace(0, 8, 161)
    for samples in SAMPLES:
        [line] = axes.plot(ratios, paired_coverage(samples, dimensions, ratios), label=f"N = {samples}")
        axes.plot(ratios, single_step_coverage(samples, dimensions, ratios), ":", color=line.get_color())
    axes.plot([], [], "k-", label="any of N pairs (Theorem A.1)")
    axes.plot([], [], "k:", label="one step against N")
    axes.set(xlabel=r"policy noise over system noise, $\alpha\sigma_p / \sigma$", ylabel="coverage, $P_B$")
    axes.set(title=f"Coverage in {dimensions} dimensions", xlim=(0, 8), ylim=(0, 1.02))
    axes.legend()
    with staged_file(path) as draft:
        figure.savefig(draft, dpi=110)
