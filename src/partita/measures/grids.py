"""Picks the quickest grid for two sets of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, is_sparse
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.measures.products import product_grid

_BLOCK_CELLS = 1 << 18
# The right points are laid out again for each block, so it must have this many times their rows.
_TALL = 32


@dataclass(frozen=True)
class BlockwiseGrid(Grid):
    """Many rows against a few points, with no copy of all the rows as points or as float64."""

    metric: Metric
    rows: Array
    points: Matrix

    def _strip_rows(self) -> int:
        return _BLOCK_CELLS // (self.width + self.rows.shape[1])

    def _write(
        self, rows: slice, first: int, out: Array, corner: tuple[int, int], from_one: bool = False
    ) -> None:
        block = Grid.of(self.metric, self.metric.points(self.rows[rows]), self.points)
        corner = corner[0] - rows.start, corner[1]
        block._write(slice(0, block.height), first, out, corner, from_one)


def grid_of_rows(metric: Metric, left: Matrix, right: Matrix, dtype: Any = np.float64) -> Grid:
    """The quickest grid for rows that are not yet points. Its cells are of this `dtype`.

    Unlike with `Grid.of`, a cell's last digits may depend on the other rows.
    """
    points, ((n, d), m) = metric.points(right), (left.shape, right.shape[0])
    if grid := product_grid(metric, left, points, dtype):
        return grid
    if metric.expands and n * d > _BLOCK_CELLS >= _TALL * m * d and not is_sparse(left):
        return BlockwiseGrid(n, m, np.dtype(dtype), metric.pair_cost(points), metric, left, points)
    return Grid.of(metric, points if left is right else metric.points(left), points, dtype)
