"""The `nearest` hierarchy from a minimum spanning tree (Prim), in linear memory for any metric."""

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.lanes import lane_min, less_mask, load, minimum, select_less, splat, store
from partita.blocks.pool import checkpoint
from partita.blocks.progress import announce
from partita.measures.tiles import PANEL, Pairs, fill, new_tile, whole_panels
from partita.summaries.space import Space

_LANES = PANEL // 2
_COST_PER_CALL = 1 << 30


def nearest_linkage(space: Space) -> Array:
    n = space.rows.n
    edges, done = np.empty((n - 1, 3)), 0
    # The newest row of the tree comes first, then those outside it.
    waiting, reach, source = np.arange(n), np.full(n, np.inf), np.zeros(n)
    while done < n - 1:
        checkpoint()
        announce("merging", 1 - (1 - done / n) ** 2)
        m = len(waiting)
        steps = min(m - 1, max(256, m // 6), max(8, int(_COST_PER_CALL / (m * space.pair_cost))))
        # Lines: least distance to the tree, the row that gives it, and inf for rows in the tree.
        front = np.full((3, whole_panels(m)), np.inf)
        front[0, 1:m], front[1, :m], front[2, 1:m] = reach[1:], source, 0
        pairs, batch = space.pairs(waiting, waiting), edges[done : done + steps]
        newest = _grow(pairs, waiting, front, new_tile(1, min(m, 1024)), batch)
        kept = np.append(newest, np.flatnonzero(front[2] == 0))
        waiting, reach, source, done = waiting[kept], front[0, kept], front[1, kept], done + steps
    merges = np.empty((n - 1, 4))
    _merge(edges[np.argsort(edges[:, 2], kind="stable")], np.arange(2 * n - 1), merges)
    return merges


@kernel
def _grow(pairs: Pairs, rows: Array, front: Array, tile: Array, edges: Array) -> int:
    """Adds the nearest outside row to the tree, once for each line of `edges`."""
    stride, newest = front.shape[1], int(np.intp(0))
    for step in range(len(edges)):
        least, choice, origin = np.inf, -1, splat(tile, rows[newest])
        for left in range(0, rows.size, tile.shape[1]):
            right = min(left + tile.shape[1], rows.size)
            fill(pairs, newest, newest + 1, left, right, tile)
            lowest = splat(tile, np.inf)
            for at in range(left, right, _LANES):
                offer, held = load(tile, at - left) + load(front, 2 * stride + at), load(front, at)
                if less_mask(offer, held):
                    store(
                        front,
                        stride + at,
                        select_less(offer, held, origin, load(front, stride + at)),
                    )
                    held = minimum(offer, held)
                    store(front, at, held)
                lowest = minimum(held, lowest)
            if lane_min(lowest) < least or choice < 0:
                least, choice = lane_min(lowest), left
        while choice < rows.size - 1 and (front[0, choice] != least or front[2, choice] != 0):
            choice += 1
        edges[step, 0], edges[step, 1], edges[step, 2] = front[1, choice], rows[choice], least
        front[0, choice] = front[2, choice] = np.inf
        newest = choice
    return newest


@kernel
def _merge(edges: Array, parents: Array, merges: Array) -> None:
    """Turns edges, shortest first, into SciPy's linkage matrix."""
    n = len(edges) + 1
    for step in range(n - 1):
        merges[step, 2], merges[step, 3] = edges[step, 2], 0
        for side in range(2):
            node = int(edges[step, side])
            while parents[node] != node:
                parents[node] = parents[parents[node]]
                node = parents[node]
            parents[node] = n + step
            merges[step, side] = node
            merges[step, 3] += 1 if node < n else merges[node - n, 3]
        if merges[step, 0] > merges[step, 1]:
            merges[step, 0], merges[step, 1] = merges[step, 1], merges[step, 0]
