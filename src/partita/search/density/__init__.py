"""`density`: cuts of the mutual-reachability spanning tree."""

from partita.blocks.kernel import Array
from partita.indices.evaluate import criterion_value
from partita.search.density.tree import DensityTree
from partita.search.problem import Problem, Solution
from partita.search.prototyped import points_of, prototyped
from partita.summaries.proximity.mst import CORE_NEIGHBOUR, mean_depth, reachability_mst


def search(problem: Problem) -> Solution:
    points, weights = points_of(problem), problem.weights
    tree, cores = reachability_mst(points, min(CORE_NEIGHBOUR, len(points) - 1))
    labels = DensityTree(tree, cores, weights).cut(problem.k, problem.min_size)

    def value(labels: Array) -> float:
        if problem.outliers:  # The tree of the other rows is another one.
            return criterion_value("density", problem.rows, labels, problem.k, weights)
        return mean_depth(tree, cores, labels, weights)

    return prototyped(problem, points, labels, cores, value)
