"""RLDS, as TensorFlow Datasets stores it: shards of records, each record one whole episode."""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats import tfrecord
from demoweigh.formats.assembly import Assembly
from demoweigh.formats.files import listed, natural, read_json, reading, stale_metadata
from demoweigh.formats.footage import ImageStore
from demoweigh.formats.options import ReadOptions
from demoweigh.progress import track

_SHARD = re.compile(r"[^.].*-([^-]+)\.tfrecord-[0-9]+-of-[0-9]+")


@dataclass(frozen=True)
class _Field:
    """A feature as features.json declares it, for one step. Images and text have the dtype object."""

    shape: tuple[int, ...]
    dtype: np.dtype
    encoding: str = "none"


def step_fields(path: Path) -> dict[str, _Field]:
    declared = _declared(read_json(path / "features.json"), "")
    return {key.removeprefix("steps/"): field for key, field in declared if key.startswith("steps/")}


def read(path: Path, options: ReadOptions) -> Dataset:
    fields = step_fields(path)
    assembly, shards = Assembly(path, options), split_shards(path, options.subset)
    masks: dict[str, list[str]] = {split: [] for split, _ in shards}
    held: set[str] = set()
    for split, shard in track(shards, "Reading shards"):
        with reading(shard):
            content = tfrecord.mapped(shard)
            for record in tfrecord.records(shard, content):
                masks[split].append(id := f"{split}/{len(masks[split])}")
                features = tfrecord.features(content[record])
                images = ImageStore(shard, partial(_camera, fields, record))
                assembly.add(id, step_columns(features, fields), images, **_outcome(features))
                held |= {k for k in features if k.startswith("steps/")}
    lost = listed(sorted(held - {f"steps/{key}" for key in fields}))
    if lost and assembly.episodes and not assembly.keys.state:
        message = f"Left out of the state, because features.json gives them no fixed shape: {lost}."
        assembly.findings.append(Finding("unread_column", message, "To use them, declare their shapes."))
    assembly.findings += stale_metadata(_miscounted(path, masks, options.subset))
    _settle_last_steps(assembly)
    empty = set(assembly.empty)
    return assembly.finish(
        "rlds", masks={s: tuple(i for i in ids if i not in empty) for s, ids in masks.items()}
    )


def split_shards(path: Path, split: str | None) -> list[tuple[str, Path]]:
    shards = [
        (named[1], f) for f in sorted(path.iterdir(), key=natural) if (named := _SHARD.fullmatch(f.name))
    ]
    if not shards:
        raise InputError(f"{path} has no TFRecord shards. Download or copy the whole set.")
    chosen = [(name, file) for name, file in shards if split in (None, name)]
    if not chosen:
        raise InputError(f"{path} has no split called {split}. Choose from {listed(dict(shards))}.")
    return chosen


def _declared(feature: Mapping[str, Any], key: str) -> Iterator[tuple[str, _Field]]:
    if "featuresDict" in feature:
        for name, member in feature["featuresDict"]["features"].items():
            yield from _declared(member, f"{key}/{name}".lstrip("/"))
    elif "sequence" in feature and key == "steps":
        yield from _declared(feature["sequence"]["feature"], key)
    elif "image" in feature:
        yield key, _Field((), np.dtype(object), "image")
    elif "text" in feature or feature.get("tensor", {}).get("dtype") == "string":
        yield key, _Field((), np.dtype(object))
    elif "classLabel" in feature:
        yield key, _Field((), np.dtype(np.int64))
    elif tensor := feature.get("tensor"):
        shape = tuple(int(size) for size in tensor.get("shape", {}).get("dimensions", ()))
        if min(shape, default=1) > 0:  # a size of -1 varies from step to step
            yield key, _Field(shape, np.dtype(tensor["dtype"]), tensor.get("encoding", "none"))


