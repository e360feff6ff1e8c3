"""The table of two labellings, from which every external index follows."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from operator import add
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.runner import fold, per_row
from partita.summaries.moments import kernel_weights
from partita.summaries.tally import Tally, tally

_DENSE_MATCHING_CELLS, _MOST_DENSE_CELLS = 1 << 22, 1 << 17


class PairCounts(NamedTuple):
    """Pairs of rows that are together in both, in the reference only, in the candidate only, or in
    neither. Python integers, since their products outgrow 64 bits."""

    yy: Any
    yn: Any
    ny: Any
    nn: Any

    @property
    def adjusted_rand(self) -> Any:
        """Hubert and Arabie's index; 1 if the labellings agree. It serves arrays of counts too."""
        yy, yn, ny, nn = self
        same = (yn + ny) == 0
        scale = (yy + yn) * (yn + nn) + (yy + ny) * (ny + nn)
        return (2 * (yy * nn - yn * ny) + same) / (scale + same)


@dataclass(eq=False)
class Contingency:
    """The cells that have weight. Every row of the table, and every column, has one."""

    rows: Array
    columns: Array
    cells: Array
    #: The sizes of the reference's clusters, and of the candidate's.
    a: Array
    b: Array
    n: float

    @property
    def identical(self) -> bool:
        return len(self.cells) == len(self.a) == len(self.b)

    @cached_property
    def pairs(self) -> PairCounts:
        n = int(self.n)
        both, first, second = (_pairs_within(sizes, n) for sizes in (self.cells, self.a, self.b))
        neither = n * (n - 1) // 2 - first - second + both
        return PairCounts(both, first - both, second - both, neither)

    @cached_property
    def entropies(self) -> tuple[float, float]:
        return entropy(self.a, self.n), entropy(self.b, self.n)

    @cached_property
    def mutual_information(self) -> float:
        if self.identical:
            return self.entropies[0]
        ratios = self.cells * self.n / (self.a[self.rows] * self.b[self.columns])
        information = np.add.reduce(self.cells * np.log(ratios)) / self.n
        return min(max(information, np.float64(0)), *self.entropies)

    @cached_property
    def expected_information(self) -> float:
        """The mean of the mutual information over all permutations of one labelling."""
        (a, a_repeats), (b, b_repeats) = _repeats(self.a), _repeats(self.b)

        def task(sizes: Array) -> Array:
            expected = np.empty((len(sizes), len(b)))
            _expected_terms(frozen(sizes), frozen(b), float(self.n), expected)
            return expected @ b_repeats

        return float(per_row(task, [a], 1000 * len(b)) @ a_repeats)

    def best_matching(self, gains: Array) -> float:
        """The greatest total of `gains`, one for each cell, over one-to-one pairings."""
        shape = len(self.a), len(self.b)
        if shape[0] * shape[1] > _DENSE_MATCHING_CELLS:
            return self._sparse_matching(gains)
        from scipy.optimize import linear_sum_assignment

        table = np.zeros(shape)
        table[self.rows, self.columns] = gains
        return table[linear_sum_assignment(table, maximize=True)].sum()

    def _sparse_matching(self, gains: Array) -> float:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        # Each row gets a spare column, to stay unpaired. Whole costs keep the solver from cycling.
        spare, top = np.arange(len(self.a)), 2.0**36
        places = np.r_[self.rows, spare], np.r_[self.columns, spare + len(self.b)]
        gains = np.r_[gains, np.zeros(len(spare))]
        costs = csr_array((top + 1 - np.round(gains / gains.max() * top), places))
        return csr_array((gains, places))[min_weight_full_bipartite_matching(costs)].sum()


def contingency(
    first: Array, second: Array, ks: tuple[int, int], weights: Array | None = None
) -> Contingency:
    """From two arrays of codes below `ks`. Rows with code -1 in either are left out."""
    shape = ks[0] + 1, ks[1] + 1
    if shape[0] * shape[1] <= min(4 * len(first) + 1024, _MOST_DENSE_CELLS):
        return _from_dense_table(first, second, weights, shape)

    def task(first: Array, second: Array, weights: Array | None) -> Tally:
        return tally(np.multiply(first + 1, shape[1], dtype=np.int64) + (second + 1), weights)

    # Merging sorts, so blocks are long.
    cells, totals = fold(task, [first, second, weights], Tally.merged, 1)
    rows, columns = np.divmod(cells, shape[1])
    kept = rows * columns > 0
    return from_cells(rows[kept], columns[kept], totals[kept])


