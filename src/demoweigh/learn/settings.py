"""Changes to a preset, by name and checked."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from demoweigh.envs.atari import SIDE
from demoweigh.errors import InputError
from demoweigh.learn.adversarial import AdversarialConfig
from demoweigh.learn.cloning import CloningConfig
from demoweigh.learn.presets import GAME_PRESETS, PRESETS
from demoweigh.learn.reinforcement import ReinforcementConfig

# A number must be above 0 unless it is named here. The limits are inclusive.
_RANGES = {
    "steps": (1, 2_000_000_000),
    "start.steps": (0, 2_000_000_000),
    "hidden": (1, 16_384),
    "critic_hidden": (1, 16_384),
    "channels": (1, 1024),
    "score_rows": (0, SIDE),
    "batch_size": (1, 1_000_000),
    "copies": (1, 65_536),
    "length": (1, 1_000_000),
    "epochs": (1, 10_000),
    "components": (1, 1000),
    "window": (1, 1_000_000),
    "times": (1, 1_000_000),
    "divergence": (0, math.inf),
    "entropy": (0, math.inf),
    "critic_pull": (0, math.inf),
    "validation": (0, 0.5),
    "beta": (0, math.inf),
    "anchor": (0, math.inf),
    "weight_decay": (0, 100),
    "jitter": (0, 8),
    "smoothness": (0, math.inf),
    "cap": (1, math.inf),
    "until": (1e-6, 1),
    "discount": (0, 0.9999),
    "trace_decay": (0, 1),
}
_ONLY_FOR_GAMES = ("channels", "score_rows", "motion_only", "jitter", "critic_pull")
_NOT_FOR_GAMES = ("policy_step", "smoothness", "activation", "components", "spread_from_state", "squash")
_COUNTS = {"channels": 3, "score_rows": 2}
LONGEST_ROUND, LONGEST_GAME_ROUND = 100_000_000, 65_536


def refuse_unknown(method: str) -> None:
    if method not in PRESETS:
        raise InputError(f"There is no method {method}. Choose from {', '.join(PRESETS)}.")


def configured(
    method: str, preset: str = "default", changes: Mapping[str, Any] | None = None, game: bool = False
) -> Any:
    """A preset with `changes`. A name is dotted, as `agent.discount`, or any ending of one that is unique."""
    refuse_unknown(method)
    if preset not in PRESETS[method]:
        raise InputError(f"{method} has no preset {preset}. Choose from {', '.join(PRESETS[method])}.")
    config = (GAME_PRESETS if game else PRESETS)[method][preset]
    unused = _NOT_FOR_GAMES if game else _ONLY_FOR_GAMES
    kinds = {path: kind for path, kind in _kinds(config) if not path.endswith(unused)}
    for name, value in (changes or {}).items():
        matches = [name] if name in kinds else [path for path in kinds if path.endswith(f".{name}")]
        if len(matches) != 1:
            raise InputError(
                f"{name} names no single setting of {method}. Choose from {', '.join(matches or kinds)}."
            )
        config = _changed(config, matches[0].split("."), _checked(matches[0], kinds[matches[0]], value))
    if not isinstance(config, CloningConfig):
        _refuse_conflicts(config, game)
    return config


def _kinds(config: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    hints = get_type_hints(type(config))
    for field in fields(config):
        if is_dataclass(part := getattr(config, field.name)):
            yield from _kinds(part, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, hints[field.name]


def _changed(config: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    return replace(config, **{name: _changed(getattr(config, name), rest, value) if rest else value})


def _checked(path: str, kind: Any, value: Any) -> Any:
    if get_origin(kind) is tuple:
        widths = value if isinstance(value, list | tuple) else str(value).split(",")
        if len(widths) != (count := _COUNTS.get(path.rpartition(".")[2], len(widths))):
            raise InputError(f"{path} takes {count} whole numbers, not {value}.")
        return tuple(_checked(path, int, width) for width in widths)
    if kind is bool or get_origin(kind) is Literal:
        choices = get_args(kind) or (True, False)
        if value not in choices:
            raise InputError(f"{path} must be one of {', '.join(map(str, choices)).lower()}, not {value}.")
        return value
    low, high = _RANGES.get(path) or _RANGES.get(path.rpartition(".")[2]) or (1e-30, math.inf)
    try:
        if low <= (number := float(value)) <= high and math.isfinite(number) and kind(number) == number:
            return kind(number)
    except (TypeError, ValueError, OverflowError):
        pass
    limits = (
        "above 0" if low == 1e-30 else f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    )
    raise InputError(f"{path} must be a {'whole ' * (kind is int)}number {limits}, not {value}.")


def _refuse_conflicts(config: AdversarialConfig | ReinforcementConfig, game: bool) -> None:
    minibatches = config.agent.minibatches
    if isinstance(config, AdversarialConfig):
        head, minibatches = config.start.architecture.head, max(minibatches, config.discriminator.minibatches)
    else:
        head = config.architecture.head
    if head not in ("gaussian", "categorical"):
        raise InputError(
            f"The {head} head is for bc. A policy that learns by acting needs the gaussian head."
        )
    if config.agent.policy_step == "trpo" and not config.agent.divergence:
        raise InputError("TRPO needs a divergence above 0.")
    steps, longest = config.agent.copies * config.agent.length, LONGEST_GAME_ROUND if game else LONGEST_ROUND
    if steps > longest:
        raise InputError(f"A round can have at most {longest:,} steps. Lower agent.copies or agent.length.")
    if minibatches > steps:
        raise InputError("A round has fewer steps than minibatches. Raise agent.copies or agent.length.")
