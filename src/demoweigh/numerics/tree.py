"""A sixteen-way tree of bounding boxes over points, laid out for vector instructions.

The points are rotated onto their principal axes, so that the first few coordinates hold most of any
distance, rounded to float32, and put in k-d order. Sixteen in a row make a leaf, sixteen leaves a
node, and so on up.
"""

import math
from typing import NamedTuple

import numpy as np

from demoweigh.numerics import lanes
from demoweigh.numerics.compiled import cores, inlined, kernel, on_all_cores, read_only, spans
from demoweigh.numerics.lanes import LANES, whole_vectors

# Coordinates are clipped here, so that float32 can square them. Clipping never lengthens a distance.
LARGEST_COORDINATE = 1e15
BOX_AXES = 16
AXIS_SAMPLE = 1024
MOST_AXES_TO_ROTATE = 256
SPLIT_SAMPLE = 32


class Tree(NamedTuple):
    """Nodes are numbered from the leaves up, in families of sixteen siblings. The root family is last."""

    points: np.ndarray  # float64 [N, d], as given
    order: np.ndarray  # [16 × leaves]: the row of `points` in each lane of each leaf
    leaves: np.ndarray  # float32 [leaves, d, 16]; NaN in the spare lanes of the last
    boxes: np.ndarray  # float32 [nodes, 2, d padded]: the low and the high corner
    family_boxes: np.ndarray  # float32 [families, box axes, 2, 16]: the same, a sibling to a lane
    children: np.ndarray  # [nodes]: the family below a node, or −1


