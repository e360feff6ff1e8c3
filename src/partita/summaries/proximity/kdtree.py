"""A kd-tree laid out for vector registers.

Rows are sorted into *slots*. A *packet* is one register's worth of slots, which lie close together
and so can walk the tree together. A leaf is four packets. The tree is a heap: node 1 is the root,
and node v has the children 2v and 2v + 1. Every leaf but the last is full.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.copying import frozen_rows
from partita.blocks.kernel import Array, inlined, strict_kernel
from partita.blocks.pool import run, thread_count
from partita.blocks.simd import (
    VECTOR_BYTES,
    at_most_mask,
    fma,
    lane_max,
    lane_min,
    leading_zeros,
    less_mask,
    load,
    maximum,
    minimum,
    splat,
)
from partita.measures.tiles import aligned_zeros

LANES = VECTOR_BYTES // 8
LEAF = 4 * LANES
#: Room for the nodes that a walk has yet to visit.
STACK = 64
_ROWS_PER_TASK = 1 << 14
# Nodes this near the leaves are opened down to them at once: such tests overlap in the processor.
_FLAT_LEVELS = 3
_LEAST_WORK, _MOST_WORK, _MOST_PACKETS = 1 << 20, 1 << 26, 2048
_SAMPLE = 16
_ALL_BUT_SIGN = (1 << 63) - 1
# Squares of differences neither overflow nor vanish while the largest cell is in this range.
_LEAST_EXPONENT, _MOST_EXPONENT = -100, 480


class KDTree(NamedTuple):
    #: [packet, column, lane]. Slots past the last row hold NaN, which is near nothing.
    packets: Array
    #: The row in each slot, as a float so that registers can compare it, and each node's least.
    rows: Array
    first_rows: Array
    #: [node, low or high, column]: the box around each node's rows.
    boxes: Array
    #: Rows beyond a node's cut, in the column that is its axis, are nearer its right child.
    axes: Array
    cuts: Array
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
    # The low bits of a slot's key are its row. The high bits place it along the axis of a split.
    keys, row_mask = np.arange(n), (1 << n.bit_length()) - 1
    order = np.zeros(leaves * LEAF, np.uint32)
    packets = aligned_zeros(len(order) // LANES, d, LANES)

    def halve(nodes: Array, size: int) -> None:
        """Splits each run of `size` slots at its median. A shorter run fills its left first."""
        _place_along_widest(points, nodes, row_mask, size)
        whole = len(nodes) - len(nodes) % size
        nodes[:whole].reshape(-1, size).partition(size // 2)
        if len(nodes) - whole > size // 2:
            nodes[whole:].partition(size // 2)

    def finish(first: int) -> None:
        nodes, part = keys[first : first + size], size
        while part > LANES:
            halve(nodes, part)
            part //= 2
        order[first : first + len(nodes)] = nodes & row_mask
        block = points.take(order[first : first + size], 0)
        block[len(nodes) :] = np.nan
        packets[first // LANES : (first + size) // LANES] = block.reshape(-1, LANES, d).swapaxes(
            1, 2
        )

    # One level at a time, until whole subtrees are small enough to be tasks.
    size = first_leaf * LEAF
    while size > _ROWS_PER_TASK:
        run(partial(halve, size=size), np.split(keys, range(size, n, size)))
        size //= 2
    run(finish, range(0, n, size))
    rows, boxes = in_slots(order[:n], np.nan), _boxes(packets)
    first_rows = extremes(rows)[:, 0].copy()
    return KDTree(packets, rows, first_rows, boxes, *_cuts(boxes), order[:n], exponent)


def _cuts(boxes: Array) -> tuple[Array, Array]:
    # Only nodes that are opened one level at a time need them.
    upper = boxes[: len(boxes) >> _FLAT_LEVELS]
    left, right = upper[:-1:2], upper[1::2]
    axes = (right[:, 0] - left[:, 1]).argmax(1)
    nodes = np.arange(len(axes))
    # Among equal rows the left child comes first, as it has the earlier ones.
    equal = left[nodes, 0, axes] == right[nodes, 1, axes]
    return axes, np.where(equal, np.inf, right[nodes, 0, axes])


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
    return _boxes(values.reshape(-1, 1, LANES))[:, :, 0]


def slots_of(tree: KDTree) -> Array:
    """Each row's slot."""
    slots = np.empty(len(tree.order), np.int32)
    slots[tree.order] = np.arange(len(slots), dtype=slots.dtype)
    return slots


def narrowed(tree: KDTree, kept: Array) -> KDTree:
    """The same tree with its boxes drawn around some of its slots, which are marked in `kept`."""
    return tree._replace(boxes=_boxes(np.where(kept.reshape(-1, 1, LANES), tree.packets, np.nan)))


