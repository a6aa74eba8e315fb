from pathlib import Path
from typing import Annotated

import typer

from demoweigh.cli.assignments import EnvOptions, assigned


def command(
    env: Annotated[str | None, typer.Option(metavar="ID", help="[default: the run's task]")] = None,
    policy: Annotated[
        str, typer.Option(metavar="RUN", help="A run, a checkpoint, or scripted.")
    ] = "scripted",
    episodes: int = 10,
    out: Annotated[Path, typer.Option(metavar="DATA", help="A new Minari set.")] = Path(
        "demoweigh-out/collected"
    ),
    seed: int = 0,
    sample: Annotated[bool, typer.Option("--sample/--likeliest", help="How a trained policy acts.")] = True,
    skill: Annotated[str, typer.Option(help="Of an Atari script: good, slips or weak.")] = "good",
    system_noise: Annotated[float, typer.Option(metavar="S", help="Disturbs the world; not recorded.")] = 0.0,
    policy_noise: Annotated[float, typer.Option(metavar="S", help="Disturbs the recorded action.")] = 0.0,
    env_option: EnvOptions = None,
) -> None:
    """Record demonstrations from a trained policy or a script."""
    from demoweigh.api.training import collect
    from demoweigh.report.training import describe_collection

    dataset = collect(
        env,
        policy,
        episodes,
        out=out,
        seed=seed,
        sample=sample,
        skill=skill,
        system_noise=system_noise,
        policy_noise=policy_noise,
        env_options=assigned(env_option),
    )
    print(describe_collection(dataset, out))
