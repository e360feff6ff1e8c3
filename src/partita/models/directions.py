"""The step for rows that are directions, such as embeddings and TF-IDF."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, dense, is_sparse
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
    #: A row with a greater residual is an outlier. 0 stands for no limit.
    limit: float = 0.0

    def apply(self, block: Matrix) -> Array:
        return unit(self.scores(block))

    def scores(self, block: Matrix) -> Array:
        """Before they are scaled to length 1."""
        if is_sparse(block):
            return unit_rows(block).astype(np.float32) @ self.axes - self._origin
        return self._centred(block) @ self.axes

    def residuals(self, block: Matrix) -> Array:
        """Each direction's squared distance from the space of the axes: PCA's Q statistic."""
        centred = self._centred(dense(block))
        return np.square(centred).sum(axis=1) - np.square(centred @ self.axes).sum(axis=1)

    def outliers(self, block: Matrix) -> Array | None:
        return self.residuals(block) > self.limit if self.limit else None

    def width_after(self, d: int) -> int:
        return int(self.axes.shape[1])

    def _centred(self, block: Array) -> Array:
        if (gaps := np.isnan(block)).any():
            block = np.where(gaps, 0, block)
        # Embeddings often lie in a narrow cone, so they are centred before they are rounded.
        centred = np.empty(block.shape, np.float32)
        np.subtract(unit_rows(block), self.means, out=centred)
        centred[gaps] = 0
        return centred

    @cached_property
    def _origin(self) -> Array:
        return (self.means @ self.axes).astype(np.float32)