def build_tree(points: np.ndarray) -> Tree:
    """`points` is finite [N, d], with at least one row."""
    count, dims = points.shape
    points = read_only(points)
    rotated = _rotated(points)
    order = _kd_order(rotated)
    leaves = aligned((-(-count // LANES), dims, LANES), np.float32)
    boxes = _empty_boxes(len(leaves), rotated.shape[1])
    on_all_cores(lambda span: _fill_leaves(rotated, order, leaves, boxes, *span), spans(len(leaves), 1024))
    boxes, children = _with_ancestors(boxes)
    by_family = boxes[:, :, : min(dims, BOX_AXES)].reshape(len(boxes) // LANES, LANES, 2, -1)
    order = np.pad(order, (0, -count % LANES))
    return Tree(points, order, leaves, boxes, by_family.transpose(0, 3, 2, 1).copy(), children)


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _rotated(points: np.ndarray) -> np.ndarray:
    """Float32 [N, d padded with zeros]: the centred points on their principal axes, widest first."""
    count, dims = points.shape
    sample = points[:: -(-count // AXIS_SAMPLE)]
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    sample = _centred(sample, centre)
    rotated = aligned((count, whole_vectors(dims)), np.float32)
    if dims > MOST_AXES_TO_ROTATE:
        widest = np.argsort(-sample.var(axis=0))
        rotated[:, :dims] = _centred(points, centre)[:, widest]
        rotated[:, dims:] = 0.0
        return rotated
    axes = aligned((dims, rotated.shape[1]), np.float64)
    axes[:, :dims] = np.linalg.svd(np.einsum("ni,nj->ij", sample, sample))[
        0
    ]  # eigh would set BLAS threads spinning
    axes[:, dims:] = 0.0
    on_all_cores(
        lambda span: _rotate(points, centre, axes, np.empty(dims), rotated, *span), spans(count, 16384)
    )
    return rotated


def _centred(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (points - centre).clip(-LARGEST_COORDINATE, LARGEST_COORDINATE)


@kernel
def _rotate(
    points: np.ndarray,
    centre: np.ndarray,
    axes: np.ndarray,
    centred: np.ndarray,
    rotated: np.ndarray,
    start: int,
    stop: int,
) -> None:
    dims, width = axes.shape
    for row in range(start, stop):
        for axis in range(dims):
            value = points[row, axis] - centre[axis]
            value = value if value < LARGEST_COORDINATE else LARGEST_COORDINATE
            centred[axis] = value if value > -LARGEST_COORDINATE else -LARGEST_COORDINATE
        for column in range(0, width, LANES):
            total = lanes.zeros(axes)
            for axis in range(dims):
                term = lanes.multiply(lanes.repeat(centred, axis), lanes.load(axes, axis * width + column))
                total = lanes.add(total, term)
            lanes.store(rotated, row * width + column, total)


def _kd_order(rotated: np.ndarray) -> np.ndarray:
    """Rows in an order where each aligned run of 16 × 2ᵏ is a cell of a k-d tree."""
    count = len(rotated)
    entries, bits = np.arange(count), rotated.view(np.int32)
    whole = LANES << ((count - 1) // LANES).bit_length()
    share = min(whole, max(4096, whole >> (2 * cores() - 1).bit_length()))

    def split(start: int, widest: int, narrowest: int) -> None:
        _split_cells(
            rotated, bits, entries[start : start + widest], np.empty(LANES, np.float32), widest, narrowest
        )

    split(0, whole, share)
    on_all_cores(lambda start: split(start, share, LANES), range(0, count, share))
    return entries & 0xFFFFFFFF


@kernel
def _split_cells(
    rotated: np.ndarray, bits: np.ndarray, entries: np.ndarray, spread: np.ndarray, size: int, narrowest: int
) -> None:
    """Halve cells of `size` along their widest axis until they are `narrowest` long.

    An entry is a row number, with its sort key in the upper half. No two are equal, so identical
    points cannot slow the selection down.
    """
    while size > narrowest:
        for start in range(0, len(entries) - size // 2, size):
            stop = start + size if start + size < len(entries) else len(entries)
            axis = _widest_axis(rotated, entries, spread, start, stop)
            for place in range(start, stop):
                row = entries[place] & 0xFFFFFFFF
                key = np.int64(bits[row, axis])
                entries[place] = (key ^ ((key >> 31) & 0x7FFFFFFF)) << 32 | row  # ordered as the floats are
            _select(entries, start, stop, start + size // 2)
        size //= 2


@inlined
def _widest_axis(rotated: np.ndarray, entries: np.ndarray, spread: np.ndarray, start: int, stop: int) -> int:
    """Which of the first sixteen axes varies most in a cell, judged by a few pairs of its points."""
    width, half = rotated.shape[1], (stop - start) // 2
    total = lanes.zeros(rotated)
    for place in range(start, start + half, 1 + half // SPLIT_SAMPLE):
        first, second = entries[place] & 0xFFFFFFFF, entries[place + half] & 0xFFFFFFFF
        step = lanes.subtract(lanes.load(rotated, first * width), lanes.load(rotated, second * width))
        total = lanes.add(total, lanes.multiply(step, step))
    lanes.store(spread, 0, total)
    widest = 0
    for axis in range(1, LANES):
        widest = axis if spread[axis] > spread[widest] else widest
    return widest


@inlined
def _select(entries: np.ndarray, start: int, stop: int, middle: int) -> None:
    """Quickselect, with no branch in its inner loop: the entries before `middle` become the smallest."""
    draw = stop
    while start < middle < stop:
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        chosen = start + (draw * (stop - start) >> 31)
        pivot = entries[chosen]
        entries[chosen] = entries[stop - 1]
        boundary = np.uint64(start)
        for place in range(np.uint64(start), np.uint64(stop - 1)):
            entry = entries[place]
            entries[place] = entries[boundary]
            entries[boundary] = entry
            boundary += np.uint64(entry < pivot)
        entries[stop - 1] = entries[boundary]
        entries[boundary] = pivot
        settled = int(np.int64(boundary))
        start, stop = (settled + 1, stop) if settled < middle else (start, settled)


@kernel
def _fill_leaves(
    rotated: np.ndarray, order: np.ndarray, leaves: np.ndarray, boxes: np.ndarray, start: int, stop: int
) -> None:
    width = rotated.shape[1]
    for place in range(start * LANES, stop * LANES):
        leaf, lane = place // LANES, place % LANES
        if place >= len(order):
            for axis in range(leaves.shape[1]):
                leaves[leaf, axis, lane] = np.nan
            continue
        row = order[place]
        for column in range(0, width, LANES):
            point, low = lanes.load(rotated, row * width + column), 2 * leaf * width + column
            lanes.store(boxes, low, lanes.smaller(lanes.load(boxes, low), point))
            lanes.store(boxes, low + width, lanes.larger(lanes.load(boxes, low + width), point))
        for axis in range(leaves.shape[1]):
            leaves[leaf, axis, lane] = rotated[row, axis]


def _empty_boxes(count: int, width: int) -> np.ndarray:
    """Whole families of boxes that are infinitely far from everything."""
    boxes = aligned((whole_vectors(count), 2, width), np.float32)
    boxes[:, 0], boxes[:, 1] = np.inf, -np.inf
    return boxes


def _with_ancestors(leaf_boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, children, first_family = [leaf_boxes], [np.full(len(leaf_boxes), -1)], 0
    while len(levels[-1]) > LANES:
        families = levels[-1].reshape(-1, LANES, *leaf_boxes.shape[1:])
        parents = _empty_boxes(len(families), leaf_boxes.shape[2])
        parents[: len(families), 0] = families[:, :, 0].min(axis=1)
        parents[: len(families), 1] = families[:, :, 1].max(axis=1)
        below = first_family + np.arange(len(families))
        levels.append(parents)
        children.append(np.pad(below, (0, len(parents) - len(below)), constant_values=-1))
        first_family += len(families)
    return np.concatenate(levels), np.concatenate(children)
