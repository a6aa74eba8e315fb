"""Outputs that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from demoweigh.errors import InputError


def refuse_overlap(out: Path, sources: Iterable[Path]) -> None:
    """Refuse an output that is an input, contains one, or lies inside one."""
    target = out.resolve()
    for source in sources:
        if target.is_relative_to(source.resolve()) or source.resolve().is_relative_to(target):
            raise InputError(
                f"The output {out} overlaps the input {source}, and inputs are never changed. "
                "Choose another place with --out."
            )


@contextmanager
def _scratch_beside(out: Path) -> Iterator[Path]:
    """A hidden folder on the same file system as `out`, so that a rename out of it is atomic."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=f".{out.name[:80]}.", suffix=".partial", dir=out.parent
        ) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise InputError(f"Could not write {out}: {error}. Nothing was changed.") from error


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """Yield a path to write. On success the file takes the place of `out`."""
    with _scratch_beside(out) as scratch:
        draft = scratch / out.name
        yield draft
        draft.replace(out)


@contextmanager
def staged_directory(out: Path, *, replaceable: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder to fill. On success it is renamed to `out`.

    An existing `out` is refused, unless it is a folder that holds nothing but `replaceable` names: an
    earlier output of the same job.
    """
    out = Path(os.path.normpath(out.absolute()))
    allowed = set(replaceable)
    _refuse_occupied(out, allowed)
    with _scratch_beside(out) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        _refuse_occupied(out, allowed)
        if out.exists():
            out.rename(scratch / "old")
        draft.rename(out)


def _refuse_occupied(out: Path, allowed: set[str]) -> None:
    if not os.path.lexists(out):
        return
    if not allowed or out.is_symlink() or not out.is_dir():
        raise InputError(f"{out} already exists. Choose a new path with --out.")
    if foreign := sorted(entry.name for entry in out.iterdir() if entry.name not in allowed):
        raise InputError(
            f"{out} already holds other files, such as {foreign[0]}. Choose a new path with --out."
        )
