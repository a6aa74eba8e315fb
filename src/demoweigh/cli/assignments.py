"""Options written as NAME=VALUE."""

import json
from typing import Annotated, Any

import typer

from demoweigh.errors import InputError

EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--env-option", metavar="NAME=VALUE", help="A keyword for making the task."),
]


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    """A value is JSON where it can be, and otherwise text."""
    values = {}
    for assignment in assignments or ():
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"Write a setting as NAME=VALUE, not {assignment}.")
        try:
            values[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            values[name] = text
    return values
