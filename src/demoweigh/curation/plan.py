"""Which steps of which episodes go into the new set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.data.spoilage import Spoilable, spoiled_to_drop
from demoweigh.errors import InputError
from demoweigh.formats.files import listed

_SPOILED = "NaN, infinite or absurd values, which can ruin a training run"


class Judged(Spoilable, Protocol):
    """What an audit says of one episode."""

    @property
    def reason(self) -> str: ...
    @property
    def keep_from(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Cut:
    """Steps `start` to `stop` of an episode, which its `source` knows as `source_id`.

    `source` is None for a set that was built in memory. `rescued` marks an overruled drop.
    """

    episode: Episode
    source: Path | None
    source_id: str
    start: int
    stop: int
    reason: str = ""
    rescued: bool = False

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def is_whole(self) -> bool:
        return len(self) == len(self.episode)

    @property
    def steps(self) -> slice:
        return slice(self.start, self.stop)

    def rows(self, count: int) -> slice:
        """The part to keep of a column of `count` rows, which may have one more for the final moment."""
        return slice(self.start, count - (len(self.episode) - self.stop))

    def trimmed(self) -> Episode:
        episode = self.episode
        series = {name: getattr(episode, name) for name in ("states", "actions", "rewards", "timestamps")}
        kept = {name: values[self.steps] for name, values in series.items() if values is not None}
        final = episode.states[self.stop] if self.stop < len(episode) else episode.final_state
        return replace(episode, final_state=final, cameras={}, **kept)


@dataclass(frozen=True, eq=False)
class Plan:
    """The position of a cut is its episode's new number. Writers add to `notes` what users should know."""

    dataset: Dataset
    cuts: tuple[Cut, ...]
    dropped: Mapping[str, str]
    notes: list[str] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return sum(map(len, self.cuts))

    @property
    def masks(self) -> dict[str, list[int]]:
        """The source's named subsets, by new number."""
        numbers = {cut.episode.id: number for number, cut in enumerate(self.cuts)}
        return {name: [numbers[i] for i in ids if i in numbers] for name, ids in self.dataset.masks.items()}

    def by_source(self) -> Iterator[tuple[Path, list[tuple[int, Cut]]]]:
        """Each file or folder that was read, with its cuts and their new numbers."""
        for source, numbered in groupby(enumerate(self.cuts), lambda item: item[1].source):
            if source is not None:
                yield source, list(numbered)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def note_findings(self, *checks: str) -> None:
        for finding in self.dataset.findings:
            if finding.check in checks:
                self.note(finding.message)


def make_plan(dataset: Dataset, judged: Sequence[Judged], drop: Iterable[str], keep: Iterable[str]) -> Plan:
    """A spoiled episode that `keep` names is not rescued, but left alone: its bad steps stay at weight 0."""
    drop, keep = _known(dataset, drop, "--drop"), _known(dataset, keep, "--keep")
    if both := sorted(drop & keep):
        raise InputError(f"Episode {both[0]} is named by both --drop and --keep. Leave one of them out.")
    cuts, dropped, spoiled = [], {}, spoiled_to_drop(judged) - keep
    for episode, said, (source, id) in zip(dataset, judged, _origins(dataset), strict=True):
        if episode.id in drop:
            dropped[episode.id] = "You named it with --drop."
        elif episode.id in spoiled:
            dropped[episode.id] = f"It holds {_SPOILED}."
        elif said.verdict == "drop" and episode.id not in keep:
            dropped[episode.id] = said.reason
        elif said.verdict == "drop":
            cuts.append(Cut(episode, source, id, 0, len(episode), "You named it with --keep.", rescued=True))
        else:
            start = said.keep_from if 0 < said.keep_from < len(episode) else 0
            reason = f"It is idle until step {start}." if start else ""
            cuts.append(Cut(episode, source, id, start, len(episode), reason))
    if not cuts:
        raise InputError(f"Every episode of {dataset.name} would be dropped. Keep some with --keep.")
    plan = Plan(dataset, tuple(cuts), dropped)
    plan.note_findings("empty_episode", "unread_file", "missing_chunks")
    if subset := dataset.read_options.get("mask") or dataset.read_options.get("split"):
        plan.note(f"Only the subset {subset} was audited, so no other episode is kept.")
    if left := [said.id for said in judged if said.spoiled and said.id not in dropped]:
        plan.note(f"Some kept episodes hold {_SPOILED}: {listed(left)}. Repair those steps.")
    return plan


def kept_weights(plan: Plan, weights: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """Each cut's step weights. A rescued episode gets the usual weight, or it would still not be learned."""
    kept = [weights[cut.episode.id][cut.steps] for cut in plan.cuts]
    means = [values.mean() for values, cut in zip(kept, plan.cuts, strict=True) if not cut.rescued]
    usual = float(np.median(means)) if means else 1.0
    return [usual * _is_finite(c.episode) if c.rescued else w for w, c in zip(kept, plan.cuts, strict=True)]


def _is_finite(episode: Episode) -> np.ndarray:
    return np.isfinite(episode.states).all(axis=1) & np.isfinite(episode.actions).all(axis=1)


def _known(dataset: Dataset, names: Iterable[str], flag: str) -> set[str]:
    """Ids as given. Text that is no id itself may list several, with commas between them."""
    ids, found = set(dataset.ids), set()
    for name in names:
        for id in [name] if name in ids else [part.strip() for part in name.split(",")]:
            if id not in ids:
                raise InputError(
                    f"{flag} names the episode {id!r}, which {dataset.name} does not have. "
                    f"Its ids run from {dataset.ids[0]} to {dataset.ids[-1]}."
                )
            found.add(id)
    return found


def _origins(dataset: Dataset) -> list[tuple[Path | None, str]]:
    """Each episode's source and its id there. A pool's ids start with the name of their source."""
    if len(dataset.paths) < 2:
        return [(next(iter(dataset.paths), None), id) for id in dataset.ids]
    parts = [id.partition("/") for id in dataset.ids]
    names = dict.fromkeys(name for name, _, _ in parts)
    if len(names) != len(dataset.paths):
        raise InputError(
            f"Some sources of {dataset.name} have no episode in the selection. Audit again without them."
        )
    sources = dict(zip(names, dataset.paths, strict=True))
    return [(sources[name], id) for name, _, id in parts]
