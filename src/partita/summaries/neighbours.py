"""Each row's nearest neighbours, ties included, and which clusters they are in."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import run
from partita.blocks.runner import spans
from partita.blocks.simd import less_mask, load, splat, width
from partita.measures.tiles import Pairs, fill, new_tile
from partita.summaries.centres import TIED
from partita.summaries.space import Space, by_cluster

NEIGHBOURS = 25
_CLOSEST_STRANGERS = 15


class Neighbours(NamedTuple):
    #: The sum over rows of the share of a row's neighbours that are in its cluster.
    own_share: float
    #: The smallest distances from a row to a neighbour in another cluster, ascending.
    to_strangers: Array


def find_neighbours(space: Space, codes: Array, k: int) -> Neighbours:
    order = by_cluster(codes, k)
    n, pairs = len(order), space.pairs(order, order)
    labelled = frozen(codes[order]), frozen(space.row_weights[order])

    def search(span: slice) -> Neighbours:
        nearest, strangers = np.empty(NEIGHBOURS), np.full(_CLOSEST_STRANGERS, np.inf)
        share = _search(pairs, span.start, span.stop, labelled, new_tile(8, n), nearest, strangers)
        return Neighbours(share, strangers)

    parts = run(search, spans(n, n * space.pair_cost / 8), "finding neighbours")
    strangers = np.sort(np.concatenate([part.to_strangers for part in parts]))[:_CLOSEST_STRANGERS]
    return Neighbours(sum(part.own_share for part in parts), strangers[strangers < np.inf])


@kernel
def _search(
    pairs: Pairs,
    first: int,
    last: int,
    labelled: tuple[Array, Array],
    tile: Array,
    nearest: Array,
    strangers: Array,
) -> float:
    codes, weights = labelled
    shares = 0.0
    for top in range(first, last, len(tile)):
        bottom = min(top + len(tile), last)
        fill(pairs, top, bottom, 0, codes.size, tile)
        for row in range(top, bottom):
            line = tile[row - top]
            line[row] = np.inf
            for padding in range(codes.size, line.size):
                line[padding] = np.inf
            radius = _radius(line, row, weights, nearest) * TIED
            shares += weights[row] * _own_share(line, row, radius, labelled, strangers)
    return shares


@kernel
def _radius(line: Array, row: int, weights: Array, nearest: Array) -> float:
    for at in range(nearest.size):
        nearest[at] = 0.0 if at < weights[row] - 1 else np.inf
    # Starting among the row's own cluster tightens the bound early.
    step = width(line)
    start = row - row % step
    for _ in range(line.size // step):
        if less_mask(load(line, start), splat(line, nearest[-1])):
            for at in range(start, start + step):
                if line[at] < nearest[-1]:
                    _keep_smallest(nearest, line[at], weights[at])
        start = start + step if start + step < line.size else 0
    return nearest[-1]


@kernel
def _own_share(
    line: Array, row: int, radius: float, labelled: tuple[Array, Array], strangers: Array
) -> float:
    codes, weights = labelled
    own, others, step = weights[row] - 1, 0.0, width(line)
    for start in range(0, line.size, step):
        if less_mask(splat(line, radius), load(line, start)) != (1 << step) - 1:
            for at in range(start, min(start + step, codes.size)):
                if line[at] <= radius and codes[at] == codes[row]:
                    own += weights[at]
                elif line[at] <= radius:
                    others += weights[at]
                    _keep_smallest(strangers, line[at], weights[row] * weights[at])
    return own / (own + others)


@kernel
def _keep_smallest(kept: Array, value: float, copies: float) -> None:
    """Inserts copies of a value into an ascending list, whose largest drop out."""
    while copies > 0 and value < kept[-1]:
        for at in range(kept.size - 1, 0, -1):
            kept[at] = min(kept[at], max(kept[at - 1], value))
        kept[0] = min(kept[0], value)
        copies -= 1
