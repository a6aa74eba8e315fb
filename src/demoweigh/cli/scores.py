"""`demoweigh scores`."""

from pathlib import Path
from typing import Annotated

import typer

from demoweigh.cli.reading import Reading, with_read_options


@with_read_options
def command(
    data: Annotated[str, typer.Argument(help="A LeRobot set: its folder, or hf://owner/name.")],
    weights: Annotated[Path, typer.Option(help="An audit folder, a curated set or a weights file.")],
    out: Annotated[Path, typer.Option(help="The folder in which scores/ is written.")] = Path(
        "demoweigh-out"
    ),
    repo_id: Annotated[
        str | None,
        typer.Option(help="The name that lerobot opens the set under. Default: the path's last two parts."),
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Write the weights as lerobot's own per-frame score file, scores/demoweigh.parquet."""
    from demoweigh.api.trainers import export_scores

    file, name = export_scores(data, weights, out=out, repo_id=repo_id, **reading)
    print(f"Wrote {file} for the repo id {name}.")
    print(f"The data set was not changed. For lerobot to find the score, copy {file.parent} into its folder.")
