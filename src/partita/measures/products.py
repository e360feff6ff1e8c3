"""Euclidean and cosine distances between long rows, from BLAS's matrix product.

BLAS is tuned for each processor, and needs half the arithmetic of differences. But in
‖x‖² + ‖y‖² − 2x·y digits cancel. So rows are first centred, and pairs that are still near each
other, beside their distance from that centre, are measured again by their differences.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import checkpoint, run
from partita.blocks.runner import spans
from partita.blocks.simd import (
    VECTOR_BYTES,
    fma,
    lane_sum,
    less_mask,
    load,
    splat,
    sqrt,
    store,
    trailing_zeros,
    width,
)
from partita.data.rows import Matrix, dense, is_sparse
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.measures.tiles import new_tile

# A pair is near if its square is under this share of ‖x‖² + ‖y‖², so at most 4 or 7 bits cancel.
# The keys are the bytes in a cell.
_NEAR = {4: 2.0**-4, 8: 2.0**-7}
# Under this share, even the rounding of the centred points would show. One minus a distance keeps
# no more digits than the product has, so only then is it measured again.
_NEARLY_EQUAL = 2.0**-14
# With fewer columns, rows on either side or multiply-adds in all, differences are as quick. In
# float64, AVX-512's many registers keep them ahead at any length.
_LEAST_COLUMNS = {4: 16, 8: 48 if VECTOR_BYTES < 64 else math.inf}
_LEAST_ROWS, _LEAST_WORK = 48, 1 << 22
# Up front, this many rows are measured against as many, and at most this share may be near.
_PROBED, _MOST_NEAR = 24, {4: 0.15, 8: 0.04}
# A block of rows is enough to repay BLAS's copy of the other side, and stays in the cache.
_LEAST_BLOCK_ROWS, _BLOCK_COLUMNS, _BLOCK_CELLS = 384, 1024, 1 << 18
_MOST_STRIP_CELLS = 1 << 23


class Side(NamedTuple):
    """Points as they are, the same less the origin in the product's type, and their squares."""

    points: Array
    centred: Array
    squares: Array

    @classmethod
    def of(cls, points: Array, origin: Array, dtype: Any, factor: float = 1.0) -> "Side":
        points = frozen(points)
        centred, squares = np.empty(points.shape, dtype), np.empty(len(points), dtype)
        largest = float(np.finfo(dtype).max) / 16

        def centre(rows: slice) -> None:
            _centre(points[rows], centred[rows], squares[rows], origin, factor, largest)

        run(centre, spans(len(points), 4 * points.shape[1]))
        return cls(points, centred, squares)


class _Finish(NamedTuple):
    """A cell is the root of its square, or else `intercept + slope * square`."""

    root: bool
    intercept: float
    slope: float
    near: float
    #: Smaller squares may have lost digits to underflow.
    tiny: float


