"""Minimum spanning trees by Prim's method, in linear memory, under any metric.

An edge's *reach* is the greatest of its length and its two ends' core distances. Edges are ordered
by (reach, length, lower row, higher row), so the tree is unique.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.lanes import less_mask, load, maximum, splat, width
from partita.blocks.pool import checkpoint, run
from partita.measures.tiles import Pairs, fill, new_tile, whole_panels
from partita.summaries.space import Space, by_cluster

_CHUNK = 256
_MOST_WORK = 1 << 30
_JOINED = -1.0


class Tree(NamedTuple):
    """For each member but the first: the member that it hangs from, and that edge's measures."""

    parents: Array
    reaches: Array
    lengths: Array


class _Frontier(NamedTuple):
    """For each member outside the tree, its best edge into it. Padded to whole panels."""

    members: Array
    cores: Array
    parents: Array
    reaches: Array
    lengths: Array
    #: The least reach in each chunk.
    least: Array


def members_of_clusters(codes: Array, k: int) -> list[Array]:
    order = by_cluster(codes, k)
    return np.split(order, codes[order].searchsorted(np.arange(1, k)))


def spanning_trees(space: Space, clusters: list[Array], cores: list[Array] | None) -> list[Tree]:
    """One for each list of rows. Without `cores`, reach is length."""

    def grow(at: int) -> Tree:
        members = clusters[at]
        return _tree(space, members, np.zeros(len(members)) if cores is None else cores[at])

    largest_first = sorted(range(len(clusters)), key=lambda at: -len(clusters[at]))
    trees = dict(zip(largest_first, run(grow, largest_first, "growing trees"), strict=True))
    return [trees[at] for at in range(len(clusters))]


def _tree(space: Space, rows: Array, cores: Array) -> Tree:
    n = len(rows)
    tree = Tree(np.zeros(n, np.int64), np.full(n, np.inf), np.full(n, np.inf))
    outside, newest, tile = np.arange(1, n), 0, new_tile(1, _CHUNK)
    while len(outside):
        # Now and then the members that have joined are dropped, to keep the rest contiguous.
        checkpoint()
        count = len(outside)
        members = np.append(outside, newest)
        pairs = space.pairs(rows[members], rows[outside])
        padded = np.resize(members, whole_panels(count + 1))
        least = np.empty(-(-count // _CHUNK))
        parents, reaches, lengths = (each[padded] for each in tree)
        frontier = _Frontier(padded, cores[padded], parents, reaches, lengths, least)
        frontier.reaches[count:] = _JOINED
        steps = min(max(count // 4, 512), max(int(_MOST_WORK / (count * space.pair_cost)), 16))
        joined = np.empty(min(steps, count))
        places = np.empty(len(joined), np.int64)
        _grow(pairs, frontier, count, tile, places, joined)
        waiting = frontier.reaches[:count] != _JOINED
        frontier.reaches[places] = joined
        for whole, part in zip(tree, (parents, reaches, lengths), strict=True):
            whole[outside] = part[:count]
        outside, newest = outside[waiting], int(outside[places[-1]])
    return Tree(*(each[1:] for each in tree))


@kernel
def _grow(
    pairs: Pairs, frontier: _Frontier, count: int, tile: Array, places: Array, reaches: Array
) -> None:
    """Joins one member for each entry of `places`, starting from the member at place `count`."""
    for chunk in range(frontier.least.size):
        _refresh(frontier, chunk, count)
    newest = count
    for step in range(places.size):
        for left in range(0, count, _CHUNK):
            right = min(left + _CHUNK, count)
            fill(pairs, newest, newest + 1, left, right, tile)
            _offer(frontier, newest, tile, left, right)
        newest = _best_place(frontier, count)
        places[step], reaches[step] = newest, frontier.reaches[newest]
        frontier.reaches[newest] = _JOINED
        _refresh(frontier, newest // _CHUNK, count)


@kernel
def _offer(frontier: _Frontier, newest: int, tile: Array, left: int, right: int) -> None:
    members, cores, parents, reaches, lengths, least = frontier
    core, step = splat(tile, cores[newest]), width(tile)
    for start in range(left, right, step):
        length, best = load(tile, start - left), load(reaches, start)
        reach = maximum(maximum(length, core), load(cores, start))
        worse = less_mask(best, reach) | less_mask(load(lengths, start), length)
        if less_mask(reach, best) or worse != (1 << step) - 1:
            for at in range(start, min(start + step, right)):
                offered = tile[0, at - left]
                edge = max(offered, cores[newest], cores[at]), offered, members[newest]
                if edge < (reaches[at], lengths[at], parents[at]):
                    reaches[at], lengths[at], parents[at] = edge
                    least[at // _CHUNK] = min(least[at // _CHUNK], edge[0])


@kernel
def _best_place(frontier: _Frontier, count: int) -> int:
    members, _, parents, reaches, lengths, least = frontier
    reach = np.inf
    for chunk in range(least.size):
        reach = min(reach, least[chunk])
    place, best = -1, (np.inf, count, count)
    for chunk in range(least.size):
        if least[chunk] == reach:
            for at in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, count)):
                if reaches[at] == reach:
                    edge = lengths[at], min(members[at], parents[at]), max(members[at], parents[at])
                    if place < 0 or edge < best:
                        place, best = at, edge
    return place


@kernel
def _refresh(frontier: _Frontier, chunk: int, count: int) -> None:
    least = np.inf
    for reach in frontier.reaches[chunk * _CHUNK : min((chunk + 1) * _CHUNK, count)]:
        if _JOINED < reach < least:
            least = reach
    frontier.least[chunk] = least
