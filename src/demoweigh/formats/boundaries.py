"""Where episodes begin and end in a flat run of rows."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from demoweigh.errors import InputError
from demoweigh.formats.assembly import as_text
from demoweigh.formats.keys import Keys
from demoweigh.formats.options import ReadOptions


def checked_ends(path: Path, name: str, ends: np.ndarray, steps: int) -> np.ndarray:
    """Cumulative ends that a file stores. Rows after the last of them are one more episode."""
    ends = np.asarray(ends).reshape(-1)
    sound = ends.dtype.kind in "iuf" and (ends == np.round(ends)).all()
    if not sound or (np.diff(ends.astype(float), prepend=0) < 0).any() or ends.max(initial=0) > steps:
        raise InputError(
            f"In {path}, {name} must be whole numbers that rise to at most {steps}, the number of rows. "
            "The file is cut off or damaged: copy or export it again."
        )
    return (ends if len(ends) and ends[-1] == steps else np.append(ends, steps)).astype(np.int64)


def requested_ends(path: Path, steps: int, options: ReadOptions) -> np.ndarray | None:
    if options.episode_length:
        return np.append(np.arange(0, steps, min(options.episode_length, steps or 1))[1:], steps)
    if not options.episode_starts:
        return None
    if outside := [row for row in options.episode_starts if not 0 <= row < steps]:
        raise InputError(f"--episode-starts names row {outside[0]}, and {path} has rows 0 to {steps - 1}.")
    return np.array(sorted({*options.episode_starts, steps} - {0}))


def flagged_ends(arrays: Mapping[str, np.ndarray], keys: Keys) -> np.ndarray | None:
    """Ends from per-step flags, or None if there are none. An unflagged tail is an episode too."""
    flags = {role: arrays[key].reshape(-1) for role, key in keys.roles.items()}
    marks = [flags[role] > 0 for role in ("terminated", "truncated", "done") if role in flags]
    if "alive" in flags:
        marks.append(flags["alive"] == 0)
    if "start" in flags:
        marks.append(np.roll(flags["start"] > 0, -1))
    if "step" in flags:
        marks.append(np.append(flags["step"][1:] < flags["step"][:-1], False))
    if not marks and (clock := flags.get("timestamp", flags.get("clock"))) is not None:
        marks.append(restarts(clock))
    # Where most rows break, the next states are something else, such as a noisy or scaled copy.
    if keys.following and "truncated" not in flags and (breaks := _breaks(arrays, keys)).mean() < 0.5:
        marks.append(breaks)
    if not np.any(marks):
        return None
    last = np.any(marks, axis=0)
    last[-1:] = True
    return np.flatnonzero(last) + 1


def restarts(counter: np.ndarray) -> np.ndarray:
    """The rows after which a clock or a step number is back where it began."""
    return np.append((counter[1:] <= counter[0]) & (counter[:-1] > counter[0]), False)


def _breaks(arrays: Mapping[str, np.ndarray], keys: Keys) -> np.ndarray:
    """Rows whose next state is not the state of the next row: time-outs that no flag records."""
    breaks = np.zeros(len(arrays[keys.state[0]]), bool)
    for key, following in zip(keys.state, keys.following, strict=True):
        apart = ~np.isclose(arrays[following][:-1], arrays[key][1:], rtol=1e-4, atol=1e-6)
        apart &= np.isfinite(arrays[following][:-1]) & np.isfinite(arrays[key][1:])
        breaks[:-1] |= apart.any(axis=tuple(range(1, apart.ndim)))
    return breaks


def grouped(
    path: Path, labels: np.ndarray, steps: np.ndarray | None
) -> tuple[np.ndarray | slice, list[str], np.ndarray]:
    """The row order, ids and ends of the episodes that `labels` name, in order of first appearance."""
    labels = labels.reshape(-1)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = np.flatnonzero(~np.isfinite(labels))[0]
        raise InputError(f"In {path}, row {row + 1} of the data names no episode. Fill in every row.")
    run_starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    numbers: dict[str, int] = {}
    runs = [numbers.setdefault(_id(label), len(numbers)) for label in labels[run_starts]]
    if "" in numbers:
        row = run_starts[runs.index(numbers[""])]
        raise InputError(f"In {path}, row {row + 1} of the data names no episode. Fill in every row.")
    episode = np.repeat(runs, np.diff(run_starts, append=len(labels)))
    order = slice(None) if len(runs) == len(numbers) else np.argsort(episode, kind="stable")
    ids, within = list(numbers), np.diff(episode[order]) == 0
    if (
        steps is not None
        and (within & (np.diff((steps := steps.reshape(-1).astype(float))[order]) < 0)).any()
    ):
        order = np.lexsort((steps, episode))
        if len(repeats := order[1:][within & (np.diff(steps[order]) == 0)]):
            raise InputError(
                f"In {path}, episode {ids[episode[repeats[0]]]} has step {steps[repeats[0]]:g} twice, as if "
                "two recordings share its id. Give each its own, or remove the copy."
            )
    return order, ids, np.cumsum(np.bincount(episode))


def _id(label: object) -> str:
    whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label)) if whole else as_text(label)  # type: ignore[call-overload]
