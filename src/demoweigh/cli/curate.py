"""`demoweigh curate`."""

from pathlib import Path
from typing import Annotated

import typer

from demoweigh.cli.reading import Reading, with_read_options

_FORMATS = (
    "lerobot-v3.0, lerobot-v2.1, lerobot-v2.0, robomimic, minari or zarr; by default the source's own. "
    "episode-list and robomimic-mask only name the episodes to keep."
)


@with_read_options
def command(
    data: Annotated[list[str], typer.Argument(help="The files or folders that were audited.")],
    audit: Annotated[Path, typer.Option(metavar="DIR", help="The folder that demoweigh audit wrote.")],
    out: Annotated[Path, typer.Option(metavar="NEW", help="Where to write. It must not exist yet.")],
    drop: Annotated[list[str] | None, typer.Option(metavar="ID", help="Drop this episode too.")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Keep it, whatever its verdict or values.")
    ] = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help=_FORMATS)] = None,
    repo_id: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="The name under which lerobot will open NEW.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Write a copy of DATA without the dropped episodes and idle starts, with its weights."""
    from demoweigh.api.curating import curate

    choices: Reading = {"drop": drop or (), "keep": keep or (), "format": format, "repo_id": repo_id}
    print(curate(*data, audit=audit, out=out, **choices | reading))
