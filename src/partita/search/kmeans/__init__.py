"""`j_w`: k-means, and spherical k-means under the cosine metric."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import fold
from partita.data.rows import Matrix, is_sparse
from partita.measures.geometric import unit_rows
from partita.models.centres import NearestCentre, dense_if_cheap, squared_lengths
from partita.models.tiles import Lens, lens_for
from partita.search.finishing import finish
from partita.search.kmeans.all_rows import AllRows
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.effort import Budget, budget, for_tight_sizes
from partita.search.kmeans.landscape import KMeansLandscape
from partita.search.kmeans.reduced import reduced
from partita.search.kmeans.sparse import SparsePool
from partita.search.optimum import MOST_PASSES, Found, Optimum, searched
from partita.search.problem import Criterion, Passes, Problem, Solution
from partita.search.sampling import sized_sample, thinned, whole
from partita.search.strategy import explore, walk
from partita.summaries.moments import Moments, cost_with_tables, moments

if TYPE_CHECKING:
    from partita.summaries.partition import Partition


def search(problem: Problem) -> Solution:
    values, spherical = dense_if_cheap(problem.rows.values), problem.metric_class.spherical
    lens = Lens(np.zeros(values.shape[1]), 1.0, spherical)
    if not is_sparse(values):
        lens = lens_for(values, spherical)
    allowed, assigners = budget(problem.effort, problem.rows.n, problem.rows.d, problem.k), None
    if problem.sizes.are_tight(problem.rows.n, problem.k):
        allowed = for_tight_sizes(allowed)
    if problem.k == 1:
        found = Found(np.zeros(values.shape[0], np.int32), [], True)
    elif is_sparse(values) or len(values) <= allowed.rows:
        found = _search_whole(problem, values, lens, allowed)
    else:
        found, assigners = _search_sample(problem, values, lens, allowed)
    labels = frozen(found.labels)
    centres, value = (_directions if spherical else _means)(values, labels, problem)
    history = value + found.excess / (2 if spherical else lens.scale) / lens.scale
    rule = NearestCentre(centres if assigners is None else assigners, spherical)
    return Solution(labels, value, rule, tuple(history.tolist()), found.converged, centres)


def _search_whole(problem: Problem, values: Matrix, lens: Lens, allowed: Budget) -> Found:
    if is_sparse(values):
        weights = frozen(np.ones(problem.rows.n) if problem.weights is None else problem.weights)
        landscape = _landscape(problem, SparsePool(values, weights, lens.spherical), allowed)
    else:
        landscape = _landscape(problem, DensePool(*whole(values, problem.weights), lens), allowed)
    start = problem.start_labels
    if start is None or start.min() < 0:
        centres = _start_centres(problem, values, lens)
        start = None if centres is None else landscape.pool.nearest(centres)
    return searched(landscape, allowed.plan, problem, start)


def _landscape(problem: Problem, pool: DensePool | SparsePool, allowed: Budget) -> KMeansLandscape:
    passes = problem.max_passes or MOST_PASSES
    return KMeansLandscape(pool, problem.k, problem.sizes, allowed.tolerance, passes)


def _start_centres(problem: Problem, values: Matrix, lens: Lens) -> Array | None:
    if problem.start_centres is not None:
        return lens.seen(problem.start_centres)
    if problem.start_labels is not None:
        measure = _directions if lens.spherical else _means
        return lens.seen(measure(values, frozen(problem.start_labels), problem)[0])
    return None


def _sample_centres(problem: Problem, lens: Lens, allowed: Budget) -> Array:
    reviewed = allowed.review_rows >= 2 * allowed.rows
    size = allowed.review_rows if reviewed else allowed.rows
    large, sizes = sized_sample(problem, size)
    if sizes != problem.sizes:
        # Its rows count alike, and limits that bind leave less to chance.
        (large, sizes), reviewed = sized_sample(problem, allowed.rows), False
    small = thinned(large, allowed.rows, problem.seed) if reviewed else large
    first = replace(_landscape(problem, DensePool(*small, lens), allowed), sizes=sizes)
    if problem.effort != "thorough" and (short := reduced(small, lens, problem.k)):
        rough = replace(first, pool=DensePool(*short, lens_for(short.values)))
        found = explore(rough, allowed.plan, problem.seed)[:2]
        optima = run(lambda each: first.settle(each.labels), found)
        optima.sort(key=lambda each: each.cost)
    else:
        optima = explore(first, allowed.plan, problem.seed)
    if not reviewed:
        return first.centres(optima[0])
    second = _landscape(problem, DensePool(*large, lens), allowed)
    second = replace(second, tolerance=allowed.tolerance / 4)

    def review(turn: int) -> Optimum:
        start = second.settle(second.pool.nearest(first.centres(optima[turn % len(optima)])))
        return walk(second, start, allowed.review, np.random.default_rng([problem.seed, turn]))

    return second.centres(min(run(review, range(allowed.review.starts)), key=lambda o: o.cost))


def _search_sample(
    problem: Problem, values: Array, lens: Lens, allowed: Budget
) -> tuple[Found, Array | None]:
    """Also gives the centres that assigned the rows, where those are not quite their means."""
    centres = _start_centres(problem, values, lens)
    if centres is None:
        centres = _sample_centres(problem, lens, allowed)
    rows = AllRows(values, problem.weights, lens, centres, problem.sizes)
    least_gain, passes = allowed.final_tolerance * rows.cost, problem.max_passes or MOST_PASSES
    found, exact = finish(rows, values.shape[1], least_gain, passes)
    if exact:
        return found, None
    # So that `predict` gives the same labels, even though a few rows are still moving.
    labels = rows.nearest()
    moved = np.flatnonzero(labels != found.labels)
    leavers = np.bincount(found.labels[moved], minlength=problem.k)
    joiners = np.bincount(labels[moved], minlength=problem.k)
    if not problem.sizes.allow(rows.clusters.sizes - leavers + joiners):
        return found, None
    return found._replace(labels=labels), lens.unseen(rows.clusters.centres)


def _means(values: Matrix, labels: Array, problem: Problem) -> tuple[Array, float]:
    summary = moments(values, labels, problem.k, problem.weights)
    return summary.means, float(summary.within_ss)


def _directions(values: Matrix, labels: Array, problem: Problem) -> tuple[Array, float]:
    """Each cluster's mean direction, and the sum of one minus the cosine to it."""

    def of_unit_rows(block: Matrix, own: Array, weights: Array | None) -> Moments:
        return moments(unit_rows(block), own, problem.k, weights)

    cost = cost_with_tables(values, problem.k * values.shape[1], 4)
    return mean_directions(
        fold(of_unit_rows, [values, labels, problem.weights], Moments.merged, cost)
    )


def mean_directions(summary: Moments) -> tuple[Array, float]:
    """From the moments of unit rows: the centres on the sphere, and the criterion."""
    # Size·(1 - ‖mean‖), in a form that keeps its digits when rows are nearly parallel.
    lengths = np.sqrt(squared_lengths(summary.means))
    return unit_rows(summary.means), float((summary.cluster_ss / (1 + lengths)).sum())


def _placing(problem: Problem, partition: "Partition") -> NearestCentre:
    return NearestCentre(partition.moments.means, problem.metric_class.spherical)


J_W = Criterion(
    "j_w",
    search=search,
    metrics=("euclidean", "sqeuclidean", "cosine"),
    passes=Passes("none", _placing),
    refit_effort="quick",
)
CRITERIA = [J_W]
