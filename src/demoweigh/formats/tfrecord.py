"""TFRecord files of `tf.train.Example`, read without TensorFlow. Nothing is copied until it is decoded."""

import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from demoweigh.errors import InputError

_HEADER, _FOOTER = 12, 4  # a length and its checksum; the payload's checksum
_BYTES_LIST, _FLOAT_LIST = 1, 2
_FIXED_SIZES = {1: 8, 5: 4}  # by protobuf wire type


def mapped(path: Path) -> memoryview:
    with path.open("rb") as file:
        return memoryview(
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
        )


def records(path: Path, content: memoryview) -> Iterator[slice]:
    """Where each payload lies in the `content` of the file."""
    position = 0
    while position < len(content):
        start = position + _HEADER
        stop = start + int.from_bytes(content[position : position + 8], "little")
        if stop + _FOOTER > len(content):
            raise InputError(
                f"{path} is cut off in the record at byte {position:,}. Download or copy it again."
            )
        yield slice(start, stop)
        position = stop + _FOOTER


def features(example: memoryview) -> dict[str, memoryview]:
    """An example's features by name, still encoded."""
    entries = (dict(_fields(entry)) for _, table in _fields(example) for _, entry in _fields(table))
    return {str(entry[1], "utf-8"): entry.get(2, example[:0]) for entry in entries}


def decode(feature: memoryview) -> np.ndarray | list[memoryview]:
    """A feature's floats, integers or byte strings."""
    kind, values = next(_fields(feature), (_BYTES_LIST, feature))
    items = [item for _, item in _fields(values)]
    if kind == _BYTES_LIST:
        return items
    packed = b"".join(items)
    return np.frombuffer(packed, "<f4") if kind == _FLOAT_LIST else _integers(np.frombuffer(packed, np.uint8))


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and the bytes of each field of a protobuf message."""
    position = 0
    while position < len(message):
        tag, start = _varint(message, position)
        if tag & 7 == 2:
            size, start = _varint(message, start)
            position = start + size
        else:
            position = _varint(message, start)[1] if tag & 7 == 0 else start + _FIXED_SIZES[tag & 7]
        if position > len(message):
            raise ValueError("a field runs past the end of its record")
        yield tag >> 3, message[start:position]


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = message[position]
        position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, position
    raise ValueError("a number does not end")


def _integers(packed: np.ndarray) -> np.ndarray:
    """A run of varints: seven bits a byte, lowest first, with the top bit set on all but the last."""
    last = packed < 128
    if last.all():
        return packed.astype(np.int64)
    starts = np.flatnonzero(np.append(True, last[:-1]))
    places = np.arange(len(packed)) - np.repeat(starts, np.diff(starts, append=len(packed)))
    shifted = (packed & 127).astype(np.uint64) << (7 * places).astype(np.uint64)
    return np.add.reduceat(shifted, starts).view(np.int64)
