"""Splits mixed rows into numbers and levels, which is all that a mixed model tells apart."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.simd import VECTOR_BYTES, load, store, width
from partita.measures.tiles import aligned_zeros
from partita.models.parts import Part, require_positions
from partita.models.transforms import Rescale

#: The level of a cell that is missing, or new to the model. Its line in any table is all zeros.
NO_LEVEL = 0
_LANES = VECTOR_BYTES // 8


@dataclass(frozen=True, eq=False)
class Levels(Part):
    """Reads columns as levels, numbered from 1 through all the columns.

    A category's cell is its own place in its line of `lookup`, and has no `cuts`. Any other
    cell's place is the number of `cuts` below it. Lines of `cuts` are filled up with infinity.
    """

    kind = "levels"
    shapes = {"columns": "q", "cuts": "qc", "lookup": "ql"}

    columns: Array
    cuts: Array
    lookup: Array

    def of(self, block: Array) -> Array:
        levels = np.empty((len(block), len(self.columns)), np.uint32)
        counts = frozen(np.isfinite(self.cuts).sum(axis=1))
        columns, lookup = frozen(self.columns, np.uint32), frozen(self.lookup, np.uint32)
        cuts = frozen(self.cuts, np.float64)
        _look_up(frozen(block, np.float64), columns, cuts, counts, lookup, levels)
        return frozen(levels)

    def only(self, kept: Array) -> Self:
        cuts, lookup = self.cuts[kept], self.lookup[kept]
        return replace(self, columns=self.columns[kept], cuts=cuts, lookup=lookup)

    def check_within(self, d: int, lines: int) -> None:
        """`lines` is the length of the table that the levels will index."""
        self.check(0, d)
        require_positions(self.columns, d)
        require_positions(self.lookup, lines)


@dataclass(frozen=True, eq=False)
class Numbers(Part):
    """Reads columns as standardised numbers.

    A cell that equals its column's entry of `piles`, such as an amount of zero, has no size: it
    is NaN here, and a level elsewhere. A short scale with uneven points lists them in `points`,
    filled up with NaN, and is read as ranks.
    """

    kind = "numbers"
    shapes = {"columns": "p", "piles": "p", "points": "pc"}

    columns: Array
    piles: Array
    points: Array
    rescale: Rescale

    def of(self, block: Array) -> Array:
        cells = np.asarray(block.take(self.columns, axis=1), np.float64)
        if not np.isnan(self.piles).all():
            cells[cells == self.piles] = np.nan
        for at in np.flatnonzero(~np.isnan(self.points[:, 0])):
            points = self.points[at][~np.isnan(self.points[at])]
            cells[:, at] = np.interp(cells[:, at], points, np.arange(len(points)))
        return self.rescale.apply(cells)

    def only(self, kept: Array) -> Self:
        rescale = Rescale(**{name: line[kept] for name, line in self.rescale.contents().items()})
        return type(self)(self.columns[kept], self.piles[kept], self.points[kept], rescale)

    def check_within(self, d: int) -> None:
        self.check(0, len(self.columns))
        require_positions(self.columns, d)


def padded(table: Array, fill: float = 0.0) -> Array:
    """A copy whose lines fill whole vector registers."""
    n, k = table.shape
    wider = aligned_zeros(n, k + -k % _LANES)
    wider[:, :k], wider[:, k:] = table, fill
    return wider


def summed(levels: Array, table: Array) -> Array:
    """For each row, the sum of its levels' lines of the table."""
    wide = frozen(padded(table))
    sums = aligned_zeros(len(levels), wide.shape[1])
    add_lines(levels, wide, sums)
    return sums[:, : table.shape[1]]


@kernel
def add_lines(levels: Array, table: Array, sums: Array) -> None:
    """Adds to each row's line of `sums` its levels' lines of `table`. Both are `padded`."""
    n, q = levels.shape
    length = table.shape[1]
    for first in range(0, length, width(table)):
        for row in range(n):
            total = load(sums, row * length + first)
            for column in range(q):
                total += load(table, levels[row, column] * length + first)
            store(sums, row * length + first, total)


@kernel
def _look_up(
    block: Array, columns: Array, cuts: Array, counts: Array, lookup: Array, levels: Array
) -> None:
    for row in range(len(block)):
        for at in range(len(columns)):
            cell = block[row, columns[at]]
            place = cell if counts[at] == 0 else 0.0
            for cut in range(counts[at]):
                place += cuts[at, cut] < cell
            known = cell == cell and 0 <= place < lookup.shape[1]
            levels[row, at] = lookup[at, np.uint32(place)] if known else NO_LEVEL
