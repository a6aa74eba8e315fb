"""`demoweigh demo`."""

from typing import Annotated

import typer


def command(
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The folder for the demonstrations and their audit.")
    ] = "demoweigh-out/demo",
    seed: Annotated[int, typer.Option(metavar="S", help="Another seed gives other demonstrations.")] = 0,
) -> None:
    """Collect mixed-quality demonstrations, audit them, and train with and without the weights."""
    from demoweigh.api.demonstration import demo
    from demoweigh.report.audit_summary import print_summary

    result = demo(out, seed)
    print_summary(result.audit, result.audit.request)
    print(f"\n{result!r}")
