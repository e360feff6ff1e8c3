"""The hierarchies as criteria: the tree is cut at k clusters.

The value is the height of the merge that would come next: the least distance between two clusters.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from partita.blocks.kernel import Array
from partita.data.advice import Advice, Option
from partita.data.rows import Rows
from partita.measures.geometric import Euclidean
from partita.measures.registry import fit_metric
from partita.models.centres import NearestCentre
from partita.models.members import NearestMembers
from partita.models.parts import Rule
from partita.models.sets import LINKAGES, Linkage
from partita.search.hierarchy.trees import cut, tree
from partita.search.problem import EUCLIDEAN, Criterion, Problem, Solution
from partita.summaries.moments import moments
from partita.summaries.space import Space, by_cluster


def search(method: Linkage, problem: Problem) -> Solution:
    if problem.weights is not None and np.ptp(problem.weights) and not method.blind_to_weights:
        raise ValueError(
            f"{method.name} cannot take weights. Repeat the rows, or use j_w or medoid"
        )
    k = problem.k
    metric = fit_metric(problem.metric, problem.rows, problem.weights, problem.metric_options)
    space = Space(problem.rows, metric, problem.weights)
    merges = tree(space, method)
    labels = cut(merges, k)
    sizes = np.bincount(labels)
    if broken := problem.broken_limit(sizes):
        raise ValueError(
            Advice(
                f"the {method.name} tree cut at ",
                Option("k", k),
                f" has a cluster of {broken[0]} rows, and cannot be bent to ",
                broken[1],
                ". Try ",
                Option("outliers", True),
                ", or the criterion medoid",
            )
        )
    value = float(merges[1 - k, 2]) if k > 1 else 0.0
    rule = _rule(space, method, labels, sizes)
    means = rule.centres if isinstance(rule, NearestCentre) else None
    return Solution(labels, value, rule, (value,), centres=means)


def _cuts(method: Linkage, rows: Rows, ks: Sequence[int]) -> list[Array]:
    merges = tree(Space(rows, Euclidean()), method)
    return [cut(merges, k) for k in ks]


def _rule(space: Space, method: Linkage, labels: Array, sizes: Array) -> Rule:
    if method.summary is None:
        return NearestCentre(moments(space.rows.values, labels, len(sizes), space.weights).means)
    members = by_cluster(labels, len(sizes))
    return NearestMembers.of(space.rows, space.metric, members, sizes, method.summary)


CRITERIA = [
    Criterion(
        method.name,
        search=partial(search, method),
        metrics=None if method.summary else EUCLIDEAN,
        no_init="builds its tree from single rows",
        no_max_passes="builds its tree in one go",
        chains=method.is_mst,
        cuts=partial(_cuts, method),
    )
    for method in LINKAGES.values()
]
