"""The rule of k-means: a row joins its nearest centre."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.data.rows import Matrix, Rows, is_sparse, rows_with_gaps
from partita.measures.geometric import Cosine, Euclidean
from partita.measures.matrix import Grid
from partita.models.nearest import Targets, nearest
from partita.models.parts import Rule
from partita.models.tiles import lens_for


@dataclass(frozen=True, eq=False)
class NearestCentre(Rule):
    """Distances are Euclidean, or one minus the cosine if `spherical`."""

    centres: Array
    spherical: bool = False

    kind = "centres"
    shapes = {"centres": "kd"}

    def require_measurable(self, rows: Rows) -> None:
        if self.spherical:
            Cosine().check(rows)

    def assign(self, block: Matrix) -> Array:
        block = dense_if_cheap(block)
        if is_sparse(block) or (self.spherical and rows_with_gaps(block).any()):
            return super().assign(block)
        return nearest(block, self._targets)[0]

    def distances(self, block: Matrix) -> Array:
        block = dense_if_cheap(block)
        if self.spherical:
            return self._one_minus_cosines(block)
        if is_sparse(block):
            squares = squared_lengths(block)[:, None] - 2 * (block @ self._columns)
            return np.sqrt(np.maximum(squares + self._centre_squares, 0))
        if not rows_with_gaps(block).any():
            return Grid.of(Euclidean(), block, self.centres).strip(slice(0, len(block)))
        squares = np.empty((len(block), len(self.centres)))
        _fill_squares(frozen(block), frozen(self.centres, np.float64), squares)
        return np.sqrt(squares, out=squares)

    def row_cost(self) -> float:
        # Wide centres mostly meet sparse rows, which touch few of their columns.
        k, d = self.centres.shape
        return float((k + 16) * min(d + 4, 1024))

    def _one_minus_cosines(self, block: Matrix) -> Array:
        centre_squares = self._centre_squares
        if not is_sparse(block) and rows_with_gaps(block).any():
            present = ~np.isnan(block)
            block, centre_squares = np.where(present, block, 0), present @ self._columns**2
        lengths = np.sqrt(squared_lengths(block)[:, None] * centre_squares)
        return np.clip(1 - (block @ self._columns) / np.where(lengths > 0, lengths, 1), 0, 2)

    @cached_property
    def _targets(self) -> Targets:
        lens = lens_for(self.centres, self.spherical)
        return Targets.of(lens, lens.seen(np.asarray(self.centres, np.float64)))

    @cached_property
    def _columns(self) -> Array:
        return frozen(self.centres.T, np.float64)

    @cached_property
    def _centre_squares(self) -> Array:
        return squared_lengths(self.centres)


def dense_if_cheap(values: Matrix) -> Matrix:
    """Where zeros are few, dense rows take little more room, and can be centred."""
    if is_sparse(values) and values.shape[0] * values.shape[1] <= max(4 * values.nnz, 1 << 14):
        return frozen(values.toarray())
    return values


def squared_lengths(block: Matrix) -> Array:
    if not is_sparse(block):
        return np.einsum("ij,ij->i", block, block, dtype=np.float64)
    rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
    return np.bincount(rows, np.square(block.data, dtype=np.float64), block.shape[0])


@kernel
def _fill_squares(values: Array, centres: Array, squares: Array) -> None:
    for row in range(len(values)):
        for centre in range(len(centres)):
            square = 0.0
            for column in range(values.shape[1]):
                gap = values[row, column] - centres[centre, column]
                square += gap * gap if gap == gap else 0.0
            squares[row, centre] = square
