"""`demoweigh study`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option


def command(
    source: Annotated[str, Argument(metavar="NAME|FILE.toml", help="pmobstacle, square, or a study file.")],
    out: Annotated[Path | None, Option(help="The folder to write, or resume. [default: NAME-study]")] = None,
    workers: Annotated[int | None, Option(min=1, help="Cells to run at once. [default: all cores]")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster; local starts one here.")
    ] = None,
    learner: Annotated[str | None, Option(help="default or paper, in place of the study's.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Gradient updates, in place of the learner's.")] = None,
    episodes: Annotated[
        list[int] | None, Option(help="A number of demonstrations, in place of the study's. Repeat for more.")
    ] = None,
) -> None:
    """Measure how noise in collection and the number of episodes change a clone's success."""
    from demoweigh.api.studying import default_study_folder, study
    from demoweigh.report.study_tables import study_markdown

    given: dict[str, Any] = {
        "learner": learner,
        "episodes": episodes,
        "training": steps and {"updates": steps},
    }
    out = out or default_study_folder(source)
    results = study(
        source, out, workers=workers, ray=ray, **{k: v for k, v in given.items() if v is not None}
    )
    print(study_markdown(results), end="")
    typer.echo(f"\nWrote study.md, study.csv and study.png to {out}", err=True)
    raise typer.Exit(1 if results.failures else 0)
