from pathlib import Path
from typing import Annotated

import typer

from demoweigh.cli.assignments import EnvOptions, assigned
from demoweigh.cli.reading import Reading, with_read_options


@with_read_options
def command(
    method: Annotated[str, typer.Argument(help="bc, gail, wgail, 2iwil, or ppo on the task's reward.")],
    data: Annotated[list[str] | None, typer.Argument(help="Demonstrations; several are pooled.")] = None,
    env: Annotated[str | None, typer.Option(metavar="ID", help="A Gymnasium task, or module:Id.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="[default: in demoweigh-out]")] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="AUDIT", help="Weight steps as this audit does.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For 2iwil: episode,quality rows.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="The task's steps, or updates for bc.")
    ] = None,
    seed: int = 0,
    preset: Annotated[str, typer.Option(metavar="NAME", help="default or paper.")] = "default",
    head: Annotated[
        str | None, typer.Option(metavar="NAME", help="For bc: mse, gaussian or mixture.")
    ] = None,
    beta: Annotated[float | None, typer.Option(help="For wgail: larger gives flatter weights.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change any setting of the preset."),
    ] = None,
    env_option: EnvOptions = None,
    *,
    reading: Reading,
) -> None:
    """Train a policy. Repeat the command to resume a run that was stopped."""
    from demoweigh.api.training import train
    from demoweigh.report.training import describe_run

    named = {name: value for name, value in {"head": head, "beta": beta}.items() if value is not None}
    run = train(
        method,
        data or None,
        env=env,
        out=out,
        weights=weights,
        labels=labels,
        steps=steps,
        seed=seed,
        preset=preset,
        settings=assigned(changes) | named,
        env_options=assigned(env_option),
        **reading,
    )
    print(describe_run(run.path, run.log, run.kept, has_task=run.env is not None))
