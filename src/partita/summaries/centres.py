"""Distances from rows to the clusters' means and medoids, and between the means."""

from collections.abc import Callable
from functools import cached_property
from operator import add
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, strict_kernel
from partita.blocks.runner import fold, per_row
from partita.data.labels import cluster_sums
from partita.data.rows import Matrix, is_sparse
from partita.measures.geometric import SquaredEuclidean
from partita.measures.sparse import CANCELLED, Compressed, compressed
from partita.measures.tiles import filled
from partita.summaries.moments import (
    Moments,
    block_moments,
    cells_per_row,
    cost_with_tables,
    kernel_weights,
)
from partita.summaries.pairs import Labelling, Widths, own_and_other
from partita.summaries.residuals import add_distances
from partita.summaries.space import Space, by_cluster
from partita.summaries.tally import Tally, tally

#: Distances u ≤ v are tied when v ≤ u·TIED, so that rounding and units do not matter.
TIED = 1 + 1e-12

_SQUARED = SquaredEuclidean()


class MeanGaps(NamedTuple):
    """The least and greatest distance between two means, and each mean's sum of distances."""

    least: float
    greatest: float
    sums: Array


class Means:
    """The means of a partition, to measure from."""

    def __init__(self, summary: Moments) -> None:
        self.moments = summary

    def squared_to_each(self, block: Matrix) -> Array:
        """k by rows."""
        summary, n = self.moments, block.shape[0]
        if is_sparse(block):
            rows, table = compressed(block), np.empty((summary.k, n))
            for code, line in enumerate(table):
                _sparse_squares(rows, frozen(np.full(n, code, np.int32)), *self._plain, line)
            return table
        pairs = _SQUARED.pairs(summary.relative_means, block - summary.origin)
        return filled(pairs, 0, summary.k, n)

    def to_each(self, block: Matrix) -> Array:
        return self._snapped(np.sqrt(self.squared_to_each(block)))

    def summed_to_own(self, block: Matrix, codes: Array, weights: Array | None) -> Array:
        codes, k = frozen(codes), self.moments.k
        if is_sparse(block):
            squares = np.zeros(len(codes))
            _sparse_squares(compressed(block), codes, *self._plain, squares)
            distances = self._snapped(np.sqrt(squares)) * (1 if weights is None else weights)
            return cluster_sums(codes, k, distances)
        means, totals = (frozen(self.moments.anchors), frozen(self.moments.shifts)), np.zeros(k)
        arrays = frozen(block), codes, kernel_weights(weights)
        add_distances(*arrays, means, False, self._negligible, totals)
        return totals

    def over_gaps(self, task: Callable[[Array, Array], Array]) -> Array:
        """Stacks `task(distances from some means to all, their codes)`, with no k×k matrix."""
        means, k = self.moments.relative_means, self.moments.k
        pairs = _SQUARED.pairs(means, means)

        def measure(codes: Array) -> Array:
            squares = filled(pairs, int(codes[0]), int(codes[-1]) + 1, k)
            with np.errstate(all="ignore"):
                return task(self._snapped(np.sqrt(squares)), codes)

        return per_row(measure, [np.arange(k)], k * (4 + means.shape[1] / 8))

    @cached_property
    def gaps(self) -> MeanGaps:
        def summarise(gaps: Array, codes: Array) -> Array:
            greatest, sums = gaps.max(axis=1), gaps.sum(axis=1)
            return np.column_stack([off_diagonal(gaps, codes, np.inf).min(axis=1), greatest, sums])

        least, greatest, sums = self.over_gaps(summarise).T
        return MeanGaps(least.min(), greatest.max(), sums)

    @cached_property
    def gap_matrix(self) -> Array:
        return self.over_gaps(lambda gaps, _: gaps)

    def row_cost(self, values: Matrix) -> float:
        """Of `to_each`. Its blocks are kept small enough for the cache."""
        cells = cells_per_row(values)
        return 8 * (cells + self.moments.k) + cells * self.moments.k / 16

    @cached_property
    def _plain(self) -> tuple[Array, Array]:
        means = self.moments.means
        return frozen(means), frozen((means**2).sum(axis=1))

    @cached_property
    def _negligible(self) -> float:
        return 1e-12 * np.sqrt(self.moments.total_ss / self.moments.n)

    def _snapped(self, distances: Array) -> Array:
        """A mean is rounded, so a distance to it may be 0 in all but its rounding."""
        distances[distances <= self._negligible] = 0
        return distances


