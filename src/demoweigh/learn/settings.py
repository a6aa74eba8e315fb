"""The named presets of each method, and changes to their settings by name."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from demoweigh.errors import InputError
from demoweigh.learn.adversarial import AdversarialConfig, DiscriminatorConfig
from demoweigh.learn.agent import AgentConfig
from demoweigh.learn.cloning import CloningConfig
from demoweigh.learn.policy import Architecture
from demoweigh.learn.reinforcement import ReinforcementConfig
from demoweigh.learn.weighting import WeightingConfig

Config = CloningConfig | AdversarialConfig | ReinforcementConfig

_PAPER_NETWORK = Architecture((100, 100), "tanh", "gaussian", spread_from_state=True)
_PAPER_AGENT = AgentConfig(
    "trpo",
    copies=10,
    length=500,
    discount=0.995,
    trace_decay=0.97,
    divergence=0.01,
    anneal=False,
    minibatches=20,
    critic_hidden=(100, 100),
    critic_rate=3e-4,
)
_ADVERSARIAL = {
    "default": AdversarialConfig(),
    "paper": AdversarialConfig(
        steps=5000 * 5000,
        start=CloningConfig(_PAPER_NETWORK, steps=0, validation=0.0),
        agent=_PAPER_AGENT,
        discriminator=DiscriminatorConfig((100, 100), minibatches=1, learning_rate=1e-3, smoothness=0.0),
        weighting=WeightingConfig(beta=1.0, times=8, until=0.08, window=1, normalise=False),
        anchor=0.0,
        endings="avoid",
    ),
}
PRESETS: dict[str, Mapping[str, Config]] = {
    "bc": {"default": CloningConfig()},
    "gail": _ADVERSARIAL,
    "wgail": _ADVERSARIAL,
    "2iwil": _ADVERSARIAL,
    "ppo": {
        "default": ReinforcementConfig(),
        "paper": ReinforcementConfig(architecture=_PAPER_NETWORK, agent=_PAPER_AGENT),
    },
}

# A number must be above 0 unless it is named here. The limits are inclusive.
_RANGES = {
    "start.steps": (0, math.inf),
    "validation": (0, 0.5),
    "beta": (0, math.inf),
    "anchor": (0, math.inf),
    "smoothness": (0, math.inf),
    "cap": (1, math.inf),
    "until": (1e-6, 1),
    "discount": (0, 0.9999),
    "trace_decay": (0, 1),
}


def configured(method: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Any:
    """A preset with `changes`. A name is dotted, as `agent.discount`, or any ending of one that is unique."""
    if method not in PRESETS:
        raise InputError(f"There is no method {method}. Choose from {', '.join(PRESETS)}.")
    if preset not in PRESETS[method]:
        raise InputError(f"{method} has no preset {preset}. Choose from {', '.join(PRESETS[method])}.")
    config = PRESETS[method][preset]
    kinds = dict(_kinds(config))
    for name, value in (changes or {}).items():
        matches = [name] if name in kinds else [path for path in kinds if path.endswith(f".{name}")]
        if len(matches) != 1:
            raise InputError(
                f"{name} names no single setting of {method}. Choose from {', '.join(matches or kinds)}."
            )
        config = _changed(config, matches[0].split("."), _checked(matches[0], kinds[matches[0]], value))
    if not isinstance(config, CloningConfig):
        _refuse_conflicts(config)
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
    except (TypeError, ValueError):
        pass
    limits = (
        "above 0" if low == 1e-30 else f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    )
    raise InputError(f"{path} must be a {'whole ' * (kind is int)}number {limits}, not {value}.")


def _refuse_conflicts(config: AdversarialConfig | ReinforcementConfig) -> None:
    minibatches = config.agent.minibatches
    if isinstance(config, AdversarialConfig):
        head, minibatches = config.start.architecture.head, max(minibatches, config.discriminator.minibatches)
    else:
        head = config.architecture.head
    if head not in ("gaussian", "categorical"):
        raise InputError(
            f"The {head} head is for bc. A policy that learns by acting needs the gaussian head."
        )
    if minibatches > config.agent.copies * config.agent.length:
        raise InputError("A round has fewer steps than minibatches. Raise agent.copies or agent.length.")
