"""Rows with missing cells: which of them a search learns from, and which have gaps alike."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import add, or_
from typing import NamedTuple

import numpy as np

from partita.blocks.chunked import PerRow
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.positions import subsample
from partita.data.rows import Rows, blank_rows, dense, rows_with_gaps

_ENOUGH_SHARE = 0.7
_MOST_DONORS, _MOST_KNOWN_ROWS = 1000, 50_000
_NEIGHBOURS = 3
_LEAST_STRANGERS = 5


def sorted_by_pattern(marks: Array) -> tuple[Array, Array]:
    """An order that puts equal rows of booleans together, and where each set of them starts."""
    packed = np.packbits(marks, axis=1)
    order = np.lexsort(packed.T) if packed.size else np.arange(len(marks))
    differs = (packed[order[1:]] != packed[order[:-1]]).any(axis=1)
    return order, np.flatnonzero(np.r_[len(marks) > 0, differs])


def rows_by_pattern(block: Array) -> Iterator[tuple[Array, Array]]:
    """For each set of rows with the same gaps: the columns they have, and their positions."""
    known = ~np.isnan(block)
    order, starts = sorted_by_pattern(known)
    for rows in np.split(order, starts[1:]):
        yield np.flatnonzero(known[rows[0]]), rows


def learnable(rows: Rows, usable: PerRow, fill: bool = False) -> tuple[Rows, PerRow]:
    """The rows, and which of the `usable` ones to learn from.

    Those are the complete rows if they are most of the table and span the others. Otherwise they
    could lack a whole group, so every row with a cell takes part, filled from similar rows.
    `fill` asks for that in any case.
    """
    if not rows.fold(_has_gaps, or_, stage="looking for gaps"):
        return rows, usable
    extent = rows.fold(_extent, _Extent.merged, usable, stage="looking for gaps")
    fill = fill or extent.complete < _ENOUGH_SHARE * (extent.complete + extent.partial)
    if extent.partial and not fill:
        by_chance = 2 * extent.partial / extent.complete
        strangers = rows.fold(partial(_outside, extent), add, usable).max()
        fill = strangers >= _LEAST_STRANGERS + 4 * by_chance
    if not (fill and extent.partial):
        return rows, rows.map(_usable_if, usable)
    if not extent.seen.all():
        raise ValueError(
            f"{rows.schema.describe(int(extent.seen.argmin()))} is empty. Leave it out"
        )
    usable = rows.map(partial(_usable_if, complete=False), usable)
    known = rows.where(usable)[0].sample(_MOST_KNOWN_ROWS).values
    return rows.changed(_filler(dense(known))), usable


class _Extent(NamedTuple):
    """Of the usable rows: how many have every cell or only some, and the columns' ranges."""

    complete: int
    partial: int
    #: Which columns have a cell in any row, and their least and greatest in the complete rows.
    seen: Array
    lows: Array
    highs: Array

    def merged(self, other: "_Extent") -> "_Extent":
        counts = self.complete + other.complete, self.partial + other.partial
        ranges = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return _Extent(*counts, self.seen | other.seen, *ranges)


def _has_gaps(values: Array) -> bool:
    return bool(rows_with_gaps(values).any())


def _extent(values: Array, usable: Array) -> _Extent:
    incomplete = rows_with_gaps(values)
    whole, known = (usable & ~incomplete)[:, None], ~np.isnan(values[usable & incomplete])
    lows, highs = (
        values.min(0, where=whole, initial=np.inf),
        values.max(0, where=whole, initial=-np.inf),
    )
    seen = np.logical_or(known.any(axis=0), whole.any())
    return _Extent(whole.sum(), known.any(axis=1).sum(), seen, lows, highs)


def _outside(extent: _Extent, values: Array, usable: Array) -> Array:
    """For each column, how many partial rows lie outside the complete rows' range."""
    cells = values[usable & rows_with_gaps(values)]
    return ((cells < extent.lows) | (cells > extent.highs)).sum(axis=0)


def _usable_if(values: Array, usable: Array, complete: bool = True) -> Array:
    return usable & ~(rows_with_gaps(values) if complete else blank_rows(values))


def _filler(known: Array) -> Callable[[Array], Array]:
    """Each gap takes the median among the nearest `known` rows that have that cell."""
    known = known.astype(np.float64)
    # A column so rare that the sample missed it is as good as constant.
    known[0, np.isnan(known).all(axis=0)] = 0
    centres, scales = np.nanmedian(known, axis=0), np.nanstd(known, axis=0)
    scales[scales == 0] = 1
    donors = known[subsample(len(known), _MOST_DONORS)]

    def standardised(block: Array) -> tuple[Array, Array]:
        return np.nan_to_num((block - centres) / scales), 1.0 - np.isnan(block)

    theirs, they_have = standardised(donors)

    def fill(block: Array) -> Array:
        ours, we_have = standardised(block)
        squares = ours**2 @ they_have.T + we_have @ (theirs**2).T - 2 * ours @ theirs.T
        # As if one more column differed by chance, so that a short overlap is not a close match.
        distances = (squares + 2) / (we_have @ they_have.T + 1)
        block = block.copy()
        for column in np.flatnonzero((we_have == 0).any(axis=0)):
            lacking, able = np.isnan(block[:, column]), np.flatnonzero(they_have[:, column])
            block[lacking, column] = centres[column]
            if len(able) > _NEIGHBOURS:
                nearest = distances[lacking][:, able].argpartition(_NEIGHBOURS)[:, :_NEIGHBOURS]
                block[lacking, column] = np.median(donors[able[nearest], column], axis=1)
        return block

    def filled(values: Array) -> Array:
        values, at = values.copy(), np.flatnonzero(rows_with_gaps(values))
        values[at] = per_row(fill, [values[at]], donors.size / 8, "filling gaps")
        return frozen(values)

    return filled
