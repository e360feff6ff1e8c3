"""Picks the quickest grid for two sets of rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Matrix, dense, is_sparse
from partita.measures.matrix import Grid, TileGrid
from partita.measures.metric import CACHED_CELLS, Metric
from partita.measures.products import product_grid
from partita.measures.tiles import PANEL, fill

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class BlockwiseGrid(TileGrid):
    """Many rows against fewer points, with no copy of all the rows as points or as float64."""

    metric: Metric
    rows: Array

    def _strip_rows(self) -> int:
        return max(_BLOCK_CELLS // (self.width + self.rows.shape[1]), 8)

    def _write(
        self, rows: slice, first: int, out: Array, corner: tuple[int, int], from_one: bool = False
    ) -> None:
        left = frozen(dense(self.metric.points(self.rows[rows])), np.float64)
        layout: Any = self.pairs
        pairs, top = layout._replace(left=left), rows.start - corner[0]
        if from_one:
            pairs = pairs._replace(scale=-pairs.scale, offset=1.0)
        lines = out[top : top + len(left)]
        if self._is_direct and not first:
            first = self.width - self.width % PANEL
            fill(pairs, 0, len(left), 0, first, lines)
        block = replace(self, pairs=pairs)
        TileGrid._write(block, slice(0, len(left)), first, lines, (0, corner[1]))

    @property
    def _is_direct(self) -> bool:
        """Whether whole panels go straight to their place: all must then stay in the cache."""
        is_cached = self.pairs.right.size <= CACHED_CELLS
        return is_cached and self.dtype == np.float64 and self.width >= 8 * PANEL


def grid_of_rows(metric: Metric, left: Matrix, right: Matrix, dtype: Any = np.float64) -> Grid:
    """The quickest grid for rows that are not yet points. Its cells are of this `dtype`.

    Unlike with `Grid.of`, a cell's last digits may depend on the other rows.
    """
    points, ((n, d), m) = metric.points(right), (left.shape, right.shape[0])
    if grid := product_grid(metric, left, points, dtype):
        return grid
    both_dense = not (is_sparse(left) or is_sparse(points))
    if metric.expands and both_dense and n * d > _BLOCK_CELLS and n > 8 * m:
        layout = vars(replace(Grid.of(metric, points[:0], points, dtype), height=n))
        return BlockwiseGrid(**layout, metric=metric, rows=dense(left))
    return Grid.of(metric, points if left is right else metric.points(left), points, dtype)
