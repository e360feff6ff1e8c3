"""Sizes, means and sums of squares of each cluster, from one pass over the rows."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from partita.blocks.kernel import Array, frozen, strict_kernel
from partita.blocks.runner import fold
from partita.data.rows import Matrix, is_sparse
from partita.measures.sparse import Compressed, compressed
from partita.measures.tiles import aligned_zeros
from partita.summaries.residuals import add_rows

#: Kernels take this in place of None, which would be one more compilation.
UNWEIGHTED = frozen(np.empty(0))


@dataclass(frozen=True, eq=False)
class Moments:
    """Each mean is kept as one member plus a small shift, so that an offset costs no digits."""

    #: The number of rows in each cluster, and their total weight.
    counts: Array
    sizes: Array
    #: k×d: a member, the mean less that member, and each column's sum of squares about the mean.
    anchors: Array
    shifts: Array
    squares: Array

    @property
    def k(self) -> int:
        return len(self.sizes)

    @cached_property
    def n(self) -> float:
        return self.sizes.sum()

    @property
    def means(self) -> Array:
        """An empty cluster's mean is zero."""
        return self.anchors + self.shifts

    @cached_property
    def origin(self) -> Array:
        """A row of the data."""
        return self.anchors[self.sizes.argmax()]

    @cached_property
    def relative_means(self) -> Array:
        """The means less `origin`."""
        return (self.anchors - self.origin) + self.shifts

    @cached_property
    def relative_grand_mean(self) -> Array:
        return self.sizes @ self.relative_means / self.n

    @property
    def grand_mean(self) -> Array:
        return self.origin + self.relative_grand_mean

    @cached_property
    def centred_means(self) -> Array:
        """The means less the grand mean."""
        return self.relative_means - self.relative_grand_mean

    @cached_property
    def cluster_ss(self) -> Array:
        return self.squares.sum(axis=1)

    @cached_property
    def column_between_ss(self) -> Array:
        return self.sizes @ self.centred_means**2

    @cached_property
    def column_total_ss(self) -> Array:
        return self.squares.sum(axis=0) + self.column_between_ss

    @property
    def within_ss(self) -> float:
        return self.cluster_ss.sum()

    @property
    def between_ss(self) -> float:
        return self.column_between_ss.sum()

    @property
    def total_ss(self) -> float:
        return self.within_ss + self.between_ss

    def pooled(self) -> "Moments":
        """The same rows as one cluster."""
        parts = self.origin, self.relative_grand_mean, self.column_total_ss
        totals = self.counts.sum(keepdims=True), self.sizes.sum(keepdims=True)
        return Moments(*totals, *(part[None] for part in parts))

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        sizes = self.sizes + other.sizes
        share = (other.sizes / np.where(sizes > 0, sizes, 1))[:, None]
        anchors = np.where(self.counts[:, None] > 0, self.anchors, other.anchors)
        step = (other.anchors - anchors) + (other.shifts - self.shifts)
        squares = self.squares + other.squares + step**2 * (share * self.sizes[:, None])
        shifts = self.shifts + share * step
        return Moments(self.counts + other.counts, sizes, anchors, shifts, squares)


def moments(values: Matrix, codes: Array, k: int, weights: Array | None = None) -> Moments:
    """Rows with code -1 or weight 0 are skipped."""
    task = partial(block_moments, k=k)
    cost = cost_with_tables(values, k * values.shape[1])
    return fold(task, [values, codes, weights], Moments.merged, cost)


def cost_with_tables(values: Matrix, table_cells: int, work_per_cell: float = 0.4) -> float:
    """A row's cost, lowered until a block holds far more cells than the summary made of it."""
    return (cells_per_row(values) + 4) * min(work_per_cell, 2**15 / max(table_cells, 1))


def cells_per_row(values: Matrix) -> float:
    return values.nnz / max(values.shape[0], 1) if is_sparse(values) else values.shape[1]


def kernel_weights(weights: Array | None) -> Array:
    return UNWEIGHTED if weights is None else frozen(weights, np.float64)


def block_moments(block: Matrix, codes: Array, weights: Array | None, k: int) -> Moments:
    counts, sizes = np.zeros(k, np.int64), np.zeros(k)
    tables = aligned_zeros(3, k, block.shape[1])
    labelling = frozen(codes, np.int32), kernel_weights(weights)
    if is_sparse(block):
        stored = np.zeros_like(tables[0])
        _add_sparse_rows(compressed(block), *labelling, counts, sizes, tables, stored)
        absent = sizes[:, None] - stored
        tables[1] -= absent * tables[0]
        tables[2] += absent * tables[0] ** 2
    else:
        add_rows(frozen(block), *labelling, counts, sizes, tables)
    _centre(sizes, tables)
    return Moments(counts, sizes, tables[0], tables[1], tables[2])


@strict_kernel
def _add_sparse_rows(
    block: Compressed,
    codes: Array,
    weights: Array,
    counts: Array,
    sizes: Array,
    tables: Array,
    stored: Array,
) -> None:
    starts, columns, cells = block
    for row in range(codes.size):
        code = codes[row]
        weight = weights[row] if weights.size else 1.0
        if code < 0 or weight == 0:
            continue
        for at in range(starts[row], starts[row + 1]):
            column = columns[at]
            if counts[code] == 0:
                tables[0, code, column] = cells[at]
            step = cells[at] - tables[0, code, column]
            tables[1, code, column] += weight * step
            tables[2, code, column] += weight * step * step
            stored[code, column] += weight
        counts[code] += 1
        sizes[code] += weight


@strict_kernel
def _centre(sizes: Array, tables: Array) -> None:
    """Turns sums about the anchors into shifts, and sums of squares about the means."""
    for code in range(sizes.size):
        if sizes[code] > 0:
            for column in range(tables.shape[2]):
                shift = tables[1, code, column] / sizes[code]
                squares = tables[2, code, column] - shift * tables[1, code, column]
                tables[1, code, column] = shift
                tables[2, code, column] = 0.0 if squares < 0 else squares
