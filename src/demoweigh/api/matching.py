"""Stored weights, matched to the data that a trainer has opened.

`python -m demoweigh.api.matching WEIGHTS OPTIONS DATA` answers the launcher that runs in the trainer's
environment. It writes an npz archive, with the episodes' ids and ends and the weights, to stdout.
"""

import io
import json
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.api.loading import Data, load
from demoweigh.curation import manifest
from demoweigh.data import stored_audit
from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.places import Place, expanded
from demoweigh.data.weights import Weights
from demoweigh.errors import InputError

GivenWeights = Place | Weights


def matched(data: Data, weights: GivenWeights, **read_options: Any) -> tuple[Dataset, Weights]:
    """Read `data` as its audit did, and return it with its weights. Those of other data are refused.

    `data` may be a part of what was audited, as long as the whole still lies where it was: one source of a
    pool, or the few episodes that lerobot downloaded.
    """
    sources: tuple[Path, ...] = ()
    recorded: dict[str, Any] = {}
    if not isinstance(weights, Weights):
        place = expanded(weights)
        weights = Weights.load(place)
        sources, recorded = _provenance(place if place.is_dir() else place.parent)
    dataset = load(data, **recorded | read_options)
    if sources and dataset.fingerprint != weights.fingerprint:
        with suppress(InputError):
            return dataset, _of_part(dataset, load(*sources, **recorded), weights)
    weights.values_for(dataset)
    return dataset, weights


def _provenance(folder: Path) -> tuple[tuple[Path, ...], dict[str, Any]]:
    """The paths and the read options that an audit's or a curation's folder records for its weights."""
    if (folder / stored_audit.FILE_NAME).is_file():
        audit = stored_audit.StoredAudit.load(folder)
        return audit.paths, audit.read_options
    if (folder / manifest.FILE_NAME).is_file():
        return (), manifest.Manifest.load(folder).dataset.read_options
    return (), {}


def _of_part(part: Dataset, whole: Dataset, weights: Weights) -> Weights:
    namesakes: dict[str, list[tuple[Episode, np.ndarray]]] = defaultdict(list)
    for episode, values in zip(whole, np.split(weights.values_for(whole), whole.offsets[1:-1]), strict=True):
        source, _, id = episode.id.rpartition("/")
        # An episode that two sources share has its weight in only one of them, so the part's own goes first.
        namesakes[id].insert(0 if source == part.name else len(whole), (episode, values))
    found = [next((w for twin, w in namesakes[e.id] if _same(twin, e)), np.empty(0)) for e in part]
    return Weights.of(part, np.concatenate(found))  # too few values, and so refused, if any has no twin


def _same(a: Episode, b: Episode) -> bool:
    pairs = (a.states, b.states), (a.actions, b.actions)
    return all(np.array_equal(x, y, equal_nan=True) for x, y in pairs)


def _answer(weights: str, options: str, data: str) -> None:
    try:
        _, found = matched(data, weights, **json.loads(options))
    except InputError as error:
        print(f"demoweigh: {error}", file=sys.stderr)
        sys.exit(2)
    archive = io.BytesIO()
    np.savez(archive, ids=found.ids, ends=np.cumsum(found.lengths), values=found.values)
    sys.stdout.buffer.write(archive.getvalue())


if __name__ == "__main__":
    _answer(*sys.argv[1:])
