"""Writes a plan in the target's format, and accounts for the result."""

import importlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.atomic import staged_directory, staged_file
from demoweigh.curation import manifest
from demoweigh.curation.manifest import Entry
from demoweigh.curation.plan import Plan
from demoweigh.curation.targets import ATTRIBUTES_FILE, DEMOS_FILE, Target, families
from demoweigh.data import weights
from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError

_OF_COLUMNS = ("state", "action", "quaternions", "angles", "fps", "discrete")


@contextmanager
def staged(target: Target) -> Iterator[Path]:
    """Yield a folder to fill. A single file leaves it last, so it never appears without its manifest."""
    if not target.is_file:
        with staged_directory(target.out) as draft:
            yield draft
        return
    earlier = (manifest.FILE_NAME, weights.FILE_NAME, ATTRIBUTES_FILE)
    with staged_file(target.out) as file, staged_directory(target.folder, replaceable=earlier) as draft:
        yield draft
        (draft / DEMOS_FILE).rename(file)


def export(plan: Plan, target: Target, draft: Path) -> tuple[Plan, dict[str, Any]]:
    """Returns the plan as it was carried out, and the read options that still apply to the new set.

    Each family's module has `are_alike`, which says whether some sources of that family can be copied
    into one set as they are, `copy`, which does so, and `convert`, which takes any other source.
    """
    dataset, writer = plan.dataset, importlib.import_module(f"demoweigh.curation.{target.family}")
    alike = families(dataset) == {target.family} and (
        len(dataset.paths) == 1 or writer.are_alike(dataset.paths)
    )
    carried = _OF_COLUMNS if alike else ("fps", "discrete")
    with _failures_named(plan, target):
        done = (writer.copy if alike else writer.convert)(plan, target, draft)
    return done, {name: value for name, value in dataset.read_options.items() if name in carried}


@contextmanager
def _failures_named(plan: Plan, target: Target) -> Iterator[None]:
    """Libraries report a full disk, or a column that no audit reads and that is damaged, in many ways."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:400].rstrip(".")
        raise InputError(
            f"Could not write {target.out} ({type(error).__name__}: {cause}). Nothing was changed. "
            f"Check that the disk has room, and that the files of {plan.dataset.name} are whole."
        ) from error


def verify(plan: Plan, new: Dataset) -> None:
    """Refuse a new set that does not read back as exactly the steps that were to be kept."""
    same = len(new) == len(plan.cuts) and all(
        np.array_equal(getattr(cut.episode, name)[cut.steps], getattr(episode, name), equal_nan=True)
        for cut, episode in zip(plan.cuts, new, strict=True)
        for name in ("states", "actions")
    )
    if not same:
        raise InputError(
            f"The {new.format} copy of {plan.dataset.name} did not read back with the same states and "
            "actions, so it was not kept. Choose another --format, or take the sources one at a time."
        )


def entries(plan: Plan, new_ids: Mapping[str, str]) -> tuple[Entry, ...]:
    cuts = {cut.episode.id: cut for cut in plan.cuts}
    return tuple(
        Entry(episode.id, len(episode), new_ids[episode.id], cut.start, cut.stop, cut.reason)
        if (cut := cuts.get(episode.id)) is not None
        else Entry(episode.id, len(episode), None, 0, 0, plan.dropped[episode.id])
        for episode in plan.dataset
    )
