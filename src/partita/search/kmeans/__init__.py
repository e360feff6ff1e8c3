"""`j_w`: k-means, and spherical k-means under the cosine metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold
from partita.data.rows import Matrix, is_sparse
from partita.models.centres import NearestCentre, squared_lengths
from partita.models.tiles import Lens, lens_for, unit_rows
from partita.search.finishing import finish
from partita.search.kmeans.all_rows import AllRows
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.effort import Budget, budget
from partita.search.kmeans.landscape import MOST_PASSES, KMeansLandscape, Optimum
from partita.search.kmeans.sparse import SparsePool
from partita.search.problem import Problem, Solution
from partita.search.sampling import sample_of, whole
from partita.search.sizes import filled
from partita.search.strategy import explore
from partita.summaries.moments import Moments, cost_with_tables, moments

_EXACT = 1e-13


class _Found(NamedTuple):
    labels: Array
    #: How far the cost stood above its final value after each pass, as the lens sees it.
    excess: Array
    converged: bool
    #: The centres that gave the labels, where those are not quite the clusters' means.
    centres: Array | None = None


def search(problem: Problem) -> Solution:
    values, spherical = _checked(problem), problem.metric == "cosine"
    lens = Lens(np.zeros(values.shape[1]), 1.0, spherical)
    if not is_sparse(values):
        lens = lens_for(values, spherical)
    allowed = budget(problem.effort, problem.rows.n, problem.rows.d, problem.k)
    if problem.k == 1:
        found = _Found(np.zeros(values.shape[0], np.int32), np.zeros(1), True)
    elif is_sparse(values) or len(values) <= allowed.rows:
        found = _search_whole(problem, values, lens, allowed)
    else:
        found = _search_sample(problem, values, lens, allowed)
    labels = frozen(found.labels)
    measure = _directions if spherical else _means
    centres, value = measure(values if spherical else problem.rows.values, labels, problem)
    history = value + found.excess / (2 if spherical else lens.scale) / lens.scale
    rule = NearestCentre(
        centres if found.centres is None else lens.unseen(found.centres), spherical
    )
    return Solution(labels, value, rule, tuple(history.tolist()), found.converged, centres)


def _checked(problem: Problem) -> Matrix:
    if problem.metric not in ("euclidean", "sqeuclidean", "cosine"):
        raise ValueError(
            f"j_w rests on means, so its metric is euclidean or cosine, not {problem.metric!r}. "
            "The criterion 'medoid' takes any metric"
        )
    if problem.metric_options:
        raise ValueError(f"j_w takes no option {next(iter(problem.metric_options))!r}")
    values = problem.rows.values
    if problem.metric == "cosine" and not (lengths := squared_lengths(values)).all():
        raise ValueError(f"row {lengths.argmin()} is all zero, so it has no cosine. Drop that row")
    # Where zeros are few, dense rows take no more room, and can be centred.
    if is_sparse(values) and values.shape[0] * values.shape[1] <= max(4 * values.nnz, 1 << 14):
        return frozen(values.toarray())
    return values


def _search_whole(problem: Problem, values: Matrix, lens: Lens, allowed: Budget) -> _Found:
    rows = whole(values, problem.weights)
    if is_sparse(values):
        landscape = _landscape(problem, SparsePool(values, rows.weights, lens.spherical), allowed)
    else:
        landscape = _landscape(problem, DensePool(*rows, lens), allowed)
    exact = replace(landscape, tolerance=_EXACT)
    given = problem.start_labels
    if given is not None and given.min() >= 0:
        best = exact.settle(given.astype(np.int32))
    elif (centres := _start_centres(problem, values, lens)) is not None:
        best = exact.settle(landscape.pool.nearest(centres))
    else:
        best = explore(landscape, allowed.plan, problem.seed)[0]
        if problem.max_passes is None:
            best = _polished(exact, best)
    costs = np.minimum.accumulate(best.trace[1:])
    return _Found(best.standing.labels, costs - costs[-1], best.converged)


def _landscape(problem: Problem, pool: DensePool | SparsePool, allowed: Budget) -> KMeansLandscape:
    passes = problem.max_passes or MOST_PASSES
    return KMeansLandscape(pool, problem.k, problem.min_size, allowed.tolerance, passes)


def _polished(exact: KMeansLandscape, rough: Optimum) -> Optimum:
    if rough.trace[-1] == rough.trace[-2]:
        return rough
    fine = exact.within_sizes(rough.standing.labels)
    return fine._replace(trace=rough.trace + fine.trace[1:])


def _start_centres(problem: Problem, values: Matrix, lens: Lens) -> Array | None:
    if problem.start_centres is not None:
        return lens.seen(problem.start_centres)
    if problem.start_labels is not None:
        measure = _directions if lens.spherical else _means
        return lens.seen(measure(values, frozen(problem.start_labels), problem)[0])
    return None


def _search_sample(problem: Problem, values: Array, lens: Lens, allowed: Budget) -> _Found:
    if (centres := _start_centres(problem, values, lens)) is not None:
        return _finished(problem, AllRows(values, problem.weights, lens, centres), allowed)
    landscape = _landscape(problem, DensePool(*sample_of(problem, allowed.rows), lens), allowed)
    best = explore(landscape, allowed.plan, problem.seed)[0]
    centres = landscape.centres(best)
    del landscape
    return _finished(problem, AllRows(values, problem.weights, lens, centres), allowed)


def _finished(problem: Problem, rows: AllRows, allowed: Budget) -> _Found:
    k, passes = problem.k, problem.max_passes or MOST_PASSES
    least_gain = allowed.final_tolerance * rows.cost
    rows.limits = rows.limits._replace(min_size=float(problem.min_size))
    if rows.clusters.sizes.min() < problem.min_size:
        centres, ones = rows.clusters.centres, np.ones(len(rows.labels))
        rows.relabel(
            filled(rows.labels, lambda j: rows.squares_to(centres[j]), ones, k, problem.min_size)
        )
    excess, converged, exact = finish(rows, rows.values.shape[1], least_gain, passes)
    found = _Found(rows.labels, excess, converged)
    if not exact:
        # So that `predict` gives the same labels, even though a few rows are still moving.
        nearest_labels = rows.nearest()
        if np.bincount(nearest_labels, minlength=k).min() >= problem.min_size:
            return found._replace(labels=nearest_labels, centres=rows.clusters.centres)
    return found


def _means(values: Matrix, labels: Array, problem: Problem) -> tuple[Array, float]:
    summary = moments(values, labels, problem.k, problem.weights)
    return summary.means, float(summary.within_ss)


def _directions(values: Matrix, labels: Array, problem: Problem) -> tuple[Array, float]:
    """Each cluster's mean direction, and the sum of one minus the cosine to it."""

    def of_unit_rows(block: Matrix, own: Array, weights: Array | None) -> Moments:
        if not is_sparse(block):
            return moments(frozen(unit_rows(block)), own, problem.k, weights)
        shrunk = block.multiply(1 / np.sqrt(squared_lengths(block))[:, None]).tocsr()
        return moments(shrunk, own, problem.k, weights)

    cost = cost_with_tables(values, problem.k * values.shape[1], 4)
    summary = fold(of_unit_rows, [values, labels, problem.weights], Moments.merged, cost)
    # Size·(1 - ‖mean‖), in a form that keeps its digits when rows are nearly parallel.
    lengths = np.sqrt(squared_lengths(summary.means))
    return unit_rows(summary.means), float((summary.cluster_ss / (1 + lengths)).sum())
