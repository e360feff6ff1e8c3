"""A kd-tree laid out for vector registers.

Rows are sorted into *slots*. A *packet* is one register's worth of slots, which lie close together
and so can walk the tree together. A leaf is four packets. The tree is a heap: node 1 is the root,
and node v has the children 2v and 2v + 1. Every leaf but the last is full.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from partita.blocks.copying import frozen_rows
from partita.blocks.kernel import Array, strict_kernel
from partita.blocks.lanes import (
    VECTOR_BYTES,
    fma,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    splat,
)
from partita.blocks.pool import run
from partita.measures.tiles import aligned_zeros

LANES = VECTOR_BYTES // 8
LEAF = 4 * LANES
#: Room for the nodes that a walk has yet to visit.
STACK = 64
_ROWS_PER_TASK = 1 << 14
_SAMPLE = 32
# Squares of differences neither overflow nor vanish while the largest cell is in this range.
_LEAST_EXPONENT, _MOST_EXPONENT = -100, 480

inlined = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, fastmath=False)


class KDTree(NamedTuple):
    #: [packet, column, lane]. Slots past the last row hold NaN, which is near nothing.
    packets: Array
    #: The row in each slot, as a float so that registers can compare it, and each node's least.
    rows: Array
    first_rows: Array
    #: [node, low or high, column]: the box around each node's rows.
    boxes: Array
    #: The column that each node is split on.
    axes: Array
    #: The row in each slot that has one.
    order: Array
    #: Coordinates and lengths in the tree are the true ones times 2 to this power.
    exponent: int


def kdtree(points: Array, exponent: int | None = None) -> KDTree:
    """Indexes the rows of a table, for `knn` and `mst` to share."""
    points = frozen_rows(points, np.float64)
    exponent = safe_exponent(points) if exponent is None else exponent
    points = frozen_rows(rescaled(points, exponent), np.float64)
    (n, d), leaves = points.shape, -(-len(points) // LEAF)
    first_leaf = 1 << (leaves - 1).bit_length()
    order, keys = np.arange(n, dtype=np.uint32), np.empty(n)
    packets, axes = aligned_zeros(leaves * LEAF // LANES, d, LANES), np.zeros(first_leaf, np.uint32)
    packets[n // LANES :] = np.nan

    def split(node: int) -> None:
        least = LANES if size <= _ROWS_PER_TASK else size
        _split(points, order, keys, packets, axes, node, size, least, np.empty((2, d)))

    # One level at a time, until whole subtrees are small enough to be tasks.
    level, size = 1, first_leaf * LEAF
    while True:
        run(split, range(level, level + -(-n // size)))
        if size <= _ROWS_PER_TASK:
            break
        level, size = 2 * level, size // 2
    rows, boxes = in_slots(order, np.nan), np.empty((2 * first_leaf, 2, d))
    _enclose(packets, boxes)
    return KDTree(packets, rows, extremes(rows)[:, 0].copy(), boxes, axes, order, exponent)


def safe_exponent(*tables: Array) -> int:
    """The power of two to scale by, which changes no digit, before differences are squared."""
    ends = [float(end) for table in tables if table.size for end in (table.min(), table.max())]
    if not all(map(math.isfinite, ends)):
        raise ValueError("rows with missing or infinite cells have no nearest neighbours")
    exponent = math.frexp(max(map(abs, ends), default=0))[1]
    return 0 if _LEAST_EXPONENT <= exponent <= _MOST_EXPONENT else _MOST_EXPONENT - exponent


def rescaled(values: Array, exponent: int) -> Array:
    return np.ldexp(values, exponent) if exponent else values


def in_slots(values: Array, padding: float) -> Array:
    """Values that are in the tree's order, as floats, padded to whole leaves."""
    padded = np.empty(-(-len(values) // LEAF) * LEAF)
    padded[: len(values)], padded[len(values) :] = values, padding
    return padded


def extremes(values: Array) -> Array:
    """[node, least or greatest] of one value for each slot. NaN is left out."""
    boxes = np.empty((2 << (len(values) // LEAF - 1).bit_length(), 2, 1))
    _enclose(values.reshape(-1, 1, LANES), boxes)
    return boxes[:, :, 0]


def packet_spans(tree: KDTree, n: int) -> list[tuple[int, int]]:
    """Shares out the packets of n rows that search a tree: milliseconds of work for each task."""
    d = tree.packets.shape[1]
    visited = min(len(tree.order), LEAF << min(d, 30))
    step = min(max((1 << 22) // (visited * (d + 32)), 4), 1024)
    count = -(-n // LANES)
    return [(first, min(first + step, count)) for first in range(0, count, step)]


@inlined
def squares_to_box(packets: Array, packet: int, boxes: Array, node: int) -> Any:
    """Rounds as the distance to a row does, so it never exceeds that to a row in the box."""
    d, total = packets.shape[1], splat(packets, 0)
    for column in range(d):
        x, at = load(packets, (packet * d + column) * LANES), np.uint64(column)
        low, high = splat(x, boxes[np.uint64(node), 0, at]), splat(x, boxes[np.uint64(node), 1, at])
        gap = x - minimum(maximum(x, low), high)
        total = fma(gap, gap, total)
    return total


@inlined
def nearer_child(packets: Array, packet: int, boxes: Array, axes: Array, node: int) -> int:
    """For a packet's first row. Among equal rows it is the left one, which has the earlier rows."""
    axis, right = axes[np.uint64(node)], np.uint64(2 * node + 1)
    beyond = packets[np.uint64(packet), axis, 0] > boxes[right, 0, axis]
    return 2 * node + (beyond & (boxes[np.uint64(node), 0, axis] < boxes[right, 1, axis]))


@strict_kernel
def _split(
    points: Array,
    order: Array,
    keys: Array,
    packets: Array,
    axes: Array,
    node: int,
    size: int,
    least: int,
    sums: Array,
) -> None:
    """Halves a node of `size` slots, and those below it of `least` or more; then fills packets."""
    n, d = points.shape
    first = node * size - len(axes) * LEAF
    last = first + size if first + size < n else n
    while size >= least and size > LANES:
        for start in range(first, last, size):
            stop = start + size if start + size < n else n
            # The column that varies most in a sample, measured from its first row.
            count = 0
            for column in range(d):
                sums[0, column] = sums[1, column] = 0.0
            for at in range(start, stop, 1 + (stop - start - 1) // _SAMPLE):
                row, origin, count = order[np.uint64(at)], order[np.uint64(start)], count + 1
                for column in range(d):
                    gap = points[row, column] - points[origin, column]
                    sums[0, column] += gap
                    sums[1, column] += gap * gap
            axis, widest = np.uint64(0), 0.0
            for column in range(d):
                spread = count * sums[1, column] - sums[0, column] * sums[0, column]
                if spread > widest:
                    axis, widest = np.uint64(column), spread
            if size > LEAF:
                axes[(len(axes) * LEAF + start) // size] = axis
            for at in range(start, stop):
                keys[np.uint64(at)] = points[order[np.uint64(at)], axis]
            _select(keys, order, start, stop, start + size // 2)
        size //= 2
    if least == LANES:
        for at in range(first, last):
            for column in range(d):
                packets[at // LANES, column, at % LANES] = points[order[at], column]


@inlined
def _select(keys: Array, order: Array, start: Any, stop: Any, middle: int) -> None:
    """Quickselect by (key, row) with no branch on the data: the least come before `middle`."""
    state = start
    while start < middle < stop:
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        chosen = np.uint64(start + (state * (stop - start) >> 31))
        pivot, pivot_row = keys[chosen], order[chosen]
        end = np.uint64(stop - 1)
        keys[chosen], order[chosen] = keys[end], order[end]
        below = np.uint64(start)
        for at in range(np.uint64(start), end):
            key, row = keys[at], order[at]
            keys[at], order[at] = keys[below], order[below]
            keys[below], order[below] = key, row
            below += np.uint64((key < pivot) | ((key == pivot) & (row < pivot_row)))
        keys[end], order[end] = keys[below], order[below]
        keys[below], order[below] = pivot, pivot_row
        if np.int64(below) < middle:
            start = np.int64(below) + 1
        else:
            stop = np.int64(below)


@strict_kernel
def _enclose(packets: Array, boxes: Array) -> None:
    first_leaf, d = len(boxes) // 2, packets.shape[1]
    for node in range(len(boxes) - 1, 0, -1):
        first = (node - first_leaf) * (LEAF // LANES)
        for column in range(d):
            low, high = splat(packets, np.inf), splat(packets, -np.inf)
            if node < first_leaf:
                for child in range(2 * node, 2 * node + 2):
                    low = minimum(splat(low, boxes[child, 0, column]), low)
                    high = maximum(splat(low, boxes[child, 1, column]), high)
            elif first < len(packets):
                for packet in range(first, first + LEAF // LANES):
                    x = load(packets, (packet * d + column) * LANES)
                    low, high = minimum(x, low), maximum(x, high)
            boxes[node, 0, column], boxes[node, 1, column] = lane_min(low), lane_max(high)
