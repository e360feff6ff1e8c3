"""Borůvka's method on a kd-tree: in each round, every component takes its least edge out.

Most of those edges are among the rows' nearest neighbours. A row searches the tree only if its
list cannot settle its least edge, and that edge could still be the least of its component.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, inlined, strict_kernel
from partita.blocks.pool import checkpoint, run
from partita.blocks.progress import announce
from partita.blocks.simd import (
    blend,
    lane_min,
    less_mask,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    trailing_zeros,
    unequal_mask,
)
from partita.measures.tiles import aligned_zeros
from partita.summaries.proximity.kdtree import (
    LANES,
    LEAF,
    STACK,
    KDTree,
    extremes,
    in_slots,
    narrowed,
    packet_spans,
    precedes,
    rescaled,
    square_beyond,
    square_within,
    squares_to_box,
    squares_to_leaf,
    squares_to_slot,
    stack_around,
    stack_below,
)
from partita.summaries.proximity.knn import Knn
from partita.summaries.proximity.union_find import find_root

_ROWS_PER_TASK = 1 << 14
# With fewer columns, or for a smaller share of the rows, new boxes cost more than they save.
_MANY_COLUMNS, _LARGE_SHARE = 4, 1 / 12
# In place of a target: the row's list may hold an edge out, or it holds none.
_LISTED, _UNLISTED = -1, -2


class _Exits(NamedTuple):
    """Each slot's least edge out of its component. Without a target, `reaches` is a floor."""

    targets: Array
    reaches: Array
    lengths: Array


def boruvka(tree: KDTree, cores: Array, neighbours: Knn) -> tuple[Array, ...]:
    """The spanning tree's edges, as pairs of rows, their lengths and their reaches, in no order.

    The arguments are in the kd-tree's scale, and have slots for rows.
    """
    forest, n = _Forest(tree, cores, neighbours), len(cores)
    while len(forest.sizes) > 1:
        checkpoint()
        announce("joining rows", 1 - np.log(len(forest.sizes)) / np.log(n))
        bounds = forest.offer_listed()
        forest.cross_wide_gaps(bounds)
        forest.search(tree, bounds, packet_spans(tree, n))
        forest.join(bounds)
    return forest.edges, *rescaled(forest.measures, -tree.exponent)


