"""What a curation did, as text for the terminal."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from demoweigh.curation.manifest import FILE_NAME, Entry, Manifest

_MOST_LISTED = 8


def curation_text(manifest: Manifest, path: Path, folder: Path) -> str:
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
        _next_step(manifest, folder),
    ]
    return "\n".join(map(_shown, lines))


def _listed(title: str, entries: Sequence[Entry]) -> list[str]:
    if not entries:
        return []
    first, more = entries[:_MOST_LISTED], len(entries) - _MOST_LISTED
    width = max(len(entry.id) for entry in first)
    lines = [f"  {entry.id:<{width}}  {entry.reason}" for entry in first]
    return ["", f"{title} {len(entries):,}:", *lines, *([f"  and {more:,} more"] if more > 0 else [])]


def _next_step(manifest: Manifest, folder: Path) -> str:
    if manifest.selection is None:
        return f"Train with its step weights: --weights {shlex.quote(str(folder))}"
    if manifest.dataset.format.startswith("lerobot"):
        return f"Give lerobot-train: --dataset.episodes={shlex.quote(manifest.selection)}"
    return f'In the robomimic config, set train.hdf5_filter_key to "{manifest.selection}".'


def _shown(line: str) -> str:
    """Ids and names are users' text, and must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)
