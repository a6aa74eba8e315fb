"""The commands that follow an audit, quoted for the shell."""

import itertools
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demoweigh.quality.assessment import Assessment
from demoweigh.quality.metrics import EPSILON
from demoweigh.report.audit_wording import listed

LABELS_FILE = "labels.csv"
MOST_NAMED = 30  # episodes, in one command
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
        return Command("Write the weights and the report", 'result.save("my-audit")')
    if audit.counts["drop"] == len(audit.episodes):
        return Command(
            "Nothing would be left. Repair the data, and audit it again", repeat_command(audit, request)
        )
    return _curating(audit, request.data, request.folder) or _training(request.data, request.folder)


def _curating(audit: Assessment, data: tuple[str, ...], folder: Path) -> Command | None:
    """One NaN spoils a trainer's statistics whatever its weight, so such episodes are named with --drop."""
    staying = [episode for episode in audit.episodes if episode.verdict != "drop"]
    broken = [e.id for e in staying if any(finding.check == "non_finite" for finding in e.findings)]
    broken = broken if len(broken) < min(len(staying), MOST_NAMED) else []
    removed = {
        "the episodes to drop": len(staying) < len(audit.episodes),
        "the episodes that hold NaN or infinity": bool(broken),
        "the idle starts": any(episode.keep_from for episode in staying),
    }
    if not any(removed.values()):
        return None
    purpose = f"Write a copy without {listed([what for what, some in removed.items() if some])}"
    out = _free_beside(folder, "curated")
    if not data:
        drop = f", drop={broken!r}" if broken else ""
        return Command(purpose, f"demoweigh.curate(dataset, audit={str(folder)!r}, out={str(out)!r}{drop})")
    options = ["--audit", _path(folder), "--out", _path(out), *(f"--drop={id}" for id in broken)]
    return Command(purpose, _joined(["curate", *map(_path, data), *options]))


def _training(data: tuple[str, ...], folder: Path) -> Command:
    out = _free_beside(folder, "run")
    call = f"demoweigh.train('bc', dataset, weights={str(folder)!r}, out={str(out)!r})"
    words = ["train", "bc", *map(_path, data), "--weights", _path(folder), "--out", _path(out)]
    return Command("Train a policy with the step weights", _joined(words) if data else call)


def repeat_command(audit: Assessment, request: Request, labels: str | None = None) -> str:
    """The same audit again, with a file of `labels` if one is named."""
    epsilon = audit.metrics.epsilon
    options: dict[str, Any] = {
        "epsilon": None if epsilon == EPSILON else epsilon,
        "ignore_outcomes": request.ignore_outcomes,
        "labels": labels,
        "out": request.folder and str(request.folder),
    }
    options = {name: value for name, value in options.items() if value}
    if not request.data:
        return f"demoweigh.audit(dataset{''.join(f', {name}={value!r}' for name, value in options.items())})"
    return _joined(["audit", *map(_path, request.data), *_flags({**audit.dataset.read_options, **options})])


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{_SINGULAR.get(name, name).replace('_', '-')}"
        if isinstance(value, bool):
            yield flag if value else "--continuous"
        elif name == "episode_starts":
            yield from (flag, ",".join(map(str, value)))
        else:
            for item in value if isinstance(value, list) else [value]:
                yield from (flag, str(item))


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
