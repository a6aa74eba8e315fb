"""Read demonstrations in any supported format."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.data.places import Place, expanded
from demoweigh.errors import InputError
from demoweigh.formats import hub
from demoweigh.formats.files import NotDemonstrations, listed
from demoweigh.formats.options import ReadOptions
from demoweigh.formats.pool import pool, short_name
from demoweigh.formats.rotations import with_rotations
from demoweigh.formats.sources import find_sources
from demoweigh.progress import track

Data = Place | Dataset


def each_of(data: Sequence[Data | Sequence[Data]]) -> list[Any]:
    """The sets that a call was given, one by one or in lists."""
    return [item for part in data for item in (part if isinstance(part, list | tuple) else [part])]


def load(*paths: Data | Sequence[Data], **options: Any) -> Dataset:
    """Read a file, a folder or `hf://owner/name`, whatever its format. Several are read as one pool.

    The options, all of them keywords, are for what a file does not say:

    - `state`, `action`: the keys to use in place of those chosen from their names.
    - `state_width`: how many leading columns of an npy table are the state.
    - `episode_starts`, `episode_length`, `episode_column`: how flat rows divide into episodes.
    - `mask` or `split`: a subset that the source names.
    - `quaternions`, `angles`: columns that are rotations, by name or by number.
    - `fps`, `discrete`: the frame rate, and whether actions are categories.
    - `videos`: whether to download the videos of a set on the Hub.

    A `Dataset` is returned as it is, apart from any subset, rotations or frame rate asked for.
    """
    chosen = ReadOptions.of(options)
    given = each_of(paths)
    if not given:
        raise InputError("No data was given. Name a file, a folder or hf://owner/name.")
    if len(given) == 1 and isinstance(given[0], Dataset):
        return _already_read(given[0], chosen)
    datasets = [dataset for item in given for dataset in _read(item, chosen)]
    in_memory = {item for item in given if isinstance(item, Dataset)}
    _refuse_repeats([dataset for dataset in datasets if dataset not in in_memory])
    dataset = datasets[0] if len(datasets) == 1 else pool(datasets)
    local = len(given) == 1 and not hub.is_address(given[0])
    name = short_name(Path(str(given[0]))) if local else dataset.name
    return _refined(replace(dataset, name=name, read_options={}), chosen)


def _already_read(dataset: Dataset, options: ReadOptions) -> Dataset:
    new = [name for name, value in options.given().items() if dataset.read_options.get(name) != value]
    if late := [name for name in new if name not in ("mask", "split", "quaternions", "angles", "fps")]:
        raise InputError(f"{dataset.name} has been read already, so {late[0]} comes too late. Pass its path.")
    return _refined(dataset, options) if new else dataset


def _read(item: Any, options: ReadOptions) -> list[Dataset]:
    if isinstance(item, Dataset):
        return [item]
    if not isinstance(item, str | os.PathLike) or item == "":
        raise InputError(f"Give a path or a Dataset, not {item!r:.60}. For arrays, use Dataset.from_arrays.")
    if hub.is_address(item):
        return [hub.read(str(item), options)]
    sources = find_sources(expanded(item))
    datasets, unread = [], {}
    for source in track(sources, "Reading files") if len(sources) > 20 else sources:
        try:
            datasets.append(replace(source.read(options), name=short_name(source.path)))
        except NotDemonstrations as error:
            unread[source.path.name] = error
    if not datasets:
        raise next(iter(unread.values()))
    if unread:
        message = f"Not read as demonstrations: {listed(unread)}. {next(iter(unread.values()))}"
        finding = Finding("unread_file", message, "If they hold demonstrations, take each on its own.")
        datasets[0] = replace(datasets[0], findings=(*datasets[0].findings, finding))
    return datasets


def _refuse_repeats(datasets: list[Dataset]) -> None:
    seen = set()
    for path in (dataset.paths[0] for dataset in datasets):
        if (real := path.resolve()) in seen:
            raise InputError(f"{path} is given twice, so its episodes would count double. Give it once.")
        seen.add(real)


def _refined(dataset: Dataset, options: ReadOptions) -> Dataset:
    if name := options.subset:
        if not dataset.masks.get(name):
            known = listed([mask for mask, ids in dataset.masks.items() if ids], 20)
            remedy = f"Choose from {known}." if known else "It names no subsets: leave the option out."
            raise InputError(f"{dataset.name} has no episodes in a mask or split called {name}. {remedy}")
        dataset = dataset.select(dataset.masks[name])
    read_options = {**dataset.read_options, **options.given()}
    return replace(
        with_rotations(dataset, options), fps=options.fps or dataset.fps, read_options=read_options
    )
