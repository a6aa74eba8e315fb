"""Write a new data set without the episodes and idle starts that an audit marked."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from demoweigh.api.loading import Data, each_of, load
from demoweigh.atomic import refuse_overlap
from demoweigh.curation import export
from demoweigh.curation.manifest import Described, Manifest
from demoweigh.curation.plan import Judged, Plan, kept_weights, make_plan
from demoweigh.curation.selections import select
from demoweigh.curation.targets import LIGHT, Target, choose_target
from demoweigh.data.dataset import Dataset
from demoweigh.data.places import Place, expanded
from demoweigh.data.stored_audit import StoredAudit
from demoweigh.data.weights import FILE_NAME, Weights
from demoweigh.errors import InputError
from demoweigh.formats import hub
from demoweigh.integrations.lerobot_scores import SCORES_FILE, usual_repo_id, write_scores
from demoweigh.report.commands import can_clone
from demoweigh.report.curation import curation_text

if TYPE_CHECKING:
    from demoweigh.quality.assessment import Assessment

Ids = str | int | Iterable[str | int]


@dataclass(frozen=True, eq=False, repr=False)
class Curation:
    """`folder` holds the manifest and the weights, and `path` is the data set that the weights belong to.

    `clonable` says whether `train("bc", ...)` can learn from that set.
    """

    path: Path
    folder: Path
    manifest: Manifest
    weights: Weights
    clonable: bool

    def __repr__(self) -> str:
        return curation_text(self.manifest, self.path, self.folder, self.clonable)


def curate(
    *data: Data | Sequence[Data],
    audit: "Place | Assessment",
    out: Place,
    drop: Ids = (),
    keep: Ids = (),
    format: str | None = None,
    repo_id: str | None = None,
    **read_options: Any,
) -> Curation:
    """Write `data` to the new path `out`, less the episodes that `audit` drops and the idle starts it trims.

    `audit` is an audit folder, or what `demoweigh.audit` returned; `data` is read with its options, and may
    be left out to mean the audited set. `drop` names more episodes to drop, and `keep` overrules a drop.
    Episodes with NaN, infinite or absurd values are dropped too, unless half or more have them.
    `format` is by default the source's own; docs/curating.md lists the others. `repo_id` is the name under
    which lerobot will open the new set, and is by default the last two parts of `out`.
    """
    place = expanded(out)
    if os.path.lexists(place):
        raise InputError(f"{place} already exists. Choose a new path with --out.")
    dataset, judged, weights = _audited(data, audit, read_options)
    target = choose_target(dataset, place, format)
    inputs = [expanded(item) for item in (*each_of(data), audit) if isinstance(item, str | os.PathLike)]
    for output in (target.out, target.folder):
        refuse_overlap(output, [*dataset.paths, *inputs])
    plan = make_plan(dataset, judged, _texts(drop), _texts(keep))
    with export.staged(target) as draft:
        done = (_select if target.format in LIGHT else _rewrite)(plan, weights, target, draft)
        done.weights.save(draft / FILE_NAME)
        done.manifest.save(draft)
        if target.format == "lerobot-v3.0":
            write_scores(draft / SCORES_FILE, done.weights, repo_id or usual_repo_id(place))
    return done


def _audited(
    data: Sequence[Any], audit: "Place | Assessment", given: dict[str, Any]
) -> tuple[Dataset, Sequence[Judged], Weights]:
    if isinstance(audit, str | os.PathLike):
        stored = StoredAudit.load(expanded(audit))
        dataset = _load(data or stored.paths, stored.read_options | given)
        stored.check(dataset)
        judged: Sequence[Judged] = stored.episodes
        weights = Weights.load(stored.folder)
    elif hasattr(audit, "weights"):
        dataset = _load(data or [audit.dataset], {**audit.dataset.read_options, **given})
        judged, weights = audit.episodes, audit.weights
    else:
        raise InputError(f"audit must be a folder or the result of demoweigh.audit, not {audit!r:.60}.")
    weights.values_for(dataset)
    return dataset, judged, weights


def _load(data: Sequence[Any], options: dict[str, Any]) -> Dataset:
    """An audit can do without the videos of a set on the Hub, and a copy cannot."""
    items = each_of(data)
    return load(*items, **options | ({"videos": True} if any(map(hub.is_address, items)) else {}))


def _rewrite(plan: Plan, weights: Weights, target: Target, draft: Path) -> Curation:
    plan, options = export.export(plan, target, draft)
    new = load(draft, **options)
    export.verify(plan, new)
    values = np.concatenate(kept_weights(plan, weights.by_episode()))
    path = target.out if target.is_file else target.out / os.path.relpath(new.paths[0], draft)
    manifest = _manifest(plan, replace(new, paths=(path,)), new.ids)
    kept = Weights.of(new, values if values.any() else values + 1)
    return Curation(path, target.folder, manifest, kept, can_clone(new))


def _select(plan: Plan, weights: Weights, target: Target, draft: Path) -> Curation:
    """The data stays as it is, so the dropped episodes keep their place, with no weight."""
    plan, selection = select(plan, target, draft)
    ids, dataset = [cut.episode.id for cut in plan.cuts], plan.dataset
    kept = dict(zip(ids, kept_weights(plan, weights.by_episode()), strict=True))
    values = np.concatenate([kept.get(episode.id, np.zeros(len(episode))) for episode in dataset])
    path = dataset.paths[0] if target.format == "episode-list" else target.demos
    manifest = replace(_manifest(plan, replace(dataset, paths=(path,)), ids), selection=selection)
    return Curation(path, target.folder, manifest, Weights.of(dataset, values), can_clone(dataset))


def _manifest(plan: Plan, new: Dataset, ids: Sequence[str]) -> Manifest:
    entries = export.entries(plan, {cut.episode.id: id for cut, id in zip(plan.cuts, ids, strict=True)})
    masks = {name: [ids[number] for number in numbers] for name, numbers in plan.masks.items()}
    return Manifest(Described.of(plan.dataset), Described.of(new), entries, masks, tuple(plan.notes))


def _texts(ids: Ids) -> list[str]:
    return [str(id) for id in ([ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids)]
