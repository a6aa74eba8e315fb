"""The commands that follow an audit, quoted for the shell."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.spoilage import spoiled_to_drop
from demoweigh.quality.assessment import Assessment
from demoweigh.quality.metrics import EPSILON
from demoweigh.report.audit_wording import joined
from demoweigh.report.commands import Command, as_argument, can_clone, own_loop, own_trainer, typed

LABELS_FILE = "labels.csv"
_SINGULAR = {"quaternions": "quaternion", "angles": "angle"}


@dataclass(frozen=True)
class Request:
    """How an audit was asked for. `data` holds the paths as typed, and is empty for a set in memory."""

    data: tuple[str, ...] = ()
    ignore_outcomes: bool = False
    folder: Path | None = None
    cameras: tuple[str, ...] = ()
    encoder: str | None = None


def next_command(audit: Assessment, request: Request) -> Command:
    """Curating if there is anything to take out, and training otherwise. Both reuse the read options."""
    if request.folder is None:
        return Command("Write the weights and the report", 'result.save("my-audit")')
    if audit.counts["drop"] == len(audit.episodes):
        return Command(
            "Nothing would be left. Repair the data, and audit it again", repeat_command(audit, request)
        )
    data, folder = request.data, request.folder
    own = _own_training(audit.dataset, data, folder)
    if command := _curating(audit, data, folder, for_own_trainer=own is not None) or own:
        return command
    if can_clone(audit.dataset):
        return _training(data, folder)
    return own_loop(data[0] if len(data) == 1 else None, folder)


def _curating(
    audit: Assessment, data: tuple[str, ...], folder: Path, for_own_trainer: bool
) -> Command | None:
    """lerobot trusts a set's metadata and statistics, which a copy mends."""
    staying = [episode for episode in audit.episodes if episode.verdict != "drop"]
    stale = any(finding.check in ("stale_metadata", "stale_statistics") for finding in audit.findings)
    removed = {
        "the episodes to drop": len(staying) < len(audit.episodes),
        "the episodes that hold NaN or infinity": bool(spoiled_to_drop(audit.episodes)),
        "the idle starts": any(episode.keep_from for episode in staying),
        "the stale metadata": stale and for_own_trainer and audit.dataset.format.startswith("lerobot"),
    }
    if not any(removed.values()):
        return None
    purpose = f"Write a copy without {joined([what for what, some in removed.items() if some])}"
    out = _free_beside(folder, "curated")
    if not data:
        return Command(purpose, f"demoweigh.curate(dataset, audit={str(folder)!r}, out={str(out)!r})")
    options = ["--audit", as_argument(folder), "--out", as_argument(out)]
    return Command(purpose, typed(["curate", *map(as_argument, data), *options]))


def _own_training(dataset: Dataset, data: tuple[str, ...], folder: Path) -> Command | None:
    """`train bc` sees no robot's cameras, so a set that has them goes to the trainer that it is made for."""
    whole = len(dataset.paths) == 1 and data and not dataset.read_options.keys() & {"mask", "split"}
    filmed = any(episode.cameras for episode in dataset)
    return own_trainer(dataset.format, dataset.paths[0], folder) if whole and filmed else None


def _training(data: tuple[str, ...], folder: Path) -> Command:
    out = _free_beside(folder, "run")
    call = f"demoweigh.train('bc', dataset, weights={str(folder)!r}, out={str(out)!r})"
    options = ["--weights", as_argument(folder), "--out", as_argument(out)]
    words = ["train", "bc", *map(as_argument, data), *options]
    return Command("Train a policy with the step weights", typed(words) if data else call)


def repeat_command(audit: Assessment, request: Request, labels: str | None = None) -> str:
    """The same audit again, with a file of `labels` if one is named."""
    epsilon = audit.metrics.epsilon
    options: dict[str, Any] = {
        "epsilon": None if epsilon == EPSILON else epsilon,
        "ignore_outcomes": request.ignore_outcomes,
        "camera": list(request.cameras),
        "encoder": request.encoder,
        "labels": labels,
        "out": request.folder and str(request.folder),
    }
    options = {name: value for name, value in options.items() if value}
    if not request.data:
        return f"demoweigh.audit(dataset{''.join(f', {name}={value!r}' for name, value in options.items())})"
    return typed(
        ["audit", *map(as_argument, request.data), *_flags({**audit.dataset.read_options, **options})]
    )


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
