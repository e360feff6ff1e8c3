"""The hierarchies as criteria: the tree is cut at k clusters.

The value is the height of the merge that would come next: the least distance between two clusters.
"""

import numpy as np

from partita.blocks.kernel import Array
from partita.measures.registry import fit_metric
from partita.models.centres import NearestCentre
from partita.models.members import NearestMembers
from partita.models.parts import Rule
from partita.models.sets import MEMBERWISE, require_euclidean
from partita.search.hierarchy.trees import cut, tree
from partita.search.problem import Problem, Solution
from partita.summaries.moments import moments
from partita.summaries.space import Space, by_cluster

# Repeating a row changes nothing in these trees but a merge at height 0.
_BLIND_TO_WEIGHTS = ("nearest", "farthest", "median")


def search(problem: Problem) -> Solution:
    _check(problem)
    method, k = problem.criterion, problem.k
    metric = fit_metric(problem.metric, problem.rows, problem.weights, problem.metric_options)
    space = Space(problem.rows, metric, problem.weights)
    merges = tree(space, method)
    labels = cut(merges, k)
    sizes = np.bincount(labels)
    if sizes.min() < problem.min_size:
        raise ValueError(
            f"the {method} tree cut at k={k} has a cluster of {sizes.min()} rows, and cannot "
            f"be bent to min_size={problem.min_size}. Try outliers=True, or the criterion medoid"
        )
    value = float(merges[1 - k, 2]) if k > 1 else 0.0
    return Solution(labels, value, _rule(space, method, labels, sizes), (value,))


def _check(problem: Problem) -> None:
    method = problem.criterion
    if method not in MEMBERWISE:
        require_euclidean(method, problem.metric)
    if problem.start_labels is not None or problem.start_centres is not None:
        raise ValueError(f"{method} builds its tree from single rows, so it cannot take init")
    if problem.max_passes is not None:
        raise ValueError(f"{method} builds its tree in one go, so it cannot take max_passes")
    if problem.weights is not None and np.ptp(problem.weights) and method not in _BLIND_TO_WEIGHTS:
        raise ValueError(f"{method} cannot take weights. Repeat the rows, or use j_w or medoid")


def _rule(space: Space, method: str, labels: Array, sizes: Array) -> Rule:
    if method not in MEMBERWISE:
        return NearestCentre(moments(space.rows.values, labels, len(sizes), space.weights).means)
    members = by_cluster(labels, len(sizes))
    return NearestMembers.of(space.rows, space.metric, members, sizes, MEMBERWISE[method])
