"""A weight for every step, tied to the data that it was computed for."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from demoweigh.atomic import staged_file
from demoweigh.data.dataset import Dataset
from demoweigh.data.records import check_version, reading_back
from demoweigh.errors import InputError

FILE_NAME = "weights.parquet"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Weights:
    """`values` is [N] in source order; episode `ids[i]` owns `lengths[i]` of them."""

    ids: tuple[str, ...]
    lengths: np.ndarray
    values: np.ndarray
    fingerprint: str

    def __post_init__(self) -> None:
        if self.values.shape != (self.lengths.sum(),):
            raise InputError(f"{self.lengths.sum()} steps need one weight each, not {self.values.shape}.")
        if not np.isfinite(self.values).all() or (self.values < 0).any() or not self.values.any():
            raise InputError("Weights must be finite, not negative, and not all zero.")

    @classmethod
    def of(cls, dataset: Dataset, values: ArrayLike) -> "Weights":
        """Weights for `dataset` in proportion to `values`, scaled to mean 1."""
        raw = cls(dataset.ids, dataset.lengths, np.asarray(values, dtype=np.float64), dataset.fingerprint)
        return cls(raw.ids, raw.lengths, raw.values / raw.values.mean(), raw.fingerprint)

    @property
    def effective_sample_size(self) -> float:
        """The number of equally weighted steps that would carry as much information (Kish)."""
        return float(self.values.sum() ** 2 / np.square(self.values).sum())

    def by_episode(self) -> dict[str, np.ndarray]:
        return dict(zip(self.ids, np.split(self.values, np.cumsum(self.lengths)[:-1]), strict=True))

    def values_for(self, dataset: Dataset) -> np.ndarray:
        """The flat weights, after checking that they belong to `dataset`."""
        same_rows = self.ids == dataset.ids and np.array_equal(self.lengths, dataset.lengths)
        if self.fingerprint != dataset.fingerprint or not same_rows:
            raise InputError(
                f"These weights were computed for other data ({len(self.ids)} episodes, {len(self.values)} "
                f"steps) or other keys than {dataset.name} ({len(dataset)} episodes, {dataset.steps} "
                "steps). Run demoweigh audit on it again, with the same options."
            )
        return self.values

    def save(self, path: Path) -> None:
        episode = np.repeat(np.arange(len(self.ids)), self.lengths)
        starts = np.cumsum(self.lengths) - self.lengths
        table = pa.Table.from_arrays(
            [
                _texts(self.ids).take(_numbers(episode)),
                _numbers(np.arange(len(episode)) - starts[episode]),
                _numbers(self.values),
            ],
            names=["episode", "step", "weight"],
            metadata={"format_version": str(FORMAT_VERSION), "fingerprint": self.fingerprint},
        )
        with staged_file(path) as draft:
            pq.write_table(table, draft, write_page_checksum=True)

    @classmethod
    def load(cls, path: str | Path) -> "Weights":
        """Read a weights file, or the one in an audit or run folder."""
        file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        with reading_back(file, "weights file", "Give the folder that demoweigh audit wrote."):
            stored = pq.ParquetFile(
                pa.OSFile(os.fsencode(file)), pre_buffer=False, page_checksum_verification=True
            )
            metadata = {key.decode(): value for key, value in (stored.schema_arrow.metadata or {}).items()}
            check_version({"format_version": int(metadata["format_version"])}, FORMAT_VERSION)
            table = stored.read(use_threads=False)
            step = _values(table["step"])
            starts = np.flatnonzero(step == 0)
            if (step[step != 0] != np.append(-1, step[:-1])[step != 0] + 1).any():
                raise ValueError("its steps are out of order")
            return cls(
                tuple(table["episode"].take(_numbers(starts)).to_pylist()),
                np.diff(starts, append=len(table)),
                _values(table["weight"]).astype(np.float64),
                metadata["fingerprint"].decode(),
            )


def _numbers(values: np.ndarray) -> pa.Array:
    """From the buffer: `pa.array` spends half a second importing pandas, where that is installed."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def _values(column: pa.ChunkedArray) -> np.ndarray:
    return np.from_dlpack(column.combine_chunks())


def _texts(values: tuple[str, ...]) -> pa.Array:
    encoded = [value.encode() for value in values]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))
