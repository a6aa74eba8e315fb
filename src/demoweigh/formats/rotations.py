"""Rotations among the columns, where their names or the user declare them."""

import re
from dataclasses import replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.layout import Layout
from demoweigh.errors import InputError
from demoweigh.formats.files import listed
from demoweigh.formats.options import ReadOptions

_COMPONENT = re.compile(r"(.*quat.*?|.*orient.*?|.*rot.*?|(?:.*[._/ ])?[qr][._]?)([xyzw0-3])\]?")
# A joint may be called wrist_roll too, so Euler angles count only where they belong to a pose.
_EULER = re.compile(
    r"(|(?:.*[._/ ])?(?:eef?|tcp|euler|base|pose|orientation|rotation|rot)[._/ ])(roll|pitch|yaw)"
)


def with_rotations(dataset: Dataset, options: ReadOptions) -> Dataset:
    state, action = (
        replace(layout, quaternions=layout.quaternions or _quaternions(layout.names))
        for layout in (dataset.state, dataset.action)
    )
    angles = [
        c for start in _runs(state.names, _EULER, {"roll", "pitch", "yaw"}) for c in range(start, start + 3)
    ]
    if angles and not (np.abs(dataset.states[:, angles]) > 2 * np.pi + 1e-3).any():  # or they are degrees
        state = replace(state, angles=tuple(sorted({*state.angles, *angles})))
    layouts = [state, action]
    for kind, span in (("quaternions", 4), ("angles", 1)):
        for name in getattr(options, kind):
            which, column = _locate(dataset, name, span)
            columns = tuple(sorted({*getattr(layouts[which], kind), column}))
            layouts[which] = replace(layouts[which], **{kind: columns})  # type: ignore[arg-type]
    for layout in layouts:
        _refuse_overlap(layout)
    return replace(dataset, state=layouts[0], action=layouts[1])


def _quaternions(names: tuple[str, ...]) -> tuple[int, ...]:
    numbered = [
        start for start in _runs(names, _COMPONENT, set("0123")) if _is_whole_quaternion(names, start)
    ]
    return tuple(sorted(_runs(names, _COMPONENT, set("xyzw")) + numbered))


def _is_whole_quaternion(names: tuple[str, ...], start: int) -> bool:
    """Whether four numbered columns are called a quaternion, and are not the start of something longer."""
    stem = names[start].rstrip("]")[:-1]
    return "quat" in stem.lower() and sum(name.startswith(stem) for name in names) == 4


def _runs(names: tuple[str, ...], pattern: re.Pattern[str], parts: set[str]) -> list[int]:
    """The first column of each run of names that share a stem and end in all of `parts`."""
    matches = [pattern.fullmatch(name.lower()) for name in names]
    starts: list[int] = []
    for start in range(len(names)):
        run = [match for match in matches[start : start + len(parts)] if match]
        free = not starts or start >= starts[-1] + len(parts)
        if free and {match[2] for match in run} == parts and len({match[1] for match in run}) == 1:
            starts.append(start)
    return starts


def _locate(dataset: Dataset, name: str, span: int) -> tuple[int, int]:
    """0 for the state or 1 for the action, and the column there. A bare number is a state column."""
    if name.isdecimal() and int(name) + span <= dataset.state_dim:
        return 0, int(name)
    for which, layout in enumerate((dataset.state, dataset.action)):
        for column, known in enumerate(layout.names[: max(len(layout.names) - span + 1, 0)]):
            if known in (name, f"{name}[0]"):
                return which, column
    raise InputError(
        f"In {dataset.name}, no rotation of {span} column(s) can start at {name}. Give a state column's "
        f"number, from 0 to {dataset.state_dim - span}, or a name such as {listed(dataset.state.names)}."
    )


def _refuse_overlap(layout: Layout) -> None:
    columns = [start + i for start in layout.quaternions for i in range(4)] + list(layout.angles)
    if twice := [layout.names[column] for column in columns if columns.count(column) > 1]:
        raise InputError(
            f"{twice[0]} is declared as part of two rotations. "
            "Give --quaternion only the first of its four columns."
        )
