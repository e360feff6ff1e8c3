"""`outliers=True` for any criterion whose rule measures distances.

A plain search would spend clusters on the outliers, so the first one leaves out the rows that have
no near neighbours. Each cluster then sets a limit from its own rows' distances, and the search is
repeated on the rows within the limits until they stay the same. Many isolated rows together may be
clutter or a thin cluster, so then both readings are tried.
"""

from dataclasses import replace

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.runner import per_row
from partita.data.distinct import distinct_rows
from partita.data.labels import NOISE
from partita.data.rows import Rows, dense
from partita.models.members import NearestMembers
from partita.models.reach import fence, fences
from partita.models.trimmed import Trimmed
from partita.search.outliers.neighbourhood import NeighbourSample
from partita.search.problem import Problem, Search, Solution

_MOST_ROUNDS = 8
_CHAIN_SLACK = 1.5
# Isolated rows that are at most this much more so than their neighbours may be a thin cluster.
_AMONG_EQUALS = 2.5
_LEAST_THIN_CLUSTER = 8


def trimmed(search: Search, problem: Problem) -> Solution:
    problem = replace(problem, outliers=False)
    near = NeighbourSample.of(problem)
    crowded = near.isolation <= fence(near.isolation, np.ones(problem.rows.n))
    lonely = np.flatnonzero(~crowded)
    thin = lonely[near.isolation[lonely] <= _AMONG_EQUALS * near.isolation_around(lonely)]
    starts = [crowded]
    if len(thin) >= max(_LEAST_THIN_CLUSTER, problem.rows.n / 200):
        starts.append(crowded | np.isin(np.arange(problem.rows.n), thin))
    found = [_concentrated(search, problem, kept, near) for kept in starts]
    return found[near.most_compact([each.labels for each in found]) if len(found) > 1 else 0]


def _concentrated(search: Search, problem: Problem, kept: Array, near: NeighbourSample) -> Solution:
    """Concentration steps, as in trimmed k-means: fit the kept rows, then keep the nearest."""
    if not _suffice(problem, kept):
        kept = np.ones_like(kept)
    for _ in range(_MOST_ROUNDS):
        solution = _solved(search, problem, np.flatnonzero(kept))
        labels, distances = _located(solution, problem.rows)
        if problem.criterion.chains:
            # Members are at distance 0 from their cluster, so their neighbours set its limit.
            limits = _CHAIN_SLACK * fences(near.isolation, solution.labels, problem.k)
        else:
            limits = fences(distances, labels, problem.k, problem.weights, kept)
        solution = replace(solution, rule=Trimmed(solution.rule, limits))
        within = distances <= limits[labels]
        if np.array_equal(within, kept) or not _suffice(problem, within):
            break
        if not problem.criterion.no_init and np.bincount(labels[within], minlength=problem.k).all():
            problem = replace(problem, start_labels=labels, start_centres=None)
        kept = within
    return solution


def _suffice(problem: Problem, kept: Array) -> bool:
    if kept.sum() < problem.k * problem.min_size:
        return False
    return distinct_rows(problem.rows.take(np.flatnonzero(kept)), problem.k) >= problem.k


def _solved(search: Search, problem: Problem, kept: Array) -> Solution:
    """The search's solution for the rows `kept`, in terms of all rows."""
    part = problem.among(kept)
    if problem.metric_class.is_matrix and problem.start_centres is not None:
        part = replace(part, start_centres=problem.start_centres[:, kept])
    found = search(part)
    labels = np.full(problem.rows.n, NOISE, np.int32)
    labels[kept] = found.labels
    found = replace(found, labels=labels)
    if found.centre_rows is not None:
        centres = dense(problem.rows.values[kept[found.centre_rows]])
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
