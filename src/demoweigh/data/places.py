"""Paths as users give them."""

import os
from pathlib import Path

Place = str | os.PathLike[str]


def expanded(place: Place) -> Path:
    """With a leading ~ replaced, as a shell would have done."""
    return Path(os.path.expanduser(place))  # noqa: PTH111 (pathlib raises for ~unknown)