def _boxes(packets: Array) -> Array:
    """[node, low or high, column]. NaN is left out."""
    boxes = np.zeros((2 << (len(packets) * LANES // LEAF - 1).bit_length(), 2, packets.shape[1]))
    _enclose(packets, boxes)
    return boxes


def packet_spans(tree: KDTree, n: int) -> list[tuple[int, int]]:
    """Shares out the packets of n rows that search a tree, in tasks far shorter than a second."""
    d, count = tree.packets.shape[1], -(-n // LANES)
    work = count * min(len(tree.order), LEAF << min(d, 30)) * (d + 32)
    shares = min(work // _LEAST_WORK, 8 * thread_count())
    tasks = min(max(shares, work // _MOST_WORK, count // _MOST_PACKETS, 1), count)
    return [(count * task // tasks, count * (task + 1) // tasks) for task in range(tasks)]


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
def squares_to_slot(queries: Array, packet: int, packets: Array, slot: int) -> Any:
    d, total = packets.shape[1], splat(packets, 0)
    other, lane = np.uint64(slot // LANES), slot % LANES
    for column in range(d):
        x = load(queries, (packet * d + column) * LANES)
        gap = x - splat(x, packets[other, column, lane])
        total = fma(gap, gap, total)
    return total


@inlined
def squares_to_leaf(queries: Array, packet: int, lane: int, packets: Array, start: int) -> Any:
    """From one row to the four packets from slot `start` on."""
    d = packets.shape[1]
    a = b = c = e = splat(packets, 0)
    for column in range(d):
        x, at = splat(a, queries[np.uint64(packet), column, lane]), start * d + column * LANES
        gap = x - load(packets, at)
        a = fma(gap, gap, a)
        gap = x - load(packets, at + d * LANES)
        b = fma(gap, gap, b)
        gap = x - load(packets, at + 2 * d * LANES)
        c = fma(gap, gap, c)
        gap = x - load(packets, at + 3 * d * LANES)
        e = fma(gap, gap, e)
    return a, b, c, e


@inlined
def square_beyond(length: Any) -> Any:
    """Squares from this one up have roots beyond `length`, however they round."""
    return fma(length * length, splat(length, 1 + 1e-15), splat(length, 1e-300))


@inlined
def square_within(length: Any) -> Any:
    """Squares below this one have roots below `length`."""
    return length * length * splat(length, 1 - 1e-15)


@inlined
def stack_around(home: int, stack: Array) -> int:
    """Stacks a node over the siblings of it and its ancestors. Returns the stack's height."""
    height = 64 - leading_zeros(home)
    for level in range(height - 1):
        stack[level] = home >> (height - 2 - level) ^ 1
    stack[height - 1] = home
    return height


@inlined
def stack_below(
    node: int, first_leaf: int, axes: Array, cuts: Array, packet: Array, stack: Array, depth: int
) -> int:
    """Stacks a node's children, with the nearer to a packet on top, or else all its leaves."""
    if node < len(axes):
        nearer = 2 * node + (packet[axes[node], 0] > cuts[node])
        stack[depth], stack[depth + 1] = nearer ^ 1, nearer
        return depth + 2
    levels = leading_zeros(node) - leading_zeros(first_leaf)
    for place in range(1 << levels):
        stack[depth + place] = (node + 1 << levels) - 1 - place
    return depth + (1 << levels)


@inlined
def precedes(key: Any, other_key: Any, if_tied: int) -> int:
    """The lanes where a key is less than the other, or is equal and wins by later keys."""
    return less_mask(key, other_key) | (at_most_mask(key, other_key) & if_tied)


@strict_kernel
def _place_along_widest(points: Array, keys: Array, row_mask: int, size: int) -> None:
    """Keys each node's rows by the column in which a sample of them varies most."""
    for start in range(0, len(keys), size):
        stop = start + size if start + size < len(keys) else len(keys)
        step = 1 + (stop - start - 1) // (_SAMPLE if size < 16 * _SAMPLE else 4 * _SAMPLE)
        first, axis, widest = keys[start] & row_mask, 0, 0.0
        for column in range(points.shape[1]):
            count = total = squares = 0.0
            for at in range(start, stop, step):
                gap = points[keys[at] & row_mask, column] - points[first, column]
                count, total, squares = count + 1, total + gap, squares + gap * gap
            if count * squares - total * total > widest:
                axis, widest = column, count * squares - total * total
        origin = points[first, axis]
        for at in range(start, stop):
            # Measured from a member, so that the bits given up to the row are ones that can be
            # spared. Flipping the bits of negative floats makes integers sort as floats do.
            row = keys[at] & row_mask
            bits = np.float64(points[row, axis] - origin + 0.0).view(np.int64)
            keys[at] = (bits ^ (bits >> 63 & _ALL_BUT_SIGN)) & ~row_mask | row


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
