"""`demoweigh trials`."""

from typing import Annotated

import typer


def command(
    baseline: Annotated[str, typer.Argument(help="The old policy's successes/trials, such as 12/30.")],
    candidate: Annotated[str, typer.Argument(help="The new policy's successes/trials, such as 19/30.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say whether one policy beat another on a real robot, or how many more trials that takes."""
    from demoweigh.api.trials import compare_trials
    from demoweigh.report.trials import trials_json, trials_text

    result = compare_trials(baseline, candidate)
    print(trials_json(result) if json else trials_text(result))