def _from_dense_table(
    first: Array, second: Array, weights: Array | None, shape: tuple[int, int]
) -> Contingency:
    def task(first: Array, second: Array, weights: Array | None) -> Array:
        table = np.zeros(shape)
        _add_up(frozen(first, np.int32), frozen(second, np.int32), kernel_weights(weights), table)
        return table

    table = fold(task, [first, second, weights], add, 4)
    places, cells = np.empty((2, table.size), np.intp), np.empty(table.size)
    a, b = np.zeros(shape[0]), np.zeros(shape[1])
    count, height, width, n = _compact(table, places, cells, a, b, np.empty(shape[1], np.intp))
    listed = places[0, :count], places[1, :count], cells[:count]
    return Contingency(*listed, a[:height], b[:width], np.float64(n))


def from_cells(rows: Array, columns: Array, cells: Array) -> Contingency:
    (rows, a), (columns, b) = _margin(rows, cells), _margin(columns, cells)
    return Contingency(rows, columns, cells.astype(np.float64), a, b, a.sum())


def entropy(sizes: Array, total: float) -> float:
    return np.add.reduce(sizes / total * np.log(total / sizes))


def _repeats(sizes: Array) -> tuple[Array, Array]:
    """The distinct sizes, and how often each occurs. `np.unique` is slow to start."""
    counted = Counter(sizes.tolist())
    return np.array([*counted]), np.array([*counted.values()], np.float64)


def _margin(positions: Array, cells: Array) -> tuple[Array, Array]:
    sizes = np.bincount(positions, cells)
    present = sizes > 0
    return (present.cumsum() - 1)[positions], sizes[present]


def _pairs_within(sizes: Array, n: int) -> int:
    whole = sizes.astype(np.int64)
    if n >= 2**31:
        whole = whole.astype(object)
    return (int(whole.dot(whole)) - n) // 2


@kernel
def _add_up(first: Array, second: Array, weights: Array, table: Array) -> None:
    """Code -1 has the table's first row and column."""
    for row in range(first.size):
        cell = np.uint64(first[row] + 1), np.uint64(second[row] + 1)
        table[cell] += weights[row] if weights.size else 1.0


@kernel
def _compact(
    table: Array, places: Array, cells: Array, a: Array, b: Array, new_columns: Array
) -> tuple[int, int, int, float]:
    """Lists the cells, rows and columns that have weight. Gives the number of each, and the sum."""
    count, height, width, n = 0, 0, 0, 0.0
    for row in range(1, table.shape[0]):
        for column in range(1, table.shape[1]):
            b[column] += table[row, column]
    for column in range(1, table.shape[1]):
        new_columns[column], b[width] = width, b[column]
        width += b[width] > 0
    for row in range(1, table.shape[0]):
        size = 0.0
        for column in range(1, table.shape[1]):
            cell = table[row, column]
            places[0, count], places[1, count], cells[count] = height, new_columns[column], cell
            count, size = count + (cell > 0), size + cell
        a[height] = size
        height, n = height + (size > 0), n + size
    return count, height, width, n


@kernel
def _expected_terms(a: Array, b: Array, n: float, expected: Array) -> None:
    """The mean of one cell's term of the mutual information, for each pair of cluster sizes.

    The cell's count is hypergeometric. Its odds are followed outwards from the mode by their
    ratios until they vanish, which needs no factorials and few steps.
    """
    for i in range(a.size):
        for j in range(b.size):
            outside, scale = n - a[i] - b[j], n / (a[i] * b[j])
            mode = np.floor((a[i] + 1) * (b[j] + 1) / (n + 2))
            mass = total = 0.0
            count, odds = mode, 1.0
            while odds > 1e-20:
                mass += odds
                total += odds * count * np.log(max(count, 1.0) * scale)
                odds *= (a[i] - count) * (b[j] - count) / ((count + 1) * (outside + count + 1))
                count += 1
            count, odds = mode, 1.0
            while odds > 1e-20:
                odds *= count * (outside + count) / ((a[i] - count + 1) * (b[j] - count + 1))
                count -= 1
                mass += odds
                total += odds * count * np.log(max(count, 1.0) * scale)
            expected[i, j] = total / (mass * n)