@dataclass(frozen=True)
class ProductGrid(Grid):
    metric: Metric
    #: The left rows become points a block at a time, in the cache.
    rows: Array
    origin: Array
    #: Its centred points are multiplied by -2.
    right: Side

    def _strip_rows(self) -> int:
        block = max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // (self.width + len(self.origin)))
        return min(block, max(_LEAST_ROWS, self.height // 2), _MOST_STRIP_CELLS // self.width)

    def _write(
        self, rows: slice, first: int, out: Array, corner: tuple[int, int], from_one: bool = False
    ) -> None:
        lines = out[rows.start - corner[0] : rows.stop - corner[0]]
        with single_threaded_blas(), np.errstate(all="ignore"):
            self._measure(self.rows[rows], first, self.width, lines, corner[1], from_one)

    def tile(self, top: int, bottom: int, left: int, right: int) -> Array:
        """What `tiles.fill` would give. The caller holds BLAS to one thread."""
        tile = new_tile(bottom - top, right - left)
        with np.errstate(all="ignore"):
            self._measure(self.rows[top:bottom], left, right, tile, left, False)
        return tile

    def _measure(
        self, rows: Array, first: int, last: int, out: Array, shift: int, from_one: bool
    ) -> int:
        """Puts right point j in column `j - shift`. Returns the number of near pairs."""
        left, near = Side.of(dense(self.metric.points(rows)), self.origin, out.dtype), 0
        scale, tiny = self.metric.squared_scale or 1.0, float(np.finfo(out.dtype).tiny) * 2**30
        finish = _Finish(not self.metric.squared_scale, 0.0, scale, _NEAR[out.itemsize], tiny)
        if from_one:
            finish = finish._replace(intercept=1.0, slope=-scale, near=_NEARLY_EQUAL)
        for start in range(first, last, _BLOCK_COLUMNS):
            checkpoint()
            stop = min(start + _BLOCK_COLUMNS, last)
            block = out[:, start - shift : stop - shift]
            np.matmul(left.centred, self.right.centred[start:stop].T, out=block)
            near += _finish(left, self.right, start, stop, finish, out, shift)
        return near


def product_grid(metric: Metric, rows: Matrix, points: Matrix, dtype: Any) -> ProductGrid | None:
    """None where differences are as quick, as when most pairs would be measured twice."""
    if not metric.expands or is_sparse(rows) or is_sparse(points):
        return None
    (n, d), m = rows.shape, len(points)
    is_short = d < _LEAST_COLUMNS[np.dtype(dtype).itemsize]
    if is_short or min(n, m) < _LEAST_ROWS or n * m * d < _LEAST_WORK:
        return None
    few = points[:: len(points) // _PROBED][:_PROBED]
    # A median is one of the cells, so whole numbers stay whole, and their distances exact.
    origin = np.sort(few, axis=0)[_PROBED // 2].astype(np.float64)
    shape, cost = (_PROBED, _PROBED, np.dtype(dtype)), metric.pair_cost(points)
    probe = ProductGrid(*shape, cost, metric, rows, origin, Side.of(few, origin, dtype, -2.0))
    some, cells = rows[1 :: len(rows) // _PROBED][:_PROBED], np.empty((_PROBED, _PROBED), dtype)
    with np.errstate(all="ignore"):
        near = probe._measure(some, 0, _PROBED, cells[: len(some)], 0, False)
    if near > _MOST_NEAR[cells.itemsize] * cells.size:
        return None
    right = Side.of(points, origin, dtype, -2.0)
    return replace(probe, height=len(rows), width=len(points), right=right)


@kernel
def _centre(
    points: Array, centred: Array, squares: Array, origin: Array, factor: float, largest: float
) -> None:
    for row in range(points.shape[0]):
        total = 0.0
        for column in range(points.shape[1]):
            gap = points[row, column] - origin[column]
            centred[row, column] = factor * gap
            total += gap * gap
        # A row whose products might overflow counts as near to every other.
        squares[row] = total if total < largest else np.inf


@kernel
def _finish(
    left: Side, right: Side, start: int, stop: int, finish: _Finish, out: Array, shift: int
) -> int:
    """Turns the products in some columns into distances, and counts those measured again."""
    step, count = width(out), 0
    intercept, slope = splat(out, finish.intercept), splat(out, finish.slope)
    share, tiny = splat(out, finish.near), splat(out, finish.tiny)
    rest = stop - (stop - start) % step
    for row in range(out.shape[0]):
        own, line = splat(out, left.squares[row]), row * out.shape[1] - shift
        for other in range(start, rest, step):
            lengths = own + load(right.squares, other)
            squares = lengths + load(out, line + other)
            cells = sqrt(squares) if finish.root else fma(slope, squares, intercept)
            store(out, line + other, cells)
            near = less_mask(fma(share, lengths, tiny), squares) ^ ((1 << step) - 1)
            while near:
                at = other + trailing_zeros(near)
                out[row, at - shift] = _cell(_again(left, row, right, at, finish), finish)
                near, count = near & (near - 1), count + 1
        for other in range(rest, stop):
            length = np.float64(left.squares[row]) + right.squares[other]
            square = length + out[row, other - shift]
            if not square > finish.near * length + finish.tiny:
                square, count = _again(left, row, right, other, finish), count + 1
            out[row, other - shift] = _cell(square, finish)
    return count


@kernel
def _again(left: Side, row: int, right: Side, other: int, finish: _Finish) -> float:
    """A square by differences: of the centred points, which are in the cache, if they will do."""
    d, step = left.centred.shape[1], width(left.centred)
    half, rest = splat(left.centred, 0.5), d - d % (2 * step)
    low = high = splat(half, 0)
    for at in range(0, rest, 2 * step):
        x, y = row * d + at, other * d + at
        gaps = fma(half, load(right.centred, y), load(left.centred, x))
        low = fma(gaps, gaps, low)
        gaps = fma(half, load(right.centred, y + step), load(left.centred, x + step))
        high = fma(gaps, gaps, high)
    total = lane_sum(low + high) + _square(left.points, row, right.points, other, rest)
    lengths = np.float64(left.squares[row]) + right.squares[other]
    if total > _NEARLY_EQUAL * lengths + finish.tiny:
        return total
    return _square(left.points, row, right.points, other, np.intp(0))


@kernel
def _square(left: Array, row: int, right: Array, other: int, first: Any) -> float:
    total = 0.0
    for column in range(first, left.shape[1]):
        i, j, cell = np.uint64(row), np.uint64(other), np.uint64(column)
        gap = np.float64(left[i, cell]) - right[j, cell]
        total += gap * gap
    return total


@kernel
def _cell(square: float, finish: _Finish) -> float:
    return math.sqrt(square) if finish.root else finish.intercept + finish.slope * square
