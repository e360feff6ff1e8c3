"""Rows with missing cells: which of them a search learns from, and which have gaps alike."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.rows import Rows, rows_with_gaps

_ENOUGH_SHARE = 0.7
_MOST_DONORS = 1000
_NEIGHBOURS = 3
_LEAST_STRANGERS = 5


def rows_by_pattern(block: Array) -> Iterator[tuple[Array, Array]]:
    """For each set of rows with the same gaps: the columns they have, and their positions."""
    known = ~np.isnan(block)
    packed = np.packbits(known, axis=1)
    order = np.lexsort(packed.T)
    starts = 1 + np.flatnonzero((packed[order[1:]] != packed[order[:-1]]).any(axis=1))
    for rows in np.split(order, starts):
        yield np.flatnonzero(known[rows[0]]), rows


def learnable(rows: Rows, usable: Array) -> tuple[Rows, Array]:
    """The rows, and which of the `usable` ones to learn from.

    Those are the complete rows if they are most of the table and span the others. Otherwise they
    could lack a whole group, so every row with a cell takes part, filled from similar rows.
    """
    incomplete = rows.incomplete()
    if not incomplete.any():
        return rows, usable
    gaps = np.isnan(rows.values)
    usable = usable & ~gaps.all(axis=1)
    complete = usable & ~incomplete
    enough = complete.sum() >= _ENOUGH_SHARE * usable.sum()
    if enough and not _holds_strangers(rows.values[usable & incomplete], rows.values[complete]):
        return rows, complete
    if (empty := gaps[usable].all(axis=0)).any():
        raise ValueError(f"{rows.schema.describe(int(empty.argmax()))} is empty. Leave it out")
    return replace(rows, values=frozen(_filled(rows.values, usable))), usable


def gaps_unweighted(rows: Rows, weights: Any) -> tuple[Rows, Any]:
    """For rows in chunks: those with a missing cell get weight 0, and a number in its place."""
    values = rows.values
    filled = values.map(_without_gaps, blank=values.blank)
    return replace(rows, values=filled), values.map(_if_complete, weights, blank=np.empty(0))


def _without_gaps(values: Array) -> Array:
    return frozen(np.nan_to_num(values)) if rows_with_gaps(values).any() else values


def _if_complete(values: Array, weights: Array | None) -> Array:
    return ~rows_with_gaps(values) * (1.0 if weights is None else weights)


def _holds_strangers(partial: Array, complete: Array) -> bool:
    """Whether far more of the partial rows lie outside the complete rows' ranges than by chance."""
    if not len(partial):
        return False
    outside = (partial < complete.min(axis=0)) | (partial > complete.max(axis=0))
    by_chance = 2 * len(partial) / len(complete)
    return bool(outside.sum(axis=0).max() >= _LEAST_STRANGERS + 4 * by_chance)


def _filled(values: Array, usable: Array) -> Array:
    """Each gap takes the median among the nearest rows that have that cell."""
    known = values[usable].astype(np.float64)
    centres, scales = np.nanmedian(known, axis=0), np.nanstd(known, axis=0)
    scales[scales == 0] = 1
    donors = known[np.random.default_rng(0).permutation(len(known))[:_MOST_DONORS]]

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

    return per_row(fill, [values], donors.size / 8, "filling gaps")
