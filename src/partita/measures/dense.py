"""Distances between dense rows that add up one term per column.

Terms are taken from differences, never from an expanded square, so that an offset costs no digits,
equal rows are at distance 0, and d(x, y) equals d(y, x) to the last bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, inlined, kernel
from partita.blocks.pool import run
from partita.blocks.simd import absolute, fma, load, splat, sqrt, store
from partita.measures.tiles import PANEL, Pairs, aligned_zeros, fills

_LANES = PANEL // 2
_CELLS_AT_ONCE = 1 << 18
# Long rows are measured eight at once, not four, where there are registers for that many sums.
_LONG_ROW, _MANY_REGISTERS = 64, _LANES == 8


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


def fills_by_columns(
    layout: type[Pairs], step: Callable[..., Any], finish: Callable[..., Any]
) -> None:
    """Gives a kernel to a class of pairs with float64 rows in `left` and `in_panels` in `right`.

    `step(total, x, y, pairs, column)` adds one column's term, and `finish(total, pairs)` turns the
    total into a distance. Both compute on vector registers.
    """
    add, end = inlined(step), inlined(finish)

    @inlined
    def add_row(sums: Any, pairs: Pairs, row: int, column: int, ys: Any) -> Any:
        x = splat(ys[0], pairs.left[np.uint64(row), np.uint64(column)])
        return add(sums[0], x, ys[0], pairs, column), add(sums[1], x, ys[1], pairs, column)

    @inlined
    def put_row(sums: Any, pairs: Pairs, tile: Array, at: int) -> None:
        store(tile, at, end(sums[0], pairs))
        store(tile, at + _LANES, end(sums[1], pairs))

    @fills(layout)
    def fill(pairs: Pairs, top: int, bottom: int, left: int, right: int, tile: Array) -> None:
        panels, width, stride = pairs.right, pairs.left.shape[1], tile.shape[1]
        zeros = splat(tile, 0), splat(tile, 0)
        height = 8 if _MANY_REGISTERS and width >= _LONG_ROW else 4
        rest = bottom - (bottom - top) % height
        # Several rows by two registers: their sums stay in registers, and each load serves many.
        for row in range(top, rest, height):
            for first in range(left, right, PANEL):
                a = b = c = d = e = f = g = h = zeros
                for column in range(width):
                    at = first * width + column * PANEL
                    ys = load(panels, at), load(panels, at + _LANES)
                    a = add_row(a, pairs, row, column, ys)
                    b = add_row(b, pairs, row + 1, column, ys)
                    c = add_row(c, pairs, row + 2, column, ys)
                    d = add_row(d, pairs, row + 3, column, ys)
                    if height == 8:
                        e = add_row(e, pairs, row + 4, column, ys)
                        f = add_row(f, pairs, row + 5, column, ys)
                        g = add_row(g, pairs, row + 6, column, ys)
                        h = add_row(h, pairs, row + 7, column, ys)
                at = (row - top) * stride + first - left
                put_row(a, pairs, tile, at)
                put_row(b, pairs, tile, at + 1 * stride)
                put_row(c, pairs, tile, at + 2 * stride)
                put_row(d, pairs, tile, at + 3 * stride)
                if height == 8:
                    put_row(e, pairs, tile, at + 4 * stride)
                    put_row(f, pairs, tile, at + 5 * stride)
                    put_row(g, pairs, tile, at + 6 * stride)
                    put_row(h, pairs, tile, at + 7 * stride)
        for row in range(rest, bottom):
            for first in range(left, right, PANEL):
                a = zeros
                for column in range(width):
                    at = first * width + column * PANEL
                    a = add_row(
                        a, pairs, row, column, (load(panels, at), load(panels, at + _LANES))
                    )
                put_row(a, pairs, tile, (row - top) * stride + first - left)


class EuclideanPairs(NamedTuple):
    left: Array
    right: Array


class SquaredPairs(NamedTuple):
    left: Array
    right: Array
    scale: float
    offset: float = 0.0


class ManhattanPairs(NamedTuple):
    left: Array
    right: Array


def add_square(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return fma(x - y, x - y, total)


def _add_absolute(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return total + absolute(x - y)


def _scaled(total: Any, pairs: SquaredPairs) -> Any:
    return fma(total, splat(total, pairs.scale), splat(total, pairs.offset))


def column_mean(total: Any, pairs: Pairs) -> Any:
    return total / splat(total, pairs.left.shape[1])


fills_by_columns(EuclideanPairs, add_square, lambda total, _: sqrt(total))
fills_by_columns(SquaredPairs, add_square, _scaled)
fills_by_columns(ManhattanPairs, _add_absolute, lambda total, _: total)
