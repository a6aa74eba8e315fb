import json
from pathlib import Path
from typing import Annotated

import typer

from demoweigh.cli.assignments import EnvOptions, assigned


def command(
    run: Annotated[Path, typer.Argument(help="A run folder, or one of its checkpoints.")],
    episodes: int = 20,
    env: Annotated[str | None, typer.Option(metavar="ID", help="[default: the run's task]")] = None,
    seed: int = 0,
    sample: Annotated[
        bool, typer.Option("--sample", help="Draw actions instead of taking the likeliest.")
    ] = False,
    system_noise: Annotated[float, typer.Option(metavar="S", help="Disturb the world.")] = 0.0,
    video: Annotated[Path | None, typer.Option(metavar="FILE.mp4", help="Record one more episode.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    env_option: EnvOptions = None,
) -> None:
    """Measure a policy's mean return, with a 95% interval."""
    from demoweigh.api.training import evaluate
    from demoweigh.report.training import describe_evaluation

    summary = evaluate(
        run,
        episodes,
        env=env,
        seed=seed,
        sample=sample,
        system_noise=system_noise,
        video=video,
        env_options=assigned(env_option),
    ).summary()
    print(json.dumps(summary) if as_json else describe_evaluation(summary))
