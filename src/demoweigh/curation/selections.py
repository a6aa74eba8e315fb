"""Lighter outputs, which name the episodes to keep and leave the data as it is."""

import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

from demoweigh.curation.plan import Plan
from demoweigh.curation.targets import DEMOS_FILE, Target

EPISODES_FILE = "episodes.json"


def select(plan: Plan, target: Target, draft: Path) -> tuple[Plan, str]:
    """Returns the plan without its trims, and what to give the trainer: a list, or the name of a mask."""
    if untrimmed := sum(not cut.is_whole for cut in plan.cuts):
        plan.note(f"Episodes that keep their idle start, because this format cannot trim: {untrimmed:,}.")
    whole = tuple(cut if cut.is_whole else replace(cut, start=0, reason="") for cut in plan.cuts)
    if target.format == "episode-list":
        selection = json.dumps([int(cut.source_id) for cut in plan.cuts], separators=(",", ":"))
        (draft / EPISODES_FILE).write_text(selection + "\n")
    else:
        selection = _add_mask(plan, Path(shutil.copyfile(plan.dataset.paths[0], draft / DEMOS_FILE)))
    return replace(plan, cuts=whole), selection


def _add_mask(plan: Plan, path: Path) -> str:
    """robomimic's own convention names the two halves of a mask by the suffixes _train and _valid."""
    from demoweigh.curation.robomimic import write_mask
    from demoweigh.formats.hdf5_output import writing

    ids = [cut.source_id for cut in plan.cuts]
    with writing(path) as file:
        taken = {name.removesuffix("_train").removesuffix("_valid") for name in file.get("mask", ())}
        names = itertools.chain(["demoweigh"], (f"demoweigh{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in taken)
        write_mask(file, name, ids)
        for half, numbers in plan.masks.items():
            if half in ("train", "valid"):
                write_mask(file, f"{name}_{half}", [ids[number] for number in numbers])
    return name
