"""HDF5 files to write. A full disk raises OSError, where the HDF5 library left to itself may crash."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


class _Patient(io.FileIO):
    """Keeps a failure to itself, so that HDF5 can close the file in good order."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return 0


@contextmanager
def writing(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Create a file, or add to the one that is there."""
    exists = path.exists()
    with _Patient(path, "r+" if exists else "w+") as raw:
        try:
            with h5py.File(raw, "r+" if exists else "w", **options) as file:
                yield file
        finally:
            if raw.failure:
                raise raw.failure
