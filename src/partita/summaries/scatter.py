"""The scatter sums W, B and T, and the discriminant axes that they define."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold
from partita.data.rows import Matrix, dense
from partita.summaries.moments import Moments, cost_with_tables, kernel_weights, moments
from partita.summaries.residuals import residuals
from partita.summaries.span import Span, independent_columns, row_products, span_of_total

#: A scatter sum is singular when, with T = I, it has an eigenvalue no greater than this.
SINGULAR = 1e-12

# Below this, whitening a finished sum would magnify its rounding errors up to `SINGULAR`.
WELL_CONDITIONED = 1e-3


class Discriminants(NamedTuple):
    #: The r eigenvalues of W⁻¹B, descending. They are infinite where W is singular.
    eigenvalues: Array
    #: r×r, one axis per column, over the span's columns. Along each, T is 1.
    axes: Array


class Scatter:
    """Sums, not divided by N. Each is computed when first read; rows with code -1 are skipped."""

    def __init__(
        self, values: Matrix, codes: Array, summary: Moments, weights: Array | None = None
    ) -> None:
        self.moments = summary
        self._arrays: list[Any] = [values, codes, weights]
        self._rows = int(summary.counts.sum())
        self._every_column = np.arange(values.shape[1])

    @cached_property
    def within(self) -> Array:
        return self._sum_over_residuals(self._every_column, lambda rest, _: _gram(rest))

    def within_row(self, column: int) -> Array:
        """One row of W, for data too wide for all of it."""
        return self._sum_over_residuals(
            self._every_column, lambda rest, _: rest[:, column] @ rest, 0
        )

    @cached_property
    def between(self) -> Array:
        return self.weighted_means.T @ self.weighted_means

    @property
    def total(self) -> Array:
        return self.within + self.between

    @cached_property
    def span(self) -> Span:
        if self._is_wide:
            columns = independent_columns(*self._members())
            means = self.weighted_means[:, columns]
            total = self._sum_over_residuals(columns, lambda rest, _: _gram(rest))
            total = total + means.T @ means
        else:
            columns, total = self._every_column, self.total
        return span_of_total(total, columns, self.moments.grand_mean, self._rows - 1)

    @cached_property
    def whitened_within(self) -> Array:
        """W in the coordinates where T = I."""
        columns, whitening = self.span.columns, self.span.whitening
        if not self._is_wide and self.span.independence > WELL_CONDITIONED:
            return whitening.T @ self.within[np.ix_(columns, columns)] @ whitening
        return self._sum_over_residuals(columns, lambda rest, _: _gram(rest @ whitening))

    @cached_property
    def whitened_per_cluster(self) -> Array:
        """Each W_j, k×r×r, in the coordinates where T = I."""
        k, whitening = self.moments.k, self.span.whitening
        return self._sum_over_residuals(
            self.span.columns, lambda rest, codes: _grams(rest @ whitening, codes, k), k
        )

    @cached_property
    def per_cluster(self) -> Array:
        """Each W_j, k×d×d."""
        k = self.moments.k
        return self._sum_over_residuals(
            self._every_column, lambda rest, codes: _grams(rest, codes, k), k
        )

    @cached_property
    def discriminants(self) -> Discriminants:
        shares, directions = np.linalg.eigh(self.whitened_within)
        too_few_rows = self.span.rank - (self._rows - np.count_nonzero(self.moments.counts))
        flat = max(int((shares <= SINGULAR).sum()), int(too_few_rows))
        # Ratios come from the means themselves: (1 - share) / share would lose the small ones.
        sphering = directions[:, flat:] / np.sqrt(shares[flat:])
        means = self.weighted_means[:, self.span.columns] @ self.span.whitening @ sphering
        _, lengths, turns = np.linalg.svd(means, full_matrices=len(means) < means.shape[1])
        ratios = np.zeros(len(turns))
        ratios[: len(lengths)] = lengths**2
        eigenvalues = np.concatenate([np.full(flat, np.inf), ratios])
        eigenvalues[self.moments.k - 1 :] = 0
        axes = np.hstack([directions[:, :flat], sphering @ turns.T / np.sqrt(1 + ratios)])
        return Discriminants(eigenvalues, self.span.whitening @ axes)

    @property
    def eigenvalues(self) -> Array:
        return self.discriminants.eigenvalues

    def unit_axes(self) -> Array:
        """The discriminant axes over all columns, along each of which the rows have variance 1."""
        eigenvalues, axes = self.discriminants
        full = np.zeros((len(self._every_column), len(eigenvalues)))
        if axes.size:
            leading = axes[np.abs(axes).argmax(axis=0), np.arange(len(eigenvalues))]
            full[self.span.columns] = axes * np.sign(leading) * np.sqrt(self.moments.n)
        return full

    def detached(self) -> "Scatter":
        """Safe to keep: wide rows are read again later, when the caller's may have changed."""
        if self._is_wide:
            self._arrays = [None if array is None else array.copy() for array in self._arrays]
        return self

    @cached_property
    def total_eigenvalues(self) -> Array:
        """The r largest eigenvalues of T, descending."""
        sums = row_products(*self._members()) if self._is_wide else self.total
        return np.linalg.eigvalsh(sums)[::-1][: self.span.rank]

    @property
    def _is_wide(self) -> bool:
        return len(self._every_column) >= self._rows

    @cached_property
    def weighted_means(self) -> Array:
        """k×d: B is the transpose of this, times this."""
        return self.moments.centred_means * np.sqrt(self.moments.sizes)[:, None]

    def _members(self) -> tuple[Matrix, Array]:
        values, codes, weights = self._arrays
        weights = np.where(codes < 0, 0.0, 1.0 if weights is None else weights)
        return (values, weights) if weights.all() else (values[weights > 0], weights[weights > 0])

    def _sum_over_residuals(
        self, columns: Array, summarise: Callable[[Array, Array], Array], tables: int = 1
    ) -> Array:
        """Adds up `summarise(√weight · (row - its mean), codes)` over blocks of rows."""
        anchors = frozen(self.moments.anchors[:, columns])
        shifts = frozen(self.moments.shifts[:, columns])
        d = len(columns)

        def task(block: Matrix, codes: Array, weights: Array | None) -> Array:
            block = frozen(dense(block if d == block.shape[1] else block[:, columns]))
            rest = np.empty(block.shape)
            codes = frozen(codes, np.int32)
            residuals(block, codes, kernel_weights(weights), anchors, shifts, rest)
            return summarise(rest, codes)

        cost = min(8 * d, cost_with_tables(anchors, tables * d * d // 8, 8))
        return fold(task, self._arrays, np.add, cost, "scatter")


def scatter(values: Matrix, codes: Array, k: int, weights: Array | None = None) -> Scatter:
    return Scatter(values, codes, moments(values, codes, k, weights), weights)


def span_of(values: Matrix, weights: Array | None = None) -> Span:
    """The span of the centred rows, and the whitening by their T."""
    return scatter(values, np.zeros(values.shape[0], np.int32), 1, weights).span


def _gram(rows: Array) -> Array:
    return rows.T @ rows


def _grams(rows: Array, codes: Array, k: int) -> Array:
    order = np.argsort(codes, kind="stable")
    rows, starts = rows[order], np.searchsorted(codes[order], np.arange(k + 1))
    grams = np.zeros((k, rows.shape[1], rows.shape[1]))
    for code in np.flatnonzero(np.diff(starts)):
        grams[code] = _gram(rows[starts[code] : starts[code + 1]])
    return grams