class _Forest:
    """The components so far.

    A component's *bound* is the least reach seen out of it in this round, or -1 if it need not
    look. Threads may overwrite each other's, but each is a real edge's, so that costs only time.
    """

    def __init__(self, tree: KDTree, cores: Array, neighbours: Knn) -> None:
        n = len(cores)
        self.tree, self.neighbours, self.cores = tree, neighbours, in_slots(cores, np.nan)
        self.least_cores = extremes(self.cores)[:, 0].copy()
        self.components = in_slots(np.arange(n, dtype=np.int32), np.nan)
        self.sizes = np.ones(n, np.int32)
        self.exits = _Exits(np.full(n, _LISTED, np.int32), np.zeros(n), np.empty(n))
        self.edges, self.measures = np.empty((n - 1, 2), np.int32), np.empty((2, n - 1))

    def offer_listed(self) -> Array:
        """Starts a round, and returns its bounds. The largest component waits to be found."""
        n, bounds = len(self.tree.order), np.full(len(self.sizes), np.inf)
        bounds[self.sizes.argmax()] = -1
        shared = *self.neighbours, self.cores, self.components, bounds, *self.exits
        run(
            lambda first: _offer_listed(*shared, first, min(first + _ROWS_PER_TASK, n)),
            range(0, n, _ROWS_PER_TASK),
        )
        self.ranges = extremes(self.components)
        return bounds

    def search(
        self, tree: KDTree, bounds: Array, spans: list[tuple[int, int]], ceiling: float = np.inf
    ) -> None:
        """The tree's boxes may leave out rows whose core distances are above `ceiling`."""
        cores = self.cores, self.least_cores, ceiling
        shared = *tree[:6], *cores, self.components, self.ranges, bounds, *self.exits

        def search(span: tuple[int, int]) -> None:
            registers = aligned_zeros(STACK + 3 + LANES, LANES)
            _search(*shared, *span, np.empty(STACK, np.int64), registers[:STACK], registers[STACK:])

        run(search, spans)

    def cross_wide_gaps(self, bounds: Array) -> None:
        """Searches for each large component that lies far from the rest, in boxes drawn for it.

        One stray row stretches a leaf's box across such a gap, into the reach of every row.
        """
        tree, n = self.tree, len(self.tree.order)
        if n < _ROWS_PER_TASK or tree.packets.shape[1] < _MANY_COLUMNS:
            return
        large = np.flatnonzero((self.sizes >= _LARGE_SHARE * n) & (bounds > 0))
        if not len(large):
            return
        # A few rows go first, to learn how wide the gaps are.
        self.search(tree, bounds, [(at, at + 1) for at in range(0, n // LANES, n // LANES // 32)])
        usual = np.median(self.neighbours.distances[:: n // 256, -1])
        for component in large[bounds[large] > 2 * usual]:
            # The margin lifts the floors clear of the bound, so that no row searches again.
            ceiling, own = 1.25 * bounds[component], np.full(len(bounds), -1.0)
            kept = (self.components != component) & (self.cores <= ceiling)
            own[component] = bounds[component]
            self.search(narrowed(tree, kept), own, packet_spans(tree, n), ceiling)
            bounds[component] = own[component]

    def join(self, bounds: Array) -> None:
        room = np.full(len(bounds), -1, np.int32), np.arange(len(bounds), dtype=np.uint32)
        state = self.tree.order, self.components, self.sizes, bounds, *self.exits
        count = _join(*state, *room, self.edges, self.measures)
        if count == len(bounds):
            raise ValueError("the neighbours or core distances are not those of these rows")
        self.sizes = self.sizes[:count]


@inlined
def _greater(a: float, b: float) -> float:
    return a if a > b else b


@strict_kernel
def _offer_listed(
    indices: Array,
    distances: Array,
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
                other, offered = np.uint32(indices[slot, rank]), distances[slot, rank]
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
    cuts: Array,
    cores: Array,
    least_cores: Array,
    ceiling: float,
    components: Array,
    ranges: Array,
    bounds: Array,
    targets: Array,
    reaches: Array,
    lengths: Array,
    first: int,
    last: int,
    stack: Array,
    gaps: Array,
    best: Array,
) -> None:
    """Finds the exits within their components' bounds, and raises the floors of the other rows.

    `gaps` has the squares to the nodes on `stack`. The first three lines of `best` pass registers
    to and from single rows. The others hold, for each row, the least squares that it has measured.
    """
    first_leaf, never = len(boxes) // 2, splat(packets, np.inf)
    for packet in range(first, last):
        base, active = packet * LANES, 0
        for lane in range(LANES if base + LANES < len(targets) else len(targets) - base):
            slot = base + lane
            best[0, lane] = bound = bounds[np.uint32(components[slot])]
            active |= ((targets[slot] < 0) & (reaches[slot] <= bound)) << lane
        if not active:
            continue
        own, core = load(components, base), load(cores, base)
        reach, length, row, target = load(best, 0), never, never, never
        # `floor` is the least square of a reach that has been passed over.
        limit, sure, floor = (
            square_beyond(reach),
            square_within(reach),
            splat(own, ceiling * ceiling),
        )
        for lane in range(LANES):
            store(best, (3 + lane) * LANES, never)
        depth, top = 0, stack_around(first_leaf + base // LEAF, stack)
        while top:
            for at in range(depth, top):
                stack[depth] = node = stack[at]
                foreign = unequal_mask(splat(own, ranges[node, 0]), own)
                foreign = active & (foreign | unequal_mask(splat(own, ranges[node, 1]), own))
                if foreign:
                    squares = blend(foreign, squares_to_box(packets, packet, boxes, node), never)
                    store(gaps, depth * LANES, squares)
                    near = less_mask(squares, limit)
                    floor = minimum(blend(near, never, squares), floor)
                    depth += near != 0
            if not depth:
                break
            top = depth = depth - 1
            node, squares = stack[depth], load(gaps, depth * LANES)
            least_core = maximum(splat(own, least_cores[node]), core)
            least = maximum(least_core * least_core, squares)
            hopeful = less_mask(least, limit)
            if hopeful and not less_mask(least, sure):
                gap = sqrt(squares)
                shorter = precedes(gap, length, less_mask(splat(own, first_rows[node]), row))
                hopeful &= precedes(maximum(gap, least_core), reach, shorter)
            floor = minimum(blend(hopeful, never, least), floor)
            if not hopeful:
                continue
            if node < first_leaf:
                top = stack_below(node, first_leaf, axes, cuts, packets[packet], stack, depth)
                continue
            start, chosen = (node - first_leaf) * LEAF, 0
            store(best, 0, limit)
            while hopeful:
                lane = trailing_zeros(hopeful)
                hopeful &= hopeful - 1
                a, b, c, e = squares_to_leaf(packets, packet, lane, packets, start)
                mine, radius = splat(own, components[base + lane]), splat(own, best[0, lane])
                least = load(best, (3 + lane) * LANES)
                for part in range(0, LEAF, LANES):
                    theirs, their_core = load(components, start + part), load(cores, start + part)
                    foreign = unequal_mask(mine, theirs)
                    a = blend(foreign, maximum(a, their_core * their_core), never)
                    chosen |= less_mask(a, radius) << part
                    least, a, b, c = minimum(a, least), b, c, e
                store(best, (3 + lane) * LANES, least)
            while chosen:
                slot = start + trailing_zeros(chosen)
                chosen &= chosen - 1
                gap = sqrt(squares_to_slot(packets, packet, packets, slot))
                offered = maximum(maximum(gap, core), splat(own, cores[slot]))
                theirs, their_row = splat(own, components[slot]), splat(own, rows[slot])
                better = precedes(offered, reach, precedes(gap, length, less_mask(their_row, row)))
                better &= unequal_mask(own, theirs)
                reach, length = blend(better, offered, reach), blend(better, gap, length)
                row, target = blend(better, their_row, row), blend(better, splat(own, slot), target)
            limit, sure = square_beyond(reach), square_within(reach)
        found = less_mask(target, never)
        store(best, 0, blend(found, reach, floor))
        store(best, LANES, length)
        store(best, 2 * LANES, target)
        while active:
            lane = trailing_zeros(active)
            active &= active - 1
            slot = base + lane
            if found >> lane & 1:
                reaches[slot], lengths[slot] = best[0, lane], best[1, lane]
                targets[slot] = best[2, lane]
                if reaches[slot] < bounds[np.uint32(components[slot])]:
                    bounds[np.uint32(components[slot])] = reaches[slot]
            else:
                least = minimum(load(best, (3 + lane) * LANES), splat(own, best[0, lane]))
                reaches[slot] = _greater(reaches[slot], np.sqrt(lane_min(least)) * (1 - 1e-15))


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
    measures: Array,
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
            a = find_root(parents, np.uint32(component))
            b = find_root(parents, np.uint32(components[targets[slot]]))
            if a != b:
                parents[a if a > b else b] = b if a > b else a
                edges[done, 0], edges[done, 1] = order[slot], order[targets[slot]]
                measures[0, done], measures[1, done] = lengths[slot], reaches[slot]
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
