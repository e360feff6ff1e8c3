"""Exact Euclidean nearest neighbours.

A packet of queries walks the kd-tree together, one in each lane. Long rows are screened in float32
instead, unless that leaves too many. Either way the same sums decide, so the result is the same.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, inlined, strict_kernel
from partita.blocks.pool import run
from partita.blocks.simd import blend, less_mask, load, minimum, splat, sqrt, store, trailing_zeros
from partita.measures.tiles import aligned_zeros
from partita.summaries.proximity.kdtree import (
    LANES,
    LEAF,
    STACK,
    KDTree,
    kdtree,
    packet_spans,
    precedes,
    rescaled,
    safe_exponent,
    slots_of,
    square_beyond,
    square_within,
    squares_to_box,
    squares_to_leaf,
    squares_to_slot,
    stack_around,
    stack_below,
)
from partita.summaries.proximity.screening import Screen, worth_screening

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
    _find(tree, tree, found, tree.order, np.arange(n, dtype=np.int32))
    return Knn(found.indices, rescaled(found.distances, -tree.exponent))


def knn_among(points: Array, queries: Array, count: int) -> Knn:
    """Each query's `count` nearest among the rows of `points`."""
    if queries.shape[1] != points.shape[1]:
        raise ValueError(f"the queries have {queries.shape[1]} columns, not {points.shape[1]}")
    found = _room(len(queries), count, len(points))
    tree = kdtree(points, safe_exponent(points, queries))
    names = np.arange(len(points), dtype=np.int32)

    def find(first: int) -> None:
        # A tree of the queries puts close ones in the same packet.
        block = slice(first, first + _QUERIES_PER_BLOCK)
        part = Knn(found.indices[block], found.distances[block])
        own = kdtree(queries[block], tree.exponent)
        _find(tree, own, part, own.order, names)

    run(find, range(0, len(queries), _QUERIES_PER_BLOCK), "finding neighbours")
    return Knn(found.indices, rescaled(found.distances, -tree.exponent))


def knn_by_slot(tree: KDTree, count: int) -> Knn:
    """`knn` in the tree's scale, with slots for rows, which is quicker to write and to read."""
    n = len(tree.order)
    found = _room(n, count, n - 1)
    _find(tree, tree, found, np.arange(n, dtype=tree.order.dtype), slots_of(tree))
    return found


def intrinsic_dimension(distances: Array, d: int) -> float:
    """By Levina and Bickel (2004), from the distances to each row's neighbours in d columns."""
    logs = np.log(np.maximum(distances, 1e-9 * distances.max() or 1))
    return 1 / max(float(logs[:, -1].mean() - logs[:, :-1].mean()), 1 / d / 2)


def _room(n: int, count: int, available: int) -> Knn:
    if not 1 <= count <= available:
        raise ValueError(f"cannot find {count} neighbours among {max(available, 0)} rows")
    return Knn(np.empty((n, count), np.int32), np.empty((n, count)))


