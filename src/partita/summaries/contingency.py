"""The table of two labellings, from which every external index follows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.runner import fold, per_row
from partita.summaries.tally import Tally, tally

_DENSE_MATCHING_CELLS = 1 << 22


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

    @cached_property
    def n(self) -> float:
        return self.a.sum()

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
        return entropy(self.a), entropy(self.b)

    @cached_property
    def mutual_information(self) -> float:
        if self.identical:
            return self.entropies[0]
        ratios = self.cells * self.n / (self.a[self.rows] * self.b[self.columns])
        return np.clip((self.cells * np.log(ratios)).sum() / self.n, 0, min(self.entropies))

    @cached_property
    def expected_information(self) -> float:
        """The mean of the mutual information over all permutations of one labelling."""
        (a, a_repeats), (b, b_repeats) = (
            np.unique(s, return_counts=True) for s in (self.a, self.b)
        )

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


def contingency(first: Array, second: Array, k: int, weights: Array | None = None) -> Contingency:
    """From two arrays of codes, the second below k. Rows with code -1 in either are left out."""

    def task(first: Array, second: Array, weights: Array | None) -> Tally:
        return tally(np.multiply(first + 1, k + 1, dtype=np.int64) + (second + 1), weights)

    # Merging sorts, so large tables take long blocks.
    cells, totals = fold(task, [first, second, weights], Tally.merged, 8 if k < 100 else 1)
    rows, columns = np.divmod(cells, k + 1)
    kept = rows * columns > 0
    return from_cells(rows[kept], columns[kept], totals[kept])


def from_cells(rows: Array, columns: Array, cells: Array) -> Contingency:
    (rows, a), (columns, b) = _margin(rows, cells), _margin(columns, cells)
    return Contingency(rows, columns, cells.astype(np.float64), a, b)


def entropy(sizes: Array) -> float:
    total = sizes.sum()
    return (sizes / total * np.log(total / sizes)).sum()


def _margin(positions: Array, cells: Array) -> tuple[Array, Array]:
    sizes = np.bincount(positions, cells)
    present = sizes > 0
    return (present.cumsum() - 1)[positions], sizes[present]


def _pairs_within(sizes: Array, n: int) -> int:
    whole = sizes.astype(np.int64)
    if n >= 2**31:
        whole = whole.astype(object)
    return (int(whole @ whole) - n) // 2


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
