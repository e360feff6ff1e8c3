"""Distances between dense rows that add up one term per column.

Terms are taken from differences, never from an expanded square, so that an offset costs no digits,
equal rows are at distance 0, and d(x, y) equals d(y, x) to the last bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.lanes import absolute, fma, load, splat, sqrt, store
from partita.blocks.pool import run
from partita.measures.tiles import PANEL, Pairs, aligned_zeros, fills

_LANES = PANEL // 2
_CELLS_AT_ONCE = 1 << 18


def in_panels(rows: Array) -> Array:
    """Rows as [panel, column, row in panel], so that one load takes a column of several rows."""
    panels = aligned_zeros(-(-len(rows) // PANEL), rows.shape[1], PANEL)
    step = max(1, _CELLS_AT_ONCE // (PANEL * rows.shape[1]))

    def transpose(first: int) -> None:
        block = rows[first * PANEL : (first + step) * PANEL]
        _transpose(frozen(block, np.float64), panels[first : first + step])

    run(transpose, range(0, len(panels), step))
    return frozen(panels)


@kernel
def _transpose(rows: Array, panels: Array) -> None:
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            panels[row // PANEL, column, row % PANEL] = rows[row, column]


def fills_by_columns(layout: type, step: Callable[..., Any], finish: Callable[..., Any]) -> None:
    """Gives a kernel to a class of pairs with float64 rows in `left` and `in_panels` in `right`.

    `step(total, x, y, pairs, column)` adds one column's term, and `finish(total, pairs)` turns the
    total into a distance. Both compute on vector registers.
    """
    add = njit(
        step, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, fastmath=False
    )
    end = njit(
        finish, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, fastmath=False
    )

    @fills(layout)
    def fill(pairs: Pairs, top: int, bottom: int, left: int, right: int, tile: Array) -> None:
        rows, panels, d, stride = pairs.left, pairs.right, pairs.left.shape[1], tile.shape[1]
        zero = splat(tile, 0)
        rest = bottom - (bottom - top) % 4
        # Four rows by two registers: eight sums stay in registers, and each load serves several.
        for row in range(top, rest, 4):
            for first in range(left, right, PANEL):
                a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = zero
                for column in range(d):
                    at = first * d + column * PANEL
                    y0, y1 = load(panels, at), load(panels, at + _LANES)
                    cell = np.uint64(column)
                    x = splat(zero, rows[np.uint64(row), cell])
                    a0, a1 = add(a0, x, y0, pairs, column), add(a1, x, y1, pairs, column)
                    x = splat(zero, rows[np.uint64(row + 1), cell])
                    b0, b1 = add(b0, x, y0, pairs, column), add(b1, x, y1, pairs, column)
                    x = splat(zero, rows[np.uint64(row + 2), cell])
                    c0, c1 = add(c0, x, y0, pairs, column), add(c1, x, y1, pairs, column)
                    x = splat(zero, rows[np.uint64(row + 3), cell])
                    d0, d1 = add(d0, x, y0, pairs, column), add(d1, x, y1, pairs, column)
                at = (row - top) * stride + first - left
                store(tile, at, end(a0, pairs))
                store(tile, at + _LANES, end(a1, pairs))
                store(tile, at + stride, end(b0, pairs))
                store(tile, at + stride + _LANES, end(b1, pairs))
                store(tile, at + 2 * stride, end(c0, pairs))
                store(tile, at + 2 * stride + _LANES, end(c1, pairs))
                store(tile, at + 3 * stride, end(d0, pairs))
                store(tile, at + 3 * stride + _LANES, end(d1, pairs))
        for row in range(rest, bottom):
            for first in range(left, right, PANEL):
                a0 = a1 = zero
                for column in range(d):
                    at = first * d + column * PANEL
                    x = splat(zero, rows[np.uint64(row), np.uint64(column)])
                    a0 = add(a0, x, load(panels, at), pairs, column)
                    a1 = add(a1, x, load(panels, at + _LANES), pairs, column)
                at = (row - top) * stride + first - left
                store(tile, at, end(a0, pairs))
                store(tile, at + _LANES, end(a1, pairs))


class EuclideanPairs(NamedTuple):
    left: Array
    right: Array


class SquaredPairs(NamedTuple):
    left: Array
    right: Array
    scale: float


class ManhattanPairs(NamedTuple):
    left: Array
    right: Array


def _add_square(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return fma(x - y, x - y, total)


def _add_absolute(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return total + absolute(x - y)


def column_mean(total: Any, pairs: Pairs) -> Any:
    return total / splat(total, pairs.left.shape[1])


fills_by_columns(EuclideanPairs, _add_square, lambda total, _: sqrt(total))
fills_by_columns(SquaredPairs, _add_square, lambda total, pairs: total * splat(total, pairs.scale))
fills_by_columns(ManhattanPairs, _add_absolute, lambda total, _: total)
