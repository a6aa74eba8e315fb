"""From a source's named columns to a data set. Every reader ends here."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.dataset import LEAST_FPS, MOST_FPS, Dataset
from demoweigh.data.episode import Ending, Episode
from demoweigh.data.finding import Finding
from demoweigh.data.layout import Layout
from demoweigh.errors import InputError
from demoweigh.formats.files import listed
from demoweigh.formats.footage import ImageStore, StoredImages
from demoweigh.formats.keys import Columns, Keys, choose_keys
from demoweigh.formats.limits import loaded, refuse_crowd
from demoweigh.formats.options import ReadOptions

MAX_CATEGORIES = 64


class Assembly:
    """Collects episodes. The first columns that it sees decide the keys.

    `order` lists keys as the source joins them, which a state that the user did not name follows.
    """

    keys: Keys

    def __init__(
        self, path: Path, options: ReadOptions, filmed: bool = False, order: Sequence[str] = ()
    ) -> None:
        self.path, self.options, self.filmed, self.order = path, options, filmed, order
        self.episodes: list[Episode] = []
        self.findings: list[Finding] = []
        self.empty: list[str] = []
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._values = 0

    def choose(self, columns: Columns) -> Keys:
        if not self._shapes:
            self.keys = choose_keys(self.path, columns, self.options, self.filmed)
            if not self.options.state and set(self.keys.state) <= set(self.order):
                self.keys = replace(self.keys, state=tuple(sorted(self.keys.state, key=self.order.index)))
            self._shapes = {key: columns[key].shape[1:] for key in (*self.keys.state, *self.keys.action)}
            if unusable := listed(self.keys.unusable):
                message = f"Left out of the state and action, because they hold no numbers: {unusable}."
                self.findings.append(Finding("unread_column", message, "To use them, store them as numbers."))
        return self.keys

    def fetch(
        self, columns: Columns, where: str, *, flat: bool, also: Iterable[str] = ()
    ) -> dict[str, np.ndarray]:
        """Read the columns that episodes are made of, and no others, once their shapes are seen to fit."""
        found = {key: columns.get(key) for key in (*self.choose(columns).needed(flat), *also)}
        for key in self._shapes:
            self._refuse_misfit(key, found[key], where)
        present = {key: column for key, column in found.items() if column is not None}
        self._refuse_ragged(present, where, spare=0 if flat else 1)
        return {key: self.read(key, column) for key, column in present.items()}

    def read(self, key: str, column: Any) -> np.ndarray:
        values = loaded(self.path, key, column, self._values)
        self._values += values.size
        return values

    def add(self, id: str, columns: Columns, images: ImageStore | None = None, **known: Any) -> None:
        """Add one episode. `known` holds `Episode` fields that the columns do not."""
        if self._is_empty(columns):
            self.empty.append(id)
            return
        arrays = self.fetch(columns, f"episode {id}", flat=False)
        steps = len(arrays[self.keys.action[0]])
        if images:  # a frame more than there are steps belongs to the final state
            counts = {key: columns[key].shape[0] for key in self.keys.cameras if key in columns}
            known["cameras"] = {
                key: StoredImages(images, key, range(steps if count == steps + 1 else count))
                for key, count in counts.items()
            }
        if self.keys.state and all(len(arrays[key]) > steps for key in self.keys.state):
            known.setdefault("final_state", _floats(_joined(arrays, self.keys.state, slice(steps, None)))[0])
        self._cut(arrays, steps, [id], [steps], [known])

    def add_many(
        self,
        arrays: Mapping[str, np.ndarray],
        ids: Sequence[str],
        ends: Iterable[int],
        known: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Add the episodes that stand one after another in fetched arrays, and stop at `ends`."""
        steps = len(arrays[self.keys.action[0]])
        self._cut(arrays, steps, ids, ends, known or [{}] * len(ids))

    def finish(self, format: str, names: Mapping[str, Sequence[str]] | None = None, **fields: Any) -> Dataset:
        """`names` gives the column names of any keys that have them; `fields` go to the `Dataset`."""
        if not self.episodes:
            raise InputError(f"{self.path} holds no episodes with any steps. Check the path, or record some.")
        if self.empty:
            message = f"Episodes without a single step were left out: {listed(self.empty)}."
            self.findings.append(Finding("empty_episode", message, "Delete them, or record them again."))
        discrete = self._is_discrete(fields.pop("discrete", None))
        episodes = tuple(_with_actions(episode, discrete) for episode in self.episodes)
        state, action = (self._layout(keys, names or {}) for keys in (self.keys.state, self.keys.action))
        fields |= {"name": str(self.path), "format": format, "paths": (self.path,)}
        return Dataset(episodes, state, action, discrete, findings=tuple(self.findings), **fields)

    def _is_empty(self, columns: Columns) -> bool:
        keys = self.keys.action if self._shapes else columns
        present = [columns[key] for key in keys if key in columns]
        if present:
            return all(column.shape[:1] == (0,) for column in present)
        return not len(columns)

    def _refuse_misfit(self, key: str, column: Any, where: str) -> None:
        if column is None or not column.shape or column.dtype.kind not in "biuf":
            raise InputError(
                f"In {self.path}, {where} has no numbers under {key}, as the first episode has. "
                "Repair or remove it, or choose other keys with --state and --action."
            )
        width, expected = math.prod(column.shape[1:]), math.prod(self._shapes[key])
        if width != expected or width == 0:
            raise InputError(
                f"In {self.path}, {key} has {width} values a step in {where}, and {expected} in the first "
                "episode. Take episodes of different shapes separately, or choose other keys."
            )

    def _refuse_ragged(self, columns: Columns, where: str, spare: int) -> None:
        """All but the actions may have `spare` rows more, for the moment after the last action."""
        steps = columns[self.keys.action[0]].shape[0]
        for key, column in columns.items():
            rows = column.shape[0] if column.shape else 0
            if not steps <= rows <= steps + (0 if key in self.keys.action else spare):
                raise InputError(
                    f"In {self.path}, {where} has {steps} rows of {self.keys.action[0]} but {rows} of "
                    f"{key}. Each step needs one of each: repair the file, or choose other keys."
                )

    def _cut(
        self,
        arrays: Mapping[str, np.ndarray],
        steps: int,
        ids: Sequence[str],
        ends: Iterable[int],
        known: Sequence[Mapping[str, Any]],
    ) -> None:
        refuse_crowd(self.path, len(self.episodes) + len(self.empty) + len(ids))
        keys, every = self.keys, slice(steps)
        actions = _joined(arrays, keys.action, every)
        states = _floats(_joined(arrays, keys.state, every) if keys.state else actions[:, :0])
        roles = {role: arrays[key].reshape(-1) for role, key in keys.roles.items() if key in arrays}
        series = {f"{role}s": _floats(roles[role]) for role in ("reward", "timestamp") if role in roles}
        has_next = keys.following and all(key in arrays for key in keys.following)
        start = 0
        for id, stop, extra in zip(ids, ends, known, strict=True):
            if stop == start:
                self.empty.append(id)
                continue
            fields: dict[str, Any] = {name: values[start:stop] for name, values in series.items()}
            fields["ending"] = _ending(roles, stop - 1)
            if "success" in roles:
                fields["success"] = _success(roles["success"][start : stop if stop < steps else None])
            if "task" in roles:
                fields["task"] = as_text(roles["task"][start])
            if has_next:
                fields["final_state"] = _floats(_joined(arrays, keys.following, slice(stop - 1, stop)))[0]
            self.episodes.append(Episode(id, states[start:stop], actions[start:stop], **{**fields, **extra}))
            start = stop

    def _is_discrete(self, declared: bool | None) -> bool:
        """Undeclared actions are categories if they are small whole numbers: integers, or a lone column."""
        declared = declared if self.options.discrete is None else self.options.discrete
        first = self.episodes[0].actions
        if declared is False or (declared is None and first.dtype.kind == "f" and first.shape[1] > 1):
            return False
        actions = np.concatenate([episode.actions for episode in self.episodes]).astype(float)
        whole = bool(np.isfinite(actions).all() and (actions == np.round(actions)).all())
        if declared and not whole:
            raise InputError(
                f"The actions in {self.path} are not whole numbers. Read them with --continuous."
            )
        small = whole and actions.min() >= 0 and actions.max() < MAX_CATEGORIES
        return declared or bool(small and (first.dtype.kind != "f" or actions.any()))

    def _layout(self, keys: tuple[str, ...], names: Mapping[str, Sequence[str]]) -> Layout:
        columns: list[tuple[str, str]] = []
        for key in keys:
            width = math.prod(self._shapes[key])
            given: Sequence[str] = [str(name) for name in names.get(key, ())]
            if len(given) != width or len(set(given)) != width:
                given = Layout.numbered(key, width).names if self._shapes[key] else (key,)
            columns += [(key, name) for name in given]
        uses = Counter(name for _, name in columns)
        return Layout(keys, tuple(name if uses[name] == 1 else f"{key}.{name}" for key, name in columns))


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_rate(value: Any) -> float | None:
    """A frame rate from metadata, if it is one."""
    try:
        return float(value) if LEAST_FPS <= float(value) <= MOST_FPS else None
    except (TypeError, ValueError, OverflowError):
        return None


def _joined(arrays: Mapping[str, np.ndarray], keys: Sequence[str], rows: slice) -> np.ndarray:
    parts = [arrays[key][rows] for key in keys]
    parts = [part.reshape(len(part), math.prod(part.shape[1:])) for part in parts]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _floats(values: np.ndarray) -> np.ndarray:
    narrow = values.dtype.kind == "f" and values.itemsize <= 4
    return np.ascontiguousarray(values, np.float32 if narrow else np.float64)


def _with_actions(episode: Episode, discrete: bool) -> Episode:
    actions = episode.actions.astype(np.int64, copy=False) if discrete else _floats(episode.actions)
    return episode if actions is episode.actions else replace(episode, actions=actions)


def _ending(roles: Mapping[str, np.ndarray], last: int) -> Ending:
    endings: tuple[Ending, ...] = ("terminated", "truncated")
    return next((ending for ending in endings if ending in roles and roles[ending][last] > 0), "unknown")


def _success(flags: np.ndarray) -> bool | None:
    """Whether any step succeeded; None where every cell was left blank."""
    return True if (flags > 0).any() else (False if (flags <= 0).any() else None)
