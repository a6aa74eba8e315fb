"""The camera options that `audit` and `compare` share."""

import os
from collections.abc import Sequence
from typing import Any

from demoweigh.errors import InputError
from demoweigh.formats.hub import is_address


def camera_options(camera: Any, encoder: Any) -> tuple[tuple[str, ...], str | None]:
    names = () if camera is None else tuple(camera) if isinstance(camera, list | tuple) else (camera,)
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"camera is a camera's key, or a list of them, not {camera!r:.60}.")
    if encoder is not None and not (isinstance(encoder, str | os.PathLike) and encoder):
        raise InputError(f'The encoder is a model\'s name, a folder or "pixels", not {encoder!r:.60}.')
    return names, None if encoder is None else os.fspath(encoder)


def with_videos(
    read_options: dict[str, Any], data: Sequence[object], cameras: Sequence[str]
) -> dict[str, Any]:
    """Naming a camera of a set on the Hub asks for its videos."""
    return {"videos": True} | read_options if cameras and any(map(is_address, data)) else read_options
