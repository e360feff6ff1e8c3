"""`medoid` and `median_centre`: swaps on up to tens of thousands of rows, then passes on all."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.progress import announce
from partita.data.distinct import distinct_rows
from partita.data.rows import Rows, dense
from partita.measures.matrix import Grid
from partita.measures.registry import fit_metric
from partita.models.central import CentrePicker
from partita.models.members import NearestMembers
from partita.search.medoids.pool import EFFORTS, Effort, Swapper
from partita.search.problem import Criterion, Problem, Solution
from partita.search.sizes import Sizes, transported
from partita.summaries.space import Space, by_cluster

MOST_CLUSTERS = 4000
MOST_PASSES = 30
# As a share of the cells that the median row has.
_FULL_ENOUGH = 0.75


class _Partition(NamedTuple):
    """Each of `centres` stands for exactly the rows that have its label."""

    labels: Array
    centres: Array
    value: float


def search(by_median: bool, problem: Problem) -> Solution:
    if problem.k > MOST_CLUSTERS:
        raise ValueError(f"{problem.criterion.name} takes k up to {MOST_CLUSTERS}, not {problem.k}")
    metric = fit_metric(problem.metric, problem.rows, problem.weights, problem.metric_options)
    space = Space(problem.rows, metric, problem.weights)
    full = _full_enough(problem)
    if full is None:
        return _among_all(by_median, problem, space)
    some = problem.among(full).sized_as_part_of(problem.rows.n)
    found = _among_all(by_median, some, Space(some.rows, metric, some.weights))
    assert found.centre_rows is not None
    centres = full[found.centre_rows]
    labels = _assigned(space, centres, problem.sizes)
    gaps = Grid.of(metric, space.points, space.points[centres]).matrix()
    value = float(gaps[np.arange(len(labels)), labels] @ space.row_weights)
    return replace(found, labels=labels, value=value, history=(value,), centre_rows=centres)


def _full_enough(problem: Problem) -> Array | None:
    """The rows that may be centres, or None for all. A row of few cells is near to very many."""
    if not problem.metric_class.takes_mixed:
        return None
    cells = np.count_nonzero(~np.isnan(problem.rows.array), axis=1)
    full = np.flatnonzero(cells >= _FULL_ENOUGH * np.median(cells))
    if len(full) == len(cells) or distinct_rows(problem.rows.take(full), problem.k) < problem.k:
        return None
    started = problem.start_labels
    return full if started is None or set(range(problem.k)) <= set(started[full]) else None


def _among_all(by_median: bool, problem: Problem, space: Space) -> Solution:
    metric, effort = space.metric, EFFORTS[problem.effort]
    pick = CentrePicker(space, by_median, effort.finalists)
    labels = _given_labels(problem, space)
    centres = None if labels is None else _centred(problem, pick, labels).centres
    if centres is None or (not by_median and _may_swap_from_start(problem, effort)):
        weights = frozen(space.row_weights / space.row_weights.mean())
        centres = Swapper(metric, space.points, weights, problem.k, effort).best(
            problem.seed, centres
        )
    best, history, converged = _refined(problem, pick, centres)
    rule = NearestMembers.of(problem.rows, metric, best.centres, np.ones(problem.k, np.intp))
    rows = dense(problem.rows.values[best.centres])
    return Solution(best.labels, best.value, rule, tuple(history), converged, rows, best.centres)


def _may_swap_from_start(problem: Problem, effort: Effort) -> bool:
    """Swaps on a sample could end above the start."""
    unlimited = problem.max_passes is None and problem.sizes == Sizes()
    return unlimited and problem.rows.n <= effort.rows


def _given_labels(problem: Problem, space: Space) -> Array | None:
    centres, metric = problem.start_centres, space.metric
    if centres is None:
        return problem.start_labels
    if not metric.is_matrix:
        metric.check(Rows(centres, problem.rows.schema), name="init")
        centres = Grid.of(metric, space.points, metric.points(centres)).matrix().T
    return transported(centres.T, *Sizes())


def _refined(
    problem: Problem, pick: CentrePicker, centres: Array
) -> tuple[_Partition, list[float], bool]:
    """Assigns rows and picks centres in turn, and keeps the best pass.

    Median centres can make a pass lose, and so lead round in a circle.
    """
    best = latest = _Partition(np.empty(0), centres, np.inf)
    history: list[float] = []
    seen = {centres.tobytes()}
    for _ in range(problem.max_passes or MOST_PASSES):
        announce("refining", 1 - 0.7 ** len(history))
        latest = _centred(
            problem, pick, _assigned(pick.space, latest.centres, problem.sizes), latest
        )
        best = latest if latest.value <= best.value else best
        history.append(best.value)
        if latest.centres.tobytes() in seen:
            return best, history, True
        seen.add(latest.centres.tobytes())
    return best, history, False


def _centred(
    problem: Problem, pick: CentrePicker, labels: Array, earlier: _Partition | None = None
) -> _Partition:
    """Picks each cluster's centre. An earlier centre is kept unless another member beats it."""
    order, sizes = by_cluster(labels, problem.k), np.bincount(labels + 1)[1:]
    centres, sums = pick.centres(order, sizes, None if earlier is None else earlier.centres)
    return _Partition(labels, centres, float(sums.sum()))


def _assigned(space: Space, centres: Array, sizes: Sizes) -> Array:
    grid = Grid.of(space.metric, space.points, space.points[centres])
    labels = grid.reduced(lambda gaps: gaps.argmin(axis=1)).astype(np.int32)
    # Distinct rows can be at distance 0, but a centre always belongs to its own cluster.
    labels[centres] = np.arange(len(centres))
    if sizes.allow(np.bincount(labels)):
        return labels
    costs = grid.matrix()
    costs *= space.row_weights[:, None]
    costs[centres] = np.where(np.eye(len(centres)), 0, np.inf)
    return transported(costs, *sizes)


MEDOID = Criterion("medoid", search=partial(search, False), metrics=None, refit_effort="quick")
CRITERIA = [MEDOID, Criterion("median_centre", search=partial(search, True), metrics=None)]
