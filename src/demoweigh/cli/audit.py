"""`demoweigh audit`."""

from typing import Annotated, Literal

import typer

from demoweigh.cli.reading import Reading, with_read_options
from demoweigh.cli.viewing import Cameras, Encoder


@with_read_options
def command(
    data: Annotated[
        list[str], typer.Argument(help="A file, a folder or hf://owner/name. Several are pooled.")
    ],
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The folder to write.  [default: demoweigh-out/NAME-audit]"),
    ] = None,
    epsilon: Annotated[
        float, typer.Option(metavar="E", help="The metrics' radius, in standard deviations.")
    ] = 0.2,
    labels: Annotated[
        str | None, typer.Option(metavar="FILE", help="A CSV of episode and quality: good, bad or 0 to 1.")
    ] = None,
    ignore_outcomes: Annotated[
        bool, typer.Option("--ignore-outcomes", help="Keep rewards and success flags out of the scores.")
    ] = False,
    camera: Cameras = None,
    encoder: Encoder = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 1 if there is a fault.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print audit.json in place of the summary.")] = False,
    *,
    reading: Reading,
) -> None:
    """Find what is wrong with demonstrations, judge every episode and weight every step."""
    from demoweigh.api.auditing import audit
    from demoweigh.report.audit_records import audit_json
    from demoweigh.report.audit_summary import print_summary

    place: str | Literal[True] = True if out is None else out
    result = audit(
        *data,
        out=place,
        epsilon=epsilon,
        labels=labels,
        ignore_outcomes=ignore_outcomes,
        camera=camera,
        encoder=encoder,
        **reading,
    )
    if json:
        print(audit_json(result))
    else:
        print_summary(result, result.request)
    raise typer.Exit(1 if result.crashed or (strict and result.has_fault) else 0)
