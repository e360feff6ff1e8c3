"""Kernels that fold tiles of distances into tables, with one line for each cluster.

The left rows come sorted, so that rows with the same labels form runs. A run is reduced in
registers and written once to each labelling's cluster, its *slot* in the table.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.simd import fma, lane_sum, load, maximum, minimum, splat, store
from partita.measures.tiles import PANEL, Pairs, fill

_LANES = PANEL // 2

#: The tables of `add_statistics`.
SUMS, SQUARES, LEAST, GREATEST = range(4)


class Runs(NamedTuple):
    """For each sorted row: its weight, where its run stops, and its slot in each labelling."""

    weights: Array
    stops: Array
    slots: Array


class Patch(NamedTuple):
    """A rectangle of pairs. `left` is a multiple of PANEL."""

    top: int
    bottom: int
    left: int
    right: int


@kernel
def add_sums(
    pairs: Pairs, runs: Runs, patch: Patch, mirrored: bool, tile: Array, sums: Array
) -> None:
    """Adds weighted distances to `sums[slot of the row, column - patch.left]`.

    If `mirrored`, columns are the same points as rows and `sums` covers them all. Pairs below the
    diagonal are then skipped, and each pair above it is credited to both of its rows.
    """
    height, width = tile.shape
    for left in range(patch.left, patch.right, width):
        right = min(left + width, patch.right)
        top, last = patch.top, min(patch.bottom, right) if mirrored else patch.bottom
        while top < last:
            above = mirrored and top < left
            bottom = min(top + height, min(left, last) if above else last)
            fill(pairs, top, bottom, left, right, tile)
            part = Patch(top, bottom, left, right)
            sum_down(tile, runs, part, sums, left if mirrored else left - patch.left)
            if above:
                sum_across(tile, runs, part, sums)
            top = bottom


@kernel
def sum_down(tile: Array, runs: Runs, part: Patch, sums: Array, offset: int) -> None:
    """Credits the columns, of which the first has place `offset` in `sums`."""
    start = part.top
    while start < part.bottom:
        stop = min(runs.stops[start], part.bottom)
        for column in range(0, part.right - part.left, PANEL):
            first = second = splat(tile, 0)
            for row in range(start, stop):
                weight = splat(tile, runs.weights[np.uint64(row)])
                at = (row - part.top) * tile.shape[1] + column
                first = fma(weight, load(tile, at), first)
                second = fma(weight, load(tile, at + _LANES), second)
            for labelling in range(runs.slots.shape[1]):
                at = runs.slots[np.uint64(start), labelling] * sums.shape[1] + offset + column
                store(sums, at, load(sums, at) + first)
                store(sums, at + _LANES, load(sums, at + _LANES) + second)
        start = stop


@kernel
def sum_across(tile: Array, runs: Runs, part: Patch, sums: Array) -> None:
    """Credits the rows."""
    start = part.left
    while start < part.right:
        stop = min(runs.stops[start], part.right)
        rest = stop - (stop - start) % PANEL
        for row in range(part.top, part.bottom):
            line = (row - part.top) * tile.shape[1] - part.left
            first = second = splat(tile, 0)
            for at in range(start, rest, PANEL):
                first = fma(load(runs.weights, at), load(tile, line + at), first)
                at += _LANES
                second = fma(load(runs.weights, at), load(tile, line + at), second)
            total = lane_sum(first + second)
            for at in range(rest, stop):
                cell = tile[np.uint64(row - part.top), np.uint64(at - part.left)]
                total += runs.weights[np.uint64(at)] * cell
            for labelling in range(runs.slots.shape[1]):
                sums[np.uint64(runs.slots[np.uint64(start), labelling]), np.uint64(row)] += total
        start = stop


@kernel
def add_statistics(pairs: Pairs, runs: Runs, patch: Patch, tile: Array, tables: Array) -> None:
    """Folds distances into `tables[statistic, slot of the row, column - patch.left]`."""
    height, width = tile.shape
    for left in range(patch.left, patch.right, width):
        right = min(left + width, patch.right)
        for top in range(patch.top, patch.bottom, height):
            bottom = min(top + height, patch.bottom)
            fill(pairs, top, bottom, left, right, tile)
            _statistics_down(tile, runs, Patch(top, bottom, left, right), tables, left - patch.left)


@kernel
def _statistics_down(tile: Array, runs: Runs, part: Patch, tables: Array, offset: int) -> None:
    table = tables.shape[1] * tables.shape[2]
    start = part.top
    while start < part.bottom:
        stop = min(runs.stops[start], part.bottom)
        for column in range(0, part.right - part.left, _LANES):
            total = squares = greatest = splat(tile, 0)
            least = splat(tile, np.inf)
            for row in range(start, stop):
                distance = load(tile, (row - part.top) * tile.shape[1] + column)
                weighted = distance * splat(tile, runs.weights[np.uint64(row)])
                total, squares = total + weighted, fma(weighted, distance, squares)
                least, greatest = minimum(least, distance), maximum(greatest, distance)
            for labelling in range(runs.slots.shape[1]):
                at = runs.slots[np.uint64(start), labelling] * tables.shape[2] + offset + column
                store(tables, at, load(tables, at) + total)
                at += table
                store(tables, at, load(tables, at) + squares)
                at += table
                store(tables, at, minimum(load(tables, at), least))
                at += table
                store(tables, at, maximum(load(tables, at), greatest))
        start = stop
