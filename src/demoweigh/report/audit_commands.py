"""The commands that follow an audit, quoted for the shell."""

import itertools
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demoweigh.quality.assessment import Assessment

LABELS_FILE = "labels.csv"
_SINGULAR = {"quaternions": "quaternion", "angles": "angle"}


@dataclass(frozen=True)
class Request:
    """How an audit was asked for. `data` holds the paths as typed, and is empty for a set in memory."""

    data: tuple[str, ...] = ()
    ignore_outcomes: bool = False
    folder: Path | None = None


@dataclass(frozen=True)
class Command:
    purpose: str
    text: str


def next_command(audit: Assessment, request: Request) -> Command:
    """Curating if there is anything to take out, and training otherwise. Both reuse the read options."""
    if request.folder is None:
        return Command("Write the weights and the report", '.save("my-audit")')
    counts = audit.counts
    if counts["drop"] + counts["trim"] and counts["drop"] < len(audit.episodes):
        removed = ["the episodes to drop"] * bool(counts["drop"]) + ["the idle starts"] * bool(counts["trim"])
        purpose = f"Write a copy without {' and '.join(removed)}"
        out = _free_beside(request.folder, "curated")
        words, call = ["curate"], f"curate(dataset, audit={str(request.folder)!r}, out={str(out)!r})"
        options = ["--audit", _path(request.folder), "--out", _path(out)]
    else:
        purpose = "Train a policy with the step weights"
        out = _free_beside(request.folder, "run")
        words, call = (
            ["train", "bc"],
            f"train('bc', dataset, weights={str(request.folder)!r}, out={str(out)!r})",
        )
        options = ["--weights", _path(request.folder), "--out", _path(out)]
    text = _joined([*words, *map(_path, request.data), *options]) if request.data else f"demoweigh.{call}"
    return Command(purpose, text)


def relabel_command(audit: Assessment, request: Request) -> str:
    """The same audit again, with the labels that the report saves."""
    epsilon = audit.metrics.epsilon
    if not request.data:
        ignoring = ", ignore_outcomes=True" * request.ignore_outcomes
        return f"demoweigh.audit(dataset, labels={LABELS_FILE!r}, {epsilon=}{ignoring})"
    words = ["audit", *map(_path, request.data), *_flags(audit.dataset.read_options), "--labels", LABELS_FILE]
    words += [f"--epsilon={epsilon}"] * (epsilon != 0.2) + ["--ignore-outcomes"] * request.ignore_outcomes
    return _joined(words + (["--out", _path(request.folder)] if request.folder else []))


def _flags(read_options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in read_options.items():
        flag = f"--{_SINGULAR.get(name, name).replace('_', '-')}"
        if isinstance(value, bool):
            yield flag if value else "--continuous"
        elif name == "episode_starts":
            yield f"{flag}={','.join(map(str, value))}"
        else:
            yield from (f"{flag}={item}" for item in (value if isinstance(value, list) else [value]))


def _free_beside(folder: Path, suffix: str) -> Path:
    folder = folder.resolve() if folder.name in ("", "..") else folder
    name = f"{folder.name.removesuffix('audit').rstrip('-_')}-{suffix}".lstrip("-")
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(path for path in map(folder.with_name, names) if not os.path.lexists(path))


def _path(path: str | Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _joined(words: list[str]) -> str:
    return " ".join(["demoweigh", *map(_quoted, words)])


def _quoted(word: str) -> str:
    """A name with control characters is spelt out, so that it can be shown and still be typed."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in "'\\" else f"\\x{b:02x}" for b in os.fsencode(word))
    return f"$'{''.join(plain)}'"
