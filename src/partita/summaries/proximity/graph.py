"""A weighted, undirected graph of rows, and the graph of its clusters."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.summaries.proximity.knn import Knn

# Every edge keeps some weight, so that a stray row still follows its neighbours.
_LEAST_AFFINITY = 1e-4
#: In up to this many columns, clusters are told by their shapes and the gaps between them.
FEW_COLUMNS = 3


class Neighbourhood(NamedTuple):
    """How many neighbours a row is linked to."""

    in_few_columns: int
    in_more: int
    most_share: float

    def size(self, n: int, d: int) -> int:
        usual = self.in_few_columns if d <= FEW_COLUMNS else self.in_more
        return min(usual, max(int(self.most_share * n), 2), n - 1)


NEAR_NEIGHBOURHOOD, WIDE_NEIGHBOURHOOD = Neighbourhood(8, 10, 1 / 8), Neighbourhood(20, 25, 1 / 4)


class Graph(NamedTuple):
    """Node i has the edges `starts[i]:starts[i + 1]`. Each is listed from both of its ends."""

    starts: Array
    ends: Array
    weights: Array
    #: Each node's total weight, with that of the edges inside it, which `inner` has alone.
    volumes: Array
    inner: Array

    @property
    def n(self) -> int:
        return len(self.volumes)

    def coarsened(self, labels: Array, k: int) -> "Graph":
        """One node for each cluster."""
        most = min(len(self.ends), k * k)
        coarse = _blank(k, most)
        members = np.argsort(labels, kind="stable")
        _coarsen(self, frozen(labels, np.int32), members, coarse, np.full(k, -1))
        count = coarse.starts[-1]
        return coarse._replace(ends=coarse.ends[:count], weights=coarse.weights[:count])

    def normalised_cut(self, labels: Array, k: int) -> float:
        clusters = self.coarsened(labels, k)
        return float((1 - clusters.inner / clusters.volumes).clip(0).sum())

    def sources(self) -> Array:
        return np.repeat(np.arange(self.n, dtype=np.int32), np.diff(self.starts))


def knn_graph(near: Knn, count: int, weights: Array | None = None) -> Graph:
    """Gaussian affinities, each scaled by how far its two rows' neighbours lie.

    The local scaling is that of Zelnik-Manor and Perona (2004).
    """
    neighbours, distances = frozen(near.indices[:, :count]), near.distances[:, :count]
    n = len(neighbours)
    scales = distances[:, 2 * count // 3]
    scales = np.maximum(scales, 1e-6 * scales.max() or 1)
    affinities = np.exp(-(distances**2) / (scales[:, None] * scales[neighbours])) + _LEAST_AFFINITY
    if weights is not None and np.ptp(weights):
        weights = weights / weights.mean()
        affinities *= np.sqrt(weights[:, None] * weights[neighbours])
    graph = _blank(n, 2 * n * count)
    np.cumsum(np.bincount(neighbours.ravel(), minlength=n) + count, out=graph.starts[1:])
    _link(neighbours, affinities.astype(np.float64), graph, graph.starts[:-1].copy())
    # Mutual neighbours are listed twice so far, and this adds their two edges up.
    return graph.coarsened(np.arange(n, dtype=np.int32), n)


def _blank(n: int, edges: int) -> Graph:
    starts, ends = np.zeros(n + 1, np.int64), np.empty(edges, np.int32)
    return Graph(starts, ends, np.empty(edges), np.zeros(n), np.zeros(n))


@kernel
def _link(neighbours: Array, affinities: Array, graph: Graph, free: Array) -> None:
    for row in range(len(neighbours)):
        for rank in range(neighbours.shape[1]):
            other, affinity = neighbours[row, rank], affinities[row, rank]
            graph.ends[free[row]], graph.weights[free[row]] = other, affinity
            graph.ends[free[other]], graph.weights[free[other]] = row, affinity
            free[row] += 1
            free[other] += 1
            graph.volumes[row] += affinity
            graph.volumes[other] += affinity


@kernel
def _coarsen(fine: Graph, labels: Array, members: Array, coarse: Graph, places: Array) -> None:
    count, at = 0, 0
    for cluster in range(len(places)):
        while at < len(members) and labels[members[at]] == cluster:
            node = members[at]
            at += 1
            coarse.volumes[cluster] += fine.volumes[node]
            coarse.inner[cluster] += fine.inner[node]
            for edge in range(fine.starts[node], fine.starts[node + 1]):
                other, weight = labels[fine.ends[edge]], fine.weights[edge]
                if other == cluster:
                    coarse.inner[cluster] += weight
                elif places[other] >= coarse.starts[cluster]:
                    coarse.weights[places[other]] += weight
                else:
                    places[other], coarse.ends[count], coarse.weights[count] = count, other, weight
                    count += 1
        coarse.starts[cluster + 1] = count
