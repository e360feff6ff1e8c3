"""Weighted samples to search on, which keep far and small clusters in view.

Given rough centres, a row's chance grows with its weight, with its share of the error, and with
its share of its own rough cluster. Its weight in the sample is its own over that chance, so the
sample's sums estimate those of all rows.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.runner import fold
from partita.data.rows import Matrix
from partita.models.tiles import Targets, lens_for, nearest, packed, pass_cost
from partita.search.problem import Problem
from partita.search.seeding import seeded_labels
from partita.summaries.moments import kernel_weights, moments
from partita.summaries.span import dense

_PILOT_ROWS, _MOST_ROUGH_CENTRES = 1024, 16


class Sample(NamedTuple):
    values: Matrix
    weights: Array
    #: How many rows of the data each one stands for.
    counts: Array


class _Survey(NamedTuple):
    #: Each row's rough cluster, and its distance from that one's centre.
    labels: Array
    distances: Array
    #: The weight of each rough cluster, and last the error of all.
    totals: Array


def whole(values: Matrix, weights: Array | None) -> Sample:
    ones = frozen(np.ones(values.shape[0]))
    return Sample(values, ones if weights is None else frozen(weights), ones)


def sample_of(problem: Problem, size: int, view: Callable[[Matrix], Array] = dense) -> Sample:
    """At most `size` distinct rows. `view` gives the columns in which distance counts."""
    values, weights, rng = problem.rows.values, problem.weights, np.random.default_rng(problem.seed)
    targets = _rough_centres(problem, view, rng)
    k, d = targets.centres.shape

    def locate(block: Matrix, weights: Array | None) -> _Survey:
        labels, distances, _ = nearest(view(block), targets)
        survey = _Survey(labels, distances, np.zeros(k + 1))
        _add_up(labels, distances, kernel_weights(weights), survey.totals)
        return survey

    labels, distances, totals = gathered(locate, [values, weights], pass_cost(k, d))
    survey = _Survey(labels, distances, totals.reshape(-1, k + 1).sum(axis=0))
    rows, counts = _drawn(survey, weights, size, rng)
    sample_weights = counts if weights is None else counts * weights[rows]
    return Sample(taken(values, rows), frozen(sample_weights), frozen(counts))


def gathered(
    task: Callable[..., tuple[Array, ...]], arrays: list[Matrix], row_cost: float
) -> list[Array]:
    """`per_row` for a task that returns several arrays."""
    parts = fold(lambda *blocks: [task(*blocks)], arrays, operator.add, row_cost)
    return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]


def taken(values: Matrix, rows: Array) -> Matrix:
    # Several times faster than indexing, where rows are short.
    return values.take(rows, axis=0) if isinstance(values, np.ndarray) else values[rows]


def _rough_centres(problem: Problem, view: Callable[[Matrix], Array], rng: Generator) -> Targets:
    k, rows = min(problem.k, _MOST_ROUGH_CENTRES), rng.integers(problem.rows.n, size=_PILOT_ROWS)
    pilot = frozen(view(taken(problem.rows.values, rows)))
    lens = lens_for(pilot, problem.metric == "cosine")
    labels = seeded_labels(packed(pilot, lens)[0], np.ones(len(rows)), k, rng)
    summary = moments(pilot, labels, k)
    return Targets.of(lens, lens.seen(summary.means[summary.counts > 0]))


def _drawn(
    survey: _Survey, weights: Array | None, size: int, rng: Generator
) -> tuple[Array, Array]:
    masses, error = survey.totals[:-1], survey.totals[-1]
    own_share = np.divide(1, masses * np.count_nonzero(masses), where=masses > 0, out=0 * masses)
    by_cluster = size * (0.6 / masses.sum() + 0.1 * own_share)
    by_error = size * 0.3 / error if 0 < error < np.inf else 0.0
    rows, counts = np.empty(size, np.intp), np.empty(size)
    marks = np.arange(size) + rng.random(size)
    count = _draw(survey, kernel_weights(weights), by_cluster, by_error, marks, rows, counts)
    return rows[:count], counts[:count]


@kernel
def _add_up(labels: Array, distances: Array, weights: Array, totals: Array) -> None:
    error = 0.0
    for row in range(len(labels)):
        weight = weights[row] if len(weights) else 1.0
        totals[np.uintp(labels[row])] += weight
        error += weight * np.float64(distances[row]) * distances[row]
    totals[-1] = error


@kernel
def _draw(
    survey: _Survey,
    weights: Array,
    by_cluster: Array,
    by_error: float,
    marks: Array,
    rows: Array,
    counts: Array,
) -> int:
    """Lays the rows' chances end to end, and takes those that hold a mark or are certain."""
    labels, distances, _ = survey
    way, passed, count = 0.0, 0, 0
    for row in range(len(labels)):
        square = min(np.float64(distances[row]) * distances[row], 1e300)
        chance = by_cluster[np.uintp(labels[row])] + by_error * square
        chance *= weights[row] if len(weights) else 1.0
        hits = 0
        if chance >= 1:
            chance, hits = 1.0, 1
        else:
            way += chance
            while passed < len(marks) and marks[passed] < way:
                passed, hits = passed + 1, hits + 1
        if hits and count < len(rows):
            rows[count], counts[count] = row, hits / chance
            count += 1
    return count
