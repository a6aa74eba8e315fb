"""Paths as users give them."""

import os
from pathlib import Path

from demoweigh.errors import InputError

Place = str | os.PathLike[str]


def expanded(place: Place) -> Path:
    """With a leading ~ replaced, as a shell would have done."""
    path = Path(os.path.expanduser(place))  # noqa: PTH111 (pathlib raises for ~unknown)
    try:
        path.resolve()
    except (RuntimeError, ValueError) as error:  # a loop of links, or a null byte
        raise InputError(f"{str(path)!r} is not a usable path: {error}.") from error
    return path
