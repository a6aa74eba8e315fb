"""Counting the points within a radius and summing their values, without ever listing the pairs.

Sixteen queries walk the tree together. Float32 settles every pair that is clearly inside or outside
the radius; the few within its rounding error are measured again in float64 on the original points.
"""

import math
from typing import NamedTuple

import numpy as np

from demoweigh.numerics import lanes
from demoweigh.numerics.compiled import inlined, kernel, on_all_cores, read_only, spans
from demoweigh.numerics.lanes import ALL_LANES, LANES, lowest_lane, whole_vectors
from demoweigh.numerics.tree import LARGEST_COORDINATE, Tree, aligned

ROUNDING = float(np.finfo(np.float32).eps)
SURE_DISTANCE = LARGEST_COORDINATE / 100  # twice this from the centre, no point has been clipped
LONG_SEARCH = 300_000  # points, past which a search shows its progress


class Search(NamedTuple):
    radius: float
    scale: float  # a power of two that brings the radius near 1, so that its square is in range
    values: np.ndarray  # float64 [N, width]
    tail: np.ndarray  # the last sixteen of the flat values and then zeros, to load without overrunning
    groups: np.ndarray  # int32, in tree order; empty when every neighbour counts
    sizes: np.ndarray  # [nodes]: the points in a node that is small enough to be taken whole, else 0
    totals: np.ndarray  # [nodes, width padded]: the sum of their values
    group_spans: np.ndarray  # int32 [nodes, 2]: the lowest and highest of their groups


class Batch(NamedTuple):
    """The working memory of sixteen queries, one to a lane."""

    places: np.ndarray  # [16], in tree order
    points: np.ndarray  # float32 [d, 16]
    box: np.ndarray  # float32 [d, 2]: around all of them
    limits: np.ndarray  # float32 [3, 16]: squared distances surely inside, maybe inside, and the largest
    squares: np.ndarray  # float32 [16, 16]: squared distances to the points of one leaf
    counts: np.ndarray  # [16]
    sums: np.ndarray  # [16, width padded]
    stack: np.ndarray  # families still to visit, each with the lanes that reach it


