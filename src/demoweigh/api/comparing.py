"""Put the metrics of several data sets, or of the masks of one, side by side."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from demoweigh.api.loading import Data, each_of, load
from demoweigh.api.viewing import camera_options, with_videos
from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.formats.files import listed
from demoweigh.formats.pool import pool, source_names
from demoweigh.numerics.neighbours import check_epsilon
from demoweigh.quality.comparison import ROBOMIMIC_STATE, Comparison, compare_subsets
from demoweigh.quality.metrics import EPSILON
from demoweigh.quality.vision.sight import see
from demoweigh.quality.vision.wording import sight_sentence


def compare(
    *data: Data | Sequence[Data],
    masks: Sequence[str] = (),
    epsilon: float = EPSILON,
    recipe: str | None = None,
    camera: str | Sequence[str] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    **read_options: Any,
) -> Comparison:
    """Measure each set under one shared scaling, with 95% intervals over its episodes.

    A set that has some of the `masks` is shown once for each of them, and any other set whole.
    `recipe="robomimic"` takes the state keys and scaling of Belkhale, Cui and Sadigh (2023), with the
    first set as the reference. `camera` and `encoder` are those of `audit`; the rest are `load`'s.
    """
    check_epsilon(epsilon)
    if recipe not in (None, "robomimic"):
        raise InputError(f"There is no recipe called {recipe}. The only one is robomimic.")
    cameras, model = camera_options(camera, encoder)
    if recipe and cameras:
        raise InputError("The robomimic recipe fixes the state. Leave out --recipe or --camera.")
    keys = {"state": ROBOMIMIC_STATE} if recipe else {}
    datasets = [
        load(item, **read_options)
        if isinstance(item, Dataset)
        else load(item, **with_videos(keys | read_options, [item], cameras))
        for item in each_of(data)
    ]
    subsets = _subsets(datasets, [masks] if isinstance(masks, str) else masks)
    if len(subsets) < 2:
        raise InputError(
            f"There is nothing to compare. Give two sets, or two of --mask. {_known_masks(datasets)}"
        )
    wanted = [id for ids in subsets.values() for id in ids]
    pooled = pool(datasets).select(wanted)
    sight = see(pooled, cameras, model)
    result = compare_subsets(sight.seen if sight else pooled, subsets, epsilon, recipe)
    return replace(result, camera_note=sight_sentence(sight) if sight else None)


def _subsets(datasets: list[Dataset], masks: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The pool's episode ids under each name to show."""
    for mask in masks:
        if not any(dataset.masks.get(mask) for dataset in datasets):
            raise InputError(f"No set has episodes in a mask called {mask}. {_known_masks(datasets)}")
    subsets = {}
    for name, dataset in zip(source_names(datasets), datasets, strict=True):
        own = {f"{name}:{mask}": dataset.masks[mask] for mask in masks if dataset.masks.get(mask)}
        for shown, ids in (own or {name: dataset.ids}).items():
            subsets[shown] = tuple(f"{name}/{id}" for id in ids)
    return subsets


def _known_masks(datasets: list[Dataset]) -> str:
    known = dict.fromkeys(mask for dataset in datasets for mask, ids in dataset.masks.items() if ids)
    return f"The masks are {listed(known, 20)}." if known else "The data has no masks."
