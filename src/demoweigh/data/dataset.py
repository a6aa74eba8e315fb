"""A set of episodes, the same whatever format it came from."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.data.layout import Layout
from demoweigh.errors import InputError

LEAST_FPS, MOST_FPS = 0.001, 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Episodes in source order, with what the source says about them.

    `discrete` actions are category numbers. `masks` names subsets by episode id. `env` is the task
    that the source says it was recorded in, as plain data (`id`, and `kwargs` where known).
    `findings` holds what the reader noticed, such as metadata that disagrees with the files.
    `paths` are the files or folders that were read, and `read_options` the keywords that `load` was
    given, as plain data, so that the same set can be read again.
    """

    episodes: tuple[Episode, ...]
    state: Layout
    action: Layout
    discrete: bool = False
    fps: float | None = None
    name: str = "arrays"
    format: str = "arrays"
    paths: tuple[Path, ...] = ()
    read_options: Mapping[str, Any] = field(default_factory=dict)
    masks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    env: Mapping[str, Any] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        if not self.episodes:
            raise InputError(f"{self.name} holds no episodes. Check the path, or record some.")
        if self.fps is not None and not LEAST_FPS <= self.fps <= MOST_FPS:
            raise InputError(
                f"The fps of {self.name} must be a number from {LEAST_FPS} to {MOST_FPS:,}, not {self.fps}. "
                "Give the steps a second with --fps."
            )
        for episode in self.episodes:
            widths = episode.states.shape[1], episode.actions.shape[1]
            if widths != (self.state_dim, self.action_dim):
                raise InputError(
                    f"In {self.name}, episode {episode.id} has {widths[0]} state and {widths[1]} action "
                    f"values a step, and the set has {self.state_dim} and {self.action_dim}. "
                    "Take episodes of different shapes separately."
                )
        [(id, uses)] = Counter(self.ids).most_common(1)
        if uses > 1:
            raise InputError(f"In {self.name}, {uses} episodes have the id {id}. Give each its own.")

    @classmethod
    def from_arrays(
        cls,
        states: Sequence[ArrayLike] | np.ndarray,
        actions: Sequence[ArrayLike] | np.ndarray,
        *,
        episode_ends: ArrayLike | None = None,
        rewards: Sequence[ArrayLike] | np.ndarray | None = None,
        successes: Sequence[bool | None] | None = None,
        tasks: Sequence[str] | None = None,
        ids: Sequence[str] | None = None,
        fps: float | None = None,
        discrete: bool | None = None,
        quaternions: Sequence[int] = (),
        angles: Sequence[int] = (),
    ) -> "Dataset":
        """Build a set from one array per episode, or from flat [N, width] arrays.

        Flat arrays are one episode unless `episode_ends` (cumulative, exclusive) cuts them. A state
        more than there are actions is the final state. Integer actions are discrete unless told
        otherwise. `quaternions` and `angles` declare state columns, as in `Layout`.
        """
        flat = episode_ends is not None or (isinstance(states, np.ndarray) and states.ndim < 3)
        given = {"states": states, "actions": actions, "rewards": rewards}
        columns: dict[str, Sequence[Any]] = {
            name: _cut(name, values, episode_ends) if flat else list(values)
            for name, values in given.items()
            if values is not None
        }
        count = len(columns["states"])
        columns["ids"] = range(count) if ids is None else ids
        columns |= {k: v for k, v in {"successes": successes, "tasks": tasks}.items() if v is not None}
        for name, values in columns.items():
            if len(values) != count:
                raise InputError(f"There are states for {count} episodes and {name} for {len(values)}.")
        if count == 0:
            raise InputError("The arrays hold no episodes.")
        episodes = tuple(_episode({name: v[i] for name, v in columns.items()}) for i in range(count))
        first = episodes[0]
        state = Layout.numbered("state", first.states.shape[1])
        return cls(
            episodes,
            replace(state, quaternions=tuple(quaternions), angles=tuple(angles)),
            Layout.numbered("action", first.actions.shape[1]),
            discrete=first.actions.dtype.kind in "biu" if discrete is None else discrete,
            fps=fps,
        )

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __repr__(self) -> str:
        return f"<Dataset {self.name} ({self.format}): {len(self)} episodes, {self.steps} steps>"

    @property
    def is_game(self) -> bool:
        """Discrete actions and only images. Waiting, and a held or blank picture, are part of the play."""
        return self.discrete and not self.state_dim

    @property
    def state_dim(self) -> int:
        return len(self.state.names)

    @property
    def action_dim(self) -> int:
        return len(self.action.names)

    @property
    def steps(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(episode.id for episode in self.episodes)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(episode) for episode in self.episodes])

    @cached_property
    def offsets(self) -> np.ndarray:
        """[E + 1]: episode i owns the flat rows offsets[i] to offsets[i + 1]."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    @cached_property
    def episode_of_step(self) -> np.ndarray:
        """[N]: the position of each flat row's episode."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def states(self) -> np.ndarray:
        """[N, state_dim]: every step, in source order."""
        return np.concatenate([episode.states for episode in self.episodes])

    @cached_property
    def actions(self) -> np.ndarray:
        """[N, action_dim]: every step, in source order."""
        return np.concatenate([episode.actions for episode in self.episodes])

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the ids, states and actions, which ties weights and audits to their data."""
        digest = hashlib.sha256()
        for episode in self.episodes:
            digest.update(repr((episode.id, episode.states.shape, episode.actions.shape)).encode())
            for values in (episode.states, episode.actions):
                digest.update(np.ascontiguousarray(values, dtype="<f8").data)
        return digest.hexdigest()

    def select(self, ids: Iterable[str]) -> "Dataset":
        """The named episodes, in source order."""
        wanted = set(ids)
        if unknown := sorted(wanted - set(self.ids)):
            raise InputError(f"{self.name} has no episode {unknown[0]}. Its ids look like {self.ids[0]}.")
        return replace(
            self,
            episodes=tuple(episode for episode in self.episodes if episode.id in wanted),
            masks={name: tuple(id for id in mask if id in wanted) for name, mask in self.masks.items()},
            findings=tuple(f for f in self.findings if f.episode is None or f.episode in wanted),
        )


def _cut(name: str, values: Any, episode_ends: ArrayLike | None) -> list[np.ndarray]:
    if episode_ends is None:
        return [values]
    ends = np.asarray(episode_ends).reshape(-1)
    if ends.dtype.kind not in "iu" or not len(ends) or ends[-1] != len(values):
        raise InputError(f"episode_ends must be whole numbers that end at {len(values)}, the rows in {name}.")
    if (np.diff(ends.astype(np.int64), prepend=0) <= 0).any():
        raise InputError("episode_ends must rise: each is the number of rows up to the end of an episode.")
    return np.split(np.asarray(values), ends[:-1])


def _episode(row: Mapping[str, Any]) -> Episode:
    states, actions = (_rows(row[name], name, row["ids"]) for name in ("states", "actions"))
    has_final = len(states) == len(actions) + 1
    return Episode(
        str(row["ids"]),
        states[:-1] if has_final else states,
        actions,
        rewards=np.asarray(row["rewards"]).reshape(-1) if "rewards" in row else None,
        final_state=states[-1] if has_final else None,
        success=_flag(row.get("successes")),
        task=str(row.get("tasks", "")),
    )


def _flag(value: Any) -> bool | None:
    return None if value is None or value != value else bool(value)


def _rows(values: ArrayLike, name: str, id: object) -> np.ndarray:
    try:
        array = np.asarray(values)
        return array.reshape(len(array), int(np.prod(array.shape[1:])))
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} of episode {id} must be rows of equal width, one a step.") from error
