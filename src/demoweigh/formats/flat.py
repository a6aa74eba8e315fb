"""Sources whose episodes stand one after another in flat arrays: D4RL, VILD, tables and their like."""

from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.data.finding import Finding
from demoweigh.errors import InputError
from demoweigh.formats.assembly import Assembly
from demoweigh.formats.boundaries import checked_ends, flagged_ends, grouped, requested_ends
from demoweigh.formats.files import stale_metadata
from demoweigh.formats.footage import ImageStore, StoredImages
from demoweigh.formats.keys import Columns, find_roles
from demoweigh.formats.limits import loaded, refuse_crowd
from demoweigh.formats.options import ReadOptions
from demoweigh.formats.stacks import STORED_LENGTHS, unstacked

_STORED_ENDS = ("episode_ends", "meta/episode_ends")
_STORED_STARTS = ("episode_starts", "episode_start", "starts")  # row numbers, unless they flag every row
_CUTTING = {"episode", "step", "clock", "done", "start", "alive", "terminated", "truncated"}


def assemble_flat(
    path: Path, columns: Columns, options: ReadOptions, images: ImageStore | None = None, filmed: bool = False
) -> Assembly:
    """Cut by the first there is of: the user's options, stored ends, an episode column, and flags."""
    assembly = Assembly(path, options, filmed)
    if flat := unstacked(path, columns, options, filmed):
        columns, images = flat, None
    longest = max(column.shape[:1] for column in columns.values())
    starts = [
        key for key in _STORED_STARTS if key in columns and _is_rising(path, key, columns[key], longest)
    ]
    stored = {key: columns[key] for key in (*_STORED_ENDS, *STORED_LENGTHS, *starts) if key in columns}
    outcomes = _outcomes(assembly, columns)
    columns = {key: column for key, column in columns.items() if key not in {*stored, *outcomes}}
    keys = assembly.choose(columns)
    is_cut = stored or options.episode_length or options.episode_starts or keys.roles.keys() & _CUTTING
    seen = (*keys.state, *keys.cameras, *keys.action)[0]
    if not is_cut and columns[seen].shape[0] == columns[keys.action[0]].shape[0] + 1:
        assembly.add("0", columns, images)  # one episode, with its final state
        return assembly
    arrays = assembly.fetch(columns, "the set", flat=True)
    steps = len(arrays[keys.action[0]])
    if not steps:
        raise InputError(f"{path} holds no steps. Check the path, or record some.")
    rows: range | np.ndarray = range(steps)
    ids: list[str] = []
    ends = requested_ends(path, steps, options)
    if ends is None and stored:
        ends = _stored_ends(assembly, *next(iter(stored.items())), steps)
    if ends is None and "episode" in keys.roles:
        order, ids, ends = grouped(
            path, arrays[keys.roles["episode"]], arrays.get(keys.roles.get("step", "/"))
        )
        arrays, rows = {key: values[order] for key, values in arrays.items()}, np.arange(steps)[order]
    if ends is None:
        ends = flagged_ends(arrays, keys)
    if ends is None:
        ends = np.array([steps])
        message = f"Nothing in {path.name} marks where episodes start, so its {steps:,} rows are one episode."
        remedy = "If there are several, give --episode-length, --episode-starts or --episode-column."
        assembly.findings.append(Finding("episode_boundaries", message, remedy, "note"))
    refuse_crowd(path, len(ends))
    bounds = ends.tolist()
    known: list[dict[str, Any]] = [
        {"cameras": {key: StoredImages(images, key, rows[start:stop]) for key in keys.cameras}}
        if images
        else {}
        for start, stop in zip([0, *bounds], bounds, strict=False)
    ]
    for flags in (flags for flags in outcomes.values() if len(flags) == len(known)):
        known = [fields | {"success": bool(flag > 0)} for fields, flag in zip(known, flags, strict=True)]
    assembly.add_many(arrays, ids or [str(number) for number in range(len(ends))], bounds, known)
    return assembly


def _outcomes(assembly: Assembly, columns: Columns) -> dict[str, np.ndarray]:
    """The success flags, if there is one for each episode rather than each step."""
    key = find_roles(columns).get("success")
    lengths = {column.shape[0] for column in columns.values() if len(column.shape) > 1}
    if key is None or not lengths or len(columns[key].shape) != 1 or columns[key].shape[0] in lengths:
        return {}
    return {key: assembly.read(key, columns[key])}


def _is_rising(path: Path, key: str, column: Any, longest: tuple[int, ...]) -> bool:
    listed = len(column.shape) == 1 and column.shape < longest and column.dtype.kind in "iu"
    return listed and bool((np.diff(loaded(path, key, column).astype(np.int64)) > 0).all())


def _stored_ends(assembly: Assembly, key: str, column: object, steps: int) -> np.ndarray:
    declared = assembly.read(key, column)
    if key in _STORED_STARTS:
        declared = np.append(declared[declared > 0], steps)
    declared = np.cumsum(declared) if key in STORED_LENGTHS else declared
    ends = checked_ends(assembly.path, key, declared, steps)
    if len(ends) > declared.size:
        tail = np.diff(ends, prepend=0)[-1]
        assembly.findings += stale_metadata(
            [f"{key} leaves out the last {tail} rows, read as one more episode"]
        )
    return ends
