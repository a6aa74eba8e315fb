"""What all of demoweigh's own files share when they are read back: a version, types, and one refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from demoweigh.errors import InputError, refuse_stream

NUMBER = (int, float)
NULL = type(None)

_WORDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    NULL: "null",
}


class _Newer(Exception):
    """The file is sound, as far as this release can tell."""


@contextmanager
def reading_back(file: Path, kind: str, remedy: str) -> Iterator[None]:
    """Turn whatever a missing, damaged, edited or newer file raises into one message that names it."""
    refuse_stream(file)
    try:
        yield
    except _Newer as version:
        raise InputError(
            f"{file} has format version {version}, from a newer demoweigh. Upgrade to read it."
        ) from None
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not a usable {kind} ({cause}). {remedy}") from error


def check_version(record: Any, newest: int) -> None:
    """Comes first within `reading_back`, because a newer file may be laid out in any way."""
    if (version := typed(record, {"format_version": int})["format_version"]) > newest:
        raise _Newer(version)


def typed(value: Any, shape: Any, name: str = "its content") -> Any:
    """Parsed JSON, once it is seen to fit `shape`.

    A shape is a type, a tuple of types, a list of one shape, or the shapes under the keys that must be there.
    """
    kinds = shape if isinstance(shape, tuple) else (shape if isinstance(shape, type) else type(shape),)
    if type(value) not in kinds:
        raise TypeError(f"{name} is {value!r:.40}, not {_WORDS[kinds[-1]]}")
    if isinstance(shape, dict):
        for key, member in shape.items():
            typed(value[key], member, key)
    elif isinstance(shape, list):
        for item in value:
            typed(item, shape[0], f"an item of {name}")
    return value
