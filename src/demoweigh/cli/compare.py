"""`demoweigh compare`."""

from typing import Annotated

import typer

from demoweigh.cli.reading import Reading, with_read_options
from demoweigh.cli.viewing import Cameras, Encoder


@with_read_options
def command(
    data: Annotated[list[str], typer.Argument(help="Files, folders or hf://owner/name, each a set.")],
    mask: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show this robomimic mask as a set. Repeat it.")
    ] = None,
    epsilon: Annotated[float, typer.Option(metavar="E", help="The radius, in standardised states.")] = 0.2,
    recipe: Annotated[
        str | None,
        typer.Option(metavar="robomimic", help="The paper's state keys and scaling, by the first set."),
    ] = None,
    camera: Cameras = None,
    encoder: Encoder = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    reading: Reading,
) -> None:
    """Put the quality metrics of several data sets side by side, under one scaling."""
    from rich.console import Console

    from demoweigh.api.comparing import compare
    from demoweigh.report.comparison import comparison_json, comparison_view

    result = compare(
        *data, masks=mask or (), epsilon=epsilon, recipe=recipe, camera=camera, encoder=encoder, **reading
    )
    if json:
        print(comparison_json(result))
    else:
        Console().print(comparison_view(result))
