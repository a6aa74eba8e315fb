"""The error that users see."""

import importlib
import shlex
from contextlib import suppress
from pathlib import Path
from types import ModuleType


class InputError(ValueError):
    """Unusable input or options. The message names the file or option, the cause and the remedy."""


def refuse_stream(path: Path) -> None:
    """Refuse a pipe or a device, which may never end and cannot be read twice."""
    with suppress(OSError):  # which opening the path reports
        if not (path.is_file() or path.is_dir()) and path.exists():
            raise InputError(f"{path} is a pipe or a device. Save its content in a file, and give that.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        listed = (line.partition(";") for line in requires("demoweigh") or ())
        needed = [name.strip() for name, _, marker in listed if f"extra == '{extra}'" in marker]
        raise InputError(
            f"This job needs {error.name}, which is not installed. In the demoweigh checkout, run "
            f'pip install ".[{extra}]", or anywhere: pip install {shlex.join(needed)}'
        ) from error
