"""From the labels found to the value, history, rule and BIC of a scatter criterion."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.indices.evaluate import criterion_value, value_named
from partita.indices.registry import by_name
from partita.models.centres import NearestCentre
from partita.models.mahalanobis import NearestMahalanobis
from partita.models.parts import Rule
from partita.search.optimum import Found
from partita.search.problem import Problem, Solution
from partita.summaries.likelihood import classification_bic, mean_one
from partita.summaries.partition import Partition, partition_of
from partita.summaries.scatter import SINGULAR, Scatter, scatter


class Form(NamedTuple):
    """What sets the scatter criteria apart from each other."""

    #: The scatter that it measures rows by: W, T, each cluster's own, or none.
    sphering: Literal["within", "total", "each", "none"]
    #: Whether it is a trace under W⁻¹, not a determinant.
    trace: bool = False
    #: Whether its value is the span's rank less than what is optimised.
    less_rank: bool = False
    two_clusters: bool = False


def solution_of(form: Form, problem: Problem, found: Found, everything: Scatter) -> Solution:
    """`everything` is the scatter of all rows as one cluster."""
    name = problem.criterion.name
    partition = partition_of(problem.rows, found.labels, problem.k, problem.weights)
    value = value_named(name, partition)
    if math.isnan(value) and problem.k > 1:
        raise ValueError(
            f"{name} has no value for any {problem.k} clusters found: the rows of one do not vary "
            "in every direction. Use fewer clusters, or drop columns that take few values"
        )
    history = _history(form, name, value, found.excess, everything.span.rank * form.less_rank)
    means, rule = partition.moments.means, rule_of(form, partition, everything)
    return Solution(partition.codes, value, rule, history, found.converged, means)


def _history(form: Form, name: str, value: float, excess: Array, offset: int) -> tuple[float, ...]:
    if not math.isfinite(value) or not np.isfinite(excess).all():
        return (value,)
    excess = excess if by_name()[name].direction == "min" else -excess
    # Under W, the search's cost is the logarithm of the criterion.
    values = value + ((value + offset) * np.expm1(excess) if form.sphering == "within" else excess)
    return tuple(values.tolist())


def rule_of(
    form: Form, partition: Partition, everything: Scatter
) -> NearestCentre | NearestMahalanobis:
    means = partition.moments.means
    if form.sphering == "none" or partition.rows_are_equal:
        return NearestCentre(means)
    span, sizes = partition.scatter.span, partition.moments.sizes
    if form.sphering == "each":
        scatters = partition.scatter.whitened_per_cluster
    else:
        sizes = sizes.sum(keepdims=True)
        by_total = form.sphering == "total"
        scatters = (np.eye(span.rank) if by_total else partition.scatter.whitened_within)[None]
    # Along an axis with no scatter at all, any gap outweighs the other axes.
    shares, axes = np.linalg.eigh(scatters)
    spreads = np.sqrt(np.maximum(shares, SINGULAR) / sizes[:, None])[:, None]
    spherings = np.zeros((len(axes), means.shape[1], span.rank))
    spherings[:, span.columns] = span.whitening @ (axes / spreads)
    colouring = everything.total[:, span.columns] @ span.whitening
    return NearestMahalanobis(means, spherings, colouring @ (axes * spreads))


def predicting(form: Form, problem: Problem, partition: Partition) -> Rule:
    return rule_of(form, partition, partition.scatter)


def placing(form: Form, problem: Problem, partition: Partition) -> Rule:
    """The rule that puts each row where, to first order, it does the criterion most good."""
    rule = predicting(form, problem, partition)
    if not form.trace or not isinstance(rule, NearestMahalanobis):
        return rule
    # The gradient of tr W⁻¹T is W⁻¹TW⁻¹, and T is diagonal along the rule's own axes.
    axes = rule.spherings[0]
    stretches = np.sqrt(np.einsum("ar,ab,br->r", axes, partition.scatter.total, axes))
    return replace(rule, spherings=rule.spherings * stretches, loadings=rule.loadings / stretches)


def judge(form: Form, problem: Problem, solution: Solution) -> float:
    """Unlike the silhouette, this shares the criteria's indifference to linear maps."""
    rows, k, weights = problem.rows, problem.k, mean_one(problem.weights)
    summary = scatter(rows.values, solution.labels, k, weights)
    sizes, rank = summary.moments.sizes, summary.span.rank
    kept, parameters = sizes.sum(), k * (rank + 1.0)
    if form.sphering == "each":
        log_spread = criterion_value("scott_symons", rows, solution.labels, k, weights) / kept
        parameters += k * rank * (rank + 1) / 2
    else:
        wilks = criterion_value("j4", rows, solution.labels, k, weights)
        log_wilks = math.log(wilks) if wilks > 0 else math.nan
        log_spread = summary.span.log_det - rank * math.log(kept) + log_wilks
    return classification_bic(sizes, log_spread, parameters, rows.n)
