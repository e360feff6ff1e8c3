"""Euclidean, squared Euclidean, Manhattan, cosine and correlation distance."""

from typing import ClassVar, overload

import numpy as np

from partita.blocks.copying import frozen_rows
from partita.blocks.kernel import Array, frozen, kernel, strict_kernel
from partita.blocks.pool import run
from partita.blocks.runner import per_row, spans
from partita.blocks.simd import fma, lane_sum, load, load_as_double, splat, store, width
from partita.data.advice import THE_ROWS, Advice
from partita.data.positions import row_at
from partita.data.rows import Matrix, Rows, Sparse, dense, is_sparse
from partita.measures.dense import EuclideanPairs, ManhattanPairs, SquaredPairs, in_panels
from partita.measures.metric import Metric
from partita.measures.sparse import sparse_pairs
from partita.measures.tiles import Pairs


class Euclidean(Metric):
    name = "euclidean"
    in_units = True
    takes_sparse = is_euclidean = expands = keeps_float32 = True

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        if is_sparse(left) or is_sparse(right):
            return sparse_pairs(left, right, squares=True, root=True)
        return EuclideanPairs(frozen_rows(left, np.float64), in_panels(right))


class SquaredEuclidean(Metric):
    name = "sqeuclidean"
    in_units = True
    takes_sparse = expands = True
    squared_scale: ClassVar[float] = 1.0

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        if is_sparse(left) or is_sparse(right):
            return sparse_pairs(left, right, squares=True, scale=self.squared_scale)
        return SquaredPairs(frozen_rows(left, np.float64), in_panels(right), self.squared_scale)


class Manhattan(Metric):
    name = "manhattan"
    in_units = True
    takes_sparse = True

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        if is_sparse(left) or is_sparse(right):
            return sparse_pairs(left, right, squares=False)
        return ManhattanPairs(frozen_rows(left, np.float64), in_panels(right))


class Cosine(SquaredEuclidean):
    """1 − cos(x, y) is half the squared distance between unit rows, a form that never cancels."""

    name = "cosine"
    in_units = False
    squared_scale = 0.5
    angular = spherical = keeps_float32 = True

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        empty = per_row(_is_all_zero, [rows.values], rows.values.size / max(rows.n, 1) / 8)
        if weights is not None:
            empty = empty & (weights > 0)
        if empty.any():
            raise _no_angle(empty, name, "is all zeros, so it has no cosine distance to")

    def points(self, values: Matrix) -> Matrix:
        return unit_rows(values)


class Correlation(Cosine):
    """The cosine distance between rows less their own means."""

    name = "correlation"
    takes_sparse = spherical = False

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        self.require_dense(rows, name)
        flat = per_row(_is_constant, [rows.values], rows.d / 8)
        if (flat := flat & (True if weights is None else weights > 0)).any():
            raise _no_angle(flat, name, "is constant, so it has no correlation with")

    def points(self, values: Matrix) -> Matrix:
        return _dense_unit_rows(dense(values), centred=True)


@overload
def unit_rows(values: Array) -> Array: ...
@overload
def unit_rows(values: Sparse) -> Sparse: ...
def unit_rows(values: Matrix) -> Matrix:
    """Rows scaled to length 1, as float64. A row of zeros stays one."""
    if is_sparse(values):
        unit = values.astype(np.float64)
        lengths = np.sqrt(unit.power(2).sum(axis=1))
        unit.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(unit.indptr))
        return unit
    return _dense_unit_rows(values, centred=False)


def _no_angle(faulty: Array, name: str, why: str) -> ValueError:
    remedy = f" {why} any row. Drop it, or use another metric"
    return ValueError(Advice(f"{row_at(faulty.argmax())} of ", name, remedy))


def _dense_unit_rows(values: Array, centred: bool) -> Array:
    unit = np.empty(values.shape)
    run(
        lambda rows: _scale_to_unit(frozen(values[rows]), centred, unit[rows]),
        spans(len(unit), 8 * values.shape[1]),
    )
    return frozen(unit)


def _is_constant(block: Array) -> Array:
    flat = block[:, 0] == block[:, -1]
    if flat.any():
        flat[flat] = (block[flat] == block[flat, :1]).all(axis=1)
    return flat


def _is_all_zero(block: Matrix) -> Array:
    if is_sparse(block):
        return abs(block).sum(axis=1) == 0
    empty = block[:, 0] == 0
    if empty.any():
        empty[empty] = ~block[empty].any(axis=1)
    return empty


@strict_kernel
def _scale_to_unit(rows: Array, centred: bool, unit: Array) -> None:
    """Rows are often too short for LLVM's own vector loops, so these are spelled out."""
    (n, d), step = rows.shape, width(unit)
    rest = d - d % step
    for row in range(n):
        # The mean is summed about the first cell, so that an offset costs no digits.
        first = mean = 0.0
        if centred:
            first = np.float64(rows[row, 0])
            mean = _sum_about(rows[row], first) / d
        start, sums, squares = row * d, splat(unit, 0), 0.0
        for at in range(start, start + rest, step):
            gaps = (load_as_double(rows, at) - splat(unit, first)) - splat(unit, mean)
            store(unit, at, gaps)
            sums = fma(gaps, gaps, sums)
        column = rest
        while column < d:
            cell = np.uint64(column)
            unit[row, cell] = gap = (rows[row, cell] - first) - mean
            squares, column = squares + gap * gap, column + 1
        squares += lane_sum(sums)
        scale = 0.0 if squares == 0 else 1 / np.sqrt(squares)
        for at in range(start, start + rest, step):
            store(unit, at, load(unit, at) * splat(unit, scale))
        for column in range(rest, d):
            unit[row, np.uint64(column)] *= scale


@kernel
def _sum_about(cells: Array, first: float) -> float:
    total = 0.0
    for at in range(cells.size):
        total += _gap(cells[at], first)
    return total


@strict_kernel
def _gap(cell: float, first: float) -> float:
    return cell - first
