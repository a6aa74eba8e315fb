"""The camera options that `audit` and `compare` share."""

from typing import Annotated

import typer

Cameras = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY", help="Add what this camera shows to the state. Repeat it for more."),
]
Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="An image model on the Hub, a folder, or pixels.  [default: microsoft/resnet-18]"
    ),
]
