"""Prim's method, in linear memory, under any metric. Edges are ordered as `mst` says."""

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import checkpoint
from partita.blocks.progress import announce
from partita.blocks.simd import (
    at_most_mask,
    blend,
    lane_min,
    less_mask,
    load,
    maximum,
    minimum,
    splat,
    store,
    trailing_zeros,
)
from partita.data.rows import Rows
from partita.measures.matrix import Grid
from partita.measures.precomputed import Precomputed
from partita.measures.tiles import Pairs, fill, new_tile
from partita.summaries.proximity.kdtree import LANES, precedes
from partita.summaries.space import Space

_CHUNK = 512
_COST_PER_CALL = 1 << 30
_MOST_STORED_ROWS, _WORTH_STORING = 2048, 64
# The lines of the frontier: each member, its core distance, and its least edge into the tree.
# The reach is NaN, which no comparison picks, for padding and for members that have joined.
_MEMBER, _PARENT, _LENGTH, _REACH, _CORE = range(5)


def prim(space: Space, rows: Array, cores: Array) -> tuple[Array, ...]:
    """The edges, as pairs of places in `rows`, their lengths and their reaches, in no order."""
    n, done = len(rows), 0
    if n <= _MOST_STORED_ROWS and space.pair_cost > _WORTH_STORING:
        # A whole tile of long rows is measured several times as fast as one row of it.
        points = space.points[rows]
        matrix = frozen(Grid.of(space.metric, points, points).matrix(symmetric=True))
        space, rows = Space(Rows.of(matrix), Precomputed(matrix)), np.arange(n)
    joined, waiting = np.empty((_CORE, n - 1)), np.full((5, n), np.inf)
    waiting[_MEMBER], waiting[_CORE] = np.arange(n), cores
    while done < n - 1:
        # The newest member of the tree comes first. Now and then the others in it are dropped.
        checkpoint()
        announce("joining rows", 1 - (1 - done / n) ** 2)
        count = n - done
        frontier = new_tile(5, count)
        frontier[:, :count] = waiting
        frontier[_REACH, 0] = frontier[_REACH, count:] = np.nan
        steps = min(max(256, count // 6), max(8, int(_COST_PER_CALL / (count * space.pair_cost))))
        steps = min(steps, count - 1)
        positions = rows.take(waiting[_MEMBER].astype(np.intp))
        room = new_tile(1, min(count, _CHUNK)), np.empty(-(-count // _CHUNK))
        newest = _grow(space.pairs(positions, positions), frontier, *room, joined, done, steps)
        done += steps
        if done < n - 1:
            waiting = frontier.take(np.append(newest, np.flatnonzero(frontier[_REACH] >= 0)), 1)
    return joined[:_LENGTH].T.astype(np.int32, order="C"), joined[_LENGTH], joined[_REACH]


@kernel
def _grow(
    pairs: Pairs, frontier: Array, tile: Array, least: Array, joined: Array, done: int, steps: int
) -> int:
    """Joins the nearest member, `steps` times. `least` is room for each chunk's least reach."""
    count, stride, newest = joined.shape[1] + 1 - done, frontier.shape[1], int(np.intp(0))
    for step in range(done, done + steps):
        parent, core = splat(tile, frontier[_MEMBER, newest]), splat(tile, frontier[_CORE, newest])
        shortest = np.inf
        for left in range(0, count, _CHUNK):
            right = min(left + _CHUNK, count)
            fill(pairs, newest, newest + 1, left, right, tile)
            lowest = splat(tile, np.inf)
            for at in range(left, right, LANES):
                length, held = load(tile, at - left), load(frontier, _REACH * stride + at)
                reach = maximum(maximum(length, core), load(frontier, _CORE * stride + at))
                if at_most_mask(reach, held):
                    held_length = load(frontier, _LENGTH * stride + at)
                    held_parent = load(frontier, _PARENT * stride + at)
                    shorter = precedes(length, held_length, less_mask(parent, held_parent))
                    better = precedes(reach, held, shorter)
                    held = blend(better, reach, held)
                    store(frontier, _REACH * stride + at, held)
                    store(frontier, _LENGTH * stride + at, blend(better, length, held_length))
                    store(frontier, _PARENT * stride + at, blend(better, parent, held_parent))
                lowest = minimum(held, lowest)
            least[left // _CHUNK] = lane_min(lowest)
            shortest = min(shortest, least[left // _CHUNK])
        best_length = best_pair = np.inf
        for left in range(0, count, _CHUNK):
            if least[left // _CHUNK] > shortest:
                continue
            for at in range(left, min(left + _CHUNK, count), LANES):
                tied = at_most_mask(load(frontier, _REACH * stride + at), splat(tile, shortest))
                while tied:
                    place = at + trailing_zeros(tied)
                    tied &= tied - 1
                    a, b = frontier[_MEMBER, place], frontier[_PARENT, place]
                    pair, offered = min(a, b) * (done + count) + max(a, b), frontier[_LENGTH, place]
                    if offered < best_length or (offered == best_length and pair < best_pair):
                        newest, best_length, best_pair = place, offered, pair
        for line in range(_CORE):
            joined[line, step] = frontier[line, newest]
        frontier[_REACH, newest] = np.nan
    return newest
