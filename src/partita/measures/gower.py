"""Gower's distance: the mean unlikeness of the columns that two rows both have."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.simd import absolute, load, minimum, select_less, splat, store
from partita.data.advice import THE_ROWS, Advice
from partita.data.positions import row_at
from partita.data.rows import Matrix, Rows, blank_rows, dense
from partita.measures.dense import column_mean, fills_by_columns, in_panels
from partita.measures.metric import Metric
from partita.measures.tiles import PANEL, Pairs, fills

_LANES = PANEL // 2
_ANY_DIFFERENCE = 1e300


class GowerPairs(NamedTuple):
    left: Array
    right: Array
    #: A column's unlikeness is the difference times its scale, and at most 1.
    scales: Array


class GappedPairs(NamedTuple):
    left: Array
    right: Array
    scales: Array


@dataclass(frozen=True, eq=False)
class Gower(Metric):
    """A column of range 0, as categories are given, is only ever equal or unequal."""

    name = "gower"
    takes_mixed = takes_categories = True
    streams = False
    ranges: Array

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        cls.require_dense(rows)
        values = rows.array if weights is None else rows.array[weights > 0]
        highs, lows = np.fmax.reduce(values), np.fmin.reduce(values)
        ranges = np.nan_to_num(np.subtract(highs, lows, dtype=np.float64))
        ranges[rows.schema.categories] = 0
        return cls(ranges)

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        super().check(rows, weights, name)
        blank = blank_rows(rows.array) & (True if weights is None else weights > 0)
        if blank.any():
            fault = " has no cells to measure. Drop it"
            raise ValueError(Advice(f"{row_at(blank.argmax())} of ", name, fault))

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        left, right = dense(left), dense(right)
        scales = np.full(left.shape[1], _ANY_DIFFERENCE)
        np.divide(1, self.ranges, out=scales, where=self.ranges > 0)
        layout = GappedPairs if np.isnan(left).any() or np.isnan(right).any() else GowerPairs
        return layout(frozen(left, np.float64), in_panels(right), frozen(scales))

    def pair_cost(self, points: Matrix) -> float:
        return 8 + 2 * points.shape[1]


def _add_unlikeness(
    total: Any, x: Any, y: Any, pairs: GowerPairs | GappedPairs, column: int
) -> Any:
    return total + minimum(absolute(x - y) * splat(x, pairs.scales[column]), splat(x, 1))


fills_by_columns(GowerPairs, _add_unlikeness, column_mean)


@fills(GappedPairs)
def _fill(pairs: GappedPairs, top: int, bottom: int, left: int, right: int, tile: Array) -> None:
    """Rows that share no column are at distance 1."""
    d, zero, one, two = pairs.left.shape[1], splat(tile, 0), splat(tile, 1), splat(tile, 2)
    for row in range(top, bottom):
        for first in range(left, right, PANEL):
            for half in (0, _LANES):
                total = shared = zero
                for column in range(d):
                    x = splat(tile, pairs.left[np.uint64(row), np.uint64(column)])
                    y = load(pairs.right, first * d + column * PANEL + half)
                    # In this order `minimum` passes NaN on, and NaN is less than nothing.
                    term = minimum(one, absolute(x - y) * splat(tile, pairs.scales[column]))
                    total = select_less(term, two, total + term, total)
                    shared = select_less(term, two, shared + one, shared)
                at = (row - top) * tile.shape[1] + first - left + half
                store(tile, at, select_less(zero, shared, total / shared, one))
