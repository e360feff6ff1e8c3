"""Distances that the user has measured. A point is a position in their matrix."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import run
from partita.data.advice import THE_ROWS, Advice, Option
from partita.data.rows import Matrix, Rows, dense
from partita.measures.metric import Metric
from partita.measures.tiles import Pairs, fills

_OPTION = Option("metric", "precomputed")
_SIDE = 64
_PROBED, _MANY_ZEROS, _UNLIKE = 16, 0.1, 0.5


class PrecomputedPairs(NamedTuple):
    matrix: Array
    left: Array
    right: Array


@dataclass(frozen=True, eq=False)
class Precomputed(Metric):
    name = "precomputed"
    takes_standardised = False
    is_matrix, streams = True, False
    matrix: Array

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        cls.require_dense(rows)
        return cls(rows.array)

    @classmethod
    def require_dense(cls, rows: Rows, name: str = THE_ROWS) -> None:
        if rows.sparse:
            raise ValueError(
                f"with metric='precomputed', {name} must be a dense matrix of all distances. The "
                "cells that a sparse one leaves out are not distances of 0"
            )

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        super().check(rows, weights, name)
        if fault := _fault(rows.array):
            raise ValueError(Advice("with ", _OPTION, ", ", name, f" must {fault}"))

    def points(self, values: Matrix) -> Matrix:
        """Unlike other metrics' points, these need the whole matrix at once."""
        return np.arange(values.shape[0])

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        return PrecomputedPairs(
            self.matrix, frozen(dense(left), np.uint64), frozen(dense(right), np.uint64)
        )

    def pair_cost(self, points: Matrix) -> float:
        return 32

    def tile_shape(self, points: Matrix) -> tuple[int, int]:
        return 8, 1024


@fills(PrecomputedPairs)
def _fill(
    pairs: PrecomputedPairs, top: int, bottom: int, left: int, right: int, tile: Array
) -> None:
    columns = pairs.right[left:right]
    for row in range(top, bottom):
        own = pairs.left[row]
        source, line = pairs.matrix[own], tile[row - top]
        for at in range(columns.size):
            # The checks let rounding errors around zero pass.
            line[at] = 0.0 if columns[at] == own else abs(source[columns[at]])


def warn_if_distances(rows: Rows, metric: type[Metric] | Metric) -> None:
    """Warns the caller of a public function whose rows look like a matrix of distances."""
    if metric.is_matrix or not rows.n == rows.d > 2 or rows.sparse:
        return
    corner = frozen(dense(rows.head(_SIDE))[:, :_SIDE])
    if corner[0, 0] == 0 and corner[0].any() and np.isfinite(corner).all() and not _fault(corner):
        warnings.warn(
            Advice(
                THE_ROWS,
                " is square, symmetric and zero on the diagonal, but is being read as rows of "
                "features. If it holds distances, pass ",
                _OPTION,
            ),
            stacklevel=3,
        )


def _fault(matrix: Array) -> str | None:
    n, d = matrix.shape
    if n != d:
        return f"be square, but has {n} rows and {d} columns"
    # No distance under a true metric is more than twice the greatest in any one row.
    scale, epsilon = float(np.abs(matrix[:8]).max(initial=0)), float(np.finfo(matrix.dtype).eps)
    around_zero, mismatch = 100 * epsilon * scale, epsilon**0.5 * scale
    off = np.abs(matrix.diagonal()) > around_zero
    if off.any():
        row = off.argmax()
        return (
            f"be zero on the diagonal, but row {row}, column {row} is {matrix[row, row]:g}. "
            "If it holds similarities, turn them into distances"
        )
    strips = range(0, n, _SIDE)
    for found in run(lambda top: _first_fault(matrix, top, around_zero, mismatch), strips):
        if found >= 0:
            row, column = divmod(found, n)
            if matrix[column, row] < -around_zero <= matrix[row, column]:
                row, column = column, row
            cell = f"row {row}, column {column} is {matrix[row, column]:.10g}"
            if matrix[row, column] < -around_zero:
                return f"have no negative distance, but {cell}"
            mirror = f"row {column}, column {row} is {matrix[column, row]:.10g}"
            return f"be symmetric, but {cell} and {mirror}"
    if _is_graph(matrix):
        return "hold every distance, but it is a graph of neighbours: its zeros are not distances"
    return None


def _is_graph(matrix: Array) -> bool:
    """Whether many cells are 0 between rows that are nothing alike, as copies would be."""
    lines = np.arange(0, len(matrix), 1 + len(matrix) // _PROBED)
    rows, columns = np.nonzero(matrix[lines] == 0)
    if len(rows) - len(lines) <= _MANY_ZEROS * len(lines) * len(matrix):
        return False
    some = np.flatnonzero(lines[rows] != columns)
    some = some[:: 1 + len(some) // (4 * _PROBED)]
    first, second = matrix[lines[rows[some]]], matrix[columns[some]]
    # Rows at distance 0 are about equally far from any third. In a graph they share few links.
    return bool(np.abs(first - second).sum() > _UNLIKE * (first + second).sum())


@kernel
def _first_fault(matrix: Array, top: int, around_zero: float, mismatch: float) -> int:
    """The flat position of a negative or asymmetric cell in a strip of rows, or -1."""
    n = len(matrix)
    for left in range(top, n, _SIDE):
        for row in range(top, min(top + _SIDE, n)):
            for column in range(left, min(left + _SIDE, n)):
                i, j = np.uint64(row), np.uint64(column)
                cell, mirror = matrix[i, j], matrix[j, i]
                if min(cell, mirror) < -around_zero or abs(cell - mirror) > mismatch:
                    return row * n + column
    return -1