def off_diagonal(strip: Array, codes: Array, filler: float) -> Array:
    """Overwrites the cells where a strip of a k×k matrix meets the diagonal."""
    strip[np.arange(len(codes)), codes] = filler
    return strip


def summed_to_own_mean(space: Space, codes: Array, means: Means) -> Array:
    """For each cluster, the weighted sum of its rows' distances to its mean."""
    cost = cost_with_tables(space.rows.values, means.moments.k)
    return fold(means.summed_to_own, [space.rows.values, codes, space.weights], add, cost)


def to_own_and_nearest_mean(space: Space, codes: Array, means: Means) -> Widths:
    ones = np.ones(means.moments.k)

    def task(block: Matrix, codes: Array) -> Array:
        return np.column_stack(own_and_other(means.to_each(block), codes, ones))

    values = space.rows.values
    return Widths(*per_row(task, [values, codes], means.row_cost(values)).T)


def rows_near_means(space: Space, codes: Array, means: Means, radius: float) -> Array:
    """2×k×k: the weight of cluster j near the mean of l, and near the point between both means."""
    k, limit, squared_gaps = means.moments.k, (radius * TIED) ** 2, means.gap_matrix**2

    def task(block: Matrix, codes: Array, weights: Array) -> Tally:
        to_each = means.squared_to_each(block).T
        to_own = to_each[np.arange(len(codes)), codes][:, None]
        # Apollonius' theorem gives the distance to the midpoint.
        to_midpoint = (to_own + to_each) / 2 - squared_gaps[codes] / 4
        near = np.array([to_each <= limit, to_midpoint <= limit]) & (codes >= 0)[:, None]
        which, rows, others = near.nonzero()
        return tally((which * k + codes[rows]) * k + others, weights[rows])

    arrays = [space.rows.values, codes, space.row_weights]
    found = fold(task, arrays, Tally.merged, means.row_cost(arrays[0]))
    return np.bincount(found.cells, found.totals, 2 * k * k).reshape(2, k, k)


def to_own_and_nearest_medoid(space: Space, codes: Array, own_sums: Array, k: int) -> Widths:
    """A medoid is the first member whose summed distance to its cluster ties with the least."""
    order = by_cluster(codes, k)
    starts = codes[order].searchsorted(np.arange(k))
    least = np.minimum.reduceat(own_sums[order], starts)
    tied = order[own_sums[order] <= least[codes[order]] * TIED]
    medoids = space.points[tied[codes[tied].searchsorted(np.arange(k))]]

    def task(points: Matrix, codes: Array) -> Array:
        table = filled(space.metric.pairs(medoids, points), 0, k, len(codes))
        return np.column_stack(own_and_other(table, codes, np.ones(k)))

    return Widths(*per_row(task, [space.points, codes], (k + 8) * space.pair_cost / 4).T)


def widths_from_means(space: Space, labelling: Labelling) -> Array:
    """`Widths` as two columns. Σ‖x − y‖² over a cluster is n_j·‖x − m_j‖² + tr W_j: linear time."""
    metric, values, (codes, sizes) = space.metric, space.rows.values, labelling

    def summarise(block: Matrix, codes: Array, weights: Array | None) -> Moments:
        return block_moments(metric.points(block), codes, weights, len(sizes))

    cost = cost_with_tables(values, len(sizes) * values.shape[1], 4)
    summary = fold(summarise, [values, codes, space.weights], Moments.merged, cost)
    means = Means(summary)

    def measure(block: Matrix, codes: Array) -> Array:
        table = means.squared_to_each(metric.points(block))
        table *= sizes[:, None]
        table += summary.cluster_ss[:, None]
        return metric.squared_scale * np.column_stack(own_and_other(table, codes, sizes))

    return per_row(measure, [values, codes], means.row_cost(values), "measuring rows")


@strict_kernel
def _sparse_squares(
    block: Compressed, codes: Array, means: Array, norms: Array, squares: Array
) -> None:
    starts, places, cells = block
    for row in range(codes.size):
        if codes[row] < 0:
            continue
        mean, norm = means[codes[row]], norms[codes[row]]
        stored, absent = 0.0, norm
        for at in range(starts[row], starts[row + 1]):
            stored += (cells[at] - mean[places[at]]) ** 2
            absent -= mean[places[at]] ** 2
        if stored + absent < CANCELLED * norm:
            at, absent = starts[row], 0.0
            for column in range(mean.size):
                if at < starts[row + 1] and places[at] == column:
                    at += 1
                else:
                    absent += mean[column] ** 2
        squares[row] = stored + absent
