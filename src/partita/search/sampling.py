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
from partita.summaries.moments import kernel_weights


class Sample(NamedTuple):
    values: Matrix
    weights: Array
    #: How many rows of the data each one stands for.
    counts: Array


#: Gives each row of a block its nearest rough centre (int32), and the distance to it (float32).
Locator = Callable[[Matrix], tuple[Array, ...]]


def several_per_row(task: Locator, values: Matrix, row_cost: float) -> list[Array]:
    """`per_row` for a task that returns several arrays."""
    parts = fold(lambda block: [task(block)], [values], operator.add, row_cost)
    return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]


def whole(values: Matrix, weights: Array | None) -> Sample:
    ones = frozen(np.ones(values.shape[0]))
    return Sample(values, ones if weights is None else weights, ones)


def evenly(values: Matrix, weights: Array | None, size: int, rng: Generator) -> Sample:
    """One row from each of `size` equal stretches: enough to find rough centres."""
    edges = np.linspace(0, values.shape[0], min(size, values.shape[0]) + 1).astype(np.intp)
    rows, counts = rng.integers(edges[:-1], edges[1:]), np.diff(edges).astype(np.float64)
    return _taken(values, weights, rows, counts)


class Importance(NamedTuple):
    """Where every row lies among the rough centres, from which samples of any size are drawn."""

    labels: Array
    distances: Array
    #: The weight of each rough cluster, and last the error of all.
    totals: Array


def importance(
    values: Matrix, weights: Array | None, locate: Locator, centres: int, row_cost: float
) -> Importance:
    def add_up(labels: Array, distances: Array, weights: Array | None) -> Array:
        totals = np.zeros(centres + 1)
        _add_up(frozen(labels), frozen(distances), kernel_weights(weights), totals)
        return totals

    labels, distances = map(frozen, several_per_row(lambda b: locate(b)[:2], values, row_cost))
    return Importance(
        labels, distances, fold(add_up, [labels, distances, weights], operator.add, 4)
    )


def drawn(
    values: Matrix, weights: Array | None, survey: Importance, size: int, rng: Generator
) -> Sample:
    """At most `size` distinct rows."""
    masses, error = survey.totals[:-1], survey.totals[-1]
    own_share = np.divide(1, masses * np.count_nonzero(masses), where=masses > 0, out=0 * masses)
    by_cluster = size * (0.55 / masses.sum() + 0.15 * own_share)
    by_error = size * 0.3 / error if 0 < error < np.inf else 0.0
    rows, counts = np.empty(size, np.intp), np.empty(size)
    marks = np.arange(size) + rng.random(size)
    taken = _draw(survey, kernel_weights(weights), by_cluster, by_error, marks, rows, counts)
    return _taken(values, weights, rows[:taken], counts[:taken])


def _taken(values: Matrix, weights: Array | None, rows: Array, counts: Array) -> Sample:
    chosen = values.take(rows, axis=0) if isinstance(values, np.ndarray) else values[rows]
    return Sample(
        chosen, frozen(counts if weights is None else counts * weights[rows]), frozen(counts)
    )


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
    survey: Importance,
    weights: Array,
    by_cluster: Array,
    by_error: float,
    marks: Array,
    rows: Array,
    counts: Array,
) -> int:
    """Lays the rows' chances end to end, and takes those that hold a mark or are certain."""
    labels, distances, _ = survey
    way, passed, taken = 0.0, 0, 0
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
        if hits and taken < len(rows):
            rows[taken], counts[taken] = row, hits / chance
            taken += 1
    return taken
