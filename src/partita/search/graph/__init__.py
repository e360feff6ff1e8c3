"""`graph`: communities of the nearest-neighbour graph, merged and moved to a low normalised cut."""

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.indices.evaluate import criterion_value
from partita.search.graph.communities import Communities
from partita.search.problem import Problem, Solution
from partita.search.prototyped import points_of, prototyped
from partita.summaries.proximity.graph import NEAR_NEIGHBOURHOOD, WIDE_NEIGHBOURHOOD, knn_graph
from partita.summaries.proximity.knn import knn

_APART = 0.02


def search(problem: Problem) -> Solution:
    rows, k = points_of(problem), problem.k
    # Copies would be each other's only neighbours. They are one node, in a seeded order.
    cells = np.ascontiguousarray(rows + 0.0).view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
    _, firsts, nodes = np.unique(cells, return_index=True, return_inverse=True)
    order = np.random.default_rng(problem.seed).permutation(len(firsts))
    points, nodes = frozen(rows[firsts[order]]), order.argsort()[nodes]
    weights, labels, cores = np.bincount(nodes, problem.weights), np.zeros(1, np.int32), np.zeros(1)
    if len(points) > 1:
        counts = [each.size(*points.shape) for each in (WIDE_NEIGHBOURHOOD, NEAR_NEIGHBOURHOOD)]
        near = knn(points, counts[0])
        wide, narrow = (knn_graph(near, count, weights) for count in counts)
        cuts = [Communities(graph, k).cut(k) for graph in (wide, narrow)]
        # Where the near graph falls apart, its pieces are the clusters, however close they lie.
        apart = narrow.normalised_cut(cuts[1], k) < _APART * wide.normalised_cut(cuts[0], k)
        labels, cores = cuts[apart], near.distances[:, counts[1] - 1]

    def value(labels: Array) -> float:
        if problem.outliers or len(points) < max(len(rows), 2):
            return criterion_value("graph", problem.rows, labels, k, problem.weights)
        return wide.normalised_cut(frozen(labels[firsts[order]]), k)

    return prototyped(problem, rows, labels[nodes], cores[nodes], value)
