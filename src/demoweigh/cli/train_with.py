"""`demoweigh train-with`."""

import os
import subprocess
from pathlib import Path
from typing import Annotated, Literal

import typer

from demoweigh.cli.reading import Reading, with_read_options


@with_read_options
def command(
    trainer: Annotated[
        Literal["lerobot", "robomimic"], typer.Argument(help="Whose training program to run.")
    ],
    arguments: Annotated[list[str], typer.Argument(help="After --, the trainer's own options.")],
    weights: Annotated[Path, typer.Option(help="An audit folder, a curated set or a weights file.")],
    python: Annotated[
        str | None, typer.Option(help="The Python that has the trainer, if its environment is not active.")
    ] = None,
    chunk: Annotated[
        Literal["mean", "min"], typer.Option(help="How the steps of an action chunk give a frame its weight.")
    ] = "mean",
    *,
    reading: Reading,
) -> None:
    """Run lerobot's or robomimic's own trainer, with frames drawn in proportion to their weights.

    Example: demoweigh train-with lerobot --weights AUDIT -- --dataset.repo_id=me/set --policy.type=act
    """
    from demoweigh.api.trainers import trainer_command

    words = trainer_command(trainer, arguments, weights, python=python, chunk=chunk, **reading)
    if os.name == "posix":
        os.execv(words[0], words)  # the trainer takes over this process, so a scheduler's signals reach it
    raise typer.Exit(subprocess.call(words))
