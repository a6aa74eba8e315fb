"""The options that say how to read DATA, shared by every verb that takes it."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Reading = dict[str, Any]

# Each keyword of `load`: its type, its flag, what stands for its value, and its help.
_OPTIONS: dict[str, tuple[Any, str, str | None, str]] = {
    "state": (list[str], "--state", "KEY", "A key to use as the state. Repeat it to join several."),
    "action": (list[str], "--action", "KEY", "A key to use as the action. Repeat it to join several."),
    "state_width": (int, "--state-width", "N", "How many leading columns of an npy table are the state."),
    "episode_length": (int, "--episode-length", "N", "Cut flat rows into episodes of this many steps."),
    "episode_starts": (list[str], "--episode-starts", "ROWS", "Cut flat rows at these, such as 0,400,950."),
    "episode_column": (str, "--episode-column", "KEY", "The column of a table that names the episode."),
    "mask": (str, "--mask", "NAME", "Read only this robomimic mask."),
    "split": (str, "--split", "NAME", "Read only this RLDS or LeRobot split."),
    "quaternions": (list[str], "--quaternion", "COLUMN", "The first of four columns that are a quaternion."),
    "angles": (list[str], "--angle", "COLUMN", "A column in radians that wraps around."),
    "fps": (float, "--fps", "RATE", "Steps a second, where the files do not say."),
    "discrete": (bool, "--discrete/--continuous", None, "Whether the actions are categories."),
    "videos": (bool, "--videos", None, "Also download the videos of an hf:// set."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a verb's `reading` parameter with the read options. It receives those that were given.

    An option that the verb defines itself, by the same name, is left to the verb.
    """
    signature = inspect.signature(command, eval_str=True)
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[type | None, typer.Option(flag, metavar=metavar, help=help)],
        )
        for name, (type, flag, metavar, help) in _OPTIONS.items()
        if name not in signature.parameters
    ]

    @functools.wraps(command)
    def verb(**arguments: Any) -> None:
        values = {parameter.name: arguments.pop(parameter.name, None) for parameter in added}
        command(
            **arguments, reading={name: value for name, value in values.items() if value not in (None, [])}
        )

    verb.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    verb.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return verb
