"""What a user can say about a data set that its files do not."""

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from demoweigh.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `demoweigh.load`. docs/formats.md describes each."""

    state: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    state_width: int | None = None
    episode_starts: tuple[int, ...] = ()
    episode_length: int | None = None
    episode_column: str | None = None
    mask: str | None = None
    split: str | None = None
    quaternions: tuple[str, ...] = ()
    angles: tuple[str, ...] = ()
    fps: float | None = None
    discrete: bool | None = None
    videos: bool = False

    def __post_init__(self) -> None:
        for name in ("state_width", "episode_length", "fps"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be above zero, not {value}.")
        if self.episode_starts and self.episode_length:
            raise InputError("Give either --episode-starts or --episode-length, not both.")
        if self.mask and self.split:
            raise InputError("Give either --mask or --split, not both.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """Check keywords as people pass them: one key or several, NumPy numbers, None for "not given"."""
        values = {}
        for name, value in given.items():
            if name not in _CONVERTERS:
                raise InputError(f"There is no read option {name}. There are: {', '.join(_CONVERTERS)}.")
            try:
                if value is not None:
                    values[name] = _CONVERTERS[name](value)
            except (TypeError, ValueError) as error:
                raise InputError(f"The option {name.replace('_', '-')} cannot be {value!r}.") from error
        return cls(**values)

    @property
    def subset(self) -> str | None:
        return self.mask or self.split

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, ready for JSON."""
        changed = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in changed.items()}


def _texts(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value)) if several else (str(value),)


def _rows(value: Any) -> tuple[int, ...]:
    return tuple(int(row) for text in _texts(value) for row in text.replace(",", " ").split())


_CONVERTERS: dict[str, Any] = {
    "state": _texts,
    "action": _texts,
    "state_width": operator.index,
    "episode_starts": _rows,
    "episode_length": operator.index,
    "episode_column": str,
    "mask": str,
    "split": str,
    "quaternions": _texts,
    "angles": _texts,
    "fps": float,
    "discrete": bool,
    "videos": bool,
}
