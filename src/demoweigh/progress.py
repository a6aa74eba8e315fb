"""Progress bars for long work. They go to standard error, and only when that is a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate over `items` under a bar that disappears when they run out."""
    if not sys.stderr.isatty():
        return items
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    return rich.progress.track(items, description, total=total, console=console, transient=True)