def residuals_within(
    tree: Tree,
    values: np.ndarray,
    radius: float,
    rows: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the distinct `rows` (default all): its neighbour count, and its value less their mean.

    `values` is finite [N, width]. With `groups` [N], only points of other groups
    are neighbours, and a row that has none gets NaN.
    """
    count = len(tree.points)
    if rows is None:
        places, slots = np.arange(count), tree.order[:count]
    else:
        place_of_row = np.empty(count, np.int64)
        place_of_row[tree.order[:count]] = np.arange(count)
        slots = np.argsort(place_of_row[rows])
        places = place_of_row[rows[slots]]
    search = _prepare(tree, values, radius, groups)
    counts, residuals = np.empty(len(places), np.int64), np.empty((len(places), values.shape[1]))

    def work(span: tuple[int, int]) -> None:
        batch = _new_batch(tree.points.shape[1], search.totals.shape[1])
        _answer(tree, search, batch, places, slots, counts, residuals, *span)

    long = count > LONG_SEARCH and len(places) > LONG_SEARCH // 100
    on_all_cores(work, spans(-(-len(places) // LANES), 64), "Finding neighbours" if long else "")
    return counts, residuals


def _prepare(tree: Tree, values: np.ndarray, radius: float, groups: np.ndarray | None) -> Search:
    tail = np.zeros(2 * LANES)
    tail[max(LANES - values.size, 0) : LANES] = values.reshape(-1)[-LANES:]
    nodes, dims = len(tree.boxes), tree.points.shape[1]
    sizes, totals = np.zeros(nodes, np.int64), np.zeros((nodes, whole_vectors(values.shape[1])))
    in_order = np.empty(0, np.int32) if groups is None else groups.astype(np.int32)[tree.order]
    group_spans = np.tile(np.array([np.iinfo(np.int32).max, -1], np.int32), (nodes, 1))
    scale = 2.0 ** -int(np.clip(np.frexp(radius)[1], -1000, 1000))
    search = Search(float(radius), scale, read_only(values), tail, in_order, sizes, totals, group_spans)
    sides = tree.boxes[:, 1, :dims] - tree.boxes[:, 0, :dims]
    small = np.einsum("nd,nd->n", sides, sides) < min(1.5 * radius, SURE_DISTANCE) ** 2
    _total_nodes(tree, search, np.flatnonzero(small))
    return search


def _new_batch(dims: int, width: int) -> Batch:
    return Batch(
        places=np.empty(LANES, np.int64),
        points=aligned((dims, LANES), np.float32),
        box=np.empty((dims, 2), np.float32),
        limits=aligned((3, LANES), np.float32),
        squares=aligned((LANES, LANES), np.float32),
        counts=np.empty(LANES, np.int64),
        sums=aligned((LANES, width), np.float64),
        stack=np.empty(LANES * LANES, np.int64),
    )


@kernel
def _total_nodes(tree: Tree, search: Search, nodes: np.ndarray) -> None:
    """Fill in the sizes and totals of ascending `nodes`, which include all their own descendants."""
    for node in nodes:
        family = tree.children[node]
        if family < 0:
            spare = (node + 1) * LANES - len(tree.points)
            filled = ALL_LANES >> spare if spare > 0 else ALL_LANES
            search.sizes[node] = _add_values(tree, search, node, filled, search.totals, node)
            for group in search.groups[node * LANES : (node + 1) * LANES]:
                _widen(search.group_spans, node, group, group)
            continue
        for child in range(family * LANES, (family + 1) * LANES):
            search.sizes[node] += _add_total(search, child, search.totals, node)
            _widen(search.group_spans, node, search.group_spans[child, 0], search.group_spans[child, 1])


@inlined
def _widen(spans: np.ndarray, node: int, low: int, high: int) -> None:
    spans[node, 0] = low if low < spans[node, 0] else spans[node, 0]
    spans[node, 1] = high if high > spans[node, 1] else spans[node, 1]


@kernel
def _answer(
    tree: Tree,
    search: Search,
    batch: Batch,
    places: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    residuals: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Answer the batches from `start` to `stop`. The query at places[i] writes to row slots[i]."""
    for first in range(start * LANES, stop * LANES, LANES):
        used = LANES if first + LANES < len(places) else len(places) - first
        for lane in range(LANES):
            batch.places[lane] = places[first + lane % used]
            batch.counts[lane] = 0
        for offset in range(0, batch.sums.size, LANES):
            lanes.store(batch.sums, offset, lanes.zeros(batch.sums))
        _gather_queries(tree, batch)
        _set_limits(search, batch)
        _walk(tree, search, batch, (1 << used) - 1)
        for lane in range(used):
            slot, row = slots[first + lane], tree.order[batch.places[lane]]
            counts[slot] = batch.counts[lane]
            _subtract_mean(search.values[row], batch.sums[lane], counts[slot], residuals[slot])


@inlined
def _subtract_mean(values: np.ndarray, sums: np.ndarray, count: int, out: np.ndarray) -> None:
    for column in range(len(out)):
        out[column] = values[column] - sums[column] / count


@inlined
def _gather_queries(tree: Tree, batch: Batch) -> None:
    dims, leaf = len(batch.points), batch.places[0] // LANES
    if batch.places[0] == leaf * LANES and batch.places[LANES - 1] == leaf * LANES + LANES - 1:
        for axis in range(dims):
            lanes.store(batch.points, axis * LANES, lanes.load(tree.leaves, (leaf * dims + axis) * LANES))
            batch.box[axis, 0], batch.box[axis, 1] = tree.boxes[leaf, 0, axis], tree.boxes[leaf, 1, axis]
        return
    for axis in range(dims):
        low, high = np.float32(np.inf), np.float32(-np.inf)
        for lane in range(LANES):
            value = tree.leaves[batch.places[lane] >> 4, axis, batch.places[lane] & 15]
            batch.points[axis, lane] = value
            low, high = value if value < low else low, value if value > high else high
        batch.box[axis, 0], batch.box[axis, 1] = low, high


@inlined
def _set_limits(search: Search, batch: Batch) -> None:
    dims, norms = len(batch.points), lanes.zeros(batch.points)
    for axis in range(dims):
        norms = _plus_square(norms, lanes.load(batch.points, axis * LANES))
    lanes.store(batch.squares, 0, norms)
    batch.limits[2, 0] = 0.0
    inner = search.radius if search.radius < SURE_DISTANCE else SURE_DISTANCE
    outer = search.radius if search.radius < 1e3 * LARGEST_COORDINATE else 1e3 * LARGEST_COORDINATE
    for lane in range(LANES):
        # Twice the worst case of rounding both points and summing the squares; 1e-18 is for underflow.
        norm = math.sqrt(batch.squares[0, lane])
        sure = inner - ROUNDING * (2.0 * norm + (dims + 8) * inner) - 1e-18
        maybe = outer + ROUNDING * (2.0 * norm + (dims + 8) * outer) + 1e-18
        batch.limits[0, lane] = sure * sure if sure > 0 and norm < SURE_DISTANCE else -1.0
        batch.limits[1, lane] = maybe * maybe
        if batch.limits[1, lane] > batch.limits[2, 0]:
            batch.limits[2, 0] = batch.limits[1, lane]


@inlined
def _walk(tree: Tree, search: Search, batch: Batch, live: int) -> None:
    batch.stack[0] = (len(tree.family_boxes) - 1) << LANES | live
    depth = 1
    while depth:
        depth -= 1
        family, live = batch.stack[depth] >> LANES, batch.stack[depth] & ALL_LANES
        siblings = _siblings_in_reach(tree, batch, family)
        while siblings:
            node = family * LANES + lowest_lane(siblings)
            siblings &= siblings - 1
            near = live & _queries_in_reach(tree, batch, node)
            if search.sizes[node] and near:
                near = _take_whole(tree, search, batch, node, near)
            if not near:
                continue
            if tree.children[node] < 0:
                _scan_leaf(tree, search, batch, node, near)
            else:
                batch.stack[depth] = tree.children[node] << LANES | near
                depth += 1


@inlined
def _siblings_in_reach(tree: Tree, batch: Batch, family: int) -> int:
    """The members of a family whose boxes come within the radius of the batch's box."""
    axes = tree.family_boxes.shape[1]
    zero = total = lanes.zeros(batch.box)
    for axis in range(axes):
        low = 2 * LANES * (family * axes + axis)
        above = lanes.subtract(lanes.load(tree.family_boxes, low), lanes.repeat(batch.box, 2 * axis + 1))
        below = lanes.subtract(lanes.repeat(batch.box, 2 * axis), lanes.load(tree.family_boxes, low + LANES))
        total = _plus_square(total, lanes.larger(lanes.larger(above, below), zero))
    return lanes.at_most(total, lanes.repeat(batch.limits, 2 * LANES))


@inlined
def _queries_in_reach(tree: Tree, batch: Batch, node: int) -> int:
    """The queries that come within the radius of a node's box."""
    width = tree.boxes.shape[2]
    total = lanes.zeros(batch.points)
    for axis in range(tree.family_boxes.shape[1]):
        point, low = lanes.load(batch.points, axis * LANES), 2 * node * width + axis
        nearest = lanes.smaller(
            lanes.larger(point, lanes.repeat(tree.boxes, low)), lanes.repeat(tree.boxes, low + width)
        )
        total = _plus_square(total, lanes.subtract(point, nearest))
    return lanes.at_most(total, lanes.load(batch.limits, LANES))


@inlined
def _take_whole(tree: Tree, search: Search, batch: Batch, node: int, near: int) -> int:
    """Give a node's total to the `near` queries that reach its farthest corner. Returns the others."""
    width = tree.boxes.shape[2]
    total = lanes.zeros(batch.points)
    for axis in range(len(batch.points)):
        point, low = lanes.load(batch.points, axis * LANES), 2 * node * width + axis
        from_low = lanes.subtract(point, lanes.repeat(tree.boxes, low))
        to_high = lanes.subtract(lanes.repeat(tree.boxes, low + width), point)
        total = _plus_square(total, lanes.larger(from_low, to_high))
    whole = near & lanes.at_most(total, lanes.load(batch.limits, 0))
    while whole:
        lane = lowest_lane(whole)
        whole &= whole - 1
        group = search.groups[batch.places[lane]] if len(search.groups) else -1
        if not search.group_spans[node, 0] <= group <= search.group_spans[node, 1]:
            batch.counts[lane] += _add_total(search, node, batch.sums, lane)
            near ^= 1 << lane
    return near


@inlined
def _scan_leaf(tree: Tree, search: Search, batch: Batch, leaf: int, near: int) -> None:
    """Measure the `near` queries against a leaf, two at a time, and only then branch on what was hit."""
    dims, reached = len(batch.points), 0
    while near:
        first = lowest_lane(near)
        near &= near - 1
        second = lowest_lane(near) if near else first
        near &= near - 1
        first_total = second_total = lanes.zeros(batch.points)
        for axis in range(dims):
            points = lanes.load(tree.leaves, (leaf * dims + axis) * LANES)
            first_total = _plus_square(
                first_total, lanes.subtract(points, lanes.repeat(batch.points, axis * LANES + first))
            )
            second_total = _plus_square(
                second_total, lanes.subtract(points, lanes.repeat(batch.points, axis * LANES + second))
            )
        reached |= _record(batch, first, first_total) | _record(batch, second, second_total)
    while reached:
        lane = lowest_lane(reached)
        reached &= reached - 1
        hits = _neighbours(tree, search, batch, leaf, lane)
        batch.counts[lane] += _add_values(tree, search, leaf, hits, batch.sums, lane)


@inlined
def _record(batch: Batch, lane: int, squares: lanes.Lanes) -> int:
    """Keep a query's squared distances. Returns its bit if any may be inside the radius."""
    lanes.store(batch.squares, lane * LANES, squares)
    return int(lanes.at_most(squares, lanes.repeat(batch.limits, LANES + lane)) != 0) << lane


@inlined
def _neighbours(tree: Tree, search: Search, batch: Batch, leaf: int, lane: int) -> int:
    """Exactly which points of the leaf just measured are neighbours of a query."""
    squares, place = lanes.load(batch.squares, lane * LANES), batch.places[lane]
    hits = lanes.at_most(squares, lanes.repeat(batch.limits, LANES + lane))
    if len(search.groups):
        hits &= lanes.differs(lanes.load(search.groups, leaf * LANES), lanes.repeat(search.groups, place))
    unsure = hits & ~lanes.at_most(squares, lanes.repeat(batch.limits, lane))
    while unsure:
        other = lowest_lane(unsure)
        unsure &= unsure - 1
        square, limit = 0.0, search.radius * search.scale
        for axis in range(len(batch.points)):
            step = tree.points[tree.order[place], axis] - tree.points[tree.order[leaf * LANES + other], axis]
            square += (step * search.scale) * (step * search.scale)
        if square > limit * limit:
            hits ^= 1 << other
    return hits


@inlined
def _add_values(tree: Tree, search: Search, leaf: int, hits: int, sums: np.ndarray, row: int) -> int:
    """Add the values of a leaf's `hits` to sums[row], and count them. Spare columns collect rubbish."""
    width, last = search.values.shape[1], search.values.size - LANES
    for column in range(0, width, LANES):
        total, left = lanes.load(sums, row * sums.shape[1] + column), hits
        while left:
            offset = tree.order[np.uint64(leaf * LANES + lowest_lane(left))] * width + column
            left &= left - 1
            if offset <= last:
                total = lanes.add(total, lanes.load(search.values, offset))
            else:
                total = lanes.add(total, lanes.load(search.tail, offset - last))
        lanes.store(sums, row * sums.shape[1] + column, total)
    return lanes.lane_count(hits)


@inlined
def _add_total(search: Search, node: int, sums: np.ndarray, row: int) -> int:
    """Add a node's total to sums[row], and return its size."""
    width = sums.shape[1]
    for column in range(0, width, LANES):
        total = lanes.load(search.totals, node * width + column)
        lanes.store(sums, row * width + column, lanes.add(lanes.load(sums, row * width + column), total))
    return search.sizes[node]


@inlined
def _plus_square(total: lanes.Lanes, step: lanes.Lanes) -> lanes.Lanes:
    return lanes.add(total, lanes.multiply(step, step))
