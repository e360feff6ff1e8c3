"""`outliers=True` for any criterion whose rule measures distances.

A plain search would spend clusters on the outliers, so the first one leaves out the rows that have
no near neighbours. Each cluster then sets a limit from its own rows' distances, and the search is
repeated on the rows within the limits until they stay the same.
"""

from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.distinct import distinct_rows
from partita.data.labels import NOISE
from partita.data.rows import Rows
from partita.data.schema import Schema
from partita.measures.matrix import Grid
from partita.measures.registry import fit_metric
from partita.models.members import NearestMembers
from partita.models.trimmed import Trimmed
from partita.search.problem import Problem, Search, Solution
from partita.summaries.space import by_cluster

# On the scale of `_fence`, this leaves out about one in a thousand rows of a Gaussian cluster.
_DEVIATIONS = 3.2
_MOST_ROUNDS = 8
_NEIGHBOURS = 4
# A cluster with fewer rows cannot tell its own spread, and takes that of all rows.
_ENOUGH_ROWS = 12
_UNIT_FREE = ("j1", "j2", "j3", "j4", "j5", "j6", "scott_symons")


def trimmed(search: Search, problem: Problem, refines: bool) -> Solution:
    """`refines` says whether the search can start from labels."""
    problem = replace(problem, outliers=False)
    weights = np.ones(problem.rows.n) if problem.weights is None else problem.weights
    isolation = _isolation(problem)
    # Members are at distance 0 from their own `nearest` cluster, so their neighbours set its limit.
    floor = _fence(isolation, weights) if problem.criterion == "nearest" else 0.0
    kept = isolation <= (floor or _fence(isolation, weights, clip=False))
    if not _suffice(problem, kept):
        kept[:] = True
    for _ in range(_MOST_ROUNDS):
        solution = _solved(search, problem, np.flatnonzero(kept))
        labels, distances = _located(solution, problem.rows)
        limits = np.maximum(_limits(labels, distances, weights, problem.k), floor)
        solution = replace(solution, rule=Trimmed(solution.rule, limits))
        within = distances <= limits[labels]
        if np.array_equal(within, kept) or not _suffice(problem, within):
            break
        if refines and np.bincount(labels[within], minlength=problem.k).all():
            problem = replace(problem, start_labels=labels, start_centres=None)
        kept = within
    return solution


def _suffice(problem: Problem, kept: Array) -> bool:
    if kept.sum() < problem.k * problem.min_size:
        return False
    return distinct_rows(problem.rows.take(np.flatnonzero(kept)), problem.k) >= problem.k


def _isolation(problem: Problem) -> Array:
    """How far each row is from its few nearest neighbours in a sample."""
    rows, n = problem.rows, problem.rows.n
    if problem.criterion in _UNIT_FREE and not rows.sparse:
        metric = fit_metric("mahalanobis", rows, problem.weights)
    else:
        metric = fit_metric(problem.metric, rows, problem.weights, problem.metric_options)
    points, size = metric.points(rows.values), min(n, max(2000, 40 * problem.k))
    sample = points[np.sort(np.random.default_rng(problem.seed).permutation(n)[:size])]
    rank = min(_NEIGHBOURS, max(1, size // (4 * problem.k)), size - 1)
    return Grid.of(metric, points, sample).reduced(lambda d: np.partition(d, rank)[:, rank].copy())


def _solved(search: Search, problem: Problem, kept: Array) -> Solution:
    """The search's solution for the rows `kept`, in terms of all rows."""
    rows, centres = problem.rows.take(kept), problem.start_centres
    if problem.metric == "precomputed":
        rows = Rows(frozen(rows.values[:, kept]), Schema(len(kept)))
        centres = None if centres is None else centres[:, kept]
    weights, start = (
        None if each is None else frozen(each[kept])
        for each in (problem.weights, problem.start_labels)
    )
    found = search(
        replace(problem, rows=rows, weights=weights, start_labels=start, start_centres=centres)
    )
    labels = np.full(problem.rows.n, NOISE, np.int32)
    labels[kept] = found.labels
    found = replace(found, labels=labels)
    if found.centre_rows is not None:
        chosen = problem.rows.values[kept[found.centre_rows]]
        centres = chosen.toarray() if problem.rows.sparse else chosen
        found = replace(found, centre_rows=kept[found.centre_rows], centres=centres)
    if isinstance(found.rule, NearestMembers):
        found = replace(found, rule=found.rule.among(kept))
    return found


def _located(solution: Solution, rows: Rows) -> tuple[Array, Array]:
    """Each row's cluster, the nearest for those left out, and its distance from it."""

    def locate(block: Array, labels: Array) -> Array:
        distances = solution.rule.distances(block)
        labels = np.where(labels == NOISE, distances.argmin(axis=1), labels)
        return np.column_stack([labels, distances[np.arange(len(labels)), labels]])

    found = per_row(locate, [rows.values, solution.labels], solution.rule.row_cost() / 4)
    return found[:, 0].astype(np.int32), found[:, 1]


def _limits(labels: Array, distances: Array, weights: Array, k: int) -> Array:
    common = _fence(distances, weights)
    clusters = np.split(by_cluster(labels, k), np.cumsum(np.bincount(labels, minlength=k))[:-1])
    return np.array(
        [_fence(distances[c], weights[c]) if len(c) >= _ENOUGH_ROWS else common for c in clusters]
    )


def _fence(distances: Array, weights: Array, clip: bool = True) -> float:
    """The distance beyond which a row does not belong with the bulk.

    Distances within a Gaussian cluster, to the power 2/3, are nearly normal in any dimension
    (Wilson and Hilferty). A first fence comes from quantiles. With `clip`, it then moves to where
    the mean and spread of the rows inside it put it.
    """
    order = np.argsort(distances, kind="stable")
    roots, weights = np.maximum(distances[order], 0) ** (2 / 3), weights[order]
    totals = np.cumsum(weights)
    # Where most rows coincide, as categories do, the quantiles come from the rest.
    ties = totals[np.searchsorted(roots, roots[0], "right") - 1] if len(roots) >= 24 else 0.0
    base = ties if ties > totals[-1] / 4 else 0.0
    low, middle, high = roots[np.searchsorted(totals[:-1], base + (totals[-1] - base) * _QUARTILES)]
    fence = middle + _DEVIATIONS * max(middle - low, high - middle) / 0.6745
    for _ in range(8 if clip else 0):
        inside = slice(np.searchsorted(roots, fence, "right"))
        mean = np.average(roots[inside], weights=weights[inside])
        spread = np.sqrt(np.average((roots[inside] - mean) ** 2, weights=weights[inside]))
        # Few rows tell their spread less surely, as Student's t allows for.
        fence = max(mean + _DEVIATIONS * spread * (1 + 4 / inside.stop), high)
    return float(fence**1.5 * (1 + 1e-9))


_QUARTILES = np.array([0.25, 0.5, 0.75])
