"""Reading and checking a study's TOML file."""

import difflib
import json
import math
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from demoweigh.data.places import expanded
from demoweigh.errors import InputError
from demoweigh.studies.learners import LEARNERS
from demoweigh.studies.study import Study

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
MOST_CELLS = 100_000
MOST_BYTES = 1_000_000

Check = Callable[[str, Any], Any]
"""Takes a key and its value, and returns the value as `Study` holds it."""


def _refusal(key: str, wanted: str, value: Any) -> InputError:
    return InputError(f"{key} must be {wanted}, not {json.dumps(value, default=str)[:60]}.")


def _whole(low: int, high: int) -> Check:
    def check(key: str, value: Any) -> int:
        if type(value) not in (int, float) or not low <= value <= high or value % 1:
            raise _refusal(key, f"a whole number from {low} to {high:,}", value)
        return int(value)

    return check


def _number(wanted: str, allowed: Callable[[float], bool]) -> Check:
    def check(key: str, value: Any) -> float:
        if type(value) not in (int, float) or not abs(value) < 1e30 or not allowed(value):
            raise _refusal(key, f"a number {wanted}", value)
        return math.fabs(value)  # also makes −0.0 and 0.0 one level

    return check


def _typed(kind: type, wanted: str) -> Check:
    def check(key: str, value: Any) -> Any:
        if not isinstance(value, kind) or value == "":
            raise _refusal(key, wanted, value)
        return value

    return check


def _list(each: Check, axis: bool = True) -> Check:
    """A single value stands for a list of one. The values of a grid's `axis` are sorted, and distinct."""

    def check(key: str, value: Any) -> tuple[Any, ...]:
        values = [each(key, item) for item in (value if isinstance(value, list | tuple) else [value])]
        if not values:
            raise InputError(f"{key} is empty, which leaves nothing to run. Give it a value, or remove it.")
        if axis and len(set(values)) < len(values):
            raise _refusal(key, "a list without repeats", value)
        return tuple(sorted(values) if axis else values)

    return check


def _seeds(key: str, value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple):
        return _list(_whole(0, 2**31))(key, value)
    return tuple(range(_whole(1, 1000)(key, value)))


def _learner(key: str, value: Any) -> str:
    if value not in list(LEARNERS):
        raise _refusal(key, " or ".join(map(json.dumps, LEARNERS)), value)
    return value


def _task_options(key: str, value: Any) -> dict[str, Any]:
    if "system_noise" in TABLE(key, value):
        raise InputError(f"{key}.system_noise is set by the study. Move it above the line [{key}].")
    try:
        return json.loads(json.dumps(value))
    except TypeError:
        raise _refusal(key, "a table of numbers, text and lists", value) from None


def _table(checks: Mapping[str, Check], values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    for key in values:
        if key not in checks:
            close = difflib.get_close_matches(key, checks, n=1)
            remedy = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(checks)}."
            raise InputError(f"{prefix + key!r} is not a known key. {remedy}")
    return {key: checks[key](prefix + key, value) for key, value in values.items()}


TEXT, FLAG, TABLE = _typed(str, "text in quotes"), _typed(bool, "true or false"), _typed(dict, "a table")
NOISE, POSITIVE = _number("of 0 or more", lambda x: x >= 0), _number("above 0", lambda x: x > 0)
TRAINING_KEYS: dict[str, Check] = {
    "hidden": _list(_whole(1, 8192), axis=False),
    "updates": _whole(1, 10**9),
    "batch_size": _whole(1, 16_384),
    "learning_rate": POSITIVE,
    "cosine_decay": FLAG,
    "scaled": FLAG,
    "least_spread": NOISE,
    "jitter": NOISE,
    "squash": FLAG,
    "validation": _number("from 0 to 0.5", lambda x: 0 <= x <= 0.5),
    "checkpoints": _whole(1, 1000),
}
KEYS: dict[str, Check] = {
    "task": TEXT,
    "demonstrator": TEXT,
    "episodes": _list(_whole(1, 100_000)),
    "system_noise": _list(NOISE),
    "policy_noise": _list(NOISE),
    "background_system_noise": NOISE,
    "test_noise": _list(NOISE),
    "seeds": _seeds,
    "evaluation_episodes": _whole(1, 100_000),
    "successful_only": FLAG,
    "epsilon": POSITIVE,
    "learner": _learner,
    "training": lambda key, value: _table(TRAINING_KEYS, TABLE(key, value), f"{key}."),
    "task_options": _task_options,
}


def read_study(source: str | Path, **changes: Any) -> Study:
    """Read a preset by name, or a file. `changes` take the place of its keys; those in `training` merge."""
    path = PRESETS.get(str(source).lower(), expanded(source))
    values = _parse(path)
    if isinstance(values.get("training"), dict) and isinstance(changes.get("training"), dict):
        changes["training"] = values["training"] | changes["training"]
    try:
        fields = _completed(_table(KEYS, values | changes))
    except InputError as error:
        raise InputError(f"In {source}, {error}") from None
    return Study(**fields, name=path.stem, folder=path.resolve().parent)


def _parse(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is neither a study file nor one of the presets, {' and '.join(PRESETS)}.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES:,} bytes, so it is not a study file. Check the path.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} could not be read as TOML: {error}. Correct it and run again.") from None


def _completed(fields: dict[str, Any]) -> dict[str, Any]:
    for key in ("task", "episodes"):
        if key not in fields:
            raise InputError(f"the key {key} is missing. Add it above any [table].")
    system, policy = fields.get("system_noise", ()), fields.get("policy_noise", ())
    if not system and not policy:
        raise InputError("the grid is empty. List some levels under system_noise, policy_noise or both.")
    if "background_system_noise" in fields and not policy:
        raise InputError("background_system_noise applies to the levels of policy_noise. Add some.")
    rows = len(system) + len(policy) * (1 + ("background_system_noise" in fields))
    if (cells := rows * len(fields["episodes"]) * len(fields.get("seeds", Study.seeds))) > MOST_CELLS:
        raise InputError(f"the grid has {cells:,} cells, over {MOST_CELLS:,}. List fewer episodes or seeds.")
    return {"test_noise": system or (0.0,)} | fields
