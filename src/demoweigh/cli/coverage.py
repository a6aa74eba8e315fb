"""`demoweigh coverage`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option


def command(
    context: Context,
    dimensions: Annotated[int, Option(help="Values in a state, d.")] = 4,
    samples: Annotated[float, Option(help="Demonstrated next states from one state, N.")] = 1000,
    epsilon: Annotated[float, Option(help="How far the learner generalises, in each coordinate.")] = 1.0,
    system_noise: Annotated[float, Option(help="Standard deviation of the next state, σ.")] = 1.0,
    target: Annotated[float, Option(help="The coverage to find N for, between 0 and 1.")] = 0.95,
    policy_noise: Annotated[
        float | None, Option(help="Standard deviation of the learner's action. Adds Theorem A.1.")
    ] = None,
    gain: Annotated[float, Option(help="How far one unit of action moves the state, α.")] = 1.0,
    horizon: Annotated[
        int | None, Option(help="Steps in an episode. Adds Theorem 4.1 and Lemma 4.2.")
    ] = None,
    divergence: Annotated[
        float | None, Option(help="The most KL between the two policies in demonstrated states, β.")
    ] = None,
    outside: Annotated[float | None, Option(help="The share of the learner's steps in other states.")] = None,
    outside_divergence: Annotated[float | None, Option(help="The mean KL in those other states.")] = None,
    figure: Annotated[Path | None, Option(help="Draw the paper's Figure 4 to a .png, .svg or .pdf.")] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Compute how well N samples cover the next states, and how many a given coverage takes."""
    from demoweigh.api.studying import coverage
    from demoweigh.report.coverage import coverage_json, coverage_text

    result = coverage(**{name: value for name, value in context.params.items() if name != "json"})
    print(coverage_json(result) if json else coverage_text(result))
