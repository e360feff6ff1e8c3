"""From the labels found to the value, history and rule of a scatter criterion."""

import math

import numpy as np

from partita.blocks.kernel import Array
from partita.indices.evaluate import evaluate
from partita.indices.registry import by_name
from partita.models.centres import NearestCentre
from partita.models.mahalanobis import NearestMahalanobis
from partita.search.optimum import Found
from partita.search.problem import Problem, Solution
from partita.summaries.partition import Partition, partition_of
from partita.summaries.scatter import SINGULAR, Scatter


def solution_of(problem: Problem, found: Found, everything: Scatter) -> Solution:
    """`everything` is the scatter of all rows as one cluster."""
    name = problem.criterion
    partition = partition_of(problem.rows, found.labels, problem.k, problem.weights)
    value = evaluate(partition, {name: by_name()[name]})[name]
    if math.isnan(value) and problem.k > 1:
        raise ValueError(
            f"{name} has no value for any {problem.k} clusters found: the rows of one do not vary "
            "in every direction. Use fewer clusters, or drop columns that take few values"
        )
    history = _history(name, value, found.excess, everything.span.rank if name == "j1" else 0)
    means, rule = partition.moments.means, rule_of(name, partition, everything)
    return Solution(partition.codes, value, rule, history, found.converged, means)


def _history(name: str, value: float, excess: Array, offset: int) -> tuple[float, ...]:
    if not math.isfinite(value) or not np.isfinite(excess).all():
        return (value,)
    if name in ("j5", "scott_symons", "j_b", "j_b2"):
        values = value - excess if name.startswith("j_b") else value + excess
    else:
        values = value + (value + offset) * np.expm1(excess if name in ("j4", "j6") else -excess)
    return tuple(values.tolist())


def rule_of(
    name: str, partition: Partition, everything: Scatter
) -> NearestCentre | NearestMahalanobis:
    means = partition.moments.means
    if name in ("j_b", "j_b2") or partition.rows_are_equal:
        return NearestCentre(means)
    span, sizes = partition.scatter.span, partition.moments.sizes
    if name == "scott_symons":
        scatters = partition.scatter.whitened_per_cluster
    else:
        sizes = sizes.sum(keepdims=True)
        scatters = (np.eye(span.rank) if name == "j5" else partition.scatter.whitened_within)[None]
    # Along an axis with no scatter at all, any gap outweighs the other axes.
    shares, axes = np.linalg.eigh(scatters)
    spreads = np.sqrt(np.maximum(shares, SINGULAR) / sizes[:, None])[:, None]
    spherings = np.zeros((len(axes), means.shape[1], span.rank))
    spherings[:, span.columns] = span.whitening @ (axes / spreads)
    colouring = everything.total[:, span.columns] @ span.whitening
    return NearestMahalanobis(means, spherings, colouring @ (axes * spreads))
