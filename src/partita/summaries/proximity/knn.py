"""Exact Euclidean nearest neighbours.

A packet of queries walks the kd-tree together, one in each lane. In many columns few boxes can be
ruled out, and the same walk becomes a blocked comparison of all pairs.
"""

from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, strict_kernel
from partita.blocks.lanes import blend, fma, less_mask, load, minimum, splat, sqrt, store
from partita.blocks.pool import run
from partita.measures.tiles import aligned_zeros
from partita.summaries.proximity.kdtree import (
    LANES,
    LEAF,
    STACK,
    KDTree,
    inlined,
    kdtree,
    nearer_child,
    packet_spans,
    rescaled,
    safe_exponent,
    squares_to_box,
)

_QUERIES_PER_BLOCK = 1 << 13


class Knn(NamedTuple):
    """[row, rank]: nearest first, and the earlier row first among equally near ones."""

    indices: Array
    distances: Array


def knn(points: Array | KDTree, count: int) -> Knn:
    """Each row's `count` nearest among the other rows."""
    tree = points if isinstance(points, KDTree) else kdtree(points)
    n = len(tree.order)
    found = _room(n, count, n - 1)
    _find(tree, tree, found)
    return Knn(found.indices, rescaled(found.distances, -tree.exponent))


def knn_among(points: Array, queries: Array, count: int) -> Knn:
    """Each query's `count` nearest among the rows of `points`."""
    if queries.shape[1] != points.shape[1]:
        raise ValueError(f"the queries have {queries.shape[1]} columns, not {points.shape[1]}")
    found = _room(len(queries), count, len(points))
    tree = kdtree(points, safe_exponent(points, queries))

    def find(first: int) -> None:
        # A tree of the queries puts close ones in the same packet.
        block = slice(first, first + _QUERIES_PER_BLOCK)
        part = Knn(found.indices[block], found.distances[block])
        _find(tree, kdtree(queries[block], tree.exponent), part)

    run(find, range(0, len(queries), _QUERIES_PER_BLOCK), "finding neighbours")
    return Knn(found.indices, rescaled(found.distances, -tree.exponent))


def _room(n: int, count: int, available: int) -> Knn:
    if not 1 <= count <= available:
        raise ValueError(f"cannot find {count} neighbours among {max(available, 0)} rows")
    return Knn(np.empty((n, count), np.int32), np.empty((n, count)))


def _find(tree: KDTree, queries: KDTree, found: Knn) -> None:
    # A row finds itself too, and is dropped from its own list at the end.
    kept = found.indices.shape[1] + (queries is tree)

    def search(span: tuple[int, int]) -> None:
        lists, stack = aligned_zeros(kept, 2, LANES), np.empty(STACK, np.int64)
        _search(*tree[:5], queries.packets, queries.order, *span, lists, stack, *found)

    run(search, packet_spans(tree, len(queries.order)), "finding neighbours")


@inlined
def _precedes(length: Any, row: Any, other_length: Any, other_row: Any) -> int:
    tied = ~less_mask(other_length, length)
    return less_mask(length, other_length) | (tied & less_mask(row, other_row))


@strict_kernel
def _search(
    packets: Array,
    rows: Array,
    first_rows: Array,
    boxes: Array,
    axes: Array,
    queries: Array,
    query_rows: Array,
    first: int,
    last: int,
    lists: Array,
    stack: Array,
    indices: Array,
    distances: Array,
) -> None:
    """`lists` is [rank, length or row, lane]."""
    d, kept, never = packets.shape[1], len(lists), splat(packets, np.inf)
    end = (kept - 1) * 2 * LANES
    for packet in range(first, last):
        for at in range(0, lists.size, LANES):
            store(lists, at, never)
        # Squares from `limit` up have roots beyond the last of the list, however they round.
        limit, stack[0], depth = never, 1, 1
        while depth:
            depth -= 1
            node = stack[np.uint64(depth)]
            squares = squares_to_box(queries, packet, boxes, node)
            near = less_mask(squares, limit)
            if not near:
                continue
            row = splat(never, first_rows[np.uint64(node)])
            if not near & _precedes(sqrt(squares), row, load(lists, end), load(lists, end + LANES)):
                continue
            if node < len(axes):
                child = nearer_child(queries, packet, boxes, axes, node)
                stack[np.uint64(depth)], stack[np.uint64(depth + 1)] = child ^ 1, child
                depth += 2
                continue
            start = (node - len(axes)) * LEAF
            for slot in range(start, start + LEAF, 4):
                a = b = c = e = splat(never, 0)
                other, lane = np.uint64(slot // LANES), np.uint64(slot % LANES)
                for column in range(d):
                    x = load(queries, (packet * d + column) * LANES)
                    gap = x - splat(x, packets[other, column, lane])
                    a = fma(gap, gap, a)
                    gap = x - splat(x, packets[other, column, lane + np.uint64(1)])
                    b = fma(gap, gap, b)
                    gap = x - splat(x, packets[other, column, lane + np.uint64(2)])
                    c = fma(gap, gap, c)
                    gap = x - splat(x, packets[other, column, lane + np.uint64(3)])
                    e = fma(gap, gap, e)
                if not less_mask(minimum(a, minimum(b, minimum(c, minimum(e, never)))), limit):
                    continue
                for at in range(slot, slot + 4):
                    near = less_mask(a, limit)
                    if near:
                        length, row = blend(near, sqrt(a), never), splat(a, rows[np.uint64(at)])
                        _insert(lists, end, length, row)
                        worst = load(lists, end)
                        limit = fma(worst * worst, splat(a, 1 + 1e-15), splat(a, 1e-300))
                    a, b, c = b, c, e
        for own in range(LANES):
            if packet * LANES + own < len(query_rows):
                query, rank = query_rows[packet * LANES + own], 0
                for place in range(indices.shape[1]):
                    rank += (kept > indices.shape[1]) & (lists[rank, 1, own] == query)
                    distances[query, place] = lists[rank, 0, own]
                    indices[query, place] = lists[rank, 1, own]
                    rank += 1


@inlined
def _insert(lists: Array, end: int, length: Any, row: Any) -> None:
    """Puts a row in its place in each lane's sorted list, whose last entry drops out."""
    held, held_row = load(lists, end), load(lists, end + LANES)
    here = _precedes(length, row, held, held_row)
    for at in range(end, 0, -2 * LANES):
        above, above_row = load(lists, at - 2 * LANES), load(lists, at - LANES)
        higher = _precedes(length, row, above, above_row)
        store(lists, at, blend(higher, above, blend(here, length, held)))
        store(lists, at + LANES, blend(higher, above_row, blend(here, row, held_row)))
        held, held_row, here = above, above_row, higher
    store(lists, 0, blend(here, length, held))
    store(lists, LANES, blend(here, row, held_row))
