"""A set of columns, and what adding or removing one does to a scatter criterion.

With B = GᵀG, each criterion is a sum over the set's columns of what a column adds once the earlier
ones are regressed out. So adding a column is a rank-one update, and prices every other at once.
The *merit* is the form of the criterion that is larger when better, and never falls as a set grows:
tr(W⁻¹B), log det(W⁻¹T) or tr(T⁻¹B).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from partita.blocks.kernel import Array, strict_kernel
from partita.summaries.scatter import SINGULAR, Scatter
from partita.summaries.span import REDUNDANT

TRACE_BY_WITHIN, LOG_DET, TRACE_BY_TOTAL = range(3)
MERIT_OF = {
    "j1": TRACE_BY_WITHIN,
    "j2": TRACE_BY_WITHIN,
    "j3": LOG_DET,
    "j4": LOG_DET,
    "j5": TRACE_BY_TOTAL,
    "j6": LOG_DET,
}

# With more columns, only the rows of W and T that a search touches are computed.
_MOST_MATRIX_COLUMNS = 1000

#: Merits closer than this differ by rounding alone.
BETTER = 1 + 1e-10


class Columns:
    """T and W, stacked in that order, for columns scaled to a total sum of squares of 1."""

    def __init__(self, summary: Scatter, merit: int) -> None:
        self.merit, self._summary = merit, summary
        total = summary.moments.column_total_ss
        self.d = len(total)
        self._scale = np.divide(1, np.sqrt(total), where=total > 0, out=0 * total)
        self.diagonals = np.array([total, summary.moments.squares.sum(axis=0)]) * self._scale**2
        self.means = summary.weighted_means * self._scale
        if len(self.means) > self.d:
            self.means = np.linalg.qr(self.means, mode="r")
        self.row = cache(self._row)

    def _row(self, column: int) -> Array:
        small = self.d <= _MOST_MATRIX_COLUMNS
        within = self._summary.within[column] if small else self._summary.within_row(column)
        within = within * self._scale * self._scale[column]
        return np.array([within + self.means[:, column] @ self.means, within])


@dataclass(frozen=True)
class Subset:
    """Each array has T first and W second, and one entry for every column of the data last."""

    columns: Columns
    chosen: tuple[int, ...]
    merit: float
    #: The rows of the Cholesky factor, one for each chosen column.
    factor: Array
    #: The diagonal, and G, with the chosen columns regressed out.
    diagonals: Array
    means: Array

    @classmethod
    def of(cls, columns: Columns, chosen: tuple[int, ...] = ()) -> "Subset":
        means = np.array([columns.means, columns.means])
        subset = cls(columns, (), 0.0, np.empty((2, 0, columns.d)), columns.diagonals, means)
        for column in chosen:
            subset = subset.adding(column)
        return subset

    def gains(self) -> Array:
        """What each column would add; -inf for one that the chosen already span."""
        gains = np.empty(self.columns.d)
        _gains(self.columns.merit, self.diagonals, self.means, gains)
        return gains

    def adding(self, column: int) -> "Subset":
        merit = self.merit + gain_of(self.columns.merit, self.diagonals, self.means, column)
        rest = self.columns.row(column)[:, None] - self.factor[:, None, :, column] @ self.factor
        root = np.sqrt(np.maximum(self.diagonals[:, column], SINGULAR))[:, None, None]
        row = rest / root
        diagonals = self.diagonals - row[:, 0] ** 2
        diagonals[:, column] = 0
        means = self.means - self.means[:, :, column, None] / root * row
        factor = np.concatenate([self.factor, row], axis=1)
        return Subset(self.columns, (*self.chosen, column), merit, factor, diagonals, means)

    def losses(self) -> Array:
        """What removing each chosen column would cost."""
        factor = np.triu(self.factor[:, :, self.chosen])
        steps = np.arange(len(self.chosen))
        factor[:, steps, steps] = np.maximum(factor[:, steps, steps], SINGULAR**0.5)
        root = np.linalg.inv(factor)
        inverse = root @ root.transpose(0, 2, 1)
        # As if the column had been added last.
        diagonals = 1 / inverse[:, steps, steps]
        means = self.columns.means[:, self.chosen] @ inverse * diagonals[:, None]
        losses = np.empty(len(steps))
        _gains(self.columns.merit, np.ascontiguousarray(diagonals), means, losses)
        return losses


@strict_kernel
def gain_of(merit: int, diagonals: Array, means: Array, column: int) -> float:
    total, within = diagonals[0, column], max(diagonals[1, column], SINGULAR)
    if total <= REDUNDANT:
        return -np.inf
    if merit == LOG_DET:
        return np.log(total / within)
    side, squares = int(merit == TRACE_BY_WITHIN), 0.0
    for cluster in range(means.shape[1]):
        squares += means[side, cluster, column] ** 2
    return squares / (within if side else total)


@strict_kernel
def _gains(merit: int, diagonals: Array, means: Array, gains: Array) -> None:
    for column in range(gains.size):
        gains[column] = gain_of(merit, diagonals, means, column)
