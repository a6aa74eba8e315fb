"""A run folder: made before training starts, kept current as it goes, and resumed after a kill."""

import csv
import json
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from operator import itemgetter
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from demoweigh.atomic import staged_directory, staged_file
from demoweigh.data.dataset import Dataset
from demoweigh.data.records import NUMBER, reading_back, typed
from demoweigh.data.weights import FILE_NAME as WEIGHTS
from demoweigh.data.weights import Weights
from demoweigh.errors import InputError
from demoweigh.learn.curve import draw_curve
from demoweigh.learn.policy import Policy
from demoweigh.learn.storage import filled, read_arrays, read_policy, save_policy, save_tree
from demoweigh.progress import track

FORMAT_VERSION = 1
CONFIG, METRICS, CURVE = "config.json", "metrics.csv", "curve.png"
POLICY, STATE, CHECKPOINTS = "policy.safetensors", "state.safetensors", "checkpoints"
CHECKPOINT_COUNT = 25
OVERFITTING = 0.5  # how far held-out loss may rise above its best, as a share of that
SECONDS_BETWEEN_SAVES = 10.0
LIBRARIES = ("demoweigh", "jax", "optax", "numpy", "gymnasium", "envpool", "mujoco", "ale-py")


class Trainer(Protocol):
    config: Any
    state: Any

    @property
    def steps(self) -> int: ...

    @property
    def policy(self) -> Policy: ...

    def advance(self) -> dict[str, float]: ...


def refuse_other_run(folder: Path, identity: Mapping[str, Any]) -> None:
    """`identity` is all that the result depends on. A folder may be new, empty, or a run with the same."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        saved = json.loads((folder / CONFIG).read_text())
        newer = saved["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} already exists and is not a run. Choose a new path with --out."
        ) from error
    if newer:
        raise InputError(f"{folder} was written by a newer demoweigh. Upgrade to resume it.")
    for name, old, new in _differences(
        {key: saved.get(key) for key in identity}, json.loads(json.dumps(identity))
    ):
        raise InputError(
            f"{folder} holds another run: its {name} is {old}, and this one's is {new}. "
            "Repeat the first command to resume that run, or choose a new path with --out."
        )


def complete(
    trainer: Trainer, folder: Path, record: Mapping[str, Any], dataset: Dataset | None
) -> list[dict[str, float]]:
    """Train to the end, from the folder's saved state if it has one, and return the log.

    The policy is written last, so a folder that has one is finished.
    """
    if not (folder / CONFIG).exists():
        with staged_directory(folder, replaceable=[CONFIG]) as draft:
            config = {"format_version": FORMAT_VERSION, **record, "versions": versions()}
            (draft / CONFIG).write_text(json.dumps(config, indent=1) + "\n")
    log: list[dict[str, float]] = []
    if (folder / STATE).exists():
        arrays, notes = read_arrays(folder / STATE)
        with reading_back(folder / STATE, "state of a run", "Delete it to train again from the start."):
            log = typed(notes, {"log": [{"steps": int, "seconds": NUMBER}]})["log"]
            trainer.state = filled(trainer.state, arrays)
    if (folder / POLICY).exists() and log:
        return log
    _train(trainer, folder, log, record["env"])
    if dataset is not None and hasattr(trainer, "weights"):
        Weights.of(dataset, trainer.weights).save(folder / WEIGHTS)
    with staged_file(folder / CURVE) as draft:
        draw_curve(log, draft)
    kept = kept_row(folder, log)
    policy = trainer.policy if kept is log[-1] else read_policy(_checkpoints(folder)[kept["steps"]])[0]
    save_policy(folder / POLICY, policy, record["env"])
    return log


def kept_row(folder: Path, log: Sequence[Mapping[str, float]]) -> Mapping[str, float]:
    """The log's row for the run's policy: the last, unless cloning had by then clearly overfitted.

    Small differences in held-out loss say little about how a policy acts, so they do not count.
    """
    if "validation_loss" not in log[-1]:
        return log[-1]
    saved = _checkpoints(folder)
    best = min(
        (row for row in log if row["steps"] in saved), key=itemgetter("validation_loss"), default=log[-1]
    )
    worsening = log[-1]["validation_loss"] - best["validation_loss"]
    return best if worsening > OVERFITTING * abs(best["validation_loss"]) else log[-1]


def _checkpoints(folder: Path) -> dict[float, Path]:
    files = (folder / CHECKPOINTS).glob("*.safetensors")
    return {int(file.stem): file for file in files if file.stem.isdigit()}


def policy_file(run: Path) -> Path:
    """The policy of a finished run, or the checkpoint that `run` names."""
    if not run.exists():
        raise InputError(f"{run} does not exist. Give a folder that demoweigh train wrote.")
    if (run / CONFIG).exists() and not (run / POLICY).exists():
        raise InputError(
            f"The run in {run} has not finished. Repeat its train command to resume it, "
            f"or name a file in {run / CHECKPOINTS}."
        )
    return run / POLICY if run.is_dir() else run


def _train(trainer: Trainer, folder: Path, log: list[dict[str, float]], env: dict[str, Any] | None) -> None:
    total, saved_at = trainer.config.steps, time.monotonic()
    began = saved_at - (log[-1]["seconds"] if log else 0.0)
    for part in track(range(1, CHECKPOINT_COUNT + 1), "Training"):
        if trainer.steps * CHECKPOINT_COUNT >= total * part:
            continue
        while trainer.steps * CHECKPOINT_COUNT < total * part:
            metrics = trainer.advance()
            _refuse_divergence(metrics, trainer.steps)
            log.append({"steps": trainer.steps, "seconds": round(time.monotonic() - began, 3), **metrics})
            unfinished = trainer.steps * CHECKPOINT_COUNT < total * part  # else the checkpoint goes first
            if unfinished and time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                _save(trainer, folder, log)
                saved_at = time.monotonic()
        save_policy(
            folder / CHECKPOINTS / f"{trainer.steps:0{len(str(total))}}.safetensors", trainer.policy, env
        )
        _save(trainer, folder, log)


def _save(trainer: Trainer, folder: Path, log: list[dict[str, float]]) -> None:
    with staged_file(folder / METRICS) as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(log[0]))
        writer.writeheader()
        writer.writerows({name: value for name, value in row.items() if not math.isnan(value)} for row in log)
    save_tree(folder / STATE, trainer.state, {"log": log})  # last, since it says what is done


def _refuse_divergence(metrics: Mapping[str, float], steps: int) -> None:
    if not np.isfinite([value for name, value in metrics.items() if name.endswith("loss")]).all():
        raise InputError(
            f"Training stopped after {steps:,} steps, because a loss is no longer finite. Check that the "
            "task's observations and rewards are finite, or lower the learning rate."
        )


def _differences(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from _differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new and (old is not None or new):  # a setting added since is off unless it is set
        yield name, old, new


def versions() -> dict[str, str]:
    return {name: found.version for name in LIBRARIES for found in metadata.distributions(name=name)}
