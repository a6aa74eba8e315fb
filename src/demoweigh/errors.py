"""The error that users see."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Unusable input or options. The message names the file or option, the cause and the remedy."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This job needs {error.name}, which is not installed. "
            f'In the demoweigh checkout, run: pip install ".[{extra}]"'
        ) from error