class _Column:
    """One feature of one episode, decoded when it is asked for. `steps` is -1 while unknown."""

    def __init__(self, feature: memoryview, field: _Field, steps: int) -> None:
        self.feature, self.field = feature, field
        self.shape, self.dtype = (steps, *field.shape), field.dtype
        self.is_image = field.encoding == "image"

    @cached_property
    def _items(self) -> Any:
        values = tfrecord.decode(self.feature)
        return (
            values if isinstance(values, list) else values.astype(self.dtype).reshape(-1, *self.field.shape)
        )

    def __getitem__(self, step: int) -> Any:
        item = self._items[step]
        if not isinstance(item, memoryview):
            return item
        if self.dtype.hasobject:
            return bytes(item)
        size = math.prod(self.field.shape) * self.dtype.itemsize
        raw = zlib.decompressobj().decompress(item, size) if self.field.encoding == "zlib" else item
        return np.frombuffer(raw, self.dtype).reshape(self.field.shape)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if isinstance(self._items, np.ndarray):
            values = self._items
        else:
            values = np.array([self[step] for step in range(len(self._items))], self.dtype)
        if self.shape[0] not in (-1, len(values)):
            raise ValueError(f"an episode has {self.shape[0]} steps, and {len(values)} of one feature")
        return values


def step_columns(features: Mapping[str, memoryview], fields: Mapping[str, _Field]) -> dict[str, _Column]:
    held = {
        key: features[f"steps/{key}"] for key in sorted(fields, key=natural) if f"steps/{key}" in features
    }
    if not held:
        raise ValueError("a record has none of the steps that features.json declares")
    counter = "is_first" if "is_first" in held else min(held, key=lambda key: len(held[key]))
    steps = len(np.asarray(_Column(held[counter], fields[counter], -1)))
    return {key: _Column(feature, fields[key], steps) for key, feature in held.items()}


def _outcome(features: Mapping[str, memoryview]) -> dict[str, bool]:
    stored = features.get("episode_metadata/success", features.get("success"))
    flags = [] if stored is None else tfrecord.decode(stored)
    return {"success": bool(flags.any())} if isinstance(flags, np.ndarray) else {}


def _settle_last_steps(assembly: Assembly) -> None:
    """RLDS calls the last action invalid, yet many robot sets store a real one. Only padding is dropped."""
    episodes = assembly.episodes
    if episodes and "terminated" in assembly.keys.roles:
        episodes[:] = [e if e.ending == "terminated" else replace(e, ending="truncated") for e in episodes]
    if not episodes or any(len(e) < 2 or np.nan_to_num(e.actions[-1]).any() for e in episodes):
        return
    if not any(episode.actions[-2].any() for episode in episodes):  # the robot simply ends at rest
        return
    episodes[:] = map(_without_last_step, episodes)
    message = (
        "Every episode's last row has an empty action, as RLDS prescribes. It is read as the final state."
    )
    assembly.findings.append(Finding("final_step", message, "Nothing needs to be done.", "note"))


def _without_last_step(episode: Episode) -> Episode:
    series = {name: getattr(episode, name) for name in ("states", "actions", "rewards", "timestamps")}
    cut = {name: values[:-1] for name, values in series.items() if values is not None}
    if episode.rewards is not None:  # sparse rewards are often stored on the padding row
        cut["rewards"] = np.append(episode.rewards[:-2], np.nansum(episode.rewards[-2:]))
    cameras: dict[str, Any] = dict(episode.cameras)
    cameras = {key: replace(images, rows=range(len(episode) - 1)) for key, images in cameras.items()}
    return replace(episode, final_state=episode.states[-1], cameras=cameras, **cut)


def _miscounted(path: Path, masks: Mapping[str, list[str]], only: str | None) -> list[str]:
    due: dict[str, int] = defaultdict(int)
    for split in read_json(path / "dataset_info.json").get("splits", ()):
        due[split["name"]] = sum(map(int, split.get("shardLengths", ())))
    return [
        f"dataset_info.json gives the split {split} {due[split]} episodes, and its shards hold {held}"
        for split in ([only] if only else {**due, **masks})
        if due[split] != (held := len(masks.get(split, ())))
    ]


def _camera(fields: Mapping[str, _Field], record: slice, shard: Path, key: str) -> nullcontext[_Column]:
    return nullcontext(step_columns(tfrecord.features(tfrecord.mapped(shard)[record]), fields)[key])