def _find(tree: KDTree, queries: KDTree, found: Knn, places: Array, names: Array) -> None:
    """Writes the `names` of each query's neighbours to the place that `places` has for its slot."""
    # A row finds itself too, and is dropped from its own list at the end.
    kept = found.indices.shape[1] + (queries is tree)

    results, crowded = (places, names, *found), threading.Event()

    def rank(span: tuple[int, int]) -> None:
        if crowded.is_set():
            return
        candidates = screen.candidates(*span, kept)
        if np.count_nonzero(candidates) > len(candidates) * (2 * kept * LANES + len(names) // 8):
            crowded.set()
            return
        lists = aligned_zeros(kept, 2, LANES)
        _rank(tree.packets, tree.rows, queries.packets, span[0], candidates, lists, *results)

    def search(span: tuple[int, int]) -> None:
        lists, gaps = aligned_zeros(kept, 2, LANES), aligned_zeros(STACK + LEAF, LANES)
        _search(*tree[:6], queries.packets, *span, np.empty(STACK, np.int64), gaps, lists, *results)

    if worth_screening(tree):
        screen = Screen(tree, queries)
        run(rank, screen.spans, "finding neighbours")
        if not crowded.is_set():
            return
    run(search, packet_spans(tree, len(queries.order)), "finding neighbours")


@strict_kernel
def _rank(
    packets: Array,
    rows: Array,
    queries: Array,
    first: int,
    candidates: Array,
    lists: Array,
    places: Array,
    names: Array,
    indices: Array,
    distances: Array,
) -> None:
    never = splat(packets, np.inf)
    for packet in range(first, first + len(candidates)):
        for at in range(0, lists.size, LANES):
            store(lists, at, never)
        for slot in range(candidates.shape[1]):
            if candidates[packet - first, slot]:
                length = minimum(sqrt(squares_to_slot(queries, packet, packets, slot)), never)
                _insert(lists, lists.size - 2 * LANES, length, splat(never, rows[slot]))
        _write_out(lists, packet, rows, places, names, indices, distances)


@strict_kernel
def _search(
    packets: Array,
    rows: Array,
    first_rows: Array,
    boxes: Array,
    axes: Array,
    cuts: Array,
    queries: Array,
    first: int,
    last: int,
    stack: Array,
    gaps: Array,
    lists: Array,
    places: Array,
    names: Array,
    indices: Array,
    distances: Array,
) -> None:
    """`lists` is [rank, length or row, lane]. `gaps` has the squares to the nodes on `stack`."""
    first_leaf, never = len(boxes) // 2, splat(packets, np.inf)
    end, among_own = lists.size - 2 * LANES, len(lists) > indices.shape[1]
    for packet in range(first, last):
        for at in range(0, lists.size, LANES):
            store(lists, at, never)
        # The walk begins at the packet's own leaf, if it has one, and widens from there.
        home = first_leaf + packet * LANES // LEAF if among_own else 1
        limit, sure, depth, top = never, never, 0, stack_around(home, stack)
        while top:
            for at in range(depth, top):
                stack[depth] = node = stack[at]
                squares = squares_to_box(queries, packet, boxes, node)
                store(gaps, depth * LANES, squares)
                depth += less_mask(squares, limit) != 0
            if not depth:
                break
            top = depth = depth - 1
            node, squares = stack[depth], load(gaps, depth * LANES)
            hopeful = less_mask(squares, limit)
            if not less_mask(squares, sure):
                if not hopeful:
                    continue
                earlier = less_mask(splat(never, first_rows[node]), load(lists, end + LANES))
                if not precedes(sqrt(squares), load(lists, end), earlier):
                    continue
            if node < first_leaf:
                top = stack_below(node, first_leaf, axes, cuts, queries[packet], stack, depth)
                continue
            start, chosen = (node - first_leaf) * LEAF, 0
            store(gaps, depth * LANES, limit)
            while hopeful:
                lane = trailing_zeros(hopeful)
                hopeful &= hopeful - 1
                a, b, c, e = squares_to_leaf(queries, packet, lane, packets, start)
                radius = splat(a, gaps[depth, lane])
                chosen |= less_mask(a, radius) | less_mask(b, radius) << LANES
                chosen |= less_mask(c, radius) << 2 * LANES | less_mask(e, radius) << 3 * LANES
            # Two loops, so that no insertion waits for a root. The top of `gaps` is free.
            at, rest = depth * LANES, chosen
            while rest:
                squares = squares_to_slot(queries, packet, packets, start + trailing_zeros(rest))
                store(gaps, at, minimum(sqrt(squares), never))
                at, rest = at + LANES, rest & rest - 1
            for line in range(depth * LANES, at, LANES):
                row = splat(never, rows[start + trailing_zeros(chosen)])
                _insert(lists, end, load(gaps, line), row)
                chosen &= chosen - 1
            limit, sure = square_beyond(load(lists, end)), square_within(load(lists, end))
        _write_out(lists, packet, rows, places, names, indices, distances)


@inlined
def _write_out(
    lists: Array,
    packet: int,
    rows: Array,
    places: Array,
    names: Array,
    indices: Array,
    distances: Array,
) -> None:
    for lane in range(LANES):
        slot, rank = packet * LANES + lane, 0
        if slot < len(places):
            itself = rows[slot] if len(lists) > indices.shape[1] else -1.0
            for column in range(indices.shape[1]):
                rank += lists[rank, 1, lane] == itself
                distances[places[slot], column] = lists[rank, 0, lane]
                indices[places[slot], column] = names[np.uint32(lists[rank, 1, lane])]
                rank += 1


@inlined
def _insert(lists: Array, end: int, length: Any, row: Any) -> None:
    """Puts a row in its place in each lane's sorted list, whose last entry drops out."""
    held, held_row = load(lists, end), load(lists, end + LANES)
    here = precedes(length, held, less_mask(row, held_row))
    for at in range(end, 0, -2 * LANES):
        above, above_row = load(lists, at - 2 * LANES), load(lists, at - LANES)
        higher = precedes(length, above, less_mask(row, above_row))
        store(lists, at, blend(higher, above, blend(here, length, held)))
        store(lists, at + LANES, blend(higher, above_row, blend(here, row, held_row)))
        held, held_row, here = above, above_row, higher
    store(lists, 0, blend(here, length, held))
    store(lists, LANES, blend(here, row, held_row))
