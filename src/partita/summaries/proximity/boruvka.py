"""Borůvka's method on a kd-tree: in each round, every component takes its least edge out.

Most of those edges are among the rows' nearest neighbours. A row searches the tree only if its
list cannot settle its least edge, and that edge could still be the least of its component.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from partita.blocks.kernel import Array, strict_kernel
from partita.blocks.lanes import (
    blend,
    fma,
    lane_min,
    less_mask,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
)
from partita.blocks.pool import checkpoint, run
from partita.blocks.progress import announce
from partita.measures.tiles import aligned_zeros
from partita.summaries.proximity.kdtree import (
    LANES,
    LEAF,
    STACK,
    KDTree,
    extremes,
    in_slots,
    inlined,
    nearer_child,
    packet_spans,
    rescaled,
    squares_to_box,
)
from partita.summaries.proximity.knn import Knn

_ROWS_PER_TASK = 1 << 14
# In place of a target: the row's list may hold an edge out, or it holds none.
_LISTED, _UNLISTED = -1, -2


class _Exits(NamedTuple):
    """Each slot's least edge out of its component. Without a target, `reaches` is a floor."""

    targets: Array
    reaches: Array
    lengths: Array


def boruvka(tree: KDTree, cores: Array, neighbours: Knn) -> tuple[Array, Array]:
    """The tree's edges, as pairs of rows, and their lengths, in no order."""
    n, order = len(tree.order), tree.order
    cores = in_slots(rescaled(cores.take(order), tree.exponent), np.nan)
    least_cores = extremes(cores)[:, 0].copy()
    blocks = [(at, min(at + _ROWS_PER_TASK, n)) for at in range(0, n, _ROWS_PER_TASK)]
    lists, spans = _in_tree_order(tree, neighbours, blocks), packet_spans(tree, n)
    exits = _Exits(np.full(n, _LISTED, np.int32), np.zeros(n), np.empty(n))
    components, sizes = in_slots(np.arange(n), np.nan), np.ones(n, np.int64)
    edges, lengths, count = np.empty((n - 1, 2), np.int32), np.empty(n - 1), n

    def offer(block: tuple[int, int]) -> None:
        _offer_listed(*lists, order, cores, components, bounds, *exits, *block)

    def search(span: tuple[int, int]) -> None:
        room = aligned_zeros(4 + LEAF // LANES, LANES), np.empty(STACK, np.int64)
        _search(*tree[:5], cores, least_cores, components, ranges, bounds, *exits, *span, *room)

    while count > 1:
        checkpoint()
        announce("joining rows", 1 - np.log(count) / np.log(n))
        # The least reach seen out of each component. Threads may overwrite each other's, but any
        # that is written is a real edge's, so that costs only time. The largest need not look.
        bounds = np.full(count, np.inf)
        bounds[sizes[:count].argmax()] = -1
        run(offer, blocks)
        ranges = extremes(components)
        run(search, spans)
        room = np.full(count, -1, np.int32), np.arange(count, dtype=np.uint32)
        before = count
        count = _join(order, components, sizes, bounds, *exits, *room, edges, lengths)
        if count == before:
            raise ValueError("the neighbours are not those of these rows")
    return edges, rescaled(lengths, -tree.exponent)


def _in_tree_order(tree: KDTree, neighbours: Knn, blocks: list[tuple[int, int]]) -> Knn:
    slots = np.empty_like(tree.order)
    slots[tree.order] = np.arange(len(slots), dtype=slots.dtype)
    lists = Knn(np.empty(neighbours.indices.shape, slots.dtype), np.empty(neighbours.indices.shape))

    def gather(block: tuple[int, int]) -> None:
        span = slice(*block)
        rows = tree.order[span].astype(np.intp)
        lists.indices[span] = slots.take(neighbours.indices.take(rows, 0))
        lists.distances[span] = rescaled(neighbours.distances.take(rows, 0), tree.exponent)

    run(gather, blocks)
    return lists


@inlined
def _greater(a: float, b: float) -> float:
    return a if a > b else b


@strict_kernel
def _offer_listed(
    indices: Array,
    distances: Array,
    order: Array,
    cores: Array,
    components: Array,
    bounds: Array,
    targets: Array,
    reaches: Array,
    lengths: Array,
    first: int,
    last: int,
) -> None:
    """Drops exits that now lead inside, takes new ones from the lists, and lowers the bounds."""
    for slot in range(np.uint64(first), np.uint64(last)):
        target, own, best = targets[slot], components[slot], reaches[slot]
        if target == _UNLISTED:
            continue
        if target == _LISTED or components[np.uint32(target)] == own:
            best, length, target = np.inf, 0.0, _UNLISTED
            for rank in range(indices.shape[1]):
                other, offered = indices[slot, rank], distances[slot, rank]
                reach = _greater(_greater(offered, cores[slot]), cores[other])
                if (components[other] != own) & (reach < best):
                    best, length, target = reach, offered, np.int64(other)
            # No edge to a row that is not on the list has less reach than this.
            floor = _greater(distances[slot, -1], cores[slot])
            targets[slot] = _LISTED if (best > floor) & (target >= 0) else target
            reaches[slot] = _greater(reaches[slot], floor if best > floor else best)
            lengths[slot] = length
        if best < bounds[np.uint32(own)]:
            bounds[np.uint32(own)] = best


@strict_kernel
def _search(
    packets: Array,
    rows: Array,
    first_rows: Array,
    boxes: Array,
    axes: Array,
    cores: Array,
    least_cores: Array,
    components: Array,
    ranges: Array,
    bounds: Array,
    targets: Array,
    reaches: Array,
    lengths: Array,
    first: int,
    last: int,
    best: Array,
    stack: Array,
) -> None:
    """Finds the exits within their components' bounds, and raises the floors of the other rows.

    `best` has a lane for each row of a packet. Its lines are the best edge's reach, length and row,
    the least square to a row that was measured, and then the squares to one leaf.
    """
    d, never = packets.shape[1], splat(packets, np.inf)
    for packet in range(first, last):
        base, active = packet * LANES, 0
        for lane in range(LANES if base + LANES < len(targets) else len(targets) - base):
            slot = np.uint64(base + lane)
            best[0, lane] = bound = bounds[np.uint32(components[slot])]
            active |= ((targets[slot] < 0) & (reaches[slot] <= bound)) << lane
        if not active:
            continue
        for line in range(1, 4):
            store(best, line * LANES, never)
        own, core, floor = load(components, base), load(cores, base), never
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[np.uint64(depth)]
            at = np.uint64(node)
            lowest, highest = splat(own, ranges[at, 0]), splat(own, ranges[at, 1])
            foreign = active & (less_mask(lowest, own) | less_mask(own, highest))
            if not foreign:
                continue
            length = sqrt(squares_to_box(packets, packet, boxes, node))
            reach = maximum(maximum(length, core), splat(own, least_cores[at]))
            earlier = less_mask(splat(own, first_rows[at]), load(best, 2 * LANES))
            held = load(best, LANES)
            shorter = less_mask(length, held) | (~less_mask(held, length) & earlier)
            held = load(best, 0)
            hopeful = foreign & (less_mask(reach, held) | (~less_mask(held, reach) & shorter))
            if hopeful and node < len(axes):
                child = nearer_child(packets, packet, boxes, axes, node)
                stack[np.uint64(depth)], stack[np.uint64(depth + 1)] = child ^ 1, child
                depth += 2
                continue
            floor = blend(foreign & ~hopeful, minimum(reach, floor), floor)
            start = (node - len(axes)) * LEAF
            while hopeful:
                query = np.uint64(trailing_zeros(hopeful))
                hopeful &= hopeful - 1
                slot = np.uint64(base) + query
                a = b = c = e = splat(own, 0)
                for column in range(d):
                    x = splat(own, packets[np.uint64(packet), column, query])
                    cell = start * d + column * LANES
                    gap = x - load(packets, cell)
                    a = fma(gap, gap, a)
                    gap = x - load(packets, cell + d * LANES)
                    b = fma(gap, gap, b)
                    gap = x - load(packets, cell + 2 * d * LANES)
                    c = fma(gap, gap, c)
                    gap = x - load(packets, cell + 3 * d * LANES)
                    e = fma(gap, gap, e)
                mine, least, near = splat(own, components[slot]), splat(own, best[3, query]), 0
                limit = splat(own, best[0, query] * best[0, query] * (1 + 1e-15) + 1e-300)
                for part in range(0, LEAF, LANES):
                    theirs = load(components, start + part)
                    a = blend(less_mask(mine, theirs) | less_mask(theirs, mine), a, never)
                    store(best, 4 * LANES + part, a)
                    near |= less_mask(a, limit) << part
                    least, a, b, c = minimum(a, least), b, c, e
                best[3, query] = lane_min(least)
                while near:
                    place = trailing_zeros(near)
                    near &= near - 1
                    other = np.uint64(start + place)
                    offered = np.sqrt(best[4 + place // LANES, place % LANES])
                    edge = _greater(_greater(offered, cores[slot]), cores[other])
                    if edge < best[0, query] or (
                        edge == best[0, query]
                        and (
                            offered < best[1, query]
                            or (offered == best[1, query] and rows[other] < best[2, query])
                        )
                    ):
                        best[0, query], best[1, query], best[2, query] = edge, offered, rows[other]
                        targets[slot] = other
        store(best, 3 * LANES, minimum(sqrt(load(best, 3 * LANES)), floor))
        while active:
            query = np.uint64(trailing_zeros(active))
            active &= active - 1
            slot = np.uint64(base) + query
            if targets[slot] < 0:
                reaches[slot] = _greater(reaches[slot], best[3, query])
            else:
                reaches[slot], lengths[slot] = best[0, query], best[1, query]
                if reaches[slot] < bounds[np.uint32(components[slot])]:
                    bounds[np.uint32(components[slot])] = reaches[slot]


@inlined
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inlined
def _pair(a: int, b: int) -> int:
    """A number that sorts edges by their lower row and then their higher one."""
    return (a << 32) + b if a < b else (b << 32) + a


@strict_kernel
def _join(
    order: Array,
    components: Array,
    sizes: Array,
    bounds: Array,
    targets: Array,
    reaches: Array,
    lengths: Array,
    winners: Array,
    parents: Array,
    edges: Array,
    edge_lengths: Array,
) -> int:
    """Adds each component's least exit to the tree, numbers the new components and counts them."""
    n, count = len(order), len(bounds)
    for slot in range(n):
        own = np.uint32(components[slot])
        if (targets[slot] >= 0) & (reaches[slot] <= bounds[own]):
            rival = winners[own]
            if rival >= 0 and reaches[slot] == reaches[rival]:
                if lengths[slot] > lengths[rival]:
                    continue
                if lengths[slot] == lengths[rival]:
                    pair = _pair(order[slot], order[targets[slot]])
                    if pair > _pair(order[rival], order[targets[rival]]):
                        continue
            winners[own], bounds[own] = slot, reaches[slot]
    done = n - count
    for component in range(count):
        slot = winners[component]
        if slot >= 0:
            a = _root(parents, np.uint32(component))
            b = _root(parents, np.uint32(components[targets[slot]]))
            if a != b:
                parents[a if a > b else b] = b if a > b else a
                edges[done, 0], edges[done, 1] = order[slot], order[targets[slot]]
                edge_lengths[done] = lengths[slot]
                done += 1
    # A parent comes before its children, so it has its new number by the time that they ask.
    roots = 0
    for component in range(count):
        size = sizes[component]
        if parents[component] == component:
            parents[component], sizes[roots] = roots, size
            roots += 1
        else:
            parents[component] = parents[parents[component]]
            sizes[parents[component]] += size
    for slot in range(n):
        components[slot] = parents[np.uint32(components[slot])]
    return roots
