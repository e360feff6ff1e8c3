"""Exact minimum spanning trees, of distances or of mutual reachability, in linear memory.

An edge's *reach* is the greatest of its length and its two ends' core distances. Edges are ordered
by (reach, length, lower row, higher row), so the tree is unique, whichever method finds it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.pool import run
from partita.data.rows import dense
from partita.measures.geometric import Euclidean
from partita.summaries.proximity.boruvka import boruvka
from partita.summaries.proximity.kdtree import KDTree, kdtree, rescaled, slots_of
from partita.summaries.proximity.knn import Knn, knn_by_slot
from partita.summaries.proximity.prim import prim
from partita.summaries.proximity.union_find import find_root
from partita.summaries.space import Space

_NEIGHBOURS = 4
# Up to here Prim is as quick as Borůvka, and has less to compile.
_FEW_ROWS = 2000
_FEW_EDGES, _EDGES_PER_TASK = 1000, 40_000
#: A row's core distance is that to this neighbour, as `min_samples` is in HDBSCAN.
CORE_NEIGHBOUR = 5


class Mst(NamedTuple):
    """The n - 1 edges, least first. Without core distances, reach is length."""

    #: [edge, lower or higher row]
    edges: Array
    reaches: Array
    lengths: Array


def mst(points: Array | KDTree, cores: Array | None = None, neighbours: Knn | None = None) -> Mst:
    """Under Euclidean distance. `neighbours`, from `knn` of the same rows, saves finding some."""
    tree = points if isinstance(points, KDTree) else kdtree(points)
    n = len(tree.order)
    if n < 2:
        return Mst(np.empty((0, 2), np.int32), np.empty(0), np.empty(0))
    cores = np.zeros(n) if cores is None else rescaled(cores.take(tree.order), tree.exponent)
    if neighbours is None:
        lists = knn_by_slot(tree, min(_NEIGHBOURS, n - 1))
    else:
        indices, distances = (each.take(tree.order, 0) for each in neighbours)
        lists = Knn(slots_of(tree).take(indices), rescaled(distances, tree.exponent))
    return _in_order(*boruvka(tree, cores, lists))


def reachability_mst(points: Array | KDTree, count: int) -> tuple[Mst, Array]:
    """The tree whose core distances are those to the `count`th neighbour, and those distances.

    It is quicker than `knn` and then `mst`.
    """
    tree = points if isinstance(points, KDTree) else kdtree(points)
    # A few more neighbours than that settle most of the edges that would need a search.
    n, spare = len(tree.order), min(tree.packets.shape[1] // 2, _NEIGHBOURS)
    lists = knn_by_slot(tree, min(count + spare, n - 1) if 0 < count < n else count)
    by_slot, cores = lists.distances[:, count - 1].copy(), np.empty(n)
    cores[tree.order] = rescaled(by_slot, -tree.exponent)
    return _in_order(*boruvka(tree, by_slot, lists)), cores


def log_reaches(tree: Mst, cores: Array) -> tuple[Array, Array]:
    """Of the edges and the rows. Copies of a row count as being as near as any two others."""
    least = min(each.min(initial=np.inf, where=each > 0) for each in (cores, tree.reaches))
    least = least if least < np.inf else 1.0
    return np.log(np.maximum(tree.reaches, least)), np.log(np.maximum(cores, least))


def mean_depth(tree: Mst, cores: Array, labels: Array, weights: Array | None) -> float:
    """Over rows: the log of the least edge that leaves its cluster, over its core distance."""
    heights, log_cores = log_reaches(tree, cores)
    ends, exits = labels[tree.edges], np.full(labels.max() + 1, np.inf)
    crossing = np.flatnonzero(ends[:, 0] != ends[:, 1])
    np.minimum.at(exits, ends[crossing], heights[crossing, None])
    return float(np.average(exits[labels] - log_cores, weights=weights)) if len(crossing) else 0.0


def uses_kdtree(space: Space, n: int) -> bool:
    """Whether the spanning tree of n of its rows is found without measuring all pairs."""
    return isinstance(space.metric, Euclidean) and not space.rows.sparse and n > _FEW_ROWS


def mst_of(space: Space, rows: Array, cores: Array | None = None) -> Mst:
    """The tree of some rows under any metric. Its edges join places in `rows`."""
    if uses_kdtree(space, len(rows)):
        return mst(dense(space.points).take(rows, 0), cores)
    return _in_order(*prim(space, rows, np.zeros(len(rows)) if cores is None else cores))


def mst_of_each(space: Space, clusters: list[Array], cores: list[Array] | None) -> list[Mst]:
    """One for each list of rows."""

    def grow(at: int) -> Mst:
        return mst_of(space, clusters[at], None if cores is None else cores[at])

    largest_first = sorted(range(len(clusters)), key=lambda at: -len(clusters[at]))
    trees = dict(zip(largest_first, run(grow, largest_first, "growing trees"), strict=True))
    return [trees[at] for at in range(len(clusters))]


def linkage_matrix(edges: Array, heights: Array) -> Array:
    """SciPy's linkage matrix from a spanning tree's edges, least first."""
    merges = np.empty((len(edges), 4))
    merges[:, :2], merges[:, 2] = edges, heights
    _merge(merges, np.arange(2 * len(edges) + 1, dtype=np.uint32))
    return merges


def _in_order(edges: Array, lengths: Array, reaches: Array) -> Mst:
    if len(edges) <= _EDGES_PER_TASK:
        return _sorted(edges, lengths, reaches)

    def between(ends: tuple[float, float]) -> Mst:
        members = np.flatnonzero((ends[0] < reaches) & (reaches <= ends[1]))
        return _sorted(*(each.take(members, 0) for each in (edges, lengths, reaches)))

    # Ranges of reach are sorted apart, on all cores.
    count, sample = min(1 + len(edges) // _EDGES_PER_TASK, 16), np.sort(reaches[::64])
    cuts = [-np.inf, *sample[np.arange(1, count) * len(sample) // count], np.inf]
    return Mst(*map(np.concatenate, zip(*run(between, [*pairwise(cuts)]), strict=True)))


def _sorted(edges: Array, lengths: Array, reaches: Array) -> Mst:
    lower, higher = np.minimum(*edges.T), np.maximum(*edges.T)
    edges[:, 0], edges[:, 1] = lower, higher
    order = _lexical_order(reaches, lengths, lower.astype(np.int64) << 32 | higher)
    return Mst(edges.take(order, 0), reaches.take(order), lengths.take(order))


def _lexical_order(*keys: Array) -> Array:
    """`np.lexsort`, first key first, but several times as fast: later keys sort only the ties."""
    if len(keys[0]) <= _FEW_EDGES:
        return np.lexsort(keys[::-1])
    order = keys[0].argsort()
    places, values = np.arange(len(order)), keys[0].take(order)
    for key in keys[1:]:
        starts = np.concatenate([[True], values[1:] != values[:-1], [True]])
        tied = np.flatnonzero(~(starts[:-1] & starts[1:]))
        places, runs = places.take(tied), starts.take(tied).cumsum()
        members = order.take(places)
        values = runs << 32 | np.unique(key.take(members), return_inverse=True)[1]
        within = values.argsort()
        order[places], values = members.take(within), values.take(within)
    return order


@kernel
def _merge(merges: Array, parents: Array) -> None:
    """Replaces the two rows of each merge by the clusters that hold them, and adds the size."""
    n = len(merges) + 1
    for step in range(n - 1):
        size = 0.0
        for side in range(2):
            node = find_root(parents, np.uint32(merges[step, side]))
            parents[node], merges[step, side] = n + step, node
            size += 1 if node < n else merges[node - n, 3]
        merges[step, 3] = size
        if merges[step, 0] > merges[step, 1]:
            merges[step, 0], merges[step, 1] = merges[step, 1], merges[step, 0]
