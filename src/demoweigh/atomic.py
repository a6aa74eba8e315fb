"""Outputs that appear whole or not at all."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from demoweigh.errors import InputError

_SUFFIX = ".partial"


def refuse_overlap(out: Path, sources: Iterable[Path]) -> None:
    """Refuse an output that is an input, contains one, or lies inside one."""
    target = Path(os.path.realpath(out))  # pathlib raises for a loop of links
    for source in sources:
        real = Path(os.path.realpath(source))
        if target.is_relative_to(real) or real.is_relative_to(target):
            raise InputError(
                f"The output {out} overlaps the input {source}, and inputs are never changed. "
                "Choose another place with --out."
            )


def refuse_unwritable(out: Path) -> None:
    """Find out before long work, and not after it, that its output cannot be written."""
    with _scratch_beside(out):
        pass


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
    with _scratch_beside(out) as scratch:
        _refuse_occupied(out, allowed)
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


@contextmanager
def _scratch_beside(out: Path) -> Iterator[Path]:
    """A hidden folder on the same file system as `out`, so that a rename out of it is atomic.

    It is locked while in use. The system releases the locks of a killed process, so an unlocked one is dead.
    """
    prefix = f".{out.name.encode(errors='replace')[:200].decode(errors='ignore')}.demoweigh-"
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        for earlier in out.parent.glob(f"{glob.escape(prefix)}*{_SUFFIX}"):
            with _locking(earlier) as is_dead:
                if is_dead:
                    _discard(earlier, out)
        scratch = Path(tempfile.mkdtemp(_SUFFIX, prefix, out.parent))
        with _locking(scratch):
            try:
                yield scratch
            finally:
                _discard(scratch, out)
    except OSError as error:
        raise InputError(f"Could not write {out}: {error}. Nothing was changed.") from error


@contextmanager
def _locking(folder: Path) -> Iterator[bool]:
    """Yield whether the lock was had. Where folders cannot be locked, no draft is ever taken for dead."""
    with ExitStack() as stack:
        locked = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                locked = True
        yield locked


def _discard(scratch: Path, out: Path) -> None:
    """A job that was stopped between its two renames gives the earlier output back."""
    if (scratch / "old").is_dir() and (scratch / "new").is_dir() and not os.path.lexists(out):
        (scratch / "old").rename(out)
    shutil.rmtree(scratch, ignore_errors=True)
