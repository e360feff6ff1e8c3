"""`density`: cuts of the mutual-reachability spanning tree."""

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.indices.evaluate import criterion_value
from partita.models.prototypes import neighbours_for_prototypes
from partita.search.density.tree import DensityTree
from partita.search.problem import Problem, Solution
from partita.search.prototyped import PROTOTYPED_ROWS, points_of, prototyped
from partita.summaries.proximity.kdtree import kdtree
from partita.summaries.proximity.knn import Knn, intrinsic_dimension, knn, knn_among
from partita.summaries.proximity.mst import CORE_NEIGHBOUR, mean_depth, mst, reachability_mst

_LEAST_ROWS, _ROWS_FOR_DIMENSION = 30, 500


class Terrain:
    """The rows' tree, grown once for any k."""

    def __init__(self, points: Array, weights: Array | None) -> None:
        self.points, n = points, len(points)
        count, index = min(CORE_NEIGHBOUR, n - 1), kdtree(points)
        self.near: Knn | None = None
        if n > PROTOTYPED_ROWS:
            self.mst, self.cores = reachability_mst(index, count)
        else:  # The prototypes need these neighbours too.
            self.near = knn(index, neighbours_for_prototypes(n))
            self.cores = frozen(self.near.distances[:, count - 1])
            self.mst = mst(index, self.cores, self.near)
        self.tree = DensityTree(self.mst, self.cores, weights)

    def evident_counts(self, min_size: int) -> dict[int, float]:
        """As `DensityTree.evident_counts`. Ties make false gaps, so rows with many get none."""
        n, ordered = len(self.points), np.sort(self.points.T)
        distinct = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        if n < _LEAST_ROWS or ((distinct > 1) & (2 * distinct <= n)).any() or not self.cores.all():
            return {}
        if self.near is None:
            some = self.points[:: n // _ROWS_FOR_DIMENSION]
            distances = knn_among(self.points, some, CORE_NEIGHBOUR + 1).distances[:, 1:]
        else:
            distances = self.near.distances[:, :CORE_NEIGHBOUR]
        dimension = intrinsic_dimension(distances, self.points.shape[1])
        return self.tree.evident_counts(dimension, min_size)

    def solve(self, problem: Problem) -> Solution:
        def value(labels: Array) -> float:
            if problem.outliers:  # The tree of the other rows is another one.
                return criterion_value("density", problem.rows, labels, problem.k, problem.weights)
            return mean_depth(self.mst, self.cores, labels, problem.weights)

        labels = self.tree.cut(problem.k, problem.min_size)
        return prototyped(problem, self.points, labels, self.cores, value, self.near)


def search(problem: Problem) -> Solution:
    return Terrain(points_of(problem), problem.weights).solve(problem)
