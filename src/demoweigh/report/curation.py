"""What a curation did, as text for the terminal."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from demoweigh.curation.manifest import FILE_NAME, Entry, Manifest
from demoweigh.report.commands import Command, as_argument, own_loop, own_trainer, typed
from demoweigh.report.terminal import printable

_MOST_LISTED = 8


def curation_text(manifest: Manifest, path: Path, folder: Path, clonable: bool) -> str:
    source, kept = manifest.source, manifest.kept
    steps = sum(entry.stop - entry.start for entry in kept)
    lines = [
        f"Kept {len(kept):,} of {source.episodes:,} episodes and {steps:,} of {source.steps:,} steps.",
        *_listed("Dropped", manifest.dropped),
        *_listed("Trimmed", manifest.trimmed),
        *(["", *(f"Note: {note}" for note in manifest.notes)] if manifest.notes else []),
        "",
        f"Data ({manifest.dataset.format}): {path}",
        f"Old and new episode numbers: {folder / FILE_NAME}",
        *_selection(manifest),
        "",
        *(line for c in _training(manifest, path, folder, clonable) for line in (f"{c.purpose}:", c.text)),
    ]
    return "\n".join(map(printable, lines))


def _listed(title: str, entries: Sequence[Entry]) -> list[str]:
    if not entries:
        return []
    first, more = entries[:_MOST_LISTED], len(entries) - _MOST_LISTED
    width = max(len(entry.id) for entry in first)
    lines = [f"  {entry.id:<{width}}  {entry.reason}" for entry in first]
    return ["", f"{title} {len(entries):,}:", *lines, *([f"  and {more:,} more"] if more > 0 else [])]


def _selection(manifest: Manifest) -> list[str]:
    if manifest.selection is None:
        return []
    if manifest.dataset.format.startswith("lerobot"):
        return [f"Give lerobot-train: --dataset.episodes={shlex.quote(manifest.selection)}"]
    return [f'In the robomimic config, set train.hdf5_filter_key to "{manifest.selection}".']


def _training(manifest: Manifest, path: Path, folder: Path, clonable: bool) -> list[Command]:
    own = own_trainer(manifest.dataset.format, path, folder)
    if not clonable:
        return [own or own_loop(path, folder)]
    cloning = typed(["train", "bc", as_argument(path), "--weights", as_argument(folder)])
    if own:
        return [own, Command("Or clone from the states alone, with no other trainer", cloning)]
    return [Command("Train a policy with the step weights", cloning)]
