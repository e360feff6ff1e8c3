"""The step for rows that are directions, such as embeddings and TF-IDF."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, is_sparse
from partita.measures.geometric import unit_rows
from partita.models.parts import Step


def unit(cells: Array) -> Array:
    """`unit_rows` for cells of ordinary size, which keeps float32."""
    lengths = np.sqrt(np.einsum("ij,ij->i", cells, cells))
    return cells / np.where(lengths > 0, lengths, 1)[:, None]


@dataclass(frozen=True, eq=False)
class Directions(Step):
    """From `means` toward each row's direction, on a few axes, as a float32 vector of length 1.

    Sparse rows are not filled. A missing cell adds nothing.
    """

    kind = "directions"
    shapes = {"means": "d", "axes": "de"}

    means: Array
    axes: Array

    def apply(self, block: Matrix) -> Array:
        return unit(self.scores(block))

    def scores(self, block: Matrix) -> Array:
        """Before they are scaled to length 1."""
        if is_sparse(block):
            return unit_rows(block).astype(np.float32) @ self.axes - self._origin
        if (gaps := np.isnan(block)).any():
            block = np.where(gaps, 0, block)
        # Embeddings often lie in a narrow cone, so they are centred before they are rounded.
        centred = np.empty(block.shape, np.float32)
        np.subtract(unit_rows(block), self.means, out=centred)
        centred[gaps] = 0
        return centred @ self.axes

    def width_after(self, d: int) -> int:
        return int(self.axes.shape[1])

    @cached_property
    def _origin(self) -> Array:
        return (self.means @ self.axes).astype(np.float32)
