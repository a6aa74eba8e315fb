"""HDF5 files can stand for other files. Only those in or below a file's own folder belong to its set."""

import os
from pathlib import Path
from typing import Any

import h5py

from demoweigh.errors import InputError


def check_links(file: h5py.File, *, arrays: bool = False, seen: set[Path] | None = None) -> None:
    """Refuse a link that leads out of the set. With `arrays`, every array's storage is checked too."""
    seen = set() if seen is None else seen
    found: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, link: found.append((name, link.type)), info=True)
    for name, kind in found:
        if kind == h5py.h5l.TYPE_EXTERNAL:
            _follow(file, os.fsdecode(name), *map(os.fsdecode, file.id.links.get_val(name)), seen=seen)
        elif arrays and kind == h5py.h5l.TYPE_HARD:
            member = h5py.h5o.open(file.id, name)
            if isinstance(member, h5py.h5d.DatasetID):
                check_storage(member, seen)


def check_storage(id: Any, seen: set[Path] | None = None) -> None:
    """Refuse an array of raw bytes from another file, and a virtual one whose sources are not in the set."""
    if id.get_offset() is not None:
        return
    array = h5py.Dataset(id)
    if array.external:
        raise InputError(
            f"In {array.file.filename}, {array.name} is kept in another file, {array.external[0][0]}, which "
            "is not read. Store its values in the HDF5 file."
        )
    for source in array.virtual_sources() if array.is_virtual else ():
        target = Path(array.file.filename).name if source.file_name == "." else source.file_name
        _follow(array.file, array.name, target, source.dset_name, seen=set() if seen is None else seen)


def _follow(file: h5py.File, name: str, target: str, member: str, *, seen: set[Path]) -> None:
    folder = Path(os.path.normpath(Path(file.filename).absolute())).parent
    path = Path(os.path.normpath(folder / target))
    if Path(target).is_absolute() and not path.exists():  # HDF5 then looks beside the file
        path = folder / path.name
    where = f"In {file.filename}, {name} stands for {member} in {target}"
    if not path.is_relative_to(folder) or ".." in Path(target).parts:
        raise InputError(f"{where}, outside the set's folder. Copy those values into the file.")
    if not path.is_file():
        raise InputError(f"{where}, which is not there. Copy the whole set.")
    with h5py.File(path, "r") as other:
        if path not in seen:
            seen.add(path)
            check_links(other, arrays=True, seen=seen)
        if member not in other:
            raise InputError(f"{where}, which does not hold it. Copy the whole set.")
