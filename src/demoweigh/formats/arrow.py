"""Arrow tables as columns. Buffers are read directly, because PyArrow's own conversion imports pandas."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoweigh.errors import InputError
from demoweigh.formats.files import reading
from demoweigh.formats.footage import ImageStore
from demoweigh.formats.limits import refuse_crowd, refuse_overload, refuse_oversize


class Unread:
    """Stands for a column of encoded images, which stays on disk."""

    dtype = np.dtype(object)
    is_image = True

    def __init__(self, rows: int) -> None:
        self.shape = (rows,)


class Ragged:
    """Stands for a column whose rows differ in width, which is an error only if the column is used."""

    dtype = np.dtype(float)

    def __init__(self, path: Path, key: str, lists: pa.Array) -> None:
        self.path, self.key, self.shape = path, key, (len(lists), len(lists[0].as_py() or ()) or 1)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise InputError(
            f"In {self.path}, the rows of {self.key} differ in width. Every step needs the same number of "
            "values: repair the file, or choose other keys."
        )


def is_encoded(type: pa.DataType) -> bool:
    if pa.types.is_struct(type):
        return type.get_field_index("bytes") >= 0
    return pa.types.is_binary(type) or pa.types.is_large_binary(type)


def table_columns(path: Path, table: pa.Table) -> dict[str, Any]:
    """Each column as an array, with a struct's fields as parent/field. Missing numbers become NaN."""
    columns: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        whole = (
            column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks or [pa.nulls(0)])
        )
        for key, array in _leaves(name, whole):
            values = Unread(len(array)) if is_encoded(array.type) else to_numpy(array)
            columns[key] = Ragged(path, key, array) if values is None else values
    return columns


def read_parquet(path: Path, keys: Sequence[str] | None = None) -> dict[str, Any]:
    """The named columns of a file, or all of them. Encoded images are not read."""
    with reading(path), pa.OSFile(str(path)) as source:
        file = pq.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
        rows, schema = file.metadata.num_rows, file.schema_arrow
        refuse_oversize(path, "the table", (rows,))
        names = schema.names
        if keys is not None:
            roots = {*keys, *(key.split("/")[0] for key in keys)}
            names = [name for name in names if name in roots]
        images = {f.name: Unread(rows) for f in map(schema.field, names) if is_encoded(f.type)}
        names, is_long = [name for name in names if name not in images], rows > 50_000
        if is_long:
            refuse_overload(path, "the table", _declared_values(file.metadata, names))
        return table_columns(path, file.read(names, use_threads=is_long)) | images


def _declared_values(metadata: pq.FileMetaData, names: Sequence[str]) -> int:
    """Lists of any length may pack into a few bytes, so the number of rows does not bound a file."""
    roots = tuple(f"{name}." for name in names)
    leaves = [
        n for n in range(metadata.num_columns) if f"{metadata.schema.column(n).path}.".startswith(roots)
    ]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.column(leaf).num_values for group in groups for leaf in leaves)


def read_rows(path: Path, skip: str) -> list[dict[str, Any]]:
    """A small table of metadata, without the columns whose names start with `skip`."""
    with reading(path), pq.ParquetFile(path) as file:
        refuse_crowd(path, file.metadata.num_rows)
        return file.read([name for name in file.schema_arrow.names if not name.startswith(skip)]).to_pylist()


def read_ipc(path: Path) -> pa.Table:
    """An Arrow file in either framing, mapped rather than read."""
    with reading(path):
        source = pa.memory_map(str(path))
        framed = source.read(6) == b"ARROW1"
        source.seek(0)
        return (pa.ipc.open_file if framed else pa.ipc.open_stream)(source).read_all()


def to_numpy(array: pa.Array) -> np.ndarray | None:
    """Nested lists become axes. None if they differ in length."""
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        return to_numpy(array.storage)
    if isinstance(type, pa.FixedSizeListType | pa.ListType | pa.LargeListType):
        return _from_lists(array)
    if pa.types.is_boolean(type):
        values = _bits(array, 1)
    elif pa.types.is_integer(type) or pa.types.is_floating(type):
        kind = "f" if pa.types.is_floating(type) else "i" if pa.types.is_signed_integer(type) else "u"
        values = np.frombuffer(
            array.buffers()[1] or b"", f"{kind}{type.byte_width}", len(array) + array.offset
        )
        values = values[array.offset :]
    elif pa.types.is_decimal(type):
        return to_numpy(array.cast(pa.float64()))
    elif pa.types.is_timestamp(type) or pa.types.is_duration(type):
        ticks: Any = to_numpy(array.view(pa.int64()))
        return ticks / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[type.unit]
    else:
        texts = ["" if item is None else str(item) for item in array.to_pylist()]
        return np.array(texts, np.dtypes.StringDType())
    return np.where(_bits(array, 0), values, np.nan) if array.null_count else values


def _from_lists(array: pa.Array) -> np.ndarray | None:
    if isinstance(array.type, pa.FixedSizeListType):
        offsets: Any = (array.offset + np.arange(len(array) + 1)) * array.type.list_size
    else:
        offsets = to_numpy(array.offsets) if len(array) else np.zeros(1, int)
    present = _bits(array, 0) if array.null_count else slice(None)
    widths = np.diff(offsets)[present]
    width = int(widths[0]) if len(widths) else 0
    values = to_numpy(array.values.slice(offsets[0], offsets[-1] - offsets[0]))
    if values is None or (widths != width).any():
        return None
    if not array.null_count:
        return values.reshape(len(array), width, *values.shape[1:])
    if values.dtype.kind not in "biuf":
        return None
    filled = np.full((len(array), width, *values.shape[1:]), np.nan)
    filled[present] = values[(offsets[:-1] - offsets[0])[present, None] + np.arange(width)]
    return filled


def _bits(array: pa.Array, buffer: int) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer] or b"", np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].astype(bool)


def _leaves(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    if pa.types.is_struct(array.type) and not is_encoded(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _leaves(f"{name}/{field.name}", child)
    else:
        yield name, array


def parquet_images(source: Path, files: Sequence[Path], ends: np.ndarray) -> ImageStore:
    """The image columns of `files`, whose cumulative row counts are `ends`."""
    return ImageStore(source, partial(_open_images, files, ends))


def _open_images(files: Sequence[Path], ends: np.ndarray, source: Path, key: str) -> nullcontext[Any]:
    return nullcontext(_ParquetImages(files, ends, key))


class _ParquetImages:
    """One image column across files, by row of their concatenation. A row group is read at a time."""

    def __init__(self, files: Sequence[Path], ends: np.ndarray, key: str) -> None:
        self.files, self.ends, self.key = files, ends, key
        self.shape = (int(ends[-1]),)
        self._held = range(0)

    def __getitem__(self, row: int) -> Any:
        if row not in self._held:
            self._hold(row)
        image = self._images[row - self._held.start].as_py()
        image = image["bytes"] if isinstance(image, dict) else image
        return image if isinstance(image, bytes) else np.array(image)

    def _hold(self, row: int) -> None:
        number = int(np.searchsorted(self.ends, row, side="right"))
        start = int(self.ends[number - 1]) if number else 0
        with pq.ParquetFile(self.files[number]) as file:
            for group in range(file.num_row_groups):
                self._held = range(start, start := start + file.metadata.row_group(group).num_rows)
                if row in self._held:
                    self._images = file.read_row_group(group, [self.key]).column(0)
                    return
